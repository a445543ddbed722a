//! The rules of a valid case.
