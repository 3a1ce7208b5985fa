//! `checkjail audit`.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use checkjail_audit::{Filter, Form, View};
use checkjail_journal::{Integrity, Journals};
use checkjail_model::{Audit, Decision, Event, text};
use checkjail_supervisor::{Context, Error, Status};

use crate::args::{AuditQuery, Global};
use crate::dispatch::{emit, unless_reader_left};
use crate::{json, show};

pub(crate) fn audit(
    global: &Global,
    context: &Context,
    query: &AuditQuery,
) -> Result<Status, Error> {
    let (run, journals) = (context.find_run(query.run.as_deref())?, context.journals());
    if query.verify {
        let integrity = journals.verify(&run)?;
        emit(
            global,
            || json::integrity(&run, &integrity),
            || vec![show::integrity(&run, &integrity)],
        )?;
        return Ok(if matches!(integrity, Integrity::Broken(_)) {
            Status::Tampered
        } else {
            Status::Pass
        });
    }
    let form = match (global.json, query.tree) {
        (true, true) => {
            return Err(Error::Refused(
                "--tree has no JSON form; each line of --json has `pid` and `ppid`".into(),
            ));
        }
        (true, false) => Form::JsonLines,
        (false, true) => Form::Tree,
        (false, false) => Form::Table,
    };
    let in_workspace = |path: &String| {
        path.strip_prefix(&format!("{}/", context.workspace.display())).unwrap_or(path).to_owned()
    };
    let filter = Filter {
        path: query.path.as_ref().map(in_workspace),
        role: query.role,
        decision: query.denied.then_some(Decision::Deny),
    };
    let view = View::new(filter, form).map_err(|error| Error::Refused(error.to_string()))?;
    unless_reader_left(stream(&journals, &run, view, query, global))?;
    Ok(Status::Pass)
}

fn stream(
    journals: &Journals,
    run: &str,
    mut view: View,
    query: &AuditQuery,
    global: &Global,
) -> io::Result<()> {
    let warn = |warning: &str| {
        drop(writeln!(anstream::stderr(), "{} {}", show::style::warn("note:"), text::line(warning)))
    };
    let mut out = Counted(BufWriter::new(anstream::stdout().lock()), 0);
    let mut reader = journals.read(run)?;
    let mut has_ended = false;
    loop {
        // Asked first, so that the last records are read after the writer has gone.
        let is_live = journals.is_live(run);
        for record in reader.by_ref() {
            let record = record?;
            match &record.event {
                Event::Started(start) if start.audit == Audit::Off => {
                    warn("this run had --no-audit")
                }
                Event::Gap(why) if global.json => warn(why),
                event => has_ended = matches!(event, Event::Ended(_)),
            }
            view.push(&record, &mut out)?;
        }
        if !is_live && !has_ended {
            warn("this run was killed, so its last moments may be missing");
        }
        if !is_live || !query.follow {
            break;
        }
        view.idle(&mut out)?;
        std::thread::sleep(Duration::from_millis(100));
    }
    view.finish(&mut out)?;
    if out.1 == 0 && !global.json && !global.quiet {
        warn(&format!("nothing in run {run} matches"));
    }
    Ok(())
}

/// Counts the bytes that pass.
struct Counted<W>(W, usize);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|written| self.1 += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
