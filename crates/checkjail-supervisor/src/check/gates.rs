//! Running gates, one after another, in one checker.

use std::collections::BTreeMap;

use checkjail_model::{Event, Exit, GateResult, RelPath, ReportFormat};
use checkjail_policy::GateSpec;
use checkjail_runners::output::REPORT_LIMIT;
use checkjail_tree::{Hash, Node};
use checkjail_verdict::{Age, Attempt, Known, judge_attempt, judge_repeat};

use super::Learnt;
use super::checker::Checker;
use crate::Result;
use crate::jail::{Job, Stream, Streams};
use crate::sealing::Standing;
use crate::session::Session;

/// Whether reports add to the known tests.
#[derive(Clone, Copy)]
pub(super) enum Lesson {
    Learn(Age),
    None,
}

/// What earlier gates have written, so that each write is laid at one gate's door.
type Written = BTreeMap<RelPath, Option<Node>>;

/// The kernel's words for what a layer can't do, and what to do about it.
const LAYER_TROUBLES: [(&str, &str); 2] = [
    (
        "Invalid cross-device link",
        "a folder that existed before the check can't be renamed in the checker's layer; `--tier landlock` uses a copy instead",
    ),
    (
        "Value too large for defined data type",
        "a layer can't change a file of another owner or group; `chown` it, or use `--tier landlock`",
    ),
];

impl Session<'_> {
    pub(super) async fn run_gates(
        &self,
        checker: &mut Checker,
        standing: &Standing,
        specs: &[&GateSpec],
        learnt: &mut Learnt,
        lesson: Lesson,
    ) -> Result<Vec<GateResult>> {
        let mut written = Written::new();
        let mut results: Vec<GateResult> = Vec::new();
        for spec in specs {
            let mut unkept = Known::default();
            let known = match spec.gate.report {
                Some(_) => {
                    learnt.known.entry(Hash::of(spec.gate.run.as_bytes()).to_string()).or_default()
                }
                None => &mut unkept,
            };
            let mut result: Option<GateResult> = None;
            for _ in 0..spec.gate.repeat {
                let attempt = self.attempt(checker, standing, spec, known, &mut written).await?;
                if let (Lesson::Learn(age), Some(Ok(observed)), Some(_)) =
                    (lesson, &attempt.report, attempt.exit.code())
                {
                    known.learn(observed, age);
                }
                let next = judge_attempt(&spec.gate, attempt, known);
                let so_far = result.take();
                if result
                    .insert(so_far.map_or(next.clone(), |so_far| judge_repeat(&so_far, next)))
                    .failed()
                {
                    break;
                }
            }
            let mut result = result.unwrap_or_else(|| GateResult::skipped(&spec.gate));
            let names = result.failing_tests.iter_mut().chain(&mut result.unvouched_skips);
            names
                .chain(&mut result.first_failing_line)
                .for_each(|text| *text = self.mask.text(text));
            self.recorder.record(&Event::Gate(result.clone()))?;
            for (words, advice) in LAYER_TROUBLES {
                if checker.room.jail.upper().is_some()
                    && result.excerpt.as_ref().is_some_and(|excerpt| excerpt.contains(words))
                {
                    self.recorder.notice(advice)?;
                }
            }
            results.push(result);
        }
        Ok(results)
    }

    async fn attempt(
        &self,
        checker: &mut Checker,
        standing: &Standing,
        spec: &GateSpec,
        known: &Known,
        written: &mut Written,
    ) -> Result<Attempt> {
        let gate = &spec.gate;
        let mut env = checker.room.env.clone();
        // A name that no earlier gate could have known.
        let name = format!(
            "report-{:.16}.xml",
            Hash::of(&jiff::Timestamp::now().as_nanosecond().to_le_bytes())
        );
        let shared = checker.shared.as_ref().filter(|_| gate.report == Some(ReportFormat::Junit));
        let (inside, outside) =
            shared.map(|shared| (shared.inside.join(&name), shared.outside.join(&name))).unzip();
        inside.iter().for_each(|path| env.set("CHECKJAIL_REPORT", path));
        for (name, value) in &spec.report_env {
            let path = inside
                .as_deref()
                .map(|path| path.to_string_lossy().replace(' ', r"\ "))
                .unwrap_or_default();
            env.append(name, " ", value.replace("{report}", &path));
        }
        let streams = match gate.report {
            Some(ReportFormat::Tap | ReportFormat::Go) => Streams::Split { stdin: None },
            _ => Streams::Merged { stdin: None },
        };
        let job = Job {
            command: checker.room.command(spec.argv(), &env),
            streams,
            timeout_ms: Some(gate.timeout_ms),
        };
        let mut printed: Vec<u8> = Vec::new();
        let keep = |stream: Stream, bytes: &[u8]| {
            if gate.report.is_some()
                && outside.is_none()
                && stream == Stream::Stdout
                && printed.len() <= REPORT_LIMIT
            {
                printed.extend(bytes);
            }
        };
        let mut output = self.watch(&mut checker.room, &gate.name, job, keep).await?;
        self.go_on()?;

        let now: Written = checker.writes(standing)?.into_iter().collect();
        let mut wrote: Vec<RelPath> = now
            .iter()
            .filter(|(path, node)| written.get(*path) != Some(node))
            .map(|(path, _)| path.clone())
            .collect();
        if !wrote.is_empty() {
            let ignored = standing.seal.git.ignored();
            wrote.retain(|path| !ignored.file(path));
        }
        *written = now;
        let (exit, duration_ms, denials) =
            (output.ran.exit, output.ran.duration_ms, std::mem::take(&mut output.ran.denials));
        let report = gate.report.map(|format| {
            self.observe((gate, format), outside.as_deref(), &printed, standing, known)
        });
        let failure = (exit != Exit::Code(0)).then(|| output.failure()).flatten();
        Ok(Attempt { exit, duration_ms, failure, wrote, denials, report })
    }
}
