//! Lists `policies/agents/`, and gathers what is needed of every preset at start-up: its program,
//! and its login files, which every jail hides.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;
use std::{env, fs};

#[derive(serde::Deserialize)]
struct Preset {
    program: String,
    #[serde(default)]
    logins: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=presets");
    let (mut presets, mut logins) = (BTreeMap::new(), BTreeSet::new());
    let mut programs: BTreeMap<String, String> = BTreeMap::new();
    for entry in fs::read_dir("presets")? {
        let entry = entry?;
        let file = entry.file_name().to_string_lossy().into_owned();
        let Some(name) = file.strip_suffix(".toml") else { continue };
        let text = fs::read_to_string(entry.path())?;
        let preset: Preset = toml::from_str(&text).map_err(|error| format!("{file}: {error}"))?;
        logins.extend(preset.logins);
        programs.insert(preset.program, name.to_owned());
        presets.insert(name.to_owned(), text);
    }

    let (presets, logins) = (Vec::from_iter(presets), Vec::from_iter(logins));
    let programs = Vec::from_iter(programs);
    let tables = format!(
        "static PRESETS: &[(&str, &str)] = &{presets:?};\nstatic LOGINS: &[&str] = &{logins:?};\n\
         static PROGRAMS: &[(&str, &str)] = &{programs:?};\n"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("presets.rs"), tables)?)
}
