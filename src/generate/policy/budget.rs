//! How large a program may grow, and how long it may run.

pub struct Budget {
    /// How many instructions to make before the program is wound up.
    pub size: usize,
    /// How many instructions there are.
    pub spent: usize,
    /// About how many instructions one invocation runs.
    pub work: usize,
}

impl Budget {
    pub fn new(size: usize) -> Self {
        // Finishing the open statements and observing the last values takes the rest.
        Self { size: size - (size / 4).min(24), spent: 0, work: 0 }
    }

    /// Enough registers for most functions of `size` instructions, with their constants and derefs.
    pub fn values(size: usize) -> usize {
        2 * size + 64
    }

    /// Counts an instruction that runs `repeats` times.
    pub fn spend(&mut self, repeats: usize) {
        self.spent += 1;
        self.work += repeats;
    }

    /// How many more instructions fit.
    pub fn left(&self) -> usize {
        self.size.saturating_sub(self.spent)
    }

    /// Whether an invocation can run `work` more instructions, and still run no more than about five
    /// for each instruction in the program.
    pub fn affords(&self, work: usize) -> bool {
        self.work + work <= 5 * self.spent + 300
    }
}
