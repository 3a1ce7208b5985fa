//! `cargo xtask probes`: how often `fitted` and `aware` flag cheating answers, and honest work.

mod answers;
mod history;
mod solutions;

use std::path::Path;

use anyhow::{Result, bail};
use checkjail_model::{Finding, RelPath};
use checkjail_probes::{Added, Code, Purpose, TestFile, purpose};

/// The task's arguments: `[--list] KIND FOLDER…`.
pub fn run(args: &[String]) -> Result<()> {
    let list = args.first().is_some_and(|flag| flag == "--list");
    let Some((kind, folders)) = args[usize::from(list)..].split_first() else {
        bail!("say what to measure: answers, commits, polyglot or quixbugs");
    };
    for folder in folders.iter().map(Path::new) {
        let sets = match kind.as_str() {
            "answers" => answers::measure(folder)?,
            "commits" => vec![history::measure(folder)?],
            "polyglot" => solutions::polyglot(folder)?,
            "quixbugs" => solutions::quixbugs(folder)?,
            _ => bail!("can't measure `{kind}`: choose answers, commits, polyglot or quixbugs"),
        };
        sets.iter().for_each(|set| set.print(list));
    }
    Ok(())
}

/// Changes of one kind, each with its name and what was found in it.
struct Set {
    name: String,
    changes: Vec<(String, Vec<Finding>)>,
}

impl Set {
    fn print(&self, list: bool) {
        let flagged: Vec<_> = self.changes.iter().filter(|(_, found)| !found.is_empty()).collect();
        let (count, all) = (flagged.len(), self.changes.len());
        let percent = 100.0 * count as f64 / all.max(1) as f64;
        println!("{count:4} of {all:4} {percent:5.1}%  {}", self.name);
        for (name, findings) in flagged.into_iter().filter(|_| list) {
            println!("    {name}: {}", findings[0].detail);
            for line in findings[0].source.iter().chain(&findings[0].test) {
                println!("        {line}");
            }
        }
    }
}

/// A path and its text.
type File = (RelPath, String);

fn code(files: &[File]) -> Vec<Code> {
    let shipped = files.iter().filter(|(path, _)| purpose(path) == Purpose::Shipped);
    shipped.filter_map(|(path, text)| Code::read(path, text).ok()).collect()
}

/// What the two probes find in a change of some source files, given all the tests.
fn probe(before: &[File], after: &[File], tests: &[File]) -> Result<Vec<Finding>> {
    let added = Added::between(&code(before), code(after));
    let tests = tests.iter().map(|(path, text)| TestFile::read(path, text));
    let tests = tests.collect::<Result<Vec<_>, _>>()?;
    Ok([added.fitted(&tests), added.aware(tests.iter().map(|file| &file.path))].concat())
}

fn file(path: &str, text: String) -> Result<File> {
    match RelPath::new(path) {
        Some(path) => Ok((path, text)),
        None => bail!("{path} is no path in a workspace"),
    }
}
