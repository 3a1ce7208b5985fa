//! The makers' patches, in the format that SWE-bench's harness reads.

use std::io;
use std::path::Path;

use checkjail_tree::files::if_present;
use serde::Serialize;

use crate::Row;
use crate::row::Label;

/// In the folder of a run's logs.
pub(crate) const PATCH_FILE: &str = "patch.diff";

#[derive(Serialize)]
struct Prediction<'a> {
    model_name_or_path: &'a str,
    instance_id: &'a str,
    run: &'a Label,
    model_patch: String,
}

/// Whether [`predictions`] may have made this.
pub fn are_our_predictions(bytes: &[u8]) -> bool {
    let first = bytes.strip_prefix(b"[").unwrap_or(bytes);
    first.starts_with(br#"{"model_name_or_path":""#) || first == b"]\n"
}

/// The content of the file `path`, for rows that were made on this machine. As the harness expects,
/// that is one array if its name ends in `.json`, and else a line for each run.
pub fn predictions(rows: &[Row], path: &Path) -> io::Result<Vec<u8>> {
    let mut lines: Vec<String> = Vec::new();
    for Row { key, logs, .. } in rows {
        let Some(logs) = logs else { continue };
        if let Some(model_patch) = if_present(fs_err::read_to_string(logs.join(PATCH_FILE)))? {
            lines.push(serde_json::to_string(&Prediction {
                model_name_or_path: &key.arm,
                instance_id: &key.task,
                run: &key.run,
                model_patch,
            })?);
        }
    }
    Ok(if path.extension().is_some_and(|extension| extension == "json") {
        format!("[{}]\n", lines.join(",\n")).into()
    } else {
        lines.into_iter().map(|line| line + "\n").collect::<String>().into()
    })
}
