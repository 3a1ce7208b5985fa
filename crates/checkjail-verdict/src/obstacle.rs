//! Tells a gate that is broken from one that is red. No change to the code could pass a broken one.

use checkjail_model::{Denial, Gate, GateReason, Op, RelPath, text};
use checkjail_runners::Catalog;
use checkjail_runners::output::Status;

use crate::gate::GateRun;

/// How programs say that a path was refused, in lower case.
#[rustfmt::skip]
const REFUSED: &[&str] = &[
    "read-only file system", "permission denied", "operation not permitted", "erofs", "eacces",
    "device or resource busy",
];
/// SQLite says so without naming the file.
const NO_DATABASE: &[&str] = &["readonly database", "unable to open database file"];
#[rustfmt::skip]
const NO_NETWORK: &[&str] = &[
    "network is unreachable", "enetunreach", "failure in name resolution", "eai_again",
];

/// What a gate ran in, before any maker.
pub struct Surroundings<'a> {
    /// Says how runners fail to start.
    pub runners: &'a Catalog,
    /// Whether the tree has this path.
    pub has: &'a dyn Fn(&RelPath) -> bool,
    /// The folder of installed packages that holds this path, if one does.
    pub packages_around: &'a dyn Fn(&RelPath) -> Option<RelPath>,
    /// Whether the checker has no network at all.
    pub is_offline: bool,
}

impl Surroundings<'_> {
    /// Why the gate is broken, then on a line of its own what to change. `None` if it is only red.
    pub fn obstacle(&self, gate: &Gate, run: &GateRun) -> Option<String> {
        let result = Some(&run.result).filter(|result| result.failed())?;
        let failures = run.observed.iter().flat_map(|observed| observed.with(Status::Failed));
        let printed = result.first_failing_line.iter().chain(&result.excerpt);
        let said: Vec<&str> =
            printed.chain(failures.flat_map(|test| &test.message)).map(String::as_str).collect();
        let said: String = said.join("\n");
        let (why, fix) = (self.start_failure(gate, run, &said))
            .or_else(|| self.refusal(&result.denials, &said.to_lowercase()))
            .or_else(|| self.leftovers(gate, &result.wrote))?;
        Some(format!("{}\n{}", text::line(&why), text::line(&fix)))
    }

    fn start_failure(&self, gate: &Gate, run: &GateRun, said: &str) -> Option<(String, String)> {
        let result = &run.result;
        if gate.report.is_some()
            && run.observed.is_none()
            && result.reason == Some(GateReason::Report)
        {
            let fix = "Have it give that report, or set `report = \"none\"` in its [[gate]].";
            return Some((format!("it exits 0, but {said}"), fix.into()));
        }
        let has_run = [Status::Passed, Status::Failed].iter().any(|it| !run.tests(*it).is_empty());
        let (line, fix) = (!has_run).then(|| self.runners.start_failure(said))??;
        Some((format!("its runner couldn't start: {line}"), fix.into()))
    }

    /// Programs try much that they can do without, so a denial counts only if a failure speaks of it.
    fn refusal(&self, denials: &[Denial], said: &str) -> Option<(String, String)> {
        let has = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
        let is_blamed = |denial: &&Denial| {
            let name = denial.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_database = name.contains(".db") || name.contains(".sqlite");
            (is_database && has(said, NO_DATABASE))
                || said.lines().any(|line| has(line, REFUSED) && line.contains(&name))
        };
        let Some(denial) = denials.iter().find(is_blamed) else {
            let fix = "Add under [checker] in checkjail.toml: network = \"on\"";
            return (self.is_offline && has(said, NO_NETWORK)).then(|| {
                ("its tests need the network, which the jail refused".into(), fix.into())
            });
        };
        let path = denial.path.to_string_lossy();
        let fix: String = match (denial.op, RelPath::new(&*path).filter(|_| !path.starts_with('/')))
        {
            (Op::Connect, None) => for_checker("sockets", [&*path]),
            (Op::Connect, Some(_)) => for_checker("network", [&*path]),
            (Op::Read | Op::Exec, _) => for_checker("read", [&*path]),
            (_, None) => {
                let folder = denial.path.parent().filter(|folder| folder.parent().is_some());
                for_checker("write", [&*folder.map_or(path.clone(), |it| it.to_string_lossy())])
            }
            (_, Some(inside)) => match (self.packages_around)(&inside) {
                Some(packages) => for_checker("write", [&*packages.to_string_lossy()]),
                None => self.allowance(&[inside]),
            },
        };
        Some((format!("the jail refused what its tests need: {denial}"), fix))
    }

    /// A gate with no report may be a formatter, which rewrites files until the maker has done so.
    fn leftovers(&self, gate: &Gate, wrote: &[RelPath]) -> Option<(String, String)> {
        let (old, new): (Vec<RelPath>, Vec<RelPath>) = wrote.iter().cloned().partition(self.has);
        let (verb, paths) = match (new.is_empty(), gate.report) {
            (false, _) => ("leaves", new),
            (true, Some(_)) if !old.is_empty() => ("rewrites", old),
            (true, _) => return None,
        };
        let why = format!("it {verb} {}, which isn't scratch", text::some_of(&paths, 5));
        Some((why, self.allowance(&paths)))
    }

    /// The line that lets a gate write these paths of the workspace: all old, or all new.
    fn allowance(&self, paths: &[RelPath]) -> String {
        let mut names: Vec<String> = Vec::new();
        let mut is_old = false;
        for path in paths {
            let name = path.to_string_lossy();
            let database = ["-wal", "-shm", "-journal"].iter().find_map(|it| name.strip_suffix(it));
            let path: RelPath = database.and_then(RelPath::new).unwrap_or(path.clone());
            is_old |= (self.has)(&path);
            // One pattern for a whole folder that is new.
            let new_folders = path.folders().filter(|it| !it.is_root() && !(self.has)(it));
            let top: RelPath = new_folders.min_by_key(|it| it.bytes().len()).unwrap_or(path);
            names.push(top.to_string_lossy().into());
        }
        names.dedup();
        let names = names.iter().map(String::as_str);
        if is_old {
            for_checker("write", names)
        } else {
            format!("Add at the top of checkjail.toml: scratch = {}", list(names))
        }
    }
}

fn for_checker<'a>(key: &str, values: impl IntoIterator<Item = &'a str>) -> String {
    format!("Add under [checker] in checkjail.toml: {key} = {}", list(values))
}

fn list<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    format!("{:?}", Vec::from_iter(values.into_iter().take(20)))
}
