//! Random valid cases.
