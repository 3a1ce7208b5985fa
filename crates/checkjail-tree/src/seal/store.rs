//! The seal as a file.

use std::io;
use std::path::Path;

use serde::Deserialize;

use super::Seal;
use crate::files::{self, Durability};

pub(super) const VERSION: u32 = 1;

impl Seal {
    /// Reads a seal, if there is one.
    pub fn load(path: &Path) -> io::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Some(bytes) = files::if_present(fs_err::read(path))? else { return Ok(None) };
        let why = match serde_json::from_slice::<Self>(&bytes) {
            Ok(seal) if seal.version == VERSION => return Ok(Some(seal)),
            _ if serde_json::from_slice(&bytes)
                .is_ok_and(|Versioned { version }| version > VERSION) =>
            {
                "is from a newer checkjail".into()
            }
            Ok(seal) => format!("has the unknown version {}", seal.version),
            Err(error) => format!("is damaged ({error})"),
        };
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("the seal {} {why}; `checkjail seal` makes a new one", path.display()),
        ))
    }

    /// Writes the seal, so that it survives a power cut.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        files::replace(path, &serde_json::to_vec(self)?, Durability::Synced)
    }
}
