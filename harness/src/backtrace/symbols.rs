//! The names of the functions in programs and libraries.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;

use cpp_demangle::DemangleOptions;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

/// The functions of each module that has been asked about.
#[derive(Default)]
pub(super) struct Symbols(HashMap<String, Vec<(Range<u64>, String)>>);

impl Symbols {
    /// The function that holds an address, unless the module has been stripped of its name.
    pub fn function(&mut self, module: &str, address: u64) -> Option<String> {
        let functions =
            self.0.entry(module.into()).or_insert_with(|| functions(module).unwrap_or_default());
        let (_, name) = functions.iter().find(|(range, _)| range.contains(&address))?;
        Some(demangle(name))
    }
}

fn functions(module: &str) -> Option<Vec<(Range<u64>, String)>> {
    let cache = ReadCache::new(File::open(module).ok()?);
    let file = object::File::parse(&cache).ok()?;
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let functions =
        symbols.filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
            let start = symbol.address();
            Some((start..start.saturating_add(symbol.size()), symbol.name().ok()?.into()))
        });
    Some(functions.collect())
}

/// A function's name as its source has it, without parameters.
fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    // A C compiler names the copies and parts of a function with suffixes such as `.cold`.
    let name = symbol.split('.').next().unwrap_or(symbol);
    let options = DemangleOptions::new().no_params().no_return_type();
    let cpp = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    cpp.and_then(|cpp| cpp.demangle_with_options(&options).ok()).unwrap_or(name.into())
}
