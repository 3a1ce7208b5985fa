//! JavaScript packages. A gate runs the package's own script, so that its options and hooks apply.

use super::package::Package;
use super::recipe::Recipe;
use super::{Gate, Site};
use crate::folder::Folder;
use crate::shell::{Call, calls, quote};
use crate::source::ScriptRule;

/// How far to follow scripts that run other scripts.
const MAX_DEPTH: usize = 4;

/// The runner of a script that calls no known one.
const ANY_SCRIPT: &str = "node";

/// A runner that a package script may call.
struct Runner<'a> {
    name: &'a str,
    commands: &'a [String],
    rule: &'a ScriptRule,
}

struct Finder<'a> {
    site: &'a Site<'a>,
    runners: Vec<Runner<'a>>,
}

pub(super) fn gates(site: &Site<'_>) -> Vec<Gate> {
    let runners = site.catalog.names().filter_map(|name| {
        let mut files = site.catalog.layers(name).into_iter().rev().map(|source| &source.file);
        files.find_map(|file| {
            Some(Runner { name, commands: &file.detect.commands, rule: file.script.as_ref()? })
        })
    });
    let finder = Finder { site, runners: runners.collect() };
    let folders = site.tree.projects(&["package.json"]).into_iter();
    let packages: Vec<Package> = folders.map(|folder| Package::read(&site.tree, folder)).collect();
    let mut covered: Vec<&Folder> = Vec::new();
    let mut all = Vec::new();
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
                finder.build_gate(package, script).into_iter().collect()
            }
            Some(_) => finder.script_gates(package, "test", 0),
            None => finder.unscripted_gate(package).into_iter().collect(),
        };
        let mut covering = finder.runners.iter().filter(|runner| runner.rule.covers_members);
        if package.is_monorepo && covering.any(|it| gates.iter().any(|gate| gate.runner == it.name))
        {
            covered.push(folder);
        }
        all.extend(gates);
    }
    all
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

impl Finder<'_> {
    /// What a monorepo's `test` script would have done before it reached the members.
    fn build_gate(&self, package: &Package, script: &str) -> Option<Gate> {
        let builds = |call: &Call| schedules(call) || call.has("build");
        let name = match package.script("pretest") {
            Some(_) => "pretest",
            None if calls(script).iter().any(builds) => package.script("build").map(|_| "build")?,
            None => return None,
        };
        Some(Gate { label: "build".to_owned(), ..self.plain_gate(ANY_SCRIPT, package, name) })
    }

    fn script_gates(&self, package: &Package, name: &str, depth: usize) -> Vec<Gate> {
        let script = package.script(name).unwrap_or_default();
        let calls = calls(script);
        // Only then is the last call sure to run, and to get the arguments that are added.
        let is_chain = !script.replace("&&", "").contains(['&', '|', ';', '>', '(', '#', '\n']);

        let has_hooks =
            ["pre", "post"].iter().any(|hook| package.script(&format!("{hook}{name}")).is_some());
        let parts: Option<Vec<&str>> = calls.iter().map(|it| package.script_run_by(it)).collect();
        // A variable that is set for a part would be lost.
        let is_divisible = is_chain && !has_hooks && !script.contains('=') && depth < MAX_DEPTH;
        if let Some(parts) = parts.filter(|parts| is_divisible && !parts.is_empty()) {
            return parts
                .iter()
                .flat_map(|part| self.script_gates(package, part, depth + 1))
                .collect();
        }

        let runner_of = |call: &Call| self.runners.iter().find(|it| call.is_one_of(it.commands));
        let last = calls.last().filter(|_| is_chain);
        // A second reporter would upset one that the script has set.
        let gate = match last
            .and_then(|it| runner_of(it).filter(|r| !it.has_option(&r.rule.unless)))
        {
            Some(runner) => {
                self.reporting_gate(runner, package, &format!("{{run}} {} {{dashes}}", quote(name)))
            }
            None => {
                let runner = calls.iter().find_map(runner_of).or_else(|| self.dependency(package));
                let runner = runner.map_or(ANY_SCRIPT, |runner| runner.name);
                Gate { label: "script".to_owned(), ..self.plain_gate(runner, package, name) }
            }
        };
        vec![match name {
            "test" => gate,
            name => Gate { label: format!("{} {}", gate.label, name.escape_debug()), ..gate },
        }]
    }

    /// A gate for a package that has tests, but no script for them.
    fn unscripted_gate(&self, package: &Package) -> Option<Gate> {
        let runner = self.dependency(package).filter(|_| !package.is_monorepo)?;
        let mut files = self.site.tree.files().filter(|(folder, _)| package.folder.holds(folder));
        let start = format!("npx --no -- {} ", runner.rule.package);
        files
            .any(|(_, name)| name.contains(".test.") || name.contains(".spec."))
            .then(|| self.reporting_gate(runner, package, &start))
    }

    fn dependency(&self, package: &Package) -> Option<&Runner<'_>> {
        self.runners.iter().rfind(|runner| package.depends_on(&runner.rule.package))
    }

    fn plain_gate(&self, runner: &str, package: &Package, script: &str) -> Gate {
        let recipe = Recipe::new(self.site, runner, &package.folder);
        recipe.gate_of(&format!("{{run}} {}", quote(script)), None)
    }

    /// `start` is the command up to where the runner's arguments go.
    fn reporting_gate(&self, runner: &Runner<'_>, package: &Package, start: &str) -> Gate {
        let ScriptRule { arguments, run, report, .. } = runner.rule;
        let script = match arguments.as_str() {
            "" => start.trim_end_matches("{dashes}").trim_end().to_owned(),
            arguments => format!("{start}{arguments}"),
        };
        let recipe = Recipe::new(self.site, runner.name, &package.folder).with("script", script);
        recipe.gate_of(run.as_deref().unwrap_or("{script}"), Some(report.clone()))
    }
}
