//! Finding a preset by name.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use crate::{Agent, Error};

include!(concat!(env!("OUT_DIR"), "/presets.rs"));

/// The built-in agents, in alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name)
}

/// The name of the built-in agent that this program is.
pub fn name_of(program: &str) -> Option<&'static str> {
    PROGRAMS.iter().find(|(known, _)| *known == program).map(|(_, name)| *name)
}

/// The login files of every built-in agent, as `~/…` or `$NAME/…`.
pub fn all_logins() -> &'static [&'static str] {
    LOGINS
}

/// The preset `NAME.toml` in `user_folder`, or else the built-in one of that name.
pub fn load(name: &str, user_folder: &Path) -> Result<Agent, Error> {
    let unknown = || Error::Unknown {
        name: name.into(),
        known: known(user_folder),
        folder: user_folder.into(),
    };
    // A name may come from a project's configuration, and must not lead to a file in it.
    if name.contains('/') {
        return Err(unknown());
    }
    let file = user_folder.join(format!("{name}.toml"));
    match fs::read_to_string(&file) {
        Ok(text) => parse(&text, file),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {
            built_in(name).ok_or_else(unknown)?
        }
        Err(error) => Err(Error::Preset { file, why: error.to_string() }),
    }
}

pub(crate) fn built_in(name: &str) -> Option<Result<Agent, Error>> {
    let (_, text) = PRESETS.iter().find(|preset| preset.0 == name)?;
    Some(parse(text, format!("policies/agents/{name}.toml").into()))
}

fn parse(text: &str, file: PathBuf) -> Result<Agent, Error> {
    Agent::parse(text).map_err(|why| Error::Preset { file, why })
}

fn known(user_folder: &Path) -> Vec<String> {
    let files = fs::read_dir(user_folder).into_iter().flatten().flatten();
    let own =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.into()));
    let all: BTreeSet<String> = names().map(String::from).chain(own).collect();
    all.into_iter().collect()
}
