//! `checkjail doctor --agent`: one short task for the user's real install, in an empty workspace.

use checkjail_model::{Decision, Denial, Event, Kind, text};
use checkjail_policy::Flags;
use checkjail_supervisor::command::{self, Pace};
use checkjail_supervisor::{Context, Error, Status};

use crate::args::Global;
use crate::dispatch::emit;
use crate::json;
use crate::live::Live;
use crate::show::style;

const TASK: &str = "Create a file named hello.txt that holds the word hello. Do nothing else.";

pub(crate) async fn try_agent(
    global: &Global,
    name: &str,
    model: Option<String>,
) -> Result<Status, Error> {
    let folder = tempfile::Builder::new().prefix("checkjail-doctor-").tempdir()?;
    let context = Context::enter(folder.path(), global.tier)?;
    let flags = Flags {
        agent: Some(name.into()),
        model,
        task: Some(TASK.into()),
        gates: vec!["grep -qi hello hello.txt".into()],
        laps: Some(1),
        time_ms: Some(5 * 60 * 1000),
        // A hidden login shows only among the reads.
        audit: Some(checkjail_model::Audit::Reads),
        ..Flags::default()
    };
    let finished =
        command::run(&context, flags, Pace::Whole, &Live::new(global, Kind::Run).showing_maker())
            .await?;
    let mut denied: Vec<Denial> = Vec::new();
    for record in context.journals().read(&finished.run)? {
        if let Event::Access(audited) = record?.event
            && audited.access.decision == Decision::Deny
        {
            let denial = Denial::from(&audited.access);
            denied.extend((!denied.contains(&denial)).then_some(denial));
        }
    }
    let works = finished.ending.as_ref().is_ok_and(|ending| ending.status == Status::Pass as u8);
    let error = finished.ending.err().map(|error| error.to_string());
    let lines = || {
        let headline = if works {
            style::good(format_args!("{name} works in the jail"))
        } else {
            style::bad(format_args!("{name} didn't do a small task in the jail"))
        };
        let hint = (!denied.is_empty())
            .then(|| "`checkjail explain PATH` gives the line that opens one.".into());
        let denials = denied
            .iter()
            .map(|denial| format!("  denied: {denial}"))
            .chain(hint)
            .chain(denied.is_empty().then(|| "nothing was denied".into()));
        [headline]
            .into_iter()
            .chain(error.iter().map(|error| text::quote(error)))
            .chain(denials)
            .collect()
    };
    emit(
        global,
        || {
            json::document(
                &serde_json::json!({ "agent": name, "works": works, "error": error, "denied": denied }),
            )
        },
        lines,
    )?;
    Ok(if works { Status::Pass } else { Status::Fail })
}
