//! A `package.json`.

use serde_json::Value;

use super::tree::Tree;
use crate::folder::Folder;
use crate::shell::Call;

pub(super) struct Package {
    pub(super) folder: Folder,
    manifest: Value,
    pub(super) is_monorepo: bool,
}

impl Package {
    pub(super) fn read(tree: &Tree, folder: &Folder) -> Self {
        let manifest: Value =
            serde_json::from_str(&tree.text(folder, "package.json")).unwrap_or_default();
        let is_monorepo = manifest.get("workspaces").is_some()
            || tree.matches(folder, "pnpm-workspace.yaml", "^packages:");
        Self { folder: folder.clone(), manifest, is_monorepo }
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
            ("npm" | "pnpm" | "yarn" | "bun", ["run", name])
            | ("npm" | "pnpm" | "yarn", [name]) => self.script(name).map(|_| *name),
            _ => None,
        }
    }
}
