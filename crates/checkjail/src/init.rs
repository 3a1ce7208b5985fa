//! `checkjail init`.

use std::io::{ErrorKind, Write};

use checkjail_model::{OsText, text};
use checkjail_policy::CONFIG_FILE;
use checkjail_supervisor::{Context, Error, Status};

use crate::args::Global;
use crate::dispatch::emit;
use crate::json;
use crate::misuse::Misuse;

pub(crate) fn init(global: &Global) -> Result<Status, Error> {
    // Under root, this makes the file its owner's.
    let context = Context::enter(global.start(), global.tier)?;
    let folder = fs_err::canonicalize(global.start())?;
    let survey = checkjail_policy::load_runners(&context.host)?.survey(&folder)?;
    let path = folder.join(CONFIG_FILE);
    match fs_err::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(Misuse::ConfigExists(path.into()).into());
        }
        file => file?.write_all(survey.to_toml().as_bytes())?,
    }
    let next = if survey.is_empty() {
        "No test runner was found. Add a [[gate]] to it, then try `checkjail check`."
    } else {
        "Try `checkjail check`, then `checkjail run --task '…' -- YOUR-AGENT`."
    };
    // The seal of that time has no such file, so the next check would call it tampering.
    let reseal = (!context.journals().list()?.is_empty()).then(|| {
        let workspace = OsText::from(context.workspace.as_path());
        format!("checkjail has run in {workspace} before, so first accept the file there with `checkjail seal`.")
    });
    let found = survey.found();
    let lines = || {
        found
            .iter()
            .map(|line| format!("found {}", text::line(line)))
            .chain([format!("Wrote {CONFIG_FILE}. {next}")])
            .chain(reseal)
            .collect()
    };
    Ok(emit(
        global,
        || json::document(&serde_json::json!({ "file": CONFIG_FILE, "found": found })),
        lines,
    )?)
}
