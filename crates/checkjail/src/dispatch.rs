//! From a parsed command line to the supervisor, and from its answer to stdout.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use checkjail_model::{Kind, Outcome};
use checkjail_policy::Flags;
use checkjail_record::journal::{Journals, Summary};
use checkjail_supervisor::command::{
    self, Ack, Authenticity, Base, Caller, Checked, Conflicts, Finished, Pace, Prune, Undo,
};
use checkjail_supervisor::{Context, Error, Status};
use serde_json::Value;

use crate::args::{AgentFlags, Command, Global, Hook, Rules};
use crate::live::Live;
use crate::misuse::Misuse;
use crate::{audit, demo, examine, hook, improve, init, json, pull_request, show, trial};

/// Returns the exit status.
pub(crate) async fn dispatch(global: &Global, command: &Command) -> Result<u8, Error> {
    let enter = || Context::enter(global.start(), global.tier);
    let status = match command {
        Command::Demo => return demo::demo(global).await,
        Command::Generate(args) => crate::generate::generate(global, args)?,
        Command::Init(args) => init::init(global, args).await?,
        Command::Run(run) => {
            let (context, flags, live) =
                (enter()?, global.run_flags(run)?, Live::new(global, Kind::Run));
            let context = if run.worktree {
                command::new_worktree(&context, flags.clone(), &live).await?
            } else {
                context
            };
            let finished = if run.resume {
                command::resume(&context, flags, run.note.clone(), &live).await?
            } else {
                command::run(
                    &context,
                    flags,
                    if run.dry_run { Pace::DryRun } else { Pace::Whole },
                    &live,
                )
                .await?
            };
            return conclude_run(global, &context, finished);
        }
        Command::Exec { role, agent, rules, audit, command } => {
            let flags = agent.add_to(global.jail_flags(rules, audit, &None, command));
            return command::exec(&enter()?, *role, flags, &Live::new(global, Kind::Exec)).await;
        }
        Command::Check { base, require_red, sarif, markdown, rules, audit, key } => {
            let base =
                base.as_deref().map(|reference| Base { reference, require_red: *require_red });
            let checked = check(global, global.jail_flags(rules, audit, key, &[]), base).await?;
            emit(global, || json::checked(&checked), || show::checked(&checked))?;
            sarif
                .iter()
                .try_for_each(|it| pull_request::write_sarif(&checked.check, &global.path(it)))?;
            markdown
                .iter()
                .try_for_each(|it| pull_request::append_markdown(&checked, &global.path(it)))?;
            checked.check.verdict.into()
        }
        Command::Diff { run } => {
            let live = Live::new(global, Kind::Check);
            let summary = command::work_to_show(&enter()?, run.as_deref(), &live).await?;
            emit(global, || json::work(&summary), || show::work(&summary))?
        }
        Command::Accept { run, gates, key } => {
            let (flags, live) = (global.accept_flags(gates, key), Live::new(global, Kind::Check));
            let checked = command::accept(&enter()?, run.as_deref(), flags, &live).await?;
            emit(global, || json::checked(&checked), || show::checked(&checked))?;
            return Ok(checked.ending.status);
        }
        Command::Pick { run, force } => {
            let (context, live) = (enter()?, Live::new(global, Kind::Pick));
            let conflicts = if *force { Conflicts::Replace } else { Conflicts::Refuse };
            let finished = command::pick(&context, run, conflicts, &live).await?;
            return conclude_run(global, &context, finished);
        }
        Command::Examine(args) => return examine::examine(global, args).await,
        Command::Hook { action: Some(Hook::Install { agent, rules }), .. } => {
            hook::install(global, agent, rules).await?
        }
        Command::Hook { action: Some(Hook::AfterTool { agent }), .. } => {
            return hook::after_tool(agent.as_deref());
        }
        Command::Hook { agent: Some(agent), rules, .. } => {
            return hook::answer(global, agent, rules).await;
        }
        Command::Hook { .. } => return hook::bare(),
        Command::Improve { ack: false, .. } => return improve::improve(global, Ack::None).await,
        Command::Improve { only, .. } => {
            return improve::improve(global, only.clone().map_or(Ack::All, Ack::Only)).await;
        }
        Command::Seal { restore: true, .. } => {
            let sealed = command::restore(&enter()?, &Live::new(global, Kind::Check)).await?;
            emit(global, || json::sealed(&sealed), || show::restored(&sealed))?
        }
        Command::Seal { protect, .. } => {
            let flags = Flags { protect: protect.clone(), ..global.flags(&Rules::default()) };
            let sealed = command::seal(&enter()?, flags, &Live::new(global, Kind::Check)).await?;
            emit(global, || json::sealed(&sealed), || show::sealed(&sealed))?
        }
        Command::Compare(args) => return crate::compare::compare(global, args).await,
        Command::Audit(query) => audit::audit(global, &enter()?, query)?,
        Command::Explain { path, rules } => {
            let explanation = command::explain(&enter()?, global.flags(rules), path)?;
            emit(global, || json::document(&explanation), || show::explanation(&explanation))?
        }
        Command::Runs { prune: true, keep, discard } => {
            let (prune, live) =
                (Prune { keep: *keep, discards: *discard }, Live::new(global, Kind::Check));
            let pruned = command::prune(&enter()?, prune, &live).await?;
            emit(global, || json::document(&pruned), || show::pruned(&pruned))?
        }
        Command::Undo { run, lap, force } => {
            let what = Undo { run: run.as_deref(), lap: *lap, is_forced: *force };
            let undone = command::undo(&enter()?, what, &Live::new(global, Kind::Undo)).await?;
            emit(global, || json::document(&undone), || show::undone(&undone))?;
            return Ok(undone.status);
        }
        Command::Runs { .. } => {
            let runs = show::list_runs(&enter()?)?;
            emit(global, || json::runs(&runs), || show::runs(&runs))?
        }
        Command::Report { run, html } => {
            report(global, &enter()?, run.as_deref(), html.as_deref())?
        }
        Command::Verify { receipt, key } => {
            let context: Context = enter()?;
            let receipt = receipt
                .as_ref()
                .map_or_else(|| context.latest_receipt(), |it| Ok(global.path(it)))?;
            let key = key.as_deref().map(|key| global.path(key));
            let verified = command::verify(&context, &receipt, key.as_deref())?;
            emit(global, || json::verified(&verified), || show::verified(&verified))?;
            if matches!(verified, Authenticity::Authentic(_, differences) if differences.is_empty())
            {
                Status::Pass
            } else {
                Status::Fail
            }
        }
        Command::Doctor { agent: AgentFlags { agent: Some(name), model }, .. } => {
            trial::try_agent(global, name, model.clone()).await?
        }
        Command::Doctor { apparmor: true, .. } => {
            let profile = include_str!("../apparmor")
                .replace("/usr/{,local/}bin/checkjail", &format!("{:?}", std::env::current_exe()?));
            emit(
                global,
                || json::document(&serde_json::json!({ "profile": profile })),
                || profile.lines().map(Into::into).collect(),
            )?
        }
        Command::Doctor { .. } => {
            let diagnosis = command::doctor(global.tier).await?;
            emit(global, || json::document(&diagnosis), || show::diagnosis(&diagnosis))?
        }
    };
    Ok(status as u8)
}

/// Prints a result in the form that was asked for.
pub(crate) fn emit(
    global: &Global,
    json: impl FnOnce() -> Value,
    lines: impl FnOnce() -> Vec<String>,
) -> io::Result<Status> {
    emit_each(global, json, lines)
}

/// The same, for lines that are made as they are printed.
fn emit_each<Lines: IntoIterator<Item = String>>(
    global: &Global,
    json: impl FnOnce() -> Value,
    lines: impl FnOnce() -> Lines,
) -> io::Result<Status> {
    let printed = if global.json {
        json::print(&json())
    } else {
        let mut out = BufWriter::new(anstream::stdout().lock());
        lines().into_iter().try_for_each(|line| writeln!(out, "{line}")).and_then(|()| out.flush())
    };
    unless_reader_left(printed).map(|()| Status::Pass)
}

/// A reader that has had enough, as `head` has, changes no verdict.
pub(crate) fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        // Not to be taken for the disk that holds the workspace.
        io::ErrorKind::StorageFull => {
            Err(io::Error::other(format!("can't write to stdout: {error}")))
        }
        _ => Err(error),
    })
}

/// Prints the result of a run, from its journal.
pub(crate) fn conclude_run(
    global: &Global,
    context: &Context,
    Finished { run, ending, prompt }: Finished,
) -> Result<u8, Error> {
    let (status, summary) = match (ending, summary_for(global, &context.journals(), &run)) {
        (Ok(ending), summary) => (ending.status, summary?),
        (Err(error), Ok(summary)) if summary.ending.is_some() => {
            if error.outcome() != Outcome::Interrupted {
                crate::complain(&error);
            }
            (error.status() as u8, summary)
        }
        (Err(error), _) => return Err(error),
    };
    emit(
        global,
        || json::run(&summary, prompt.as_deref()),
        || prompt.as_deref().map_or_else(|| show::conclusion(&summary), show::prompt),
    )?;
    Ok(status)
}

/// Only JSON shows each lap's diff from the summary.
fn summary_for(global: &Global, journals: &Journals, run: &str) -> io::Result<Summary> {
    if global.json { journals.summary(run) } else { journals.brief_summary(run) }
}

async fn check(global: &Global, flags: Flags, base: Option<Base<'_>>) -> Result<Checked, Error> {
    let (enter, live) =
        (|| Context::enter(global.start(), global.tier), Live::new(global, Kind::Check));
    Ok(match base {
        Some(base) => command::check_against(&enter()?, flags, base, &live).await?,
        None => match command::check_from_inside(&flags, &live) {
            Some(advice) => advice?,
            None => command::check(&enter()?, flags, Caller::Person, &live).await?,
        },
    })
}

fn report(
    global: &Global,
    context: &Context,
    run: Option<&str>,
    html: Option<&Path>,
) -> Result<Status, Error> {
    let (context, run) = context.find_anywhere(run)?;
    let journals = context.journals();
    let summary = summary_for(global, &journals, &run)?;
    let Some(path) = html.map(|path| global.path(path)) else {
        return Ok(emit_each(
            global,
            || json::run(&summary, None),
            || show::report(&summary, &journals),
        )?);
    };
    let is_a_report = |path: &Path| {
        fs_err::read_to_string(path)
            .is_ok_and(|page| page.is_empty() || page.contains(checkjail_record::html::GENERATOR))
    };
    if path.is_file() && !is_a_report(&path) {
        return Err(Misuse::NoReport(path.into()).into());
    }
    let mut page = BufWriter::new(fs_err::File::create(&path)?);
    checkjail_record::html::report(&journals, &run, &mut page)?;
    page.flush()?;
    Ok(emit(global, || json::run(&summary, None), || vec![format!("wrote {}", path.display())])?)
}
