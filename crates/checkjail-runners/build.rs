//! Turns `policies/runners/` into a static table, so that a malformed preset fails the build and
//! the program parses none at start-up.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use serde::Deserialize;
use toml::Spanned;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Patterns = Vec<Spanned<String>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    include: Vec<String>,
    protect: Patterns,
    tests: Patterns,
    installed: Patterns,
    scratch: Patterns,
    rust_tests: Patterns,
    cache: Vec<String>,
    keys: BTreeMap<Spanned<String>, Vec<String>>,
    env: BTreeMap<String, String>,
    detect: Detect,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Detect {
    commands: Vec<String>,
    files: Vec<String>,
    mentions: BTreeMap<String, Vec<String>>,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=presets");
    let mut names = Vec::new();
    for entry in fs::read_dir("presets")? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".toml").map(String::from));
    }
    names.sort();

    let sources = names.iter().map(|name| source(name));
    let table = format!("&[{}]", sources.collect::<Result<Vec<_>>>()?.join(",\n"));
    fs::write(Path::new(&env::var("OUT_DIR")?).join("presets.rs"), table)?;
    Ok(())
}

/// The `Source` expression for one file, with those that it includes nested in it.
fn source(name: &str) -> Result<String> {
    let path = format!("policies/runners/{name}.toml");
    let text = fs::read_to_string(format!("presets/{name}.toml"))
        .map_err(|error| format!("{path}: {error}"))?;
    let file: File = toml::from_str(&text).map_err(|error| format!("{path}: {error}"))?;
    let located = |pattern: &Spanned<String>| {
        let line = text[..pattern.span().start].matches('\n').count() + 1;
        format!("({:?}, {line})", pattern.get_ref())
    };

    let mut fields = format!("name: {name:?}, file: {path:?},");
    for (field, patterns) in [
        ("protect", &file.protect),
        ("tests", &file.tests),
        ("installed", &file.installed),
        ("scratch", &file.scratch),
        ("rust_tests", &file.rust_tests),
    ] {
        write!(fields, "{field}: {},", slice(patterns.iter().map(located)))?;
    }

    let include = file.include.iter().map(|name| source(name));
    let include = slice(include.collect::<Result<Vec<_>>>()?);
    let keys = file.keys.iter();
    let keys = slice(keys.map(|(manifest, keys)| format!("({}, &{keys:?})", located(manifest))));
    let env = slice(file.env.iter().map(|pair| format!("{pair:?}")));
    let mentions = file.detect.mentions.iter();
    let mentions = slice(mentions.map(|(file, words)| format!("({file:?}, &{words:?})")));
    Ok(format!(
        "Source {{ {fields} include: {include}, keys: {keys}, env: {env}, cache: &{:?},
            commands: &{:?}, files: &{:?}, mentions: {mentions} }}",
        file.cache, file.detect.commands, file.detect.files,
    ))
}

fn slice(items: impl IntoIterator<Item = String>) -> String {
    format!("&[{}]", Vec::from_iter(items).join(", "))
}
