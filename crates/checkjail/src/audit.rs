//! `checkjail audit`.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use checkjail_model::{Audit, Decision, Event, race_of, text};
use checkjail_record::audit::{Filter, Form, View};
use checkjail_record::journal::{Integrity, Journals};
use checkjail_supervisor::{Context, Error, Status};

use crate::args::{AuditQuery, Global};
use crate::dispatch::{emit, unless_reader_left};
use crate::misuse::Misuse;
use crate::{json, show};

pub(crate) fn audit(
    global: &Global,
    context: &Context,
    query: &AuditQuery,
) -> Result<Status, Error> {
    let (context, run) = context.find_anywhere(query.run.as_deref())?;
    let journals: Journals = context.journals();
    let mut attempts: Vec<String> = journals.list_with_attempts()?;
    attempts.retain(|attempt| race_of(attempt) == Some(&run));
    if query.verify {
        let (mut integrity, mut run) = (journals.verify(&run)?, run);
        for attempt in attempts {
            if let broken @ Integrity::Broken(_) = journals.verify(&attempt)? {
                (integrity, run) = (broken, attempt);
            }
        }
        emit(
            global,
            || json::integrity(&run, &integrity),
            || vec![show::integrity(&run, &integrity)],
        )?;
        return Ok(status(&integrity));
    }
    if let Some(first) = attempts.first() {
        warn(&format!(
            "each attempt of this race has an audit of its own, as in `checkjail audit {first}`"
        ));
    }
    let form = match (global.json, query.tree) {
        (true, true) => {
            return Err(Misuse::TreeAsJson.into());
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
    let view = View::new(filter, form).map_err(Error::invalid)?;
    let mut out = Counted(BufWriter::new(anstream::stdout().lock()), 0);
    let integrity = match stream(&journals, &run, view, query, global, &mut out) {
        Ok(integrity) => integrity,
        Err(error) => return Ok(unless_reader_left(Err(error)).map(|()| Status::Pass)?),
    };
    match integrity {
        Integrity::Broken(_) => {
            drop(writeln!(anstream::stderr(), "{}", show::integrity(&run, &integrity)))
        }
        Integrity::Crashed(_) => warn("this run was killed, so its last moments may be missing"),
        _ if out.1 == 0 && !global.json && !global.quiet => {
            warn(&format!("nothing in run {run} matches"))
        }
        Integrity::Intact(_) | Integrity::Live(_) => {}
    }
    Ok(status(&integrity))
}

fn status(integrity: &Integrity) -> Status {
    if matches!(integrity, Integrity::Broken(_)) { Status::Tampered } else { Status::Pass }
}

fn warn(warning: &str) {
    let _ = writeln!(anstream::stderr(), "{} {}", show::style::warn("note:"), text::line(warning));
}

/// Prints the accesses as far as the journal is sound, and returns whether that is all of them.
fn stream(
    journals: &Journals,
    run: &str,
    mut view: View,
    query: &AuditQuery,
    global: &Global,
    out: &mut dyn Write,
) -> io::Result<Integrity> {
    let mut reader = journals.read(run)?;
    loop {
        // Asked first, so that the last records are read after the writer has gone.
        let is_live = journals.is_live(run);
        for record in reader.by_ref() {
            let record = match record {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return view.finish(out).map(|()| Integrity::Broken(error.to_string()));
                }
                other => other?,
            };
            match &record.event {
                Event::Started(start) if start.audit == Audit::Off => {
                    warn("this run had --no-audit")
                }
                Event::Gap(why) if global.json => warn(why),
                _ => {}
            }
            view.push(&record, out)?;
        }
        if !is_live || !query.follow {
            view.finish(out)?;
            return journals.verify_rest(run, reader);
        }
        view.idle(out)?;
        std::thread::sleep(Duration::from_millis(100));
    }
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
