//! `checkjail compare`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use checkjail_compare::{
    Decision, Options, Plan, Progress, Report, Row, Shard, Store, are_our_predictions, is_our_csv,
    predictions, read_csv, write_csv,
};
use checkjail_model::text;
use checkjail_supervisor::{Error, Status};
use serde_json::json;

use crate::args::{Global, Rules};
use crate::dispatch::{emit, unless_reader_left};
use crate::show::style;
use crate::{json, show};

type Result<T> = std::result::Result<T, checkjail_compare::Error>;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  checkjail compare plan.toml --jobs 4 --html report.html\n  checkjail compare plan.toml --shard 2/3 --csv results/2.csv\n  checkjail compare plan.toml --from results --require continue\n  checkjail compare plan.toml --predictions predictions.jsonl"
)]
pub(crate) struct Args {
    /// The arms, the tasks and the rule
    plan: PathBuf,
    /// Run nothing, and analyse this CSV, or each one in this folder. It repeats
    #[arg(long, value_name = "CSV", conflicts_with_all = ["shard", "jobs"])]
    from: Vec<PathBuf>,
    /// Make only part I of N, which counts from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Make N runs at a time
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Write a row for each run to FILE; with `-`, to stdout in place of the table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write one self-contained page to FILE
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the makers' patches for a manifest's tasks to FILE, in SWE-bench's format
    #[arg(long, value_name = "FILE", conflicts_with = "from")]
    predictions: Option<PathBuf>,
    /// Exit 1 unless the rule gives this decision
    #[arg(long, value_name = "DECISION", value_parser = ["continue"], conflicts_with = "shard")]
    require: Option<String>,
}

pub(crate) async fn compare(global: &Global, args: &Args) -> std::result::Result<u8, Error> {
    use checkjail_compare::Error::{Interrupted, Io, NoJail, Refused};
    let (status, error) = match conduct(global, args) {
        Ok(status) => return Ok(status as u8),
        Err(refused @ Refused(_)) => return Err(Error::invalid(refused)),
        Err(Io(error)) => return Err(Error::Io(error)),
        Err(NoJail(why)) => (Status::NoJail as u8, Error::Io(io::Error::other(why))),
        Err(Interrupted) => {
            tell(global, Progress::Step(Interrupted.to_string()));
            return Err(Error::Interrupted);
        }
    };
    crate::complain(&error);
    emit(global, || json::error(&error, status), Vec::new)?;
    Ok(status)
}

fn conduct(global: &Global, args: &Args) -> Result<Status> {
    if global.flags(&Rules::default()).config.is_some() {
        return Err(refusal("--config can't go with compare: give those keys to each arm".into()));
    }
    let plan = Plan::load(&global.path(&args.plan))?;
    if args.predictions.is_some() && !plan.has_manifest() {
        return Err(refusal("--predictions needs a manifest in the plan's `tasks`".into()));
    }
    if args.require.is_some() && !plan.can_continue() {
        return Err(refusal("--require continue needs `continue` clauses under [rule]".into()));
    }
    let outputs = Outputs::new(global, args)?;
    let store = Store::open(&plan)?;
    let (rows, has_failed_run) = if args.from.is_empty() {
        let options = Options {
            shard: args.shard.unwrap_or(Shard::WHOLE),
            jobs: args.jobs,
            tier: global.tier,
            outputs: outputs.paths().cloned().collect(),
        };
        let rows = checkjail_compare::run(&plan, &store, &options, &|news| tell(global, news))?;
        let has_failed_run = rows.iter().any(Row::has_failed);
        (rows, has_failed_run)
    } else {
        (read_rows(global, args, &plan)?, false)
    };
    let report = Report::of(&plan, &store, rows)?;
    outputs.write(args, &store, &report)?;
    if args.prints_csv() {
        let mut csv: Vec<u8> = Vec::new();
        write_csv(&report.rows, &mut csv)?;
        unless_reader_left(io::stdout().write_all(&csv))?;
    } else {
        let document = || {
            let mut document = json::document(&report);
            document["warnings"] = json!(report.warnings());
            document["notes"] = json!(report.notes());
            document
        };
        emit(global, document, || show::comparison(&report))?;
    }
    let is_unmet = args.require.is_some() && report.decision != Decision::Continue;
    Ok(if has_failed_run || is_unmet { Status::Fail } else { Status::Pass })
}

fn read_rows(global: &Global, args: &Args, plan: &Plan) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for path in &args.from {
        rows.extend(read_csv(&global.path(path), plan)?);
    }
    if rows.is_empty() {
        return Err(refusal("there is a header, but no result under it".into()));
    }
    Ok(rows)
}

fn tell(global: &Global, news: Progress) {
    let line = match news {
        Progress::Step(_) if global.quiet => return,
        Progress::Step(step) => text::line(&step).into(),
        Progress::Trouble(trouble) => style::warn(text::line(&trouble)),
    };
    // Progress that nobody reads any more is no reason to stop.
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

fn refusal(why: String) -> checkjail_compare::Error {
    checkjail_compare::Error::Refused(why)
}

impl Args {
    fn prints_csv(&self) -> bool {
        self.csv.as_deref() == Some(Path::new("-"))
    }
}

/// The files to write.
struct Outputs {
    csv: Option<PathBuf>,
    html: Option<PathBuf>,
    predictions: Option<PathBuf>,
}

impl Outputs {
    /// Refuses now what would otherwise fail after the last run.
    fn new(global: &Global, args: &Args) -> Result<Self> {
        let csv = args.csv.as_deref().filter(|_| !args.prints_csv()).map(|it| global.path(it));
        let html = args.html.as_deref().map(|path| global.path(path));
        if global.json && args.prints_csv() {
            return Err(refusal("--json and `--csv -` can't both have stdout".into()));
        }
        let predictions = args.predictions.as_deref().map(|path| global.path(path));
        let outputs = Self { csv, html, predictions };
        if outputs.paths().collect::<BTreeSet<&PathBuf>>().len() < outputs.paths().count() {
            return Err(refusal(
                "two of --csv, --html and --predictions name the same file".into(),
            ));
        }
        let Self { csv, html, predictions } = &outputs;
        let is_our_page = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes).contains(checkjail_record::html::GENERATOR)
        };
        csv.iter().try_for_each(|path| insist_on_room(path, is_our_csv))?;
        html.iter().try_for_each(|path| insist_on_room(path, is_our_page))?;
        predictions.iter().try_for_each(|path| insist_on_room(path, are_our_predictions))?;
        Ok(outputs)
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.csv, &self.html, &self.predictions].into_iter().flatten()
    }

    fn write(&self, args: &Args, store: &Store, report: &Report) -> Result<()> {
        if let Some(path) = &self.csv {
            let mut csv: Vec<u8> = Vec::new();
            write_csv(&report.rows, &mut csv)?;
            replace(path, &csv, store)?;
        }
        if let Some(path) = &self.predictions {
            replace(path, &predictions(&report.rows, path)?, store)?;
        }
        if let Some(path) = &self.html {
            let mut page: Vec<u8> = Vec::new();
            let name = args.plan.file_name().unwrap_or_default().to_string_lossy();
            checkjail_compare::write_page(&name, report, &mut page)?;
            fs_err::write(path, page)?;
        }
        Ok(())
    }
}

/// What the file held may be the only record of runs that another machine made, so it is kept.
fn replace(path: &Path, new: &[u8], store: &Store) -> Result<()> {
    if let Some(old) = content(path)?.filter(|old| old != new) {
        store.keep_replaced(path, &old)?;
    }
    Ok(fs_err::write(path, new)?)
}

fn content(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let bytes = path.is_file().then(|| fs_err::read(path)).transpose()?;
    Ok(bytes.filter(|bytes| !bytes.is_empty()))
}

fn insist_on_room(path: &Path, is_ours: fn(&[u8]) -> bool) -> Result<()> {
    let why = if path.is_dir() {
        "it is a folder"
    } else if !path.parent().is_some_and(Path::is_dir) {
        "its folder doesn't exist"
    } else if content(path)?.is_some_and(|bytes| !is_ours(&bytes)) {
        "it exists, and checkjail didn't write it; choose another name"
    } else {
        return Ok(());
    };
    Err(refusal(format!("can't write {}: {why}", path.display())))
}
