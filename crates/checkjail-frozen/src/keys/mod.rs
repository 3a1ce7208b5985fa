//! Frozen keys of a manifest.
//!
//! Each format is read into one [`Value`] tree for comparing, and edited in its own syntax.

mod diff;
mod ini;
mod json;
mod pattern;
mod toml;
mod value;

use std::path::Path;

use crate::Error;
use crate::error::Syntax;
use crate::parts::{Frozen, unreadable};
use crate::text::Text;
use diff::{Additions, Difference};
use pattern::Pattern;
pub(crate) use value::Value;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Toml,
    Json,
    Ini,
}

impl Format {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        if path.ends_with(".cargo/config") {
            return Some(Self::Toml);
        }
        match path.file_name()?.to_string_lossy().rsplit('.').next()? {
            "toml" | "Pipfile" => Some(Self::Toml),
            "json" | "jsonc" | "babelrc" | "swcrc" => Some(Self::Json),
            "ini" | "cfg" | "coveragerc" | "flake8" | "pylintrc" => Some(Self::Ini),
            _ => None,
        }
    }

    pub(crate) fn read(self, text: &str) -> Result<Value, Syntax> {
        match self {
            Self::Toml => toml::read(text),
            Self::Json => json::read(text),
            Self::Ini => ini::read(text),
        }
    }

    /// Makes each path in `now` hold what it holds in `sealed`.
    fn restore(self, sealed: &str, now: &str, paths: &[&[String]]) -> Result<String, Syntax> {
        match self {
            Self::Toml => toml::restore(sealed, now, paths),
            Self::Json => json::restore(sealed, now, paths),
            Self::Ini => ini::restore(sealed, now, paths),
        }
    }
}

pub(crate) struct Keys {
    format: Format,
    patterns: Vec<(Pattern, Additions)>,
}

/// The strings at a dotted key, if the file is of a type whose keys can be frozen.
pub fn strings_at(path: &Path, text: &str, key: &str) -> Option<Vec<String>> {
    let root = Format::of(path)?.read(&text.replace("\r\n", "\n")).unwrap_or(Value::empty());
    let mut values = vec![&root];
    for name in key.split('.') {
        let children = values.into_iter().flat_map(Value::children);
        values =
            children.filter(|(label, _)| name == "*" || label == name).map(|it| it.1).collect();
    }
    let items = values.into_iter().flat_map(|value| match value {
        Value::List(items) => items.as_slice(),
        value => std::slice::from_ref(value),
    });
    Some(items.filter_map(Value::text).map(String::from).collect())
}

impl Keys {
    pub(crate) fn new(path: &Path, keys: &[String]) -> Result<Self, Error> {
        let format = Format::of(path).ok_or_else(|| Error::UnknownType {
            path: path.into(),
            expected: "a TOML, JSON or INI file",
        })?;
        let parse = |key: &String| {
            let (dotted, additions) = match key.strip_prefix('+') {
                Some(dotted) => (dotted, Additions::Allowed),
                None => (key.as_str(), Additions::Frozen),
            };
            let pattern = match format {
                Format::Ini => Pattern::parse(dotted).and_then(ini::adapt),
                Format::Toml | Format::Json => Pattern::parse(dotted),
            };
            pattern
                .map(|pattern| (pattern, additions))
                .map_err(|reason| Error::MalformedKey { key: key.clone(), reason })
        };
        let patterns = keys.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { format, patterns })
    }

    fn differences(&self, sealed: &Value, now: &Value) -> Vec<Difference> {
        let mut found = Vec::new();
        for (pattern, additions) in &self.patterns {
            found.extend(diff::between(pattern, *additions, sealed, now));
            if self.format == Format::Ini
                && let Some(defaults) = ini::inherited(pattern, now)
            {
                found.extend(diff::between(&defaults, *additions, sealed, now));
            }
        }
        found
    }
}

impl Frozen for Keys {
    fn present(&self, text: &[u8]) -> Result<bool, Syntax> {
        let value = self.format.read(&Text::decode(Some(text))?.body)?;
        Ok(!self.differences(&value, &Value::empty()).is_empty())
    }

    fn changed(&self, sealed: &str, now: &str) -> Result<Vec<String>, Syntax> {
        let sealed = self.format.read(sealed)?;
        Ok(match self.format.read(now) {
            Ok(now) => self.differences(&sealed, &now).iter().map(Difference::key).collect(),
            Err(why) => unreadable(&why),
        })
    }

    fn repair(&self, sealed: &str, now: &str) -> Option<String> {
        let read = |text: &str| self.format.read(text).ok();
        let wanted = read(sealed)?;
        let differences = self.differences(&wanted, &read(now)?);
        let deepest = differences.iter().map(|each| each.path.len()).max()?;

        // The narrowest edit can miss, as when unnamed elements shift; then take the parents.
        (1..=deepest).rev().find_map(|depth| {
            let mut paths: Vec<_> = differences.iter().map(|each| each.prefix(depth)).collect();
            paths.sort_unstable();
            paths.dedup_by(|later, earlier| later.starts_with(earlier));
            let text = self.format.restore(sealed, now, &paths).ok()?;
            self.differences(&wanted, &read(&text)?).is_empty().then_some(text)
        })
    }
}
