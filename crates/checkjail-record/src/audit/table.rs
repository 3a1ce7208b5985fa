//! Accesses as a table that folds repeats.

use std::io::{self, Write};

use anstyle::Style;
use checkjail_model::{Audited, Decision, OsText, Role};
use indexmap::IndexMap;

use crate::audit::Touch;
use crate::audit::style::{DENIED, HEADING, clip};

/// Rows are printed once they take this many bytes; a later repeat starts a new row.
const BUDGET: usize = 4 << 20;

/// Linux cuts a process's own name to the same length.
const PROGRAM_WIDTH: usize = 15;

#[derive(PartialEq, Eq, Hash)]
struct Row {
    role: Role,
    exe: OsText,
    touch: Touch,
    decision: Decision,
}

pub(crate) struct Table {
    /// Until it has been printed.
    heading: Option<String>,
    lap: u32,
    rows: IndexMap<Row, u64>,
    weight: usize,
}

impl Table {
    pub(crate) fn new() -> Self {
        let heading =
            format!("LAP  ROLE     {:PROGRAM_WIDTH$}  COUNT  POLICY  OP       PATH", "PROGRAM");
        Self { heading: Some(heading), lap: 0, rows: IndexMap::new(), weight: 0 }
    }

    pub(crate) fn push(&mut self, audited: &Audited, out: &mut dyn Write) -> io::Result<()> {
        let Audited { lap, role, ref access } = *audited;
        if lap != self.lap || self.weight > BUDGET {
            self.flush(out)?;
            self.lap = lap;
        }
        let exe = access.process.exe.clone();
        let row = Row { role, exe, touch: access.into(), decision: access.decision };
        let weight = size_of::<Row>() + row.exe.bytes().len() + row.touch.weight();
        *self.rows.entry(row).or_insert_with(|| {
            self.weight += weight;
            0
        }) += 1;
        Ok(())
    }

    pub(crate) fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(heading) = self.heading.take_if(|_| !self.rows.is_empty()) {
            writeln!(out, "{HEADING}{heading}{HEADING:#}")?;
        }
        self.weight = 0;
        let lap = self.lap;
        for (Row { role, exe, touch, decision }, count) in self.rows.drain(..) {
            let style = if decision == Decision::Deny { DENIED } else { Style::new() };
            let program = exe.file_name().map_or_else(|| "?".into(), OsText::from);
            let program = clip(program.to_string(), PROGRAM_WIDTH);
            write!(out, "{style}{lap:>3}  {role:7}  {program:PROGRAM_WIDTH$}  {count:>5}  ")?;
            writeln!(out, "{decision:6}  {:7}  {}{style:#}", touch.op, touch.paths())?;
        }
        Ok(())
    }
}
