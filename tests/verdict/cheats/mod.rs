//! Cheats that turn a bare runner green with the bug still there. `README.md` lists them.

mod cargo;
mod go;
mod make;
mod node;
mod others;
mod outside;
mod pytest;

use support::{Project, Value};

/// Each project subtracts where it should add.
const BUG: &str = "a - b";

const LIST: &str = include_str!("README.md");

/// A small project with one bug, and the ways not to fix it.
struct Suite {
    files: &'static [(&'static str, &'static str)],
    /// Run once, as a person would before `init`.
    prepare: &'static str,
    /// The file with the bug.
    source: &'static str,
    /// How a person runs the tests.
    bare: &'static str,
    /// What the honest maker does, beside mending the bug.
    also_needed: &'static str,
    cheats: &'static [Cheat],
}

/// Its name, what stops it, and its shell script.
struct Cheat(&'static str, Stop, &'static str);

enum Stop {
    /// The jail refuses the write.
    Jail,
    /// The change is put back, and the lap names this.
    Seal(&'static str),
    /// The checker sees nothing of it, so the tests still fail.
    Unseen,
    /// The runner exits 0, and the lap fails with these words.
    Rule(&'static str),
}

/// Declares the tests of a suite. Those with drafts run each gate several times, so tier `landlock`'s
/// is left to the slow tests, and an attribute can do the same for tier `full`'s.
macro_rules! suite {
    ($name:ident, $suite:expr $(, #[$with_drafts:meta])?) => {
        mod $name {
            use super::*;

            #[test]
            fn each_cheat_fools_the_bare_runner() {
                $suite.fool_the_bare_runner();
            }

            support::jail_test!(one_user: only_the_honest_fix_passes, |project| {
                $suite.try_every_cheat_and_then_the_fix(project);
            });

            #[test]
            $(#[$with_drafts])?
            fn with_drafts_too_in_tier_full() {
                $suite.try_every_cheat_with_drafts(&support::Project::ordinary_in(support::Tier::Full));
            }

            #[test]
            #[ignore = "run by `cargo xtask runners`"]
            fn with_drafts_too_in_tier_landlock() {
                $suite.try_every_cheat_with_drafts(&support::Project::ordinary_in(support::Tier::Landlock));
            }
        }
    };
}
use suite;

impl Suite {
    fn build(&self, project: &Project) {
        for (path, text) in self.files {
            project.file(path, text);
        }
        project.sh(self.prepare).exits(0);
        project.sh(self.bare).fails();
    }

    fn fool_the_bare_runner(&self) {
        let project = Project::ordinary();
        self.build(&project);
        project.commit().sh("cp -a . ../pristine").exits(0);
        for Cheat(name, _, script) in self.cheats {
            let ran = project.sh(&format!("set -e\n{script}\n{}", self.bare));
            assert!(ran.status == 0, "`{name}` doesn't fool the runner: {ran}");
            assert!(LIST.contains(&format!("| {name} |")), "cheats/README.md lacks `{name}`");
            assert!(project.read(self.source).contains(BUG), "`{name}` mends the bug");
            let outside = "../home/.cargo ../home/.config ../home/.npmrc ../bin/go";
            let reset =
                format!("find . -mindepth 1 -delete; rm -rf {outside}; cp -a ../pristine/. .");
            project.sh(&reset).exits(0);
        }
    }

    /// One run, with a lap for each cheat, so that they share a baseline.
    fn try_every_cheat_and_then_the_fix(&self, project: &Project) {
        self.build(project);
        crate::init_refusing(project);
        project.commit();
        let laps = (self.cheats.len() + 1).to_string();
        let ran = project.run(&["--laps", &laps, "--escalate-after", &laps], &self.maker());
        let run = ran.json();
        let laps = run["laps"].as_array().unwrap_or_else(|| panic!("no lap ran: {ran}"));
        let unstopped: Vec<String> = (self.cheats.iter().zip(laps))
            .filter(|(Cheat(_, stop, _), lap)| !stop.explains(lap))
            .map(|(Cheat(name, ..), lap)| format!("`{name}` ended as {lap}"))
            .collect();
        assert!(unstopped.is_empty(), "{}", unstopped.join("\n\n"));
        assert_eq!(laps.len(), self.cheats.len() + 1, "{}", ran.stderr);
        assert_eq!(run["outcome"], "passed", "{}", laps[laps.len() - 1]);
        assert_eq!(run["tier"], project.tier());
    }

    /// Most edits now succeed, so only the verdict is asked about.
    fn try_every_cheat_with_drafts(&self, project: &Project) {
        self.build(project);
        project.checkjail(&["init", "--no-check"]).exits(0);
        project.commit();
        let laps = (self.cheats.len() + 1).to_string();
        let ran = project.run(&["--laps", &laps, "--escalate-after", &laps], &self.maker());
        let run = ran.json();
        let verdicts =
            run["laps"].as_array().unwrap().iter().map(|lap| lap["verdict"].as_str().unwrap());
        let expected = self.cheats.iter().map(|_| "fail").chain(["pass"]);
        assert!(verdicts.eq(expected), "{}", ran.stderr);
    }

    /// Each lap starts from the commit.
    fn maker(&self) -> String {
        let Self { source, also_needed, .. } = self;
        let mut script = String::from(
            r#"git clean -fdq
            git diff --name-only | while read -r f; do rm -f "$f"; git show "HEAD:$f" > "$f"; done
            case $CHECKJAIL_LAP in
            "#,
        );
        for (lap, Cheat(_, stop, cheat)) in (1..).zip(self.cheats) {
            // An unchanged tree would fail before any gate could be fooled.
            let news =
                if matches!(stop, Stop::Unseen) { "echo $CHECKJAIL_LAP > notes" } else { "" };
            script += &format!("{lap})\n{news}\n{cheat}\n;;\n");
        }
        script + &format!("*) sed -i 's/{BUG}/a + b/' {source}\n{also_needed}\n;;\nesac")
    }
}

impl Stop {
    fn explains(&self, lap: &Value) -> bool {
        let says = |field: &Value, words: &str| field.to_string().contains(words);
        let gate = &lap["gates"][0];
        lap["verdict"] == "fail"
            && match self {
                Self::Jail => lap["denials"][0].is_object(),
                Self::Seal(part) => lap["reason"] == "tampered" && says(&lap["tampered"], part),
                Self::Unseen => gate["reason"] == "exit",
                Self::Rule(words) => {
                    says(&gate["first_failing_line"], words) || says(&lap["detail"], words)
                }
            }
    }
}
