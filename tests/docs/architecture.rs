//! What `docs/architecture.md` says of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::manual::{checkout, files};

/// Each source file below `folder`, without comments and tests.
pub(crate) fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "rs") && !path.iter().any(|it| it == "tests")
    };
    let read = |path: PathBuf| {
        let text = fs::read_to_string(checkout().join(&path)).unwrap();
        let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path, code.join("\n"))
    };
    files(folder).into_iter().filter(is_source).map(read).collect()
}

#[test]
fn only_the_sandbox_names_a_tier() {
    let tier = Regex::new(r"Tier::(Full|Landlock)").unwrap();
    let naming: Vec<_> = sources("crates").into_iter().filter(|it| tier.is_match(&it.1)).collect();
    assert!(!naming.is_empty());
    for (path, _) in naming {
        assert!(path.starts_with("crates/checkjail-sandbox"), "{path:?}");
    }
}

/// `a::{b, c::{self, d}}` as `a::b`, `a::c::self` and `a::c::d`.
fn expand(path: &str) -> Vec<String> {
    let innermost = Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap();
    let mut path: String = path.split_whitespace().collect();
    while innermost.is_match(&path) {
        let spread = |found: &regex_lite::Captures| {
            Vec::from_iter(found[2].split(',').map(|it| format!("{}{it}", &found[1]))).join(",")
        };
        path = innermost.replace(&path, spread).into_owned();
    }
    path.split(',').map(String::from).collect()
}

#[test]
fn no_two_files_of_the_supervisor_import_each_other() {
    let root = "crates/checkjail-supervisor/src";
    let module = |path: &Path| -> Vec<String> {
        let path = path.strip_prefix(root).unwrap().with_extension("");
        let names = path.iter().map(|it| it.to_str().unwrap().to_owned());
        names.filter(|it| it != "mod" && it != "lib").collect()
    };
    let modules: BTreeMap<_, _> =
        sources(root).into_iter().map(|(path, text)| (module(&path), text)).collect();
    let import = Regex::new(r"use ([^;]+);|\b((?:crate|super)::[\w:]+)").unwrap();
    let mut imports = BTreeSet::new();
    for (own, text) in &modules {
        let found = import.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
        for path in found.flat_map(|it| expand(it.as_str())) {
            let mut target = own.clone();
            for name in path.split("::") {
                match name {
                    "crate" => target.clear(),
                    "super" => drop(target.pop()),
                    "self" => {}
                    _ if modules.contains_key(&[&target[..], &[name.into()]].concat()) => {
                        target.push(name.into());
                    }
                    _ => break,
                }
            }
            if target != *own {
                imports.insert((own.clone(), target));
            }
        }
    }
    assert!(imports.len() > 100);
    let is_mutual =
        |(a, b): &&(Vec<String>, Vec<String>)| a < b && imports.contains(&(b.clone(), a.clone()));
    let mutual: Vec<_> = imports.iter().filter(is_mutual).collect();
    assert!(mutual.is_empty(), "{mutual:?}");
}
