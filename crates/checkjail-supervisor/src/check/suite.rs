//! Running gates, one after another, in one checker's jail.

use std::collections::BTreeMap;
use std::io;

use checkjail_model::{Event, Exit, GateKind, List, OsText, RelPath, ReportFormat, Role, Stage};
use checkjail_policy::GateSpec;
use checkjail_runners::output::REPORT_LIMIT;
use checkjail_sandbox::{OpenJail, Request, Sharing, Stream, Streams};
use checkjail_tree::{Hash, Holdouts, Node, SealedTree};
use checkjail_verdict::{
    Age, Attempt, GateRun, Known, judge_attempt, judge_listed, judge_repeat, tolerate,
};

use super::{first_look, reports};
use crate::baseline::{self, Baseline};
use crate::cache::{CheckerJail, open_checker};
use crate::error::Result;
use crate::services::Services;
use crate::watch::{Feed, Output};

/// How many skipped tests a baseline names.
const MOST_SKIPS: usize = 50;

/// What earlier gates have written, so that each write is attributed to one gate.
type Written = BTreeMap<RelPath, Option<Node>>;

/// These gates, on this view of the tree.
#[derive(Clone, Copy)]
pub(super) struct Suite<'a> {
    pub(super) services: &'a Services<'a>,
    pub(super) gates: &'a [&'a GateSpec],
    pub(super) tree: &'a SealedTree,
    /// Says which failures a guard may keep.
    pub(super) baseline: Option<&'a Baseline>,
}

/// What a suite's reports are held against.
pub(super) struct Memory<'a> {
    /// By [`baseline::key`].
    pub(super) known: &'a mut BTreeMap<String, Known>,
    /// Whose tree this is, if the reports are to add to that.
    pub(super) learns: Option<Age>,
}

/// The results of a suite that ran out of sight. Its events wait until they are taken.
pub(super) struct Held<'a>(Vec<GateRun>, Feed<'a>);

impl Held<'_> {
    pub(super) fn take(self) -> io::Result<Vec<GateRun>> {
        self.1.release().map(|()| self.0)
    }
}

/// Runs two suites side by side if they can't collide, and else in turn.
pub(super) async fn both<A, B>(
    services: &Services<'_>,
    first: impl Future<Output = Result<A>>,
    second: impl Future<Output = Result<B>>,
) -> Result<(A, B)> {
    let (first, second) = (Box::pin(first), Box::pin(second));
    if services.sandbox.keeps_apart(Role::Checker).await? {
        tokio::try_join!(first, second)
    } else {
        Ok((first.await?, second.await?))
    }
}

/// Runs the targets and guards on a view of the tree, only to see what comes of it.
pub(crate) async fn run_gates(services: &Services<'_>, tree: &SealedTree) -> Result<Vec<GateRun>> {
    let gates = services.policy.gates.iter().filter(|spec| spec.gate.kind != GateKind::Holdout);
    let gates: Vec<&GateSpec> = gates.collect();
    services.recorder.record(&Event::Stage(Stage::Cross))?;
    let suite = Suite { services, gates: &gates, tree, baseline: None };
    Ok(suite.run_for(Stage::Cross, "cross").await?.take()?)
}

impl<'a> Suite<'a> {
    /// Runs it in plain sight. The jail is returned for its cache.
    pub(super) async fn run(self, memory: Memory<'_>) -> Result<(Vec<GateRun>, CheckerJail)> {
        let feed = Feed::live(&self.services.recorder);
        self.run_into(&feed, memory, |run| feed.record(Event::Gate(run.result.clone()))).await
    }

    /// Runs it for a later stage, where each report is taken at its word as to which tests there are.
    pub(super) async fn run_for(self, stage: Stage, name: &'a str) -> Result<Held<'a>> {
        tracing::debug!("the stage {stage}, on {name}");
        let feed = Feed::held(&self.services.recorder, name);
        let memory = Memory { known: &mut BTreeMap::new(), learns: Some(Age::BeforeMaker) };
        let show = |run: &GateRun| match stage {
            Stage::Drafted => feed.record(Event::Gate(run.result.clone())),
            _ => Ok(()),
        };
        let (runs, _) = self.run_into(&feed, memory, show).await?;
        Ok(Held(runs, feed))
    }

    async fn run_into(
        self,
        feed: &Feed<'_>,
        Memory { known, learns }: Memory<'_>,
        show: impl Fn(&GateRun) -> io::Result<()>,
    ) -> Result<(Vec<GateRun>, CheckerJail)> {
        let mut checker: CheckerJail = self.open().await?;
        let (mut written, mut runs) = (Written::new(), Vec::new());
        let words = || reports::vocabulary(self.tree);
        for spec @ GateSpec { gate, .. } in self.gates {
            let mut unkept = Known::default();
            let known: &mut Known = match gate.report {
                Some(_) => known.entry(baseline::key(gate)).or_default(),
                None => &mut unkept,
            };
            let mut once = async || -> Result<GateRun> {
                let attempt =
                    self.attempt(feed, &mut checker.jail, spec, known, &mut written).await?;
                if let (Some(age), Some(Ok(observed)), Some(_)) =
                    (learns, &attempt.report, attempt.exit.code())
                {
                    known.learn(gate, observed, age, &words);
                }
                let mut run: GateRun =
                    judge_listed(judge_attempt(gate, attempt, known, &words), &spec.must_pass);
                let before = self.baseline.and_then(|baseline| baseline.gate(&gate.name));
                if let Some(before) = before.filter(|_| gate.kind == GateKind::Guard) {
                    run.result = tolerate(run.result, before);
                }
                Ok(run)
            };
            let mut run: GateRun = once().await?;
            for _ in 1..gate.repeat {
                if run.result.failed() {
                    break;
                }
                let next: GateRun = once().await?;
                run = GateRun { result: judge_repeat(&run.result, next.result), ..next };
            }
            if self.baseline.is_none_or(|it| it.gate(&gate.name).is_none())
                && learns == Some(Age::BeforeMaker)
            {
                run.result.skips =
                    run.observed.iter().flat_map(|it| it.skips()).take(MOST_SKIPS).collect();
            }
            if run.result.failed()
                && self.age() == Age::BeforeMaker
                && gate.kind != GateKind::Holdout
            {
                first_look::examine(self.services, self.tree, gate, &mut run)?;
            }
            show(&run)?;
            if let Some(advice) = run.result.excerpt.as_ref().and_then(|it| checker.jail.advice(it))
            {
                self.services.recorder.notice(advice)?;
            }
            runs.push(run);
        }
        Ok((runs, checker))
    }

    fn age(&self) -> Age {
        if self.services.state.has_had_maker() { Age::AfterMaker } else { Age::BeforeMaker }
    }

    async fn open(&self) -> Result<CheckerJail> {
        let gates = || self.gates.iter().map(|spec| &spec.gate);
        let is_separator = |c: char| c.is_whitespace() || "'\";=".contains(c);
        let has_holdouts = gates().any(|gate| gate.kind == GateKind::Holdout);
        let has_report_file = gates().any(|gate| gate.report.is_some_and(ReportFormat::is_file));
        open_checker(self.services, self.tree, |request| Request {
            words: gates()
                .flat_map(|gate| gate.run.split(is_separator))
                .map(OsText::from)
                .collect(),
            holdouts: if has_holdouts { Holdouts::Readable } else { Holdouts::Hidden },
            sharing: if has_report_file { Sharing::Folder } else { Sharing::Nothing },
            ..request
        })
        .await
    }

    async fn attempt(
        &self,
        feed: &Feed<'_>,
        jail: &mut OpenJail,
        spec: &GateSpec,
        known: &Known,
        written: &mut Written,
    ) -> Result<Attempt> {
        let gate = &spec.gate;
        let streams = match gate.report {
            Some(ReportFormat::Tap | ReportFormat::Go) => Streams::Split(None),
            _ => Streams::Merged(None),
        };
        let mut job = jail.job(spec.argv(), streams);
        job.timeout_ms = Some(gate.timeout_ms);
        // A name that no earlier gate could have known.
        let now = jiff::Timestamp::now().as_nanosecond().to_le_bytes();
        let name = format!("report-{:.16}.xml", Hash::of(&now));
        let shared = Some(&jail.shared).filter(|_| gate.report.is_some_and(ReportFormat::is_file));
        let (inside, outside) =
            shared.map(|it| (it.inside.join(&name), it.outside.join(&name))).unzip();
        inside.iter().for_each(|path| job.env.set("CHECKJAIL_REPORT", path));
        let escaped: String = inside.unwrap_or_default().to_string_lossy().replace(' ', r"\ ");
        for (name, value) in &spec.report_env {
            job.env.append(name, " ", value.replace("{report}", &escaped));
        }

        let mut printed: Vec<u8> = Vec::new();
        let prints_report = gate.report.is_some() && outside.is_none();
        let mut keep = |stream: Stream, bytes: &[u8]| {
            if prints_report && stream == Stream::Stdout && printed.len() <= REPORT_LIMIT {
                printed.extend(bytes);
            }
            None
        };
        let output: Output = feed.watch(jail, &gate.name, job, &mut keep).await?;
        self.services.go_on()?;

        let earlier: Written = std::mem::replace(written, jail.writes()?.into_iter().collect());
        let new = written.iter().filter(|(path, node)| earlier.get(*path) != Some(node));
        let mut wrote: Vec<RelPath> = new.map(|(path, _)| path.clone()).collect();
        if !wrote.is_empty() {
            let ignored = self.tree.seal.git.ignored();
            let is_copied = |path| self.tree.classifier.marks(path, || false).has(List::Copied);
            wrote =
                wrote.iter().filter(|it| !ignored.file(it) && !is_copied(it)).cloned().collect();
        }
        let report = gate.report.map(|format| {
            reports::observe(
                (gate, format),
                outside.as_deref(),
                &printed,
                self.tree,
                (known, self.age()),
            )
        });
        let (exit, duration_ms, denials) =
            (output.exit, output.duration_ms, output.denials.clone());
        let failure = (exit != Exit::Code(0)).then(|| output.failure()).flatten();
        Ok(Attempt { exit, duration_ms, failure, wrote, denials, report })
    }
}
