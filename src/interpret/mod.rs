//! The reference for what a case computes.
