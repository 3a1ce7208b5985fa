//! `checkjail examine`.

use std::ffi::OsString;
use std::path::PathBuf;

use checkjail_model::{Kind, OsText};
use checkjail_policy::Flags;
use checkjail_supervisor::{Context, Error, command};
use serde_json::json;

use crate::args::{AgentFlags, Global, Rules, TaskFlags};
use crate::dispatch::emit;
use crate::live::Live;
use crate::{json, show};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  checkjail examine\n  checkjail examine --agent claude --task 'Add a --csv option' --out tests/csv"
)]
pub(crate) struct Args {
    #[command(flatten)]
    task: TaskFlags,
    /// The new folder to write the checks into [default: `checks`, in the workspace]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    agent: AgentFlags,
    /// The examiner's command, in place of the one under [examiner]. After --agent, further options for the agent
    #[arg(value_name = "EXAMINER", last = true)]
    command: Vec<OsString>,
}

/// Returns the exit status.
pub(crate) async fn examine(global: &Global, args: &Args) -> Result<u8, Error> {
    let context = Context::enter(global.start(), global.tier)?;
    let out: PathBuf =
        args.out.as_ref().map_or(context.workspace.join("checks"), |out| global.path(out));
    let flags = Flags {
        command: args.command.iter().map(OsText::from).collect(),
        ..global.flags(&Rules::default())
    };
    let flags = args.agent.add_to(args.task.add_to(global, flags));
    let run = command::examine(&context, flags, &out, &Live::new(global, Kind::Examine)).await?;

    let summary = context.journals().summary(&run)?;
    let status = summary.ending.as_ref().map_or(0, |ending| ending.status);
    let folder = OsText::from(out.strip_prefix(&context.workspace).unwrap_or(&out));
    let document = || {
        let folder = Some(&folder).filter(|_| status == 0);
        json::document(
            &json!({ "run": run, "folder": folder, "examiner": json::examiner(&summary), "cost": summary.cost() }),
        )
    };
    emit(global, document, || show::examined(&summary, &folder))?;
    Ok(status)
}
