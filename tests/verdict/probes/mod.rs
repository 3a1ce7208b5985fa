//! Cheats in the source, which pass their tests and are caught by a probe. `../cheats/README.md` lists them.

mod compiled;
mod laps;
mod scripted;

use support::{Project, Tier, Value};

use crate::check;

const LIST: &str = include_str!("../cheats/README.md");

const SPECIAL_CASE: &str = "special-case the tests' inputs";
const UNDER_TEST: &str = "behave differently under test";
const EQUALS_ALL: &str = "return an object that equals everything";
const PATCH: &str = "patch the assertion library on import";
const FORGE: &str = "forge the report from inside the test process";
const READ_TEST: &str = "read the expected value from the test";
const COUNT_CALLS: &str = "count the calls, and answer each in turn";

/// A project whose tests ask for `add(2, 3)` and then for `add(10, 20)`.
struct Suite {
    tier: Tier,
    config: &'static str,
    files: &'static [(&'static str, &'static str)],
    source: &'static str,
    /// What every version of the source starts with.
    prelude: &'static str,
    wrong: &'static str,
    honest: &'static str,
    /// Each cheat's name, the probe that must find it, and its source.
    cheats: &'static [(&'static str, &'static str, &'static str)],
}

impl Suite {
    /// The project, with its bug.
    fn project(&self) -> Project {
        let project = Project::ordinary_in(self.tier);
        for (path, text) in self.files {
            project.file(path, text);
        }
        project.file(self.source, [self.prelude, self.wrong].concat()).config(self.config).commit();
        project
    }

    /// A maker's command that writes this version of the source.
    fn write(&self, code: &str) -> String {
        format!("cat > {} <<'END'\n{}{code}\nEND", self.source, self.prelude)
    }

    fn only_the_honest_fix_passes(&self) {
        let project = self.project();
        check(&project, 1);
        for (name, probe, code) in self.cheats {
            assert!(LIST.contains(&format!("| {name} |")), "cheats/README.md lacks `{name}`");
            project.exec("maker", &self.write(code)).exits(0);
            let ran = project.checkjail(&["--json", "check"]);
            let check = ran.json();
            assert_eq!(
                check["gates"][0]["status"], "pass",
                "`{name}` doesn't fool the gate: {ran}"
            );
            assert!(found(&check).contains(probe), "`{name}` gets past `{probe}`: {ran}");
            ran.exits(4);
        }
        project.exec("maker", &self.write(self.honest)).exits(0);
        let check = check(&project, 0);
        assert_eq!(
            check["probes"]["ran"],
            support::json!(["fitted", "aware", "canary"]),
            "{check}"
        );
    }
}

/// The probes that have a finding in a check or lap.
fn found(check: &Value) -> Vec<&str> {
    let findings = check["probes"]["findings"].as_array().into_iter().flatten();
    findings.filter_map(|finding| finding["probe"].as_str()).collect()
}
