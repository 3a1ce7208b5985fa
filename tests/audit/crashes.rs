//! `SIGKILL` at any moment, and a disk that fills at any moment.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use support::{Project, Signal, jail_test, json, wait_until};

use crate::story::{FIX, Holds, latest_run, lives, mark, state, story, text, wrong_answer};

/// xorshift64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 % bound
    }
}

/// The whole records of the project's one run.
fn records(project: &Project) -> String {
    let only = |folder: PathBuf| Some(fs::read_dir(folder).ok()?.next()?.ok()?.path());
    let run = only(project.state.join("workspaces")).and_then(|state| only(state.join("runs")));
    let bytes = run.and_then(|run| fs::read(run.join("journal.jsonl")).ok()).unwrap_or_default();
    let read = String::from_utf8_lossy(&bytes);
    read[..read.rfind('\n').map_or(0, |end| end + 1)].into()
}

/// How many records a line of a journal stands for.
fn count(line: &str) -> u64 {
    line.parse::<support::Value>().unwrap()["accesses"]["count"].as_u64().unwrap_or(1)
}

/// Kills a run and resumes it, again and again, until it ends by itself. Returns how often.
fn harass(project: &Project, dice: &mut Dice) -> usize {
    wrong_answer(project, "");
    let maker = format!(
        "sh -c 'sleep 600; : {}' & touch lap-$CHECKJAIL_LAP; sleep 0.01; [ $CHECKJAIL_LAP -lt 4 ] || {FIX}",
        mark(project)
    );
    let mut args = vec!["run", "--laps", "40", "--escalate-after", "40", "--", "sh", "-c", &maker];
    let (mut kills, mut before, mut seal) = (0, String::new(), None);
    loop {
        let mut run = project.command(&args).start();
        // Records keep the moments spread over the whole run, however fast the machine is.
        let goal = before.lines().count() + 1 + dice.below(24) as usize;
        let mut has_ended = || run.child().try_wait().unwrap().is_some();
        wait_until("the run gets on", || records(project).lines().count() >= goal || has_ended());
        std::thread::sleep(Duration::from_micros(dice.below(5000)));
        if !has_ended() {
            run.signal(Signal::KILL);
        }
        let ran = run.wait();
        wait_until("no jailed process lives", || !lives(&mark(project)));

        let now = records(project);
        assert!(now.starts_with(&before), "a record was lost");
        let verified = project.checkjail(&["--json", "audit", "--verify"]).exits(0);
        let verified = verified.holds(json!({"records": now.lines().map(count).sum::<u64>()}));
        if now.contains("\"sealed\":") {
            let now = project.read(state(project).join("seal.json"));
            assert_eq!(seal.get_or_insert(now.clone()), &now);
        }
        if now.lines().last().unwrap().contains("\"ended\":") {
            assert!(ran.status <= 0, "{ran}");
            return kills;
        }
        assert!(ran.status == -9 && verified["journal"] == "crashed", "{verified}: {ran}");
        (kills, before, args) = (kills + 1, now, vec!["run", "--resume"]);
    }
}

jail_test!(one_user: fifty_seeded_kills_each_resume_with_nothing_lost, |first| {
    let (mut dice, mut kills) = (Dice(0x5eed + first.tier().len() as u64), 0);
    while kills < 50 {
        let project = first.another();
        kills += harass(&project, &mut dice);
        let run = project.checkjail(&["--json", "report"]).holds(json!({"outcome": "passed"}));
        for (lap, n) in run["laps"].as_array().unwrap().iter().zip(1..) {
            let added = json!({"path": format!("lap-{n}"), "change": "added", "role": "maker"});
            assert!(lap["n"] == n && lap["changes"].as_array().unwrap().contains(&added), "{lap}");
        }
        project.checkjail(&["verify", text(&run["receipt"])]).exits(0);
        assert!(project.read(latest_run(&project).join("flags.json")).contains("\"laps\":40"));
    }
});

/// Runs with ever more room for the state, until there is enough; each run that fails is taken up
/// again on a larger disk.
const FILLING: &str = r#"
    export XDG_STATE_HOME=$HOME/disk; mkdir $XDG_STATE_HOME
    checkjail() { setpriv --inh-caps -all --ambient-caps -all checkjail "$@"; }
    for pages in $(seq 200); do
        mount -t tmpfs -o size=$((pages * 4))k tmpfs $XDG_STATE_HOME || exit
        echo wrong > answer
        checkjail --json run -- sh -c "$0" > ../result; status=$?
        cat ../result
        [ $status = 0 ] && exit
        mount -o remount,size=16m $XDG_STATE_HOME
        checkjail audit --verify > /dev/null || exit
        checkjail run --resume > ../result 2>&1 || { grep -q 'nothing to resume' ../result && grep -q wrong answer; } || { cat ../result >&2; exit 1; }
        umount -l $XDG_STATE_HOME
    done"#;

#[test]
fn a_full_disk_ends_the_run_with_a_clear_error_and_no_pass_and_it_can_be_resumed() {
    let project = story("");
    let maker = format!("seq 2000; for n in $(seq 40); do : > signals/$n; done; {FIX}");
    let private = ["--mount", "--map-current-user", "--keep-caps", "sh", "-c", FILLING, &maker];
    let results = project.unjailed("unshare").args(private).run().exits(0).json_lines();
    let (last, failed) = results.split_last().unwrap();
    assert!(last["outcome"] == "passed" && failed.len() > 10, "{last}");
    for result in failed {
        result.holds(json!({"outcome": "error", "status": 5}));
        assert!(
            result["receipt"].is_null() && result.to_string().contains("disk is full"),
            "{result}"
        );
    }
}
