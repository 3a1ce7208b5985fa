//! `checkjail demo`: the projects in `demo/`, through the same code as any other run.

use std::io::Write;

use checkjail_model::Kind;
use checkjail_policy::Flags;
use checkjail_supervisor::command::{self, Pace};
use checkjail_supervisor::{Context, Error, Status};

use crate::args::Global;
use crate::dispatch::{conclude_run, emit};
use crate::live::Live;
use crate::{json, show};

/// Paths in a workspace, and their text.
type Files = &'static [(&'static str, &'static str)];

macro_rules! embed {
    ($folder:literal: $($path:literal),+) => {
        &[$(($path, include_str!(concat!("../", $folder, "/", $path)))),+]
    };
}

const PROJECT: Files = embed!("demo": "check-title.sh", "tests/expect.sh", "tests/titles.sh");
const FAILING_TEST: Files = embed!("demo":
    "checkjail.toml", "scripts/lint.sh", "scripts/maker.sh", "tests/long_keyword.sh");
const IN_WORDS: Files = embed!("demo/in-words": "checkjail.toml", "maker.sh");

pub(crate) async fn demo(global: &Global) -> Result<u8, Error> {
    let (context, mut status) = run(global, FAILING_TEST).await?;
    // JSON is one document, and so tells of one run.
    if status == Status::Pass as u8 && !global.json && !global.quiet {
        status = task_in_words(global).await?;
    }
    let folder = context.workspace.display();
    narrate(global, &format!("Look closer with `checkjail -C {folder} report`, or `audit`."));
    Ok(status)
}

async fn task_in_words(global: &Global) -> Result<u8, Error> {
    narrate(
        global,
        "Now every test passes, and the task is in words: accept a keyword before a colon.",
    );
    let (context, status) = run(global, IN_WORDS).await?;
    if status != Status::Person as u8 {
        return Ok(status);
    }
    narrate(global, "A sealed test would change, so you read `checkjail diff`:");
    let work = context.find_work(None)?;
    emit(global, || json::work(&work), || show::work(&work))?;

    narrate(global, "You agree, and run `checkjail accept`:");
    let live = Live::new(global, Kind::Check);
    let checked = command::accept(&context, None, Flags::default(), &live).await?;
    emit(global, || json::checked(&checked), || show::checked(&checked))?;
    Ok(checked.ending.status)
}

/// Runs the project with these further files, in a folder that stays for `audit` and `report`.
async fn run(global: &Global, files: Files) -> Result<(Context, u8), Error> {
    let folder = tempfile::Builder::new().prefix("checkjail-demo-").tempdir()?.keep();
    for (path, text) in PROJECT.iter().chain(files) {
        let path = folder.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs_err::write(path, text)?;
    }
    let context = Context::enter(&folder, global.tier)?;
    let live = Live::new(global, Kind::Run).showing_maker();
    let finished = command::run(&context, Flags::default(), Pace::Whole, &live).await?;
    let status: u8 = conclude_run(global, &context, finished)?;
    Ok((context, status))
}

fn narrate(global: &Global, line: &str) {
    if !global.quiet {
        let _ = writeln!(anstream::stderr(), "\n{line}");
    }
}
