//! Reading a gate's report, and finding which of its tests are sealed.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Class, Gate, RelPath, ReportFormat, text};
use checkjail_runners::output::{Format, Location, REPORT_LIMIT, Report};
use checkjail_tree::files::read_untrusted;
use checkjail_tree::{Entry, SealedTree};
use checkjail_verdict::{Age, Known, Observed, SealedFile, Vocabulary};

use super::first_look::is_to_seal;

/// A larger file is data, and names no test.
const VOCABULARY_FILE_LIMIT: u64 = 1 << 20;

/// The words that the sealed tests spell out.
pub(super) fn vocabulary(tree: &SealedTree) -> Vocabulary {
    let mut words = Vocabulary::default();
    let is_sealed_text = |entry: &&Entry| {
        entry.class() == Class::Protected
            && entry.size() <= VOCABULARY_FILE_LIMIT
            && tree.seal.holds(&entry.path)
    };
    for Entry { path, .. } in tree.snapshot.entries().iter().filter(is_sealed_text) {
        words.add(&path.spelled());
        words.add(&text::decode(&tree.read(path).unwrap_or_default()));
    }
    words
}

/// The report in `file`, or else in what the gate printed. Before any maker, the files that it
/// places tests in count as sealed, since they are about to be.
pub(super) fn observe(
    (gate, format): (&Gate, ReportFormat),
    file: Option<&Path>,
    printed: &[u8],
    tree: &SealedTree,
    (known, age): (&Known, Age),
) -> Result<Observed, String> {
    let format = Format::from(format);
    let report = match file {
        Some(file) => read_files(format, file)?,
        None => {
            checkjail_runners::output::parse(format, printed).map_err(|error| error.to_string())?
        }
    };

    let SealedTree { seal, snapshot, objects, .. } = tree;
    let sources = snapshot
        .entries()
        .iter()
        .filter(|entry| entry.node.hash().is_some() && entry.class() != Class::Installed);
    let (entries, names): (Vec<_>, Vec<&str>) =
        sources.filter_map(|entry| Some((entry, entry.path.to_str()?))).unzip();
    let read = |name: &str| {
        let path = RelPath::new(name)?;
        let bytes = seal.text_of_partial(&path, objects);
        let bytes = bytes.or_else(|| tree.read(&path).ok())?;
        Some(text::decode(&bytes).into_owned())
    };
    let test_files: HashSet<&RelPath> = (seal.test_files(snapshot).map(|entry| &entry.path))
        .filter(|path| !seal.is_conditional(path))
        .collect();
    let locations: Vec<Location> = report.locate(&names, read);
    let mut to_seal: HashSet<usize> = HashSet::new();
    for (test, location) in report.tests.iter().zip(&locations).filter(|_| age == Age::BeforeMaker)
    {
        if let Location::File(index) = *location
            && !to_seal.contains(&index)
            && is_to_seal(tree, entries[index], test)
        {
            to_seal.insert(index);
        }
    }
    let sealed = (entries.iter().zip(&names).enumerate())
        .filter(|(index, (entry, _))| seal.covers(&entry.path) || to_seal.contains(index))
        .map(|(index, (entry, name))| {
            let is_test_file = test_files.contains(&entry.path);
            (index, SealedFile { path: (*name).into(), is_test_file })
        });
    let files = locations.iter().flat_map(Location::files).collect::<BTreeSet<&usize>>();
    let mut observed = Observed {
        files: files.into_iter().map(|index| (*index, names[*index].into())).collect(),
        locations,
        report,
        sealed: sealed.collect(),
        owed: BTreeSet::new(),
    };
    if known.needs_every_file() {
        observed.find_owed(gate, read);
    }
    Ok(observed)
}

/// One file, or a folder of them as Maven, Gradle and dotnet write.
fn read_files(format: Format, path: &Path) -> Result<Report, String> {
    let mut files: Vec<PathBuf> = vec![path.into()];
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let listed = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        files = listed
            .filter(|file| {
                file.extension().is_some_and(|extension| extension == "xml" || extension == "trx")
            })
            .collect();
        files.sort();
    }
    let mut all = Report { tests: Vec::new(), incomplete: None };
    let mut room = REPORT_LIMIT;
    for file in files {
        let bytes = read_untrusted(&file, room).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                "the report is missing: the gate wrote nothing to $CHECKJAIL_REPORT".into()
            }
            io::ErrorKind::FileTooLarge => {
                checkjail_runners::output::ReportError::Oversized.to_string()
            }
            _ => format!("the report can't be read: {error}"),
        })?;
        room -= bytes.len();
        let report =
            checkjail_runners::output::parse(format, &bytes).map_err(|error| error.to_string())?;
        all.tests.extend(report.tests);
        all.incomplete = all.incomplete.or(report.incomplete);
    }
    Ok(all)
}
