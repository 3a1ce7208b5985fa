//! Where rustc looks for the body of a test module that is declared as `mod name;`.

use std::path::{Component, Path, PathBuf};

use super::Owner;
use super::item::Scope;
use super::lexer::Tokens;
use crate::text::Text;

/// The files that may hold the bodies of the out-of-line test modules that `text` declares.
///
/// Seal those that exist as [`Parts::RustTestFile`](crate::Parts::RustTestFile).
pub fn test_module_files(path: &Path, text: &[u8]) -> Vec<PathBuf> {
    files(path, text, Owner::Maker).unwrap_or_default()
}

/// Like [`test_module_files`], for a file that is itself a test module: all its modules count.
pub fn submodule_files(path: &Path, text: &[u8]) -> Vec<PathBuf> {
    files(path, text, Owner::Tests).unwrap_or_default()
}

fn files(path: &Path, text: &[u8], owner: Owner) -> Option<Vec<PathBuf>> {
    let text = Text::decode(Some(text)).ok()?;
    let tokens = Tokens::new(&text.body).ok()?;
    let scope = Scope::of_file(&tokens, owner);
    let beside = path.parent()?;
    let below = path.with_extension("");

    // The name alone can't tell the crate root `tests/a.rs` from the module `src/tests/a.rs`.
    let may_be_root = path.ends_with("build.rs")
        || ["bin", "tests", "examples", "benches"].iter().any(|name| beside.ends_with(name));
    let folders = match below.file_name()?.to_str() {
        Some("mod" | "lib" | "main") => vec![beside],
        _ if may_be_root => vec![beside, &below],
        _ => vec![below.as_path()],
    };
    let mut found: Vec<_> =
        folders.into_iter().flat_map(|folder| declared(&tokens, &scope, folder, beside)).collect();
    found.sort();
    found.dedup();
    Some(found)
}

/// A plain declaration is looked up in `folder`; one with `#[path]` starts from `base`.
fn declared(tokens: &Tokens, scope: &Scope, folder: &Path, base: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for item in scope.items.iter().filter(|item| item.holds_tests()) {
        let paths = item.attributes.iter().flat_map(|each| each.paths(tokens));
        let paths: Vec<_> = paths.map(|path| normalize(&base.join(path))).collect();
        let plain = folder.join(item.name.trim_start_matches("r#"));
        match (item.kind, item.scope()) {
            ("mod", Some(inner)) => {
                let folder = paths.first().unwrap_or(&plain);
                found.extend(declared(tokens, inner, folder, folder));
            }
            ("mod", None) if paths.is_empty() => {
                found.extend([plain.with_extension("rs"), plain.join("mod.rs")])
            }
            ("mod", None) => found.extend(paths),
            (_, Some(inner)) => found.extend(declared(tokens, inner, folder, base)),
            (_, None) => {}
        }
    }
    found
}

/// Resolves `.` and `..` by the names alone.
fn normalize(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            _ => result.push(component),
        }
    }
    result
}
