//! Where rustc looks for the body of a module that is declared as `mod name;`.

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

/// The name that `path` has as a module, and the files that may declare it.
pub fn parent_files(path: &Path) -> Option<(&str, [PathBuf; 4])> {
    let module = if path.ends_with("mod.rs") { path.parent()? } else { path };
    let name = module.file_stem()?.to_str().filter(|name| !matches!(*name, "lib" | "main"))?;
    let folder = module.parent()?;
    let [lib, main, inner] = ["lib.rs", "main.rs", "mod.rs"].map(|file| folder.join(file));
    Some((name, [lib, main, inner, folder.with_extension("rs")]))
}

/// When a file's `mod name;` takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    /// In every test build.
    Always,
    /// Perhaps only on some machines, or with some features.
    Sometimes,
}

/// How the top level of `text` declares the module `name`, if it does.
pub fn declaration(text: &[u8], name: &str) -> Option<Declared> {
    let text = Text::decode(Some(text)).ok()?;
    let tokens = Tokens::new(&text.body).ok()?;
    let scope = Scope::of_file(&tokens, Owner::Maker);
    let item = scope.items.iter().find(|item| item.declares(name))?;
    let mut attributes = item.attributes.iter().chain(&scope.attributes);
    let is_plain = attributes
        .all(|each| each.is_harmless(&tokens) || tokens.text(&each.tokens) == "#[cfg(test)]");
    Some(if is_plain { Declared::Always } else { Declared::Sometimes })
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
