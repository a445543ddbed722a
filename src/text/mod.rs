//! The `.shir` text format.
