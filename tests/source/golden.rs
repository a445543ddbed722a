//! Each case in `cases/` beside its text in each language. `UPDATE_EXPECT=1` rewrites the texts.

use std::path::{Path, PathBuf};
use std::{env, fs};

use shadersmith::ir::Case;

use crate::{LANGUAGES, parse};

pub fn cases() -> Vec<(PathBuf, Case)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/source/cases");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "shir"));
    paths.map(|path| (path.clone(), parse(&fs::read_to_string(path).unwrap()))).collect()
}

#[test]
fn texts_are_as_expected() {
    let cases = cases();
    assert!(!cases.is_empty());
    for (path, case) in cases {
        for language in LANGUAGES {
            let (path, text) = (path.with_extension(language.0), language.emit(&case));
            if env::var_os("UPDATE_EXPECT").is_some() {
                fs::write(&path, &text).unwrap();
            }
            assert!(
                fs::read_to_string(&path).unwrap() == text,
                "{} is now:\n{text}",
                path.display()
            );
        }
    }
}
