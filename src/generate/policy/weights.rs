//! How often the generator takes each of its choices.
//!
//! Each `u32` is the percentage of the time that the sentence beside it is true. A case that
//! stresses a topic multiplies some of them. A choice among named kinds, such as that of a
//! statement, has its weights beside the kinds, and `topics` says how many cases have each topic.

// Types.
pub const MAIN_SCALAR: u32 = 40; // A drawn lane type is the case's main one.
pub const ALLOW_BOOL: u32 = 25; // A drawn lane type may be `bool`, which holds only one bit.
pub const REUSE_AGGREGATE: u32 = 35; // A variable has an earlier type, so that copies fit.
pub const OTHER_MAIN_SCALAR: u32 = 85; // The main lane type is not `u32`.
pub const REPEAT_PASS: u32 = 8; // The next pass in a case's list repeats an earlier pass.

// Expressions.
pub const CHAIN_LITERAL: u32 = 70; // A step of a chain takes literals.
pub const COMMON_OP: u32 = 60; // A common operation stands in for a missing favourite.
pub const MAIN_OPERAND_SCALAR: u32 = 40; // Operands have the main lane type.
pub const DYNAMIC_NUMBER: u32 = 35; // A shift or bit position is computed.
pub const NUMBER_PER_LANE: u32 = 25; // A literal shift differs from lane to lane.
pub const ONE_CONDITION: u32 = 30; // A select of vectors has the same condition in each lane.
pub const REPEAT_LANEWISE: u32 = 3; // A lanewise operation is followed by a near copy.
pub const REPEAT_MIXING: u32 = 20; // An operation that mixes lanes is followed by a near copy.
pub const SWIZZLE_PART: u32 = 65; // Part of a vector is taken out of order.
pub const SWIZZLE_WHOLE: u32 = 35; // A whole vector is taken out of order.
pub const RESWIZZLE: u32 = 60; // A reused vector gets a new swizzle.
pub const USE_LEFTOVER: u32 = 70; // An operand is a leftover of its lane type.
pub const CONVERT_LEFTOVER: u32 = 25; // With no leftover of its type, an operand converts another.
pub const NEEDLESS_EXACT: u32 = 40; // An operation that cannot round is marked `exact`.
pub const OP_BEFORE_TYPE: u32 = 60; // A value's operation is drawn before its type.
pub const VARY_UNIFORM_WORD: u32 = 90; // A uniform word is mixed with the invocation's number.
pub const VARY_WORD: u32 = 65; // A varying word is mixed with the invocation's number.
pub const GUARDING_TEST: u32 = 22; // The condition of an `if` guards an index or divisor.
pub const GUARD_DIVISOR: u32 = 25; // A guarding condition guards a divisor, and not an index.
pub const EFFECT_IN_SECOND_OPERAND: u32 = 60; // What `&&` or `||` may skip is a call or a store.
pub const UPDATE_BY_ONE: u32 = 65; // A store inside an expression is an increment or decrement.
pub const UNDEF_LANE: u32 = 35; // An `undef` is in an unused lane, and not on an unused path.
pub const UNDEF_IN_ARRAY: u32 = 40; // A vector with an `undef` lane goes through an array.

// Floats that round.
pub const DIVIDING: u32 = 20; // An approximate operation is `fdiv` or `fmod`, which rewrites favour.
pub const PHI_NOT_SELECT: u32 = 60; // One of two floats is chosen by a phi.
pub const LITERAL_OPERAND: u32 = 20; // An approximate operation's operand is a literal.
pub const EXTREME_OPERAND: u32 = 30; // A root or logarithm is of a tiny or huge number.
pub const NEGATED_OPERAND: u32 = 40; // One side of a quotient is negated.
pub const DYNAMIC_MODULUS: u32 = 40; // A float modulus is computed.
pub const INEXACT_OPERAND: u32 = 70; // An operand of `precise` arithmetic has all its digits.
pub const EXACT_COPY: u32 = 25; // A plain operation is repeated as `exact`.

// Branches.
pub const STAY_CONVERGED: u32 = 25; // A construct is uniform, so that it may hold barriers.
pub const PURE_IF: u32 = 25; // An `if` has no effects, so passes may flatten or delete it.
pub const BUSY_THEN: u32 = 80; // The `then` side of an `if` is not empty.
pub const BUSY_ELSE: u32 = 55; // The `else` side of an `if` is not empty.
pub const BRANCH_ON_PHI: u32 = 70; // A `bool` phi is used only as the next condition.
pub const EXIT_IN_ELSE: u32 = 20; // A conditional jump is on the `else` side.
pub const FALL_THROUGH: u32 = 30; // A switch case falls through.
pub const TWO_LABELS: u32 = 25; // A switch case has two labels.
pub const LITERAL_SELECTOR: u32 = 18; // A selector is a literal.
pub const NEEDLESS_BREAK: u32 = 25; // A case that would end anyway ends in `break`.
pub const POINTER_PHI: u32 = 22; // A phi is of pointers.
pub const PHI_LIKE_LAST: u32 = 60; // A phi has the type of the one before.
pub const BOOL_PHI: u32 = 12; // A phi is a `bool`.
pub const PERMUTED_PHIS: u32 = 40; // Phis of one type take the same values in other orders.
pub const SKIP_A_TURN: u32 = 20; // An edge rotates the sources of permuted phis one extra step.
pub const LEFTOVERS_IN_PHI: u32 = 40; // Leftovers leave a region through a phi.
pub const STRAY_INDEX: u32 = 35; // Dead code indexes out of range.

// Loops.
pub const PURE_LOOP: u32 = 20; // A loop has no effects.
pub const USE_AFTER_LOOP: u32 = 40; // A value from within a loop is used after it.
pub const ARRAY_WALK: u32 = 15; // A loop is a plain walk over an array.
pub const MOST_ARRAY_WALKS: u32 = 40; // The cap on `ARRAY_WALK` when aggregates are stressed.
pub const COUNTER_IN_MEMORY: u32 = 20; // The counter is a local, and not a phi.
pub const OPAQUE_START: u32 = 10; // The counter's first value comes from a uniform.
pub const ANY_COUNTER_TYPE: u32 = 25; // The counter may have any integer type.
pub const VISIT_ELEMENT: u32 = 35; // The counter indexes an array.
pub const LATE_EXIT: u32 = 12; // The body ends in a second test of the counter.
pub const EXTRA_LITERAL_BOUND: u32 = 40; // An opaque bound has a literal one beside it.
pub const TEST_FOR_DONE: u32 = 60; // The test asks whether to stop, and not whether to go on.
pub const LIMIT_FIRST: u32 = 20; // The limit is on the left of the comparison.
pub const BUSY_CONTINUING: u32 = 15; // A continuing part does more than step the counter.
pub const STEP_BY_SUBTRACTING: u32 = 60; // A step down is a subtraction.

// Loop nests.
pub const TWO_LEVELS: u32 = 35; // A nest has a loop within a loop.
pub const TWO_DIMENSIONS: u32 = 35; // An array has rows. It is twice as likely under two loops.
pub const NEST_OF_WORDS: u32 = 70; // The elements have the type of the counters.
pub const ARRAY_IN_BUFFER: u32 = 50; // An array is in a storage buffer, and not a local.
pub const NEST_WITH_SYMBOL: u32 = 30; // A limit or offset comes from a uniform.
pub const SYMBOL_IN_SUBSCRIPT: u32 = 30; // A subscript adds that number.
pub const NEST_ANY_COMPARISON: u32 = 15; // A loop's test may be `!=`, or have its limit first.
pub const NEST_WITH_SUM: u32 = 15; // A nest also sums elements.
pub const GUARDED_ASSIGNMENT: u32 = 28; // An assignment runs in only some iterations.
pub const BUSY_NEST: u32 = 12; // The innermost body has some other statement too.

// Unreachable code.
pub const OPAQUE_ASSUMPTION: u32 = 30; // What is assumed is a `bool` from a uniform.
pub const EXHAUSTIVE_SWITCH: u32 = 40; // A switch has every label, and an unreachable default.

// Calls.
pub const NEW_FUNCTION: u32 = 30; // A call goes to a new function, though an old one fits.
pub const HAS_RESULT: u32 = 55; // A function that is called as a statement has a result.
pub const OWN_STATE: u32 = 35; // A function updates a variable that only it knows.
pub const DEAD_TAIL: u32 = 8; // A function ends in code that cannot be reached.
pub const NEEDLESS_RETURN: u32 = 20; // A function with no result ends in an explicit `return`.
pub const STATE_IS_GLOBAL: u32 = 60; // A function's own variable outlives the call.
pub const TEMPORARY_ARGUMENT: u32 = 15; // An argument goes through a temporary.
pub const ALIASED_ARGUMENT: u32 = 35; // An argument has the address of an earlier one.

// Memory.
pub const REVISIT: u32 = 55; // An access starts from a recent path.
pub const DYNAMIC_INDEX: u32 = 35; // An index is computed.
pub const DYNAMIC_READ_BACK: u32 = 15; // An index is computed when a store is read back.
pub const INTO_VECTOR: u32 = 20; // A path goes on to one lane of a vector.
pub const INTO_PART: u32 = 45; // A path that could end goes on into a part.
pub const NEW_DEREFS: u32 = 40; // A path gets new derefs, though its old ones are in scope.
pub const CAST_BUFFER: u32 = 40; // A buffer is accessed through a cast.
pub const CAST_OTHER: u32 = 10; // Other memory is accessed through a cast.
pub const PARTIAL_WRITE: u32 = 45; // A write to a vector draws its mask.
pub const UPDATE_RESULT: u32 = 55; // A store to a result builds on the old value.
pub const UPDATE_OTHER: u32 = 35; // Any other store builds on the old value.
pub const STORE_LITERAL: u32 = 12; // A store is of a literal.
pub const UPDATE_BY_SWIZZLE: u32 = 20; // An update only shuffles the lanes.
pub const AVOID_SELF_COPY: u32 = 70; // A copy within one variable goes to or from a new local.
pub const ATOMIC_RESULT: u32 = 70; // An atomic's old value is used, where it is defined.
pub const WRITE_ELEMENT: u32 = 40; // A loop writes the element that it visits.
pub const DYNAMIC_PART: u32 = 60; // A store to one lane or column computes its index.
pub const FILL_AGGREGATE: u32 = 30; // An aggregate is filled by stores, and has no initializer.
pub const FILL_VALUE: u32 = 65; // Any other variable is filled by stores.
pub const COPY_AGGREGATE: u32 = 70; // An aggregate is filled by a copy.
pub const COPY_VALUE: u32 = 10; // Any other variable is filled by a copy.
pub const LITERAL_SOURCE: u32 = 10; // A phi's source is a literal.
pub const POINTER_ONLY_LOCAL: u32 = 25; // A local is reached through a pointer phi alone.
pub const STORE_THROUGH_JOIN: u32 = 55; // The first use of a pointer phi or select is a store.
pub const THROUGH_TEMPORARY: u32 = 12; // A condition or coordinate goes through a temporary.
pub const LONE_INVOCATION: u32 = 25; // One invocation has a temporary to itself, in any mode.
pub const ATOMIC_TEMPORARY: u32 = 40; // A temporary is read by an atomic.
pub const COPIED_TEMPORARY: u32 = 15; // A temporary is read by a copy.
pub const STORE_TO_LATEST: u32 = 55; // An interfering store hits the address just used.
pub const NEW_REGISTER: u32 = 20; // A register statement declares another register.
pub const REGISTER_ARRAY: u32 = 40; // A temp register is an array.
pub const RELATIVE_ADDRESS: u32 = 45; // An access to a register array has a relative address.
pub const LITERAL_RELATIVE: u32 = 30; // A relative address may be a literal.
pub const MEMORY_BARRIER: u32 = 10; // A memory barrier is used where a workgroup barrier could be.
pub const STORE_BEFORE_BARRIER: u32 = 70; // A slot's owner writes it just before an exchange.

// Arrays, structs and addresses in registers.
pub const AGGREGATE_PASSED: u32 = 25; // A phi, parameter or result is an array or struct.
pub const AGGREGATE_OF_VARIABLE: u32 = 75; // Such a value has the type of some variable.
pub const NULL_AGGREGATE: u32 = 30; // A constant array or struct is all zero.
pub const LONGER_PATH: u32 = 65; // An extraction or insertion goes on into a nested part.
pub const INDEX_VALUE: u32 = 30; // An array in a register is indexed at run time.
pub const ADDRESS_PASSED: u32 = 20; // A phi or result is an address.
pub const ADDRESS_PARAMETER: u32 = 45; // A parameter is an address.
pub const ADDRESS_OF_LOCAL: u32 = 30; // An address that may be of a local is.
pub const RECENT_ADDRESS: u32 = 35; // An address is one that is already in a register.
pub const PRIVATE_PART: u32 = 8; // The address of a local or global need not be of all of it.
pub const STORE_PRIVATE_ADDRESS: u32 = 12; // A variable may hold the address of a local or global.
pub const COMPARE_ADDRESSES: u32 = 25; // An address is compared with another, or subtracted.
pub const ADDRESS_WALK: u32 = 40; // Arithmetic on an address is in a loop over an array.

// Resources.
pub const UNIFORM_OF_EACH_TYPE: u32 = 95; // Every lane type of the case is in some uniform.
pub const SYSTEM_VALUE: u32 = 35; // Expressions may load a system value.
pub const COMPACT_ARRAY: u32 = 30; // A stage's input or output is a compact array.
pub const INTERPOLATED_INPUT: u32 = 40; // A fragment shader has an input that is not flat.
pub const BUILTIN_OUTPUT: u32 = 25; // A shader writes its depth, or its clip or cull distances.
pub const NEGATIVE_DISTANCE: u32 = 40; // A distance may be negative, which hides a vertex's outputs.
pub const READ_ONLY_BUFFER: u32 = 15; // A storage buffer is only read.
pub const ATOMIC_WORDS: u32 = 60; // Shared data is 32-bit words, for atomics.
pub const REDUCTION: u32 = 30; // All invocations apply one order-free atomic to shared words.
pub const CONSTANT_TABLE: u32 = 15; // A global is never written again.
pub const ANY_FORMAT: u32 = 45; // A texture may have any colour format.
pub const SHADOW_SAMPLER: u32 = 25; // A sampler compares depths.
pub const DESCRIPTOR_ARRAY: u32 = 30; // A sampler or image is an array of descriptors.
pub const HANDLE_IN_LOCAL: u32 = 25; // A handle goes through a local.
pub const REPEAT_SAMPLE: u32 = 35; // A texture operation is repeated with one operand redrawn.
pub const PROJECTED: u32 = 25; // A sample has a projector.
pub const ZERO_BIAS: u32 = 15; // A bias is the literal 0.
pub const FORMAT_IN_LOCAL: u32 = 30; // An image leaves its format to the locals that hold it.
pub const WHOLE_TEXEL: u32 = 15; // All four lanes of a one-channel texel are used.
pub const IMAGE_SIZE: u32 = 15; // Reading an image asks for its size.
pub const LOAD_BESIDE_WRITE: u32 = 55; // A texel is loaded before, or after, it is written.

// Weighted choices of a number, as (weight, number) pairs.

/// The instructions in one side of an `if`, or in a case of a `switch`.
pub const ARM_SIZES: &[(u32, usize)] = &[(1, 0), (6, 1), (5, 8), (3, 16), (1, 36)];
/// A switch's first label. The other three follow it, and may pass 0 or wrap.
pub const FIRST_LABELS: &[(u32, i32)] = &[(8, 0), (1, -2), (1, i32::MAX - 1)];
/// The depth of the expression that a phi's source is.
pub const SOURCE_DEPTHS: &[(u32, u8)] = &[(5, 0), (4, 1), (1, 2)];
/// How many times a loop runs. Three trips are enough to expose phis that rotate wrongly or hold a
/// stale value, and more trips mostly just cost time.
pub const TRIPS: &[(u32, i64)] = &[(2, 0), (3, 1), (3, 2), (18, 3), (14, 4), (4, 5), (2, 8)];
/// The step of a loop's counter.
pub const STEPS: &[(u32, i64)] = &[(12, 1), (3, -1), (2, 2), (1, 3), (1, -2)];
/// The step of a counter in a loop nest. Dependence analyses mostly handle only the first two.
pub const NEST_STEPS: &[(u32, i64)] = &[(12, 1), (6, -1), (1, 2), (1, -2)];
/// How many loop nests with the same bounds stand side by side.
pub const NESTS_IN_A_ROW: &[(u32, u32)] = &[(4, 1), (5, 2), (1, 3)];
/// How many arrays those nests share. The fewer, the more their assignments depend on each other.
pub const NEST_ARRAYS: &[(u32, u32)] = &[(4, 1), (4, 2), (1, 3)];
/// The assignments in one nest.
pub const NEST_ASSIGNMENTS: &[(u32, u32)] = &[(4, 1), (5, 2), (1, 3)];
/// The constant in a subscript, if that keeps it from being negative.
pub const SUBSCRIPT_OFFSETS: &[(u32, i64)] = &[(8, 0), (4, 1), (2, -1), (2, 2), (1, 4)];
/// The parameters of a function.
pub const PARAMETERS: &[(u32, u32)] = &[(1, 0), (4, 1), (5, 2), (3, 3), (1, 4)];
/// The statements between the write of a temporary and its read.
pub const INTERFERENCES: &[(u32, u32)] = &[(5, 0), (4, 1), (1, 2)];
/// How many uniforms a case has, not counting the struct that supplies any missing lane types.
pub const UNIFORMS: &[(u32, u32)] = &[(2, 0), (4, 1), (2, 2)];
/// The outputs of a case, besides the checksum.
pub const OUTPUTS: &[(u32, u32)] = &[(3, 0), (4, 1), (2, 2)];

// Lists of numbers in which every entry is equally likely.
pub const FUNCTION_SIZES: &[usize] = &[1, 6, 12, 20, 36];
pub const LOOP_SIZES: &[usize] = &[1, 8, 14, 24, 40];
pub const SWITCH_CASES: &[usize] = &[1, 2, 2, 2, 3, 3, 0];
pub const ARRAY_LENGTHS: &[u32] = &[2, 2, 2, 3, 3, 4, 4, 4, 1, 5, 8];
pub const DESCRIPTORS: &[u32] = &[2, 2, 3, 3, 1];
pub const STRUCT_MEMBERS: &[u32] = &[2, 2, 2, 3, 3, 4, 1];
