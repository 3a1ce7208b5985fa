//! An access as one line of JSON. Users read this: add fields, never remove one.

use std::io::{self, Write};

use crate::journal::Record;
use checkjail_model::{Access, Audited, Decision, Op, OsText, Process, Role, SCHEMA};
use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
struct Line<'a> {
    schema: u32,
    seq: u64,
    time: Timestamp,
    lap: u32,
    role: Role,
    pid: u32,
    ppid: u32,
    exe: &'a OsText,
    argv: &'a [OsText],
    op: Op,
    path: &'a OsText,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: &'a Option<OsText>,
    decision: Decision,
}

pub(crate) fn write(record: &Record, audited: &Audited, out: &mut dyn Write) -> io::Result<()> {
    let Record { seq, time, .. } = *record;
    let Audited { lap, role, ref access } = *audited;
    let Access { ref process, op, ref path, ref to, decision } = *access;
    let Process { pid, ppid, ref exe, ref argv } = **process;
    let line =
        Line { schema: SCHEMA, seq, time, lap, role, pid, ppid, exe, argv, op, path, to, decision };
    serde_json::to_writer(&mut *out, &line)?;
    writeln!(out)
}
