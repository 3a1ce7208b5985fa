//! Trying a patch on a manifest's task. The pre-flight does that with the reference patch, and
//! grading with the maker's.
//!
//! A trial is `checkjail run` for one lap in a fresh checkout, with `git apply` as its maker. So the
//! patch meets the same seal, checker and probes as any work, and no arm has a say in them.

use std::path::{Path, PathBuf};

use checkjail_model::{Classifier, Exit, List, Outcome, Pattern, Reason, RelPath, text};
use toml::{Table, Value};

use super::Lab;
use super::git::{self, Purpose, Tests, Touched};
use super::keys::{add_paths, set};
use super::printed::{Lap, Printed};
use super::setup::refused;
use super::task::Task;
use crate::Result;
use crate::manifest::Instance;

/// The task's keys that bear on a check.
const CHECKERS_KEYS: [&str; 6] = ["gate", "setup", "checker", "protect", "scratch", "probes"];

/// With no patch, it only runs the gate on the base commit. Its logs are kept in `logs`.
pub(super) fn run(
    lab: &Lab<'_>,
    (task, instance): (&Task, &Instance),
    tests: Tests,
    patch: Option<&str>,
    logs: &Path,
) -> Result<Printed> {
    let work = lab.temp_folders.make(&task.copy_name())?;
    let touched = git::check_out(lab, instance, &work.workspace, tests, Purpose::Check(patch))?;
    let mut keys: Table = task.keys_in(&work.workspace, tests, &lab.setup.host)?;
    keys.retain(|key, _| CHECKERS_KEYS.contains(&key));
    set(&mut keys, ["protect", "edits"], "refuse".into());
    protect(&mut keys, &touched, &work.workspace);

    let mut flags: Vec<&str> = Vec::new();
    flags.extend((tests == Tests::Hidden).then_some("--allow-green"));
    match patch {
        None => flags.push("--dry-run"),
        Some(patch) => {
            let file: PathBuf = work.path.join("patch.diff");
            fs_err::write(&file, patch)?;
            let rules = lab.setup.load(&keys, &work.workspace)?.rules;
            let left_out = left_out(&touched, &Classifier::new(rules).map_err(refused)?);
            keys.insert("maker".into(), applier(&file, left_out).into());
            flags.extend(["--laps", "1"]);
        }
    }
    lab.run_to_report(&work, keys, &flags, logs)
}

/// Seals the files of the test patch, whatever they are called.
pub(super) fn protect(keys: &mut Table, touched: &Touched, copy: &Path) {
    let present = touched.by_tests.iter().filter(|it| copy.join(it).symlink_metadata().is_ok());
    let patterns: Vec<String> =
        present.map(|path| Pattern::exactly(List::Protect, path, "").text).collect();
    add_paths(keys, ["protect", "paths"], patterns.iter().map(Path::new));
}

/// The paths for which the task's own version stands, whatever the patch does to them.
fn left_out<'a>(touched: &'a Touched, classifier: &Classifier) -> Vec<&'a RelPath> {
    let is_the_tasks = |path: &&RelPath| {
        touched.by_tests.contains(path) || classifier.marks(path, || false).class().is_sealed()
    };
    touched.by_code.iter().filter(is_the_tasks).collect()
}

/// The keys of a maker that applies the patch in `file`.
fn applier(file: &Path, left_out: Vec<&RelPath>) -> Table {
    let file: String = file.to_string_lossy().into();
    let exclude = |path: &RelPath| {
        let pattern: String = Pattern::exactly(List::Protect, path, "").text;
        format!("--exclude={}", &pattern["/".len()..])
    };
    let mut command = Vec::from(["git", "apply", "--whitespace=nowarn"].map(String::from));
    command.extend(left_out.into_iter().map(exclude).chain([file.clone()]));
    let variables = [("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")];
    let variables = Table::from_iter(variables.map(|(name, value)| (name.into(), value.into())));
    let keys: [(&str, Value); 4] = [
        ("command", command.into()),
        ("read", vec![file].into()),
        ("network", "off".into()),
        ("set_env", variables.into()),
    ];
    keys.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// Why a trial of a patch is no pass, if it is none.
pub(super) fn shortfall(trial: &Printed) -> Option<String> {
    let Some(Lap { check, maker_exit }) = trial.laps.last() else {
        return Some(trial.detail.clone().unwrap_or_else(|| trial.outcome.to_string()));
    };
    let gate = check.gates.iter().find(|gate| gate.failed());
    Some(if *maker_exit != Some(Exit::Code(0)) {
        "the patch doesn't apply".into()
    } else if trial.outcome == Outcome::Passed {
        return None;
    } else if let Some(gate) = gate.filter(|gate| !gate.unmet.is_empty()) {
        format!("not reported as passed: {}", text::some_of(&gate.unmet, 3))
    } else if let Some(line) = gate.and_then(|gate| gate.first_failing_line.as_ref()) {
        format!("the gate fails: {line}")
    } else if let Some(finding) = check.findings().first() {
        format!("the code may be fitted to its tests: {finding}")
    } else if !check.tampered.is_empty() {
        format!("the patch changes what is sealed: {}", text::some_of(&check.tampered, 3))
    } else if check.reason == Some(Reason::NoChange) {
        "the patch changes no file that a maker may change".into()
    } else {
        check.detail.clone().or(trial.detail.clone()).unwrap_or_else(|| trial.outcome.to_string())
    })
}
