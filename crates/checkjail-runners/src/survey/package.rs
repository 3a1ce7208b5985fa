//! A `package.json`, and the package manager that goes with it.

use serde_json::Value;

use super::Install;
use super::tree::Tree;
use crate::folder::Folder;
use crate::shell::{Call, quote};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    Yarn,
}

const LOCK_FILES: &[&str] = &["pnpm-lock.yaml", "yarn.lock", "package-lock.json"];

pub(super) struct Package {
    pub(super) folder: Folder,
    manifest: Value,
    manager: Manager,
    /// Where the lock file is.
    root: Option<Folder>,
    pub(super) is_monorepo: bool,
}

impl Package {
    pub(super) fn read(tree: &Tree, folder: &Folder) -> Self {
        let manifest: Value =
            serde_json::from_str(&tree.text(folder, "package.json")).unwrap_or_default();
        let root = tree.nearest(folder, LOCK_FILES);
        let has = |file| root.as_ref().is_some_and(|root| tree.has(root, file));
        let manager = if has("pnpm-lock.yaml") {
            Manager::Pnpm
        } else if !has("yarn.lock") {
            Manager::Npm
        } else if has(".yarnrc.yml") {
            Manager::Yarn
        } else {
            Manager::YarnClassic
        };
        let is_monorepo = manifest.get("workspaces").is_some()
            || tree
                .text(folder, "pnpm-workspace.yaml")
                .lines()
                .any(|line| line.starts_with("packages:"));
        Self { folder: folder.clone(), manifest, manager, root, is_monorepo }
    }

    pub(super) fn script(&self, name: &str) -> Option<&str> {
        // `npm init` writes a test script that only fails.
        self.manifest["scripts"][name].as_str().filter(|text| !text.contains("no test specified"))
    }

    pub(super) fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"]
            .iter()
            .any(|table| self.manifest[table].get(name).is_some())
    }

    /// The name of the script that `call` runs, if it is `npm run NAME` or the like and no more.
    pub(super) fn script_run_by<'a>(&self, call: &'a Call) -> Option<&'a str> {
        match (call.tool(), call.arguments().collect::<Vec<_>>().as_slice()) {
            ("npm" | "pnpm" | "yarn", ["run", name] | [name]) => self.script(name).map(|_| *name),
            _ => None,
        }
    }

    /// The command that runs a script, with `arguments` added to the script's end.
    pub(super) fn run(&self, script: &str, arguments: &str) -> String {
        let (program, separator) = match self.manager {
            Manager::Npm if !arguments.is_empty() => ("npm", "-- "),
            Manager::Npm => ("npm", ""),
            Manager::Pnpm => ("pnpm", ""),
            Manager::Yarn | Manager::YarnClassic => ("yarn", ""),
        };
        format!("{program} run {} {separator}{arguments}", quote(script)).trim_end().to_owned()
    }

    /// No lifecycle script runs, and a lock file follows a manifest that the maker changed.
    pub(super) fn install(&self) -> Option<Install> {
        let (tool, lock, run) = match self.manager {
            Manager::Npm => {
                ("npm", "package-lock.json", "npm install --ignore-scripts --no-audit --no-fund")
            }
            Manager::Pnpm => (
                "pnpm",
                "pnpm-lock.yaml",
                // With no terminal to ask on, pnpm would refuse to replace `node_modules`.
                "pnpm install --ignore-scripts --no-frozen-lockfile --config.confirmModulesPurge=false",
            ),
            Manager::YarnClassic => {
                ("yarn", "yarn.lock", "yarn install --ignore-scripts --non-interactive")
            }
            Manager::Yarn => ("yarn", "yarn.lock", "yarn install --mode=skip-build --no-immutable"),
        };
        let mut outputs = vec!["**/node_modules"];
        if self.manager == Manager::Yarn {
            outputs.extend([".yarn", "/.pnp.*"]);
        }
        Some(Install {
            tool,
            folder: self.root.clone()?,
            run: run.to_owned(),
            inputs: vec![lock, "**/package.json"],
            outputs,
        })
    }
}
