//! JavaScript packages. A gate runs the package's own script, so that its options and hooks apply.

use super::package::Package;
use super::tree::Tree;
use super::{Gate, Report, Survey};
use crate::folder::Folder;
use crate::shell::{Call, calls};

/// How far to follow scripts that run other scripts.
const MAX_DEPTH: usize = 4;

/// Jest has no reporter for a format that checkjail reads, so this follows its `--json`.
const JEST_TO_TAP: &str = r#"status=$?
node -e '
  const files = JSON.parse(fs.readFileSync(process.argv[1])).testResults;
  const lines = files.flatMap(file => file.assertionResults.map(({ fullName, status }) =>
    (status == "failed" ? "not ok - " : "ok - ") +
    `${path.relative(".", file.name)} > ${fullName}`.replace(/[#\\\s]/g, " ") +
    (status == "failed" || status == "passed" ? "" : " # SKIP")));
  console.log([`1..${lines.length}`, ...lines].join("\n"));
  if (files.some(file => file.status == "failed" && !file.assertionResults.length))
    console.log("Bail out! A file did not load.");
' "$json" && exit $status"#;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    Vitest,
    Jest,
    Node,
    Mocha,
}

pub(super) fn find(tree: &Tree, survey: &mut Survey) {
    let folders = tree.projects(&["package.json"]);
    let packages: Vec<Package> = folders.iter().map(|folder| Package::read(tree, folder)).collect();
    let mut covered: Vec<&Folder> = Vec::new();
    for package in &packages {
        let folder = &package.folder;
        if covered.iter().any(|outer| outer.holds(folder)) {
            continue;
        }
        let is_tested_member = |other: &Package| {
            other.folder != *folder && folder.holds(&other.folder) && other.script("test").is_some()
        };
        let gates = match package.script("test") {
            // Members would overwrite each other's report, so each gets a gate of its own.
            Some(script) if fans_out(script) && packages.iter().any(is_tested_member) => {
                build_gate(package, script).into_iter().collect()
            }
            Some(_) => script_gates(package, "test", 0),
            None => unscripted_gate(tree, package).into_iter().collect(),
        };
        // These find the members' tests too.
        if package.is_monorepo && gates.iter().any(|gate| matches!(gate.preset, "jest" | "vitest"))
        {
            covered.push(folder);
        }
        if !gates.is_empty() {
            protect_scripts(tree, survey, package, "test", 0);
            if let Some(install) = package.install() {
                if install.folder != *folder {
                    // A monorepo's root holds the package manager's files, and may have no gate.
                    survey.presets.push(install.folder.preset("node"));
                }
                survey.install(install);
            }
        }
        survey.gates.extend(gates);
    }
    if packages.is_empty() && uses_node_test(tree, &Folder::ROOT) {
        survey.gates.push(node_gate(&Folder::ROOT));
    }
}

/// Whether a script runs the scripts of a monorepo's members.
fn fans_out(script: &str) -> bool {
    let selects = |word: &str| {
        ["-r", "-w", "-F", "--recursive", "--filter", "--workspace", "workspace"]
            .iter()
            .any(|start| word.starts_with(start))
    };
    calls(script).iter().any(|call| {
        schedules(call)
            || (matches!(call.tool(), "npm" | "pnpm" | "yarn") && call.arguments().any(selects))
    })
}

/// Whether `call` is a task runner, which builds a member's dependencies before it tests it.
fn schedules(call: &Call) -> bool {
    matches!(call.tool(), "turbo" | "nx" | "lerna")
}

/// What a monorepo's `test` script would have done before it reached the members.
fn build_gate(package: &Package, script: &str) -> Option<Gate> {
    let builds = |call: &Call| schedules(call) || call.has("build");
    let name = match package.script("pretest") {
        Some(_) => "pretest",
        None if calls(script).iter().any(builds) => package.script("build").map(|_| "build")?,
        None => return None,
    };
    let gate = Gate::new("node", &package.folder, package.run(name, ""));
    Some(Gate { label: "build".to_owned(), ..gate })
}

fn script_gates(package: &Package, name: &str, depth: usize) -> Vec<Gate> {
    let script = package.script(name).unwrap_or_default();
    let calls = calls(script);
    // Only then is the last call sure to run, and to get the arguments that are added.
    let is_chain = !script.replace("&&", "").contains(['&', '|', ';', '>', '(', '#', '\n']);

    let has_hooks =
        ["pre", "post"].iter().any(|hook| package.script(&format!("{hook}{name}")).is_some());
    let parts: Option<Vec<&str>> = calls.iter().map(|call| package.script_run_by(call)).collect();
    // A variable that is set for a part would be lost.
    let is_divisible = is_chain && !has_hooks && !script.contains('=') && depth < MAX_DEPTH;
    if let Some(parts) = parts.filter(|_| is_divisible) {
        return parts.iter().flat_map(|part| script_gates(package, part, depth + 1)).collect();
    }

    let runner = calls.last().filter(|_| is_chain).and_then(Runner::of);
    let gate = match runner {
        Some(runner) => runner.gate(&package.folder, |arguments| package.run(name, arguments)),
        None => {
            let preset = ["vitest", "jest"].into_iter().find(|runner| package.depends_on(runner));
            let gate = Gate::new(preset.unwrap_or("node"), &package.folder, package.run(name, ""));
            Gate { label: "script".to_owned(), ..gate }
        }
    };
    vec![match name {
        "test" => gate,
        name => Gate { label: format!("{} {}", gate.label, name.escape_debug()), ..gate },
    }]
}

/// A gate for a package that has tests, but no script for them.
fn unscripted_gate(tree: &Tree, package: &Package) -> Option<Gate> {
    let folder = &package.folder;
    let is_test = |(_, name): (_, &str)| name.contains(".test.") || name.contains(".spec.");
    let runners = [("vitest", Runner::Vitest), ("jest", Runner::Jest)];
    if package.is_monorepo {
        None
    } else if let Some((name, runner)) =
        runners.into_iter().find(|(name, _)| package.depends_on(name))
    {
        let run = |arguments: &str| format!("npx --no -- {name} {arguments}");
        tree.files(folder).any(is_test).then(|| runner.gate(folder, run))
    } else {
        uses_node_test(tree, folder).then(|| node_gate(folder))
    }
}

fn uses_node_test(tree: &Tree, top: &Folder) -> bool {
    tree.files(top).any(|(folder, name)| {
        folder.path(name).contains("test")
            && name.ends_with("js")
            && tree.nearest(folder, &["package.json"]).unwrap_or_default() == *top
            && tree.text(folder, name).contains("node:test")
    })
}

fn node_gate(folder: &Folder) -> Gate {
    Gate::new("node", folder, "node --test --test-reporter=tap").report(Report::Tap)
}

fn protect_scripts(tree: &Tree, survey: &mut Survey, package: &Package, name: &str, depth: usize) {
    for hook in ["pre", "", "post"] {
        let script = package.script(&format!("{hook}{name}")).unwrap_or_default();
        survey.protect_scripts(tree, &package.folder, script);
        for call in calls(script).iter().filter(|_| depth < MAX_DEPTH) {
            if let Some(inner) = package.script_run_by(call) {
                protect_scripts(tree, survey, package, inner, depth + 1);
            }
        }
    }
}

impl Runner {
    /// The runner that `call` starts, unless it already has a reporter that a second would upset.
    fn of(call: &Call) -> Option<Self> {
        let sets = |option| call.arguments().any(|word| word.starts_with(option));
        let starts = |file| call.arguments().any(|word| word.ends_with(file));
        match call.tool() {
            "vitest" if !sets("--outputFile") => Some(Self::Vitest),
            "jest" if !sets("--outputFile") => Some(Self::Jest),
            "node" if starts("bin/jest") || starts("bin/jest.js") => Some(Self::Jest),
            "node" | "tsx" if call.has("--test") && !sets("--test-reporter") => Some(Self::Node),
            "mocha" if !sets("--reporter") && !sets("-R") => Some(Self::Mocha),
            _ => None,
        }
    }

    /// `run` gives the command that starts the runner with more arguments.
    fn gate(self, folder: &Folder, run: impl Fn(&str) -> String) -> Gate {
        match self {
            Self::Vitest => {
                let report =
                    r#"--reporter=default --reporter=junit --outputFile.junit="$CHECKJAIL_REPORT""#;
                Gate::new("vitest", folder, run(report)).report(Report::Junit)
            }
            Self::Jest => {
                let jest = run(r#"--json --outputFile="$json" >&2"#);
                let script = format!("json=$(mktemp)\n{jest}\n{JEST_TO_TAP}");
                Gate::new("jest", folder, script).report(Report::Tap)
            }
            // Node takes an option that follows a file for another file.
            Self::Node => {
                let script = format!("NODE_OPTIONS=--test-reporter=tap {}", run(""));
                Gate::new("node", folder, script).report(Report::Tap)
            }
            Self::Mocha => {
                let gate = Gate::new("node", folder, run("--reporter=tap")).report(Report::Tap);
                Gate { label: "mocha".to_owned(), ..gate }
            }
        }
    }
}
