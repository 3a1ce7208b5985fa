//! Encodes `policies/runners/`, so that a malformed preset fails the build and the program parses
//! no TOML for them at start-up.

#[path = "src/source.rs"]
mod source;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use source::Source;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=presets");
    let mut sources: BTreeMap<String, Source> = BTreeMap::new();
    for folder in ["", "shared/"] {
        for entry in fs::read_dir(format!("presets/{folder}"))? {
            let path = entry?.path();
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(name) = file.strip_suffix(".toml") {
                let origin = format!("policies/runners/{folder}{file}");
                let source = Source::parse(&origin, &fs::read_to_string(&path)?)
                    .map_err(|error| format!("{origin}: {error}"))?;
                sources.insert(format!("{folder}{name}"), source);
            }
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("presets"), postcard::to_stdvec(&sources)?)?;
    Ok(())
}
