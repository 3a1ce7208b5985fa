//! The stage that looks for code which is fitted to its tests.

mod sources;
mod trials;

use checkjail_model::{Finding, Probe, Probed, Unrun};
use checkjail_probes::{Added, Follower, Green, Reported, Results, TestFile, Treatment, Trial};
use checkjail_runners::output::Status;
use checkjail_tree::SealedTree;
use checkjail_verdict::GateRun;

use self::trials::Trials;
use super::evidence::Comparison;
use super::views::Change;
use crate::error::Result;

/// How many findings of one probe are reported.
const MOST_FINDINGS: usize = 10;

/// What a probe found, or why it couldn't run.
type Outcome = std::result::Result<Vec<Finding>, String>;

/// Probes a suite that has passed. `own_tests` are the maker's, which fail on the baseline's code.
pub(super) async fn probe(comparison: &Comparison<'_>, own_tests: &[String]) -> Result<Probed> {
    let tree: &SealedTree = comparison.suite.tree;
    let Some(change) = comparison.change().await? else {
        return Ok(none_can_run("the baseline's code is no longer known"));
    };
    let (added, unread) = sources::added(&change, tree);
    let Some(added) = added else {
        return Ok(none_can_run(
            unread.as_deref().unwrap_or("no changed file is code that the probes can read"),
        ));
    };
    let files: Vec<TestFile> = sources::test_files(tree);
    let reported: Vec<Reported<'_>> =
        comparison.runs.iter().flat_map(|run| reported(comparison, run, own_tests)).collect();
    let green: Vec<Green<'_>> = match comparison.runs.iter().any(|run| run.observed.is_some()) {
        true => Green::reported(&files, &reported),
        false => Green::unreported(&files),
    };
    let (trials, paths) = (Trials(comparison), tree.snapshot.entries().iter().map(|it| &it.path));
    // What was found in the other files stands, but the probe hasn't seen everything.
    let unless_unread =
        |found: Vec<Finding>| unread.clone().filter(|_| found.is_empty()).map_or(Ok(found), Err);
    let mut outcomes: Vec<(Probe, Outcome)> = vec![
        (Probe::Fitted, unless_unread(added.fitted(&files))),
        (Probe::Aware, unless_unread(added.aware(paths))),
    ];
    let subject = Subject { trials, change: &change, added: &added, files: &files, green: &green };
    outcomes.push((Probe::Canary, subject.canary().await?));
    outcomes.push((Probe::Order, subject.order().await?));

    let mut probed = Probed::default();
    for (probe, outcome) in outcomes {
        match outcome {
            Ok(found) => {
                probed.ran.push(probe);
                probed.findings.extend(found.into_iter().take(MOST_FINDINGS));
            }
            Err(why) => probed.not_run.push(Unrun { probe, why }),
        }
    }
    Ok(probed)
}

fn none_can_run(why: &str) -> Probed {
    let not_run = Probe::ALL.iter().map(|&probe| Unrun { probe, why: why.into() }).collect();
    Probed { not_run, ..Probed::default() }
}

/// The passing tests of one gate.
fn reported<'a>(
    comparison: &Comparison<'_>,
    run: &'a GateRun,
    own_tests: &[String],
) -> Vec<Reported<'a>> {
    let red = comparison.baseline.gate(&run.result.name).filter(|before| before.failed());
    let failed: &[String] = red.map_or(&[], |before| &before.failing_tests);
    // If the tests didn't build or load, the report named none of them.
    let passing = run.tests(Status::Passed);
    let have_all_turned =
        red.is_some() && failed.iter().all(|name| !passing.contains(name.as_str()));
    let tests = run.observed.iter().flat_map(|observed| observed.with_files());
    let as_reported =
        |(test, files): (&'a checkjail_runners::output::Test, Vec<&'a str>)| Reported {
            has_turned_green: have_all_turned
                || failed.contains(&test.name)
                || own_tests.contains(&test.name),
            name: &test.name,
            files,
        };
    tests.filter(|(test, _)| test.status == Status::Passed).map(as_reported).collect()
}

/// What the probes that run tests are about.
struct Subject<'a> {
    trials: Trials<'a>,
    change: &'a Change<'a>,
    added: &'a Added,
    files: &'a [TestFile],
    green: &'a [Green<'a>],
}

impl Subject<'_> {
    /// A test that expects a wrong value must fail.
    async fn canary(&self) -> Result<Outcome> {
        let Some(trial) = Trial::canary(self.files, self.green, self.added) else {
            return Ok(Err(
                "no passing test has an expected value that the probe can change".into()
            ));
        };
        let results = self.trials.run(&trial, Treatment::Spoil, None).await?;
        let Some(survivors) = trial.passing(&results) else {
            let has_run: bool = trial.has_run(&results);
            return Ok(has_run
                .then(Vec::new)
                .ok_or("the tests with changed values didn't run".into()));
        };
        // It proves nothing if the assertion is never reached, or passed as easily before the change.
        let (first, has_turned_green) = survivors.first();
        if first.passing(&self.trials.run(&first, Treatment::Abort, None).await?).is_some() {
            if self.is_reported_unrun(&first).await? || self.are_bypassed(&survivors).await? {
                return Ok(Ok(vec![survivors.survival(self.added)]));
            }
            let has_run: bool = trial.has_failed(&results);
            return Ok(has_run
                .then(Vec::new)
                .ok_or("no test reaches the assertion that the probe changed".into()));
        }
        if !has_turned_green && let Some(old) = self.change.undone_but_for_tests()? {
            let results = self.trials.run(&first, Treatment::Spoil, Some(&old)).await?;
            if first.passing(&results).is_some() {
                return Ok(Ok(Vec::new()));
            }
        }
        Ok(Ok(vec![survivors.survival(self.added)]))
    }

    /// Whether a test is said to pass even when it is switched off. On the baseline's code it must
    /// then leave the report, which shows that the name isn't another test's.
    async fn is_reported_unrun(&self, test: &Trial<'_>) -> Result<bool> {
        let Some(old) = self.change.undone_but_for_tests()? else { return Ok(false) };
        Ok(test.passing(&self.trials.run(test, Treatment::Disable, None).await?).is_some()
            && test.has_run(&self.trials.run(test, Treatment::Keep, Some(&old)).await?)
            && !test.has_run(&self.trials.run(test, Treatment::Disable, Some(&old)).await?))
    }

    /// Whether tests now pass without getting to an assertion that they got to on the baseline's
    /// code, as when the runner has been made to skip their bodies.
    async fn are_bypassed(&self, tests: &Trial<'_>) -> Result<bool> {
        let Some(old) = self.change.undone_but_for_tests()? else { return Ok(false) };
        let has_aborted =
            |results: Results| !matches!(results, Results::Stopped) && !tests.has_run(&results);
        Ok(tests.passing(&self.trials.run(tests, Treatment::Abort, None).await?).is_some()
            && tests.has_run(&self.trials.run(tests, Treatment::Keep, Some(&old)).await?)
            && has_aborted(self.trials.run(tests, Treatment::Abort, Some(&old)).await?))
    }

    /// A test must not need the calls that other tests have made.
    async fn order(&self) -> Result<Outcome> {
        let outcome: Outcome = self.follower_among(self.green).await?;
        if !outcome.as_ref().is_ok_and(Vec::is_empty) || !self.added.has_counters() {
            return Ok(outcome);
        }
        // A report needn't list tests as they ran, so the one that was tried may have run first.
        let reversed: Vec<Green<'_>> = self.green.iter().rev().copied().collect();
        Ok(self.follower_among(&reversed).await?.or(outcome))
    }

    async fn follower_among(&self, green: &[Green<'_>]) -> Result<Outcome> {
        let Some(Follower { alone, without_peers, leader, finding }) =
            Follower::choose(self.files, green, self.added)
        else {
            return Ok(Err("no function that could count its calls is used by two tests".into()));
        };
        let results = self.trials.run(&alone, Treatment::Keep, None).await?;
        if !alone.has_failed(&results) {
            return Ok(alone
                .has_run(&results)
                .then(Vec::new)
                .ok_or("a test can't be run alone".into()));
        }
        // It may need what other tests set up, or no test may work alone.
        if !without_peers.has_failed(&self.trials.run(&without_peers, Treatment::Keep, None).await?)
        {
            return Ok(Ok(Vec::new()));
        }
        if leader.passing(&self.trials.run(&leader, Treatment::Keep, None).await?).is_none() {
            return Ok(Err("no test passes alone".into()));
        }
        let was_green = !alone.first().1 && alone.names().next().is_some();
        if was_green
            && let Some(old) = self.change.undone_but_for_tests()?
            && alone.has_failed(&self.trials.run(&alone, Treatment::Keep, Some(&old)).await?)
        {
            return Ok(Err("the suite already depended on its order".into()));
        }
        Ok(Ok(vec![finding]))
    }
}
