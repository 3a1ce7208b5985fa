//! A manifest: tasks as JSON lines, in SWE-bench's field names.

use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::input::read_text;
use crate::{Error, Result};

const LIMIT_MIB: u64 = 1024;

/// What is wrong, for a message that adds where.
type Parsed<T> = std::result::Result<T, String>;

/// One task of a manifest. What is serialised is what the seal covers, on any machine.
#[derive(Serialize)]
pub(crate) struct Instance {
    pub(crate) id: String,
    #[serde(skip)]
    pub(crate) manifest: PathBuf,
    /// The git folder or work tree, which may not exist.
    #[serde(skip)]
    pub(crate) repo: PathBuf,
    pub(crate) base_commit: String,
    pub(crate) problem_statement: String,
    /// The reference solution.
    pub(crate) patch: Option<String>,
    pub(crate) test_patch: Option<String>,
    pub(crate) fail_to_pass: Vec<String>,
    pub(crate) pass_to_pass: Vec<String>,
    /// Its `gate` and `setup`, each a command or a table.
    pub(crate) keys: toml::Table,
}

/// Whether a pattern in `tasks` names manifests rather than folders.
pub(crate) fn is_manifest(pattern: &str) -> bool {
    let extension = Path::new(pattern).extension().unwrap_or_default();
    ["jsonl", "ndjson", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The tasks of a file with one on each line, or with one array of them.
pub(crate) fn read(path: &Path) -> Result<Vec<Instance>> {
    let (text, name) = (read_text(path, LIMIT_MIB)?, OsText::from(path));
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let (mut instances, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        let refuse = |why: String| {
            let first = text.len() - text[start..].trim_start().len();
            Error::Refused(format!("{name}:{}: {why}", text[..first].matches('\n').count() + 1))
        };
        let tasks: Vec<Value> = match value {
            Ok(Value::Array(tasks)) => tasks,
            Ok(task) => vec![task],
            Err(error) => return Err(refuse(format!("this is no JSON: {error}"))),
        };
        for task in tasks {
            instances.push(Instance::of(task, path).map_err(refuse)?);
        }
        start = values.byte_offset();
    }
    if instances.is_empty() {
        return Err(Error::Refused(format!("{name} holds no task")));
    }
    Ok(instances)
}

impl Instance {
    fn of(task: Value, manifest: &Path) -> Parsed<Self> {
        let mut fields = Fields::of(task)?;
        let id: String = match fields.needed("instance_id")? {
            Value::String(id) => id.trim().into(),
            Value::Number(id) => id.to_string(),
            _ => String::new(),
        };
        if id.is_empty() || id.contains(char::is_control) {
            return Err("`instance_id` is no name on one line".into());
        }
        Self::named(id.clone(), fields, manifest).map_err(|why| format!("{id}: {why}"))
    }

    fn named(id: String, mut fields: Fields, manifest: &Path) -> Parsed<Self> {
        let repo: PathBuf = fields.needed("repo")?;
        let repo: PathBuf = match repo.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((below, home)) => home.join(below),
            None => manifest.with_file_name("").join(repo),
        };
        let mut keys = toml::Table::new();
        for name in ["gate", "setup"] {
            keys.extend(fields.optional::<toml::Value>(name)?.map(|value| (name.into(), value)));
        }
        Ok(Self {
            manifest: manifest.into(),
            repo: repo.canonicalize().unwrap_or(repo),
            base_commit: fields.needed::<String>("base_commit")?.trim().into(),
            problem_statement: fields.needed("problem_statement")?,
            patch: fields.patch("patch")?,
            test_patch: fields.patch("test_patch")?,
            fail_to_pass: fields.tests("FAIL_TO_PASS")?,
            pass_to_pass: fields.tests("PASS_TO_PASS")?,
            keys,
            id,
        })
    }
}

/// A task's fields, by their names in lower case. Those that are null or blank are left out.
struct Fields(Map<String, Value>);

impl Fields {
    fn of(task: Value) -> Parsed<Self> {
        let Value::Object(given) = task else { return Err("a task is a JSON object".into()) };
        let is_blank = |it: &Value| it.is_null() || it.as_str().is_some_and(|it| it.trim() == "");
        let mut fields = Map::new();
        for (name, value) in given.into_iter().filter(|(_, value)| !is_blank(value)) {
            if fields.insert(name.trim().to_lowercase(), value).is_some() {
                return Err(format!("`{name}` is given twice, in different case"));
            }
        }
        Ok(Self(fields))
    }

    fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Parsed<Option<T>> {
        let value = self.0.remove(&name.to_lowercase()).map(serde_json::from_value);
        value.transpose().map_err(|error| format!("`{name}`: {error}"))
    }

    fn needed<T: DeserializeOwned>(&mut self, name: &str) -> Parsed<T> {
        self.optional(name)?.ok_or_else(|| format!("`{name}` is missing or empty"))
    }

    /// Git takes a patch whose last line has no end for a corrupt one.
    fn patch(&mut self, name: &str) -> Parsed<Option<String>> {
        let patch: Option<String> = self.optional(name)?;
        Ok(patch.map(|patch| if patch.ends_with('\n') { patch } else { patch + "\n" }))
    }

    /// SWE-bench's own files hold each list as a string of JSON.
    fn tests(&mut self, name: &str) -> Parsed<Vec<String>> {
        let tests = match self.optional(name)? {
            None => Ok(Vec::new()),
            Some(Value::String(list)) => serde_json::from_str(&list),
            Some(list) => serde_json::from_value(list),
        };
        tests.map_err(|_| format!(r#"`{name}` is no JSON list of tests, such as ["a", "b"]"#))
    }
}
