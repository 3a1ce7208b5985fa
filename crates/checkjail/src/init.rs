//! `checkjail init`.

use std::io::{ErrorKind, Write};
use std::path::Path;

use checkjail_model::{Kind, OsText, text};
use checkjail_policy::CONFIG_FILE;
use checkjail_runners::Survey;
use checkjail_supervisor::command::{self, Tried};
use checkjail_supervisor::{Context, Error, Status};

use crate::args::{Global, Init};
use crate::dispatch::emit;
use crate::live::Live;
use crate::misuse::Misuse;
use crate::{json, show};

pub(crate) async fn init(global: &Global, args: &Init) -> Result<Status, Error> {
    // Under root, this makes the file its owner's.
    let outer = Context::enter(global.start(), global.tier)?;
    let folder = fs_err::canonicalize(global.start())?;
    let mut survey: Survey = checkjail_policy::load_runners(&outer.host)?.survey(&folder)?;
    let path = folder.join(CONFIG_FILE);
    match fs_err::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(Misuse::ConfigExists(path.into()).into());
        }
        file => file?.write_all(survey.to_toml().as_bytes())?,
    }

    let mut note: Option<String> = reason_not_to_check(&outer, &survey, &folder);
    let mut tried: Option<Tried> = None;
    if note.is_none() && !args.no_check && !survey.is_empty() {
        let context = Context::enter(&folder, global.tier)?;
        match command::try_gates(&context, &Live::new(global, Kind::Check)).await {
            Ok(result) => tried = Some(result),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => note = Some(format!("The gates couldn't be tried: {error}")),
        }
    }
    if let Some(Tried { unprotected, .. }) = tried.as_ref().filter(|it| !it.unprotected.is_empty())
    {
        unprotected.iter().filter_map(|file| file.to_str()).for_each(|file| survey.protect(file));
        fs_err::write(&path, survey.to_toml())?;
    }

    let found: Vec<String> = survey.found();
    let obstacle: Option<&str> = tried.as_ref().and_then(|tried| tried.obstacle.as_deref());
    let next = match (survey.is_empty(), &tried, obstacle) {
        (true, ..) => "No test runner was found. Add a [[gate]] to it, then try `checkjail check`.",
        (_, _, Some(_)) => "Mend that, then try `checkjail check`.",
        (_, Some(_), _) => "Start a maker with `checkjail run --task '…' -- YOUR-AGENT`.",
        (_, None, _) => "Try `checkjail check`, then `checkjail run --task '…' -- YOUR-AGENT`.",
    };
    let document = || {
        let gates = tried.as_ref().map(|tried| &tried.check.gates);
        json::document(&serde_json::json!({
            "file": CONFIG_FILE, "found": found, "gates": gates, "obstacle": obstacle, "note": note,
        }))
    };
    let lines = || {
        let gates = tried.iter().flat_map(|tried| &tried.check.gates).flat_map(show::gate);
        (found.iter().map(|line| format!("found {}", text::line(line))))
            .chain(gates)
            .chain(obstacle.map(|why| text::block(why).into()))
            .chain([format!("Wrote {CONFIG_FILE}. {next}")])
            .chain(note.iter().map(|note| text::block(note).into()))
            .collect()
    };
    Ok(emit(global, document, lines)?)
}

fn reason_not_to_check(context: &Context, survey: &Survey, folder: &Path) -> Option<String> {
    // That seal has no such file, so the next check would call it tampering.
    if command::is_sealed(context) {
        let workspace = OsText::from(context.workspace.as_path());
        return Some(format!(
            "checkjail has run in {workspace} before, so first accept the file there with `checkjail seal`."
        ));
    }
    let host = &context.host;
    let is_missing =
        |program: &&String| host.find_program(program.as_ref(), host.var("PATH"), folder).is_none();
    let programs: Vec<String> = survey.programs();
    let missing: &String = programs.iter().find(is_missing)?;
    Some(format!("The gates weren't tried, since `{missing}` isn't installed."))
}
