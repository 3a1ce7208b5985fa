//! The gates of the file and the flags.

use std::collections::BTreeMap;

use checkjail_model::{Gate, GateKind, ReportFormat};
use checkjail_runners::Catalog;

use crate::source::{Source, unknown};
use crate::{Error, Flags, Result, file};

const DEFAULT_TIMEOUT_MS: u64 = 10 * 60 * 1000;
/// `sh -c` takes the command as one argument, which the kernel limits to 128 KiB.
const COMMAND_LIMIT: usize = 100_000;

/// A gate, and how to have it write its report.
#[derive(Clone, Debug)]
pub struct GateSpec {
    /// The gate.
    pub gate: Gate,
    /// Values to append to its variables. `{report}` stands for the report's path.
    pub report_env: BTreeMap<String, String>,
    /// The tests that decide it, if not all do.
    pub must_pass: Vec<String>,
    /// Where it was written.
    pub(crate) origin: String,
    argv: Vec<String>,
}

pub(crate) fn resolve(
    written: &[file::Gate],
    flags: &Flags,
    source: &Source,
    runners: &Catalog,
) -> Result<Vec<GateSpec>> {
    let mut gates: Vec<GateSpec> = Vec::new();
    for entry in written {
        let mut spec = GateSpec::new(
            entry.run.get_ref(),
            entry.kind.unwrap_or(GateKind::Target),
            source.origin(&entry.run),
            runners,
        )?;
        if let Some(name) = &entry.name {
            if name.get_ref().trim().is_empty()
                || gates.iter().any(|other| other.gate.name == *name.get_ref())
            {
                return Err(source.error(name.span(), "each gate needs a name of its own"));
            }
            spec.gate.name.clone_from(name.get_ref());
        }
        if let Some(report) = &entry.report {
            let format =
                ReportFormat::ALL.iter().copied().find(|format| format.word() == report.get_ref());
            if format.is_none() && report.get_ref() != "none" {
                let valid = report_words();
                return Err(
                    source.error(report.span(), unknown("report format", report.get_ref(), valid))
                );
            }
            if format != spec.gate.report {
                spec.report_env.clear();
            }
            spec.gate.report = format;
        }
        if !entry.must_pass.is_empty() && spec.gate.report.is_none() {
            let why = "this gate gives no report of its tests, so the listed ones can't be checked; \
                       call the runner plainly, or set `report`";
            return Err(source.error(entry.run.span(), why));
        }
        spec.must_pass.clone_from(&entry.must_pass);
        spec.gate.timeout_ms = entry.timeout.map_or(DEFAULT_TIMEOUT_MS, |millis| millis.0);
        spec.gate.repeat = entry.repeat.map_or(1, |times| times.get());
        add(&mut gates, spec);
    }
    for (commands, kind, flag) in
        [(&flags.gates, GateKind::Target, "--gate"), (&flags.guards, GateKind::Guard, "--guard")]
    {
        for command in commands {
            add(&mut gates, GateSpec::new(command, kind, flag.into(), runners)?);
        }
    }
    Ok(gates)
}

fn add(gates: &mut Vec<GateSpec>, mut spec: GateSpec) {
    if gates.iter().any(|other| other.gate.name == spec.gate.name) {
        spec.gate.name = format!("{} ({})", spec.gate.name, gates.len() + 1);
    }
    gates.push(spec);
}

/// How to start a gate's or `[setup]`'s command, so that no failure in it goes unnoticed.
pub(crate) fn shell_argv(run: &str, origin: &str) -> Result<Vec<String>> {
    checkjail_runners::shell_argv(run).map_err(|error| Error(format!("{origin}: {error}")))
}

impl GateSpec {
    /// The program and arguments that run the gate.
    pub fn argv(&self) -> Vec<String> {
        self.argv.clone()
    }

    /// The same gate with another command.
    pub(crate) fn running(&self, run: String) -> Option<Self> {
        let argv = shell_argv(&run, &self.origin).ok().filter(|_| run.len() <= COMMAND_LIMIT)?;
        Some(Self { gate: Gate { run, ..self.gate.clone() }, argv, ..self.clone() })
    }

    /// A gate with no name of its own goes by the start of its command.
    fn new(run: &str, kind: GateKind, origin: String, runners: &Catalog) -> Result<Self> {
        if run.trim().is_empty() {
            return Err(Error(format!(
                "{origin}: the gate's command is empty, so it would always pass"
            )));
        }
        if run.len() > COMMAND_LIMIT || run.contains('\0') {
            return Err(Error(format!(
                "{origin}: a gate's command holds no NUL and at most {COMMAND_LIMIT} bytes; put it in a script"
            )));
        }
        let name: String = run.trim().lines().next().unwrap_or_default().chars().take(60).collect();
        let known = runners.report_for(run);
        let report = known.as_ref().map(|known| known.format);
        let gate =
            Gate { name, run: run.into(), kind, timeout_ms: DEFAULT_TIMEOUT_MS, report, repeat: 1 };
        let report_env = known.map(|known| known.env).unwrap_or_default();
        let argv = shell_argv(run, &origin)?;
        Ok(Self { gate, report_env, must_pass: Vec::new(), argv, origin })
    }
}

/// What a gate's `report` may be.
pub(crate) fn report_words<'a>() -> impl Iterator<Item = &'a str> {
    ReportFormat::ALL.iter().map(|format| format.word()).chain(["none"])
}
