//! Reading a file that a person saved.

use std::io::Read;
use std::path::Path;

use checkjail_model::OsText;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// UTF-8, or UTF-16 behind its byte order mark, with plain line ends.
pub(crate) fn read_text(path: &Path, limit_mib: u64) -> Result<String> {
    read(path, limit_mib, "")
}

/// Likewise, for a file that a spreadsheet may have saved in its own format or code page.
pub(crate) fn read_sheet(path: &Path, limit_mib: u64) -> Result<String> {
    read(path, limit_mib, r#", which in Excel is the type "CSV UTF-8" under Save As"#)
}

/// `how` ends the advice to save it as UTF-8.
fn read(path: &Path, limit_mib: u64, how: &str) -> Result<String> {
    let refuse = |why: String| Error::Refused(format!("can't read {}: {why}", OsText::from(path)));
    let limit = limit_mib << 20;
    let too_large = || refuse(format!("it is larger than the limit of {limit_mib} MiB"));
    if path.metadata().is_ok_and(|found| found.len() > limit) {
        return Err(too_large());
    }
    let mut bytes: Vec<u8> = Vec::new();
    let read = std::fs::File::open(path).and_then(|it| it.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| refuse(error.to_string()))? as u64 > limit {
        return Err(too_large());
    }
    let text = checkjail_model::text::decode(&bytes);
    if text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err() {
        return Err(refuse(format!("it is no UTF-8 text; save it as UTF-8{how}")));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// With errors that read like those of a `checkjail.toml`.
pub(crate) fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    checkjail_policy::parse_toml(&OsText::from(path).to_string(), text.into())
        .map_err(|error| Error::Refused(error.to_string()))
}
