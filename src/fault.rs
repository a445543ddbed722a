//! Mistakes that can be switched on, so that anyone can watch the fuzzer find one.

/// A realistic mistake in one pass or in the validator, declared beside the code that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What `--plant` calls it.
    pub name: &'static str,
    /// What goes wrong, in a sentence.
    pub mistake: &'static str,
}

impl Fault {
    pub(crate) const fn new(name: &'static str, mistake: &'static str) -> Self {
        Self { name, mistake }
    }
}
