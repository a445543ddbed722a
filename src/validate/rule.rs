//! The rules' names.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

macro_rules! rules {
    ($($name:ident $summary:literal)*) => {
        /// A rule that a valid case keeps. Its kebab-case name is stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        pub enum Rule {
            $(#[doc = $summary] $name,)*
        }

        impl Rule {
            /// What it demands, in a sentence.
            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$name => $summary,)*
                }
            }
        }
    };
}

rules! {
    IdRange "Every id names something in its arena."
    PlacedOnce "A block or instruction has one place in its function."
    NestingLimit "Constructs nest at most 256 deep."
    RegisterLimit "A module has at most 4,194,304 SSA registers."

    TypeShape "Every type is well formed."
    TypeLimit "A type has at most 65,536 lanes, 32 levels, and 1,024 members to a struct."

    VariableList "Each variable is in the list for its mode, and a local is used only by its own function."
    VariableQualifier "A qualifier appears only where it applies."
    Initializer "Only a global or local has an initializer, which gives every lane."
    ExternalBool "Uniforms, buffers, inputs and outputs hold no `bool`."
    HandleStorage "A sampler or image is a whole `uniform` or local."
    AddressStorage "An address is a whole local, parameter or global, and cannot outlive a local that it leads to."
    SystemValue "A system value is declared once, with its own type, in its own stage."
    BuiltinOutput "A built-in output is declared once, with its own type, in its own stage."
    IoType "Vertex and fragment inputs and outputs are 32-bit scalars, vectors or compact arrays."
    IoLocations "Inputs take at most 8 locations, and so do outputs."

    StageMode "Only compute shaders have `shared` memory, and only the others have inputs."
    StageInstruction "Barriers and subgroup operations are for compute shaders; `discard`, `demote` and derivatives are for fragment shaders."
    StageWrite "Only compute shaders write buffers and images."

    SsaDefined "Every register that is read has a definition."
    SsaAssignedOnce "A register has at most one definition."
    SsaDominance "A definition dominates each of its uses."
    SsaDimension "A register is scalar or vector, the same at every appearance, with an index below the function's count."
    SsaAggregate "An array or struct in a register has at most 255 lanes."
    SwizzleRange "A swizzle picks only lanes that its register has."
    HandleSource "A handle comes only from `load`, through a deref of its variable."
    ResultPresence "An instruction has a result exactly when it yields a value."

    ConstLanes "A constant gives each lane of its type, which is no pointer, address or handle."
    UnusedBits "The bits above a lane's width are zero."
    AluSignature "An operation's operands and result fit its row of the table."
    AluExact "Only an operation on floats is `exact`."
    CompositeType "A composite instruction names parts that exist, and its operands and result have their types."
    DerivativeType "A derivative takes and gives one `f32` scalar or vector type."
    SubgroupType "A subgroup operation has the operands and result of its kind, and only a reduction or `ballot_count` scans."
    TempIndex "A temp register's element exists, and only an array has a relative address."
    TempType "A temp register is read and written with its own shape."
    WriteMask "A write mask is not empty, and names only lanes that exist."

    PhiPosition "Phis lead a block, and not a function's first."
    PhiSources "A phi has one source for each predecessor."
    PhiType "A phi's sources have its type."
    ConditionType "A condition is a `bool`, and a selector is an `i32` or `u32`."
    SwitchValues "Each case of a switch has a value, and no value appears twice."
    JumpPosition "A jump is last in its block."
    JumpTarget "`break` and `continue` have somewhere to go, and no jump leaves a continuing part."

    DerefType "A deref has the mode and type of the place that it names."
    DerefIndex "An element's index is an `i32` or `u32`."
    DerefCast "A cast changes only `ssbo` to `global` or `constant`, or the signedness of integers."
    DerefPhiMode "A deref that feeds a phi or select is not `shader_in`, `shader_out` or `uniform`, and no deref is a condition."
    SelectType "`select_pointer` chooses between two pointers of its own type."
    AddressOperands "An instruction on addresses has operands and a result that fit, and only buffers and shared memory have arithmetic."
    AccessType "A load, store or copy goes through a pointer to the type that it moves."
    ReadOnlyWrite "Nothing writes through a read-only mode."
    ConstInWrite "Nothing writes through a pointer that may lead to a `const_in` parameter."
    AtomicMode "An atomic updates a storage buffer or shared memory."
    AtomicOperands "An atomic works on one 32-bit integer type, and only `compare_exchange` has a comparand."

    EntryPoint "The entry point has no parameters, no result and no callers."
    FunctionSignature "A function has at most 255 parameters, and its result fits a register and is no handle."
    CallSignature "A call's arguments and result fit its callee."
    ReturnValue "`return` has a value exactly when its function has a result, and of that type."
    MissingReturn "Control cannot run off the end of a function that has a result."
    Recursion "No function calls itself, directly or through others."
    CallDepth "Calls nest at most 64 deep."

    TextureSampler "A texture instruction reads a sampler of a kind that it applies to."
    TextureOperands "A texture instruction has each operand that it needs, once, with its type, and no other."
    TextureLiteral "An offset is a constant from -8 to 7, and a component is one from 0 to 3."
    TextureResult "A texture instruction's result has the type that its operation and sampler give."
    ImageOperands "An image instruction's handle, operands and result fit its image type."
    ImageFormat "An image's variables, instructions and texture agree on a format that suits its type."

    WorkgroupSize "A workgroup has 1 to 1,024 invocations, and at most 64 along z."
    LaunchSize "A launch suits its stage, and has 1 to 65,536 invocations."
    DataKind "Only uniforms, buffers and inputs have data, and each uniform handle has a texture."
    DataLength "Data has no more lanes than what it fills."
    TextureFormat "A texture's format suits its sampler or image."
    TextureSize "A texture's size and levels suit its dimension, and are within the limits."
}
