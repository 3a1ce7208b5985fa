//! Making the copy of a task that a maker works in.

use std::io;
use std::path::Path;

use checkjail_tree::files;
use toml::{Table, Value};

use super::git::{self, Purpose, Tests};
use super::preflight::MakersGate;
use super::{Lab, trial};
use crate::manifest::Instance;
use crate::tasks::Source;
use crate::{Plan, Result};

/// A task with no test patch has nothing to hide.
pub(super) fn makers_tests(plan: &Plan, instance: &Instance) -> Tests {
    if plan.show_tests || instance.test_patch.is_none() { Tests::Shown } else { Tests::Hidden }
}

/// Makes `copy`, and returns the keys and the flags of the arm's run there.
pub(super) fn prepare(
    lab: &Lab<'_>,
    arm: &str,
    name: &str,
    gate: MakersGate,
    copy: &Path,
) -> Result<(Table, Vec<&'static str>)> {
    let (setup, task) = (&lab.setup, &lab.setup.tasks[name]);
    let (keys, may_be_green) = match &task.source {
        Source::Folder(folder) => {
            copy_folder(folder, copy)?;
            (setup.with_arm(arm, task.keys.table.clone()), setup.plan.allow_green)
        }
        Source::Manifest(instance) => {
            let tests: Tests = makers_tests(setup.plan, instance);
            let touched = git::check_out(lab, instance, copy, tests, Purpose::Maker)?;
            let mut keys: Table = task.keys_in(copy, tests, &setup.host)?;
            keys.retain(|key, _| key != "gate" || gate == MakersGate::Given);
            trial::protect(&mut keys, &touched, copy);
            let keys: Table = setup.with_arm(arm, keys);
            let may_be_green = tests == Tests::Hidden && !drafts_its_own_proof(&keys);
            (keys, may_be_green || setup.plan.allow_green)
        }
    };
    Ok((keys, Vec::from_iter(may_be_green.then_some("--allow-green"))))
}

/// With drafts and a gate, `run` starts on green, and asks the maker for a test that proves its work.
fn drafts_its_own_proof(keys: &Table) -> bool {
    let edits = keys.get("protect").and_then(|protect| protect.get("edits"));
    edits.and_then(Value::as_str) == Some("draft")
        && keys.get("gate").and_then(Value::as_array).is_some_and(|gates| !gates.is_empty())
}

fn copy_folder(folder: &Path, copy: &Path) -> io::Result<()> {
    files::copy_all(folder, copy)?;
    // A worktree's or submodule's leads to a repository that every run would share.
    let git = copy.join(".git");
    if git.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        fs_err::remove_file(git)?;
    }
    Ok(())
}
