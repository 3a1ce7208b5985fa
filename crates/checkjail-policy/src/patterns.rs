//! Gathering the patterns of the base policy, presets, gates, file and flags. Later ones win.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use checkjail_frozen::Parts;
use checkjail_model::{List, Pattern, RelPath, Rules};
use checkjail_runners::{Catalog, Preset, Reach};

use crate::base::Base;
use crate::file::{File, Text};
use crate::role::{Named, named};
use crate::source::{Source, unknown};
use crate::{Error, Flags, GateSpec, Host, Result};

#[derive(Default)]
pub(crate) struct Patterns {
    pub(crate) rules: Rules,
    /// Those that the file doesn't give.
    pub(crate) from_flags: Rules,
    /// Plain paths that a person asked to protect, and that must therefore exist.
    pub(crate) expected: Rules,
    pub(crate) hidden_outside: Vec<Named>,
    pub(crate) caches: Vec<RelPath>,
    pub(crate) gate_env: BTreeMap<String, String>,
    pub(crate) presets: Vec<String>,
}

pub(crate) struct Inputs<'a> {
    pub(crate) base: &'a Base,
    pub(crate) file: &'a File,
    pub(crate) source: &'a Source,
    pub(crate) flags: &'a Flags,
    pub(crate) gates: &'a [GateSpec],
    pub(crate) runners: &'a Catalog,
    pub(crate) host: &'a Host,
    pub(crate) workspace: &'a Path,
}

impl Patterns {
    pub(crate) fn gather(inputs: &Inputs<'_>) -> Result<Self> {
        let Inputs { base, file, source, flags, gates, host, workspace, .. } = *inputs;
        let mut all = Self::default();
        for (list, texts) in [
            (List::Always, &base.always),
            (List::Protect, &base.protect),
            (List::Locked, &base.protect),
            (List::Scratch, &base.scratch),
        ] {
            all.rules.extend(base.source.patterns(list, texts));
        }
        all.add_runners(inputs)?;
        for spec in gates {
            let add = |all: &mut Self| all.add_scripts(&spec.gate.run, &spec.origin, workspace);
            if spec.origin.starts_with("--") { all.for_flags(add) } else { add(&mut all) }
        }
        if let Some(setup) = &file.setup {
            setup
                .run
                .iter()
                .for_each(|run| all.add_scripts(run.get_ref(), &source.origin(run), workspace));
            all.rules.extend(source.patterns(List::Installed, &setup.outputs));
        }
        all.rules.extend(source.patterns(List::Scratch, &file.scratch));
        all.rules.extend(source.patterns(List::AllowNew, &file.protect.allow_new));
        for cache in &file.checker.cache {
            let pattern = Pattern::new(List::Scratch, cache.get_ref(), source.origin(cache));
            let path = pattern.literal().filter(|_| !pattern.is_lift());
            all.caches.push(path.ok_or_else(|| {
                source.error(
                    cache.span(),
                    "`cache` lists folders in the workspace, with no wildcards",
                )
            })?);
            all.rules.push(pattern);
        }
        for (manifest, keys) in &file.protect.keys {
            Parts::Keys(keys.get_ref().clone())
                .supports(Path::new(manifest))
                .map_err(|error| source.error(keys.span(), error))?;
            let pattern = Pattern {
                keys: keys.get_ref().clone(),
                ..Pattern::new(List::Keys, manifest, source.origin(keys))
            };
            all.expected.extend(pattern.literal().map(|_| pattern.clone()));
            all.rules.push(pattern);
        }
        for text in &file.protect.hide {
            if is_outside(text, workspace) {
                all.hidden_outside.push(outside_holdout(text, source, host, workspace)?);
            } else {
                all.add_written(
                    Pattern::new(List::Hide, text.get_ref(), source.origin(text)),
                    workspace,
                );
            }
        }
        source
            .patterns(List::Protect, &file.protect.paths)
            .for_each(|pattern| all.add_written(pattern, workspace));
        all.for_flags(|all| {
            flags.protect.iter().for_each(|text| {
                all.add_written(Pattern::new(List::Protect, text, "--protect"), workspace)
            })
        });
        all.caches.sort();
        all.caches.dedup_by(|inner, outer| outer.covers(inner));
        Ok(all)
    }

    /// Notes that whatever `add` adds came from flags.
    pub(crate) fn for_flags(&mut self, add: impl FnOnce(&mut Self)) {
        let before = self.rules.len();
        add(self);
        self.from_flags.extend_from_slice(&self.rules[before..]);
    }

    /// The presets, and what their runners take for tests.
    fn add_runners(&mut self, inputs: &Inputs<'_>) -> Result<()> {
        let Inputs { file, source, gates, runners, workspace, .. } = *inputs;
        let reach = |from_flags: bool| {
            let own = gates.iter().filter(|spec| spec.origin.starts_with("--") == from_flags);
            Reach::of(workspace, &Vec::from_iter(own.map(|spec| spec.gate.run.as_str())))
                .map_err(|error| Error(format!("can't read {}: {error}", workspace.display())))
        };
        let named = file.protect.presets.iter().map(|name| {
            runners.preset(name.get_ref()).ok_or_else(|| {
                source.error(name.span(), unknown("preset", name.get_ref(), runners.names()))
            })
        });
        let mut presets: Vec<Preset> = named.collect::<Result<_>>()?;
        let of_file = runners.rules(&presets, &reach(false)?);

        let of_flags = reach(true)?;
        if source.name.is_empty() {
            presets.extend(runners.detect(&of_flags).iter().filter_map(|it| runners.preset(it)));
        }
        let mut added = Rules::new();
        if source.name.is_empty() || gates.iter().any(|spec| spec.origin.starts_with("--")) {
            added = runners.rules(&presets, &of_flags);
            added.retain(|pattern| !of_file.contains(pattern));
        }
        self.rules.extend(of_file);
        self.for_flags(|all| all.rules.extend(added));
        for preset in presets {
            self.caches.extend(preset.cache.iter().filter_map(RelPath::new));
            self.gate_env.extend(preset.env);
            self.presets.push(preset.name);
        }
        Ok(())
    }

    /// Takes the paths in the workspace out of the checker's `write`, and returns the others.
    pub(crate) fn take_copies(
        &mut self,
        write: Vec<Text>,
        source: &Source,
        host: &Host,
        workspace: &Path,
    ) -> Result<Vec<Text>> {
        let mut outside: Vec<Text> = Vec::new();
        for text in write {
            let Named { path, origin } = named(&text, source, host, workspace)?;
            let real: PathBuf = path.canonicalize().unwrap_or(path);
            let Some(inside) = RelPath::below(workspace, &real).filter(|it| !it.is_root()) else {
                outside.push(text);
                continue;
            };
            let exact = Pattern::exactly(List::Copied, &inside, origin);
            // SQLite keeps these beside a database.
            for ending in ["", "-wal", "-shm", "-journal"] {
                self.rules
                    .push(Pattern { text: format!("{}{ending}", exact.text), ..exact.clone() });
            }
        }
        Ok(outside)
    }

    /// The scripts that a command executes. A compiled program is the gate's to build.
    fn add_scripts(&mut self, command: &str, origin: &str, workspace: &Path) {
        let is_script = |path: &PathBuf| {
            let mut start = [0; 4];
            path.is_file()
                && std::fs::File::open(path)
                    .and_then(|mut file| file.read(&mut start))
                    .is_ok_and(|_| start != *b"\x7fELF")
        };
        for script in checkjail_runners::scripts_of(command)
            .iter()
            .map(|script| workspace.join(script))
            .filter(is_script)
        {
            for list in [List::Protect, List::Config] {
                self.add_file(list, &script, &format!("{origin}, which runs it"), workspace);
            }
        }
    }

    /// A path by its own name, and by that of each link and file that it leads to in the workspace.
    pub(crate) fn add_file(&mut self, list: List, path: &Path, origin: &str, workspace: &Path) {
        let route = crate::route::route(path);
        let stops = route.links.iter().map(|(link, _)| link).chain([&route.end]);
        let inside =
            stops.filter_map(|stop| RelPath::below(workspace, stop)).filter(|stop| !stop.is_root());
        self.rules.extend(inside.map(|stop| Pattern::exactly(list, &stop, origin)));
    }

    /// A pattern from `paths`, `hide` or `--protect`.
    fn add_written(&mut self, mut pattern: Pattern, workspace: &Path) {
        if let Some(path) = RelPath::below(workspace, Path::new(&pattern.text))
            .and_then(|path| path.to_str().map(str::to_owned))
        {
            pattern.text = format!("/{path}");
        }
        if pattern.is_lift() && pattern.list == List::Protect {
            // Takes back whatever a preset has put on the path.
            for list in [List::Installed, List::Keys, List::RustTests] {
                self.rules.push(Pattern { list, ..pattern.clone() });
            }
        } else if let Some(path) = pattern.literal().filter(|_| !pattern.is_lift()) {
            // Sealing a link alone would leave what it leads to open.
            if !crate::route::route(&workspace.join(&path)).links.is_empty() {
                self.add_file(pattern.list, &workspace.join(&path), &pattern.origin, workspace);
            }
            self.expected.push(pattern.clone());
        }
        self.rules.push(pattern);
    }
}

/// `/x` is the workspace's own `x` if it has one, as in `.gitignore`.
fn is_outside(text: &Text, workspace: &Path) -> bool {
    let text = text.get_ref();
    let is_absolute = text
        .strip_prefix('/')
        .is_some_and(|rest| !workspace.join(rest).exists() && Path::new(text).exists());
    text.starts_with("~/")
        || text.starts_with("../")
        || (is_absolute && !Path::new(text).starts_with(workspace))
}

fn outside_holdout(text: &Text, source: &Source, host: &Host, workspace: &Path) -> Result<Named> {
    let Named { path, origin } = named(text, source, host, workspace)?;
    match path.canonicalize() {
        Ok(path) if workspace.starts_with(&path) => {
            Err(source.error(text.span(), "a hidden folder can't hold the workspace"))
        }
        Ok(path) => Ok(Named { path, origin }),
        Err(error) => Err(Error(format!("{origin}: can't hide {}: {error}", path.display()))),
    }
}
