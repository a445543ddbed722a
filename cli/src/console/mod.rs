//! The terminal: results, messages, progress and signals.

pub mod interrupt;
mod meter;

use log::{LevelFilter, Log, Metadata, Record};

pub use meter::Meter;

/// Prints a line of results. Unlike `println!`, a closed pipe is an error and not a panic.
macro_rules! say {
    ($($argument:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($argument)*)))
    };
}
pub(crate) use say;

/// Prints a line to standard error, made [`printable`]. If nobody is reading, the work goes on.
macro_rules! remark {
    ($($argument:tt)*) => {{
        let line = $crate::console::printable(&format!($($argument)*)) + "\n";
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}
pub(crate) use remark;

/// A number with its noun: "1 case", "2 cases".
pub fn counted(count: impl TryInto<u8> + std::fmt::Display + Copy, noun: &str) -> String {
    format!("{count} {noun}{}", if matches!(count.try_into(), Ok(1)) { "" } else { "s" })
}

/// Text from a file or a compiler, with the control characters that a terminal would obey removed.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// Shows the project's own `log` tracing on standard error, down to this level.
pub fn show_log(level: LevelFilter) {
    struct Stderr;
    impl Log for Stderr {
        fn enabled(&self, metadata: &Metadata<'_>) -> bool {
            metadata.target().starts_with("shadersmith")
        }
        fn log(&self, record: &Record<'_>) {
            if self.enabled(record.metadata()) {
                remark!("{}", record.args());
            }
        }
        fn flush(&self) {}
    }
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(level);
    }
}
