//! Hands each record to the form that was asked for.

use std::io::{self, Write};

use crate::journal::Record;
use checkjail_model::Event;

use crate::audit::filter::Sieve;
use crate::audit::table::Table;
use crate::audit::{BadGlob, Filter, Forest, json, style, tree};

/// How accesses are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A row for each access, with repeats folded.
    Table,
    /// The processes of each jail by parent, with what they touched.
    Tree,
    /// One JSON object for each access.
    JsonLines,
}

/// Prints the accesses among a journal's records. Its output has ANSI styles, except as JSON.
pub struct View(State);

enum State {
    Table(Sieve, Table),
    Tree(Forest),
    JsonLines(Sieve),
}

impl View {
    /// A view that has seen nothing yet.
    pub fn new(filter: Filter, form: Form) -> Result<Self, BadGlob> {
        let sieve = Sieve::new(filter)?;
        Ok(Self(match form {
            Form::Table => State::Table(sieve, Table::new()),
            Form::Tree => State::Tree(Forest::with(sieve)),
            Form::JsonLines => State::JsonLines(sieve),
        }))
    }

    /// Takes the next record, of any kind. What it adds may be held back.
    pub fn push(&mut self, record: &Record, out: &mut dyn Write) -> io::Result<()> {
        match (&mut self.0, &record.event) {
            // No filter hides a gap: what is missing might have matched.
            (State::Table(..) | State::Tree(_), Event::Gap(why)) => {
                self.idle(out)?;
                style::gap(why, out)
            }
            (State::Table(sieve, table), Event::Access(audited)) if sieve.admits(audited) => {
                table.push(audited, out)
            }
            (State::JsonLines(sieve), Event::Access(audited)) if sieve.admits(audited) => {
                json::write(record, audited, out)
            }
            (State::Tree(forest), event) => {
                forest.push(event).map_or(Ok(()), |jail| tree::write(&jail, out))
            }
            _ => Ok(()),
        }
    }

    /// Prints what is held back, and flushes `out`. More records may follow.
    pub fn idle(&mut self, out: &mut dyn Write) -> io::Result<()> {
        match &mut self.0 {
            State::Table(_, table) => table.flush(out)?,
            State::Tree(forest) => forest.drain().try_for_each(|jail| tree::write(&jail, out))?,
            State::JsonLines(_) => {}
        }
        out.flush()
    }

    /// Prints the rest.
    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        self.idle(out)
    }
}
