//! What can be wrong with a preset, or with an agent's settings.

use std::path::PathBuf;

/// A preset that can't be loaded, or a hook that can't be installed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No preset has this name.
    #[error(
        "no agent is called {name:?}; choose one of {}, or describe your own in {}",
        known.join(", "),
        folder.join("NAME.toml").display()
    )]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The built-in names and the user's own.
        known: Vec<String>,
        /// Where the user's presets are.
        folder: PathBuf,
    },
    /// A preset is unreadable or malformed.
    #[error("can't use the preset {}: {why}", file.display())]
    Preset {
        /// Its file.
        file: PathBuf,
        /// What is wrong.
        why: String,
    },
    /// An agent's settings are not the JSON that it documents.
    #[error("can't add a hook to {file}: {why}; repair the file, or add the hook by hand")]
    Settings {
        /// The file, relative to the workspace.
        file: String,
        /// What is wrong.
        why: String,
    },
}
