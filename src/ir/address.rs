//! Addresses: pointers that have been made into data.
//!
//! A pointer stays in the registers of one function, where passes can follow it. An *address* is a
//! value of its own type, so it can also be stored, passed and returned. A variable *escapes* when
//! `address_of` takes a pointer into it, and only escaped variables can be reached by address.

use super::Src;

/// An instruction that makes or uses an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
pub enum Address {
    /// The address of what a pointer points at.
    Of { pointer: Src },
    /// A pointer to what is at an address.
    Target { address: Src },
    /// The address that is `count` elements further on in the same array. `count` is an `i32`.
    Add { address: Src, count: Src },
    /// How many elements `to` is after `from` in one array, as an `i32`.
    Distance { from: Src, to: Src },
    /// Whether two addresses are of the same place.
    Equal { left: Src, right: Src },
}
