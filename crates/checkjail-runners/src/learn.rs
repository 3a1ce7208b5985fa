//! Seals what a runner itself takes for tests: by its configuration, and by its arguments.

use std::collections::BTreeSet;

use checkjail_model::{List, Pattern, Rules};

use crate::folder::{Folder, escape};
use crate::glob::{has_wildcard, variants};
use crate::preset::{CONFIG, TESTS};
use crate::shell::Call;
use crate::source::{Configured, Listed, Operands};
use crate::workspace::Workspace;
use crate::{Catalog, Preset, Reach, settings};

/// In a preset's frozen keys, this stands for each package script that a gate reaches.
const REACHED: &str = "{reached}";

impl Catalog {
    /// The rules of `presets`, and those for what their runners and the gates name as tests.
    pub fn rules(&self, presets: &[Preset], reach: &Reach) -> Rules {
        let mut rules: Rules = presets.iter().flat_map(|preset| preset.rules.clone()).collect();
        for pattern in &mut rules {
            pattern.keys = pattern.keys.iter().flat_map(|key| reach.spell_out(key)).collect();
        }
        let mut in_use: BTreeSet<(&str, Folder)> =
            presets.iter().map(|preset| (preset.runner.as_str(), preset.folder.clone())).collect();
        let mut learnt = Learnt { workspace: &reach.workspace, rules };
        for call in &reach.calls {
            let Some(folder) = &call.folder else { continue };
            for (name, _) in self.runners().filter(|(_, it)| call.is_one_of(&it.detect.commands)) {
                in_use.insert((name, folder.clone()));
                self.operands(name).inspect(|operands| learnt.arguments(call, folder, operands));
            }
        }
        for (name, folder) in in_use {
            let in_folder = self.operands(name).map_or("", |operands| &operands.folder);
            let searched = self.settings(name, &reach.workspace, &folder, Listed::Searched);
            for (list, lists) in [(Listed::Tests, TESTS), (Listed::Protect, CONFIG)] {
                for Setting { value, origin } in
                    self.settings(name, &reach.workspace, &folder, list)
                {
                    let named = Named { folder: &folder, in_folder, lists, origin: &origin };
                    if !takes_every_file(&value) {
                        learnt.add(&value, &named);
                        continue;
                    }
                    for searched in searched.iter().filter(|it| it.value != ".") {
                        learnt.add(&format!("{}/{value}", searched.value), &named);
                    }
                }
            }
        }
        learnt.rules
    }

    fn operands(&self, name: &str) -> Option<&Operands> {
        self.layers(name).into_iter().rev().find_map(|source| source.file.operands.as_ref())
    }

    /// What the runner's configuration in `folder` puts on `list`.
    pub(crate) fn settings(
        &self,
        runner: &str,
        workspace: &Workspace,
        folder: &Folder,
        list: Listed,
    ) -> Vec<Setting> {
        let all = self.layers(runner).into_iter().flat_map(|source| &source.file.configured);
        all.filter(|it| it.list == list).flat_map(|it| it.read(workspace, folder)).collect()
    }
}

/// A pattern in a runner's configuration.
pub(crate) struct Setting {
    pub(crate) value: String,
    origin: String,
}

impl Configured {
    fn read(&self, workspace: &Workspace, folder: &Folder) -> Vec<Setting> {
        let mut found = Vec::new();
        for (files, keys) in &self.keys {
            let paths = variants(files).into_iter().map(|file| folder.path(&file));
            let texts: Vec<(String, String)> = paths
                .map(|path| (workspace.text(&path), path))
                .filter(|it| !it.0.is_empty())
                .collect();
            let keys = if texts.is_empty() { Vec::new() } else { variants(keys) };
            for ((text, path), key) in
                texts.iter().flat_map(|it| keys.iter().map(move |key| (it, key)))
            {
                let values = settings::values(path, text, key);
                let values = values.iter().flat_map(|value| match self.split {
                    true => value.split_whitespace().collect(),
                    false => vec![value.as_str()],
                });
                found.extend(values.filter(|value| !value.starts_with('!')).map(|value| {
                    let value = value.trim_start_matches("<rootDir>/").trim_end_matches('/');
                    let start = if self.floats && !value.starts_with("**") { "**/" } else { "" };
                    Setting {
                        value: format!("{start}{value}"),
                        origin: format!("`{key}` in {path}"),
                    }
                }));
            }
        }
        found
    }
}

/// As `**/*.py` does, which would seal the source too.
fn takes_every_file(pattern: &str) -> bool {
    let name = pattern.trim_start_matches("./").trim_start_matches("**/");
    pattern.contains("**") && name.starts_with("*.") && !name[2..].contains(['.', '/'])
}

/// How paths were named, and what they are.
struct Named<'a> {
    /// Where they start.
    folder: &'a Folder,
    /// What counts of a folder.
    in_folder: &'a str,
    lists: &'a [List],
    origin: &'a str,
}

struct Learnt<'a> {
    workspace: &'a Workspace,
    rules: Rules,
}

impl Learnt<'_> {
    fn arguments(&mut self, call: &Call, folder: &Folder, operands: &Operands) {
        let origin =
            format!("the call of {}, which names it", checkjail_model::text::line(call.tool()));
        let tests = Named { folder, in_folder: &operands.folder, lists: TESTS, origin: &origin };
        let loaded = Named { in_folder: "", lists: CONFIG, ..tests };
        let names_tests = !call.has_option(&operands.unless);
        let mut option = "";
        for word in call.operands() {
            let (before, value) = match word.split_once('=').filter(|_| word.starts_with("--")) {
                Some(attached) => attached,
                None => (option, word),
            };
            option = word;
            let is_one_of = |options: &[String]| options.iter().any(|it| it == before);
            if is_one_of(&operands.loads) {
                self.add(value, &loaded);
            } else if names_tests && !word.starts_with('-') && !is_one_of(&operands.valued) {
                // As in `test_a.py::test_sum` and `a_spec.rb:12`.
                let path = word.split(':').next().unwrap_or_default();
                if !takes_every_file(path) {
                    self.add(path, &tests);
                }
            }
        }
    }

    fn add(&mut self, value: &str, named: &Named<'_>) {
        for variant in variants(value).iter().filter(|it| !it.is_empty() && !it.contains('$')) {
            let Some(path) = named.folder.enter(variant).filter(|path| path != named.folder) else {
                continue;
            };
            let path = path.as_str();
            let pattern = if self.workspace.has_file(path) {
                format!("/{}", escape(path))
            } else if has_wildcard(variant) && !variant.contains("..") {
                let variant = variant.trim_start_matches("./");
                // Unlike a preset's own, this stays in its folder even if it starts with `**`.
                named.folder.pattern(&format!("/{variant}"))
            } else if self.workspace.has(path) && !named.in_folder.is_empty() {
                format!("/{}/{}", escape(path), named.in_folder)
            } else {
                continue;
            };
            self.rules
                .extend(named.lists.iter().map(|it| Pattern::new(*it, &pattern, named.origin)));
        }
    }
}

impl Reach {
    fn spell_out(&self, key: &str) -> Vec<String> {
        if !key.contains(REACHED) {
            return vec![key.into()];
        }
        let segment = |name: &String| match name.contains('*') {
            true => name.replace('.', "*"),
            false => format!("\"{name}\""),
        };
        self.scripts.iter().map(|name| key.replace(REACHED, &segment(name))).collect()
    }
}
