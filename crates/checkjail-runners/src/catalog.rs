//! The runners that checkjail knows: those built in, and those in the user's folder.

use std::collections::BTreeMap;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use checkjail_model::{OsText, ReportFormat, text};

use crate::glob::Glob;
use crate::source::{File, Source};

static BUILT_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/presets"));

const FILE_LIMIT: u64 = 1 << 20;

/// A runner's file that can't be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {why}", OsText::from(file.as_path()))]
pub struct BadRunner {
    file: PathBuf,
    why: String,
}

/// All runners, by name.
pub struct Catalog {
    /// Many commands need none of them, and decoding takes a twentieth of a jail's start.
    built_in: LazyLock<BTreeMap<String, Source>>,
    own: BTreeMap<String, Source>,
}

impl Catalog {
    /// The runners of `policies/runners/`.
    pub fn built_in() -> Self {
        let decode = || postcard::from_bytes(BUILT_IN).expect("the build script encoded these");
        Self { built_in: LazyLock::new(decode), own: BTreeMap::new() }
    }

    /// The built-in runners and each `NAME.toml` in `folder`, which replaces one of its name.
    pub fn load(folder: &Path) -> Result<Self, BadRunner> {
        let mut catalog = Self::built_in();
        let bad = |file: &Path, why: String| BadRunner { file: file.into(), why };
        let entries = match fs::read_dir(folder) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(catalog),
            entries => entries.map_err(|error| bad(folder, error.to_string()))?,
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml"));
            if let Some(name) = name.filter(|name| !name.starts_with('.')) {
                if name.contains(':') {
                    return Err(bad(&path, "a runner's name can't hold `:`".into()));
                }
                let text = read(&path).map_err(|error| bad(&path, error.to_string()))?;
                let source = Source::parse(&OsText::from(path.as_path()).to_string(), &text);
                catalog.own.insert(name.into(), source.map_err(|it| bad(&path, it.to_string()))?);
            }
        }
        for (name, source) in &catalog.own {
            catalog.check(name).map_err(|why| bad(source.origin.as_ref(), why))?;
        }
        Ok(catalog)
    }

    /// The names of all runners, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.built_in.keys().chain(self.own.keys()).map(String::as_str);
        let names = names.filter(|name| !name.starts_with("shared/"));
        std::collections::BTreeSet::from_iter(names).into_iter()
    }

    /// Each runner's name and own file.
    pub(crate) fn runners(&self) -> impl Iterator<Item = (&str, &File)> {
        self.names().filter_map(|name| Some((name, &self.source(name)?.file)))
    }

    pub(crate) fn source(&self, name: &str) -> Option<&Source> {
        self.own.get(name).or(self.built_in.get(name))
    }

    /// The runner's file, after those that it includes.
    pub(crate) fn layers(&self, name: &str) -> Vec<&Source> {
        let mut layers = Vec::new();
        if let Some(source) = self.source(name) {
            self.add_layers(source, &mut Vec::new(), &mut layers);
        }
        layers
    }

    fn add_layers<'a>(
        &'a self,
        source: &'a Source,
        seen: &mut Vec<&'a str>,
        layers: &mut Vec<&'a Source>,
    ) {
        seen.push(&source.origin);
        for name in &source.file.include {
            // A user's `pytest.toml` that includes `pytest` extends the built-in one.
            let mut choices = self.own.get(name).into_iter().chain(self.built_in.get(name));
            if let Some(included) = choices.find(|it| !seen.contains(&it.origin.as_str())) {
                self.add_layers(included, seen, layers);
            }
        }
        layers.push(source);
    }

    /// Finds what is wrong with a runner's file, beyond its shape.
    pub(crate) fn check(&self, name: &str) -> Result<(), String> {
        let Some(Source { file, .. }) = self.source(name) else { return Ok(()) };
        let others = file.include.iter().chain(&file.project.yields_to);
        if let Some(name) =
            others.chain(&file.project.replaces).find(|it| self.source(it).is_none())
        {
            return Err(format!("there is no runner `{}`", text::line(name)));
        }
        let of_gates = file.gate.iter().flat_map(|gate| &gate.report);
        let of_calls = file.call.iter().map(|call| &call.report);
        for report in of_gates.chain(of_calls).chain(file.script.iter().map(|it| &it.report)) {
            if format_named(report).is_none() {
                let valid = text::some_of(ReportFormat::ALL.iter().map(|it| it.word()), 20);
                return Err(format!(
                    "`{}` is no report format; use one of {valid}",
                    text::line(report)
                ));
            }
        }
        let commands =
            file.gate.iter().map(|it| &it.run).chain(file.setup.iter().map(|it| &it.run));
        if commands.into_iter().any(|run| run.trim().is_empty()) {
            return Err("each [[gate]] and [[setup]] needs the key `run`".into());
        }
        let conditions = (file.gate.iter().flat_map(|it| [&it.when, &it.unless]))
            .chain(file.setup.iter().flat_map(|it| [&it.when, &it.unless]))
            .chain(file.word.iter().flat_map(|it| [&it.when, &it.unless]));
        let expressions = conditions.flatten().flat_map(|condition| condition.matches.values());
        if file.cannot_start.iter().any(|rule| rule.prints.is_empty() || rule.fix.is_empty()) {
            return Err("each [[cannot_start]] needs the keys `prints` and `fix`".into());
        }
        let prints = file.cannot_start.iter().map(|rule| &rule.prints);
        for expression in expressions.chain(file.project.needs.values()).chain(prints) {
            crate::workspace::expression(expression).map_err(|error| error.to_string())?;
        }
        let mut patterns = file.project.needs.keys().chain(&file.project.manifests);
        patterns
            .find(|pattern| Glob::new(pattern).is_none())
            .map_or(Ok(()), |pattern| Err(format!("`{}` is no valid pattern", text::line(pattern))))
    }
}

pub(crate) fn format_named(word: &str) -> Option<ReportFormat> {
    ReportFormat::ALL.iter().copied().find(|format| format.word() == word)
}

fn read(path: &Path) -> io::Result<String> {
    let found = fs::metadata(path)?;
    if !found.is_file() || found.len() > FILE_LIMIT {
        return Err(io::Error::other("it must be a file of at most 1 MiB"));
    }
    Ok(text::decode(&fs::read(path)?).replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_runners_pass_the_checks_on_a_users() {
        let catalog = Catalog::built_in();
        for name in catalog.built_in.keys() {
            assert_eq!(catalog.check(name), Ok(()), "{name}");
        }
    }
}
