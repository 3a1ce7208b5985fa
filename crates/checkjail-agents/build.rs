//! Lists `policies/agents/` and gathers its login files, which every jail hides at start-up.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;
use std::{env, fs};

#[derive(serde::Deserialize)]
struct Preset {
    #[serde(default)]
    logins: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=presets");
    let (mut presets, mut logins) = (BTreeMap::new(), BTreeSet::new());
    for entry in fs::read_dir("presets")? {
        let entry = entry?;
        let file = entry.file_name().to_string_lossy().into_owned();
        let Some(name) = file.strip_suffix(".toml") else { continue };
        let text = fs::read_to_string(entry.path())?;
        let preset: Preset = toml::from_str(&text).map_err(|error| format!("{file}: {error}"))?;
        logins.extend(preset.logins);
        presets.insert(name.to_owned(), text);
    }

    let (presets, logins) = (Vec::from_iter(presets), Vec::from_iter(logins));
    let tables = format!(
        "static PRESETS: &[(&str, &str)] = &{presets:?};\nstatic LOGINS: &[&str] = &{logins:?};\n"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("presets.rs"), tables)?)
}
