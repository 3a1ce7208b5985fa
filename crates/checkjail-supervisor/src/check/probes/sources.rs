//! Reading the changed code and the tests for the probes.

use checkjail_model::{Class, RelPath, text};
use checkjail_probes::{Added, Code, Purpose, SIZE_LIMIT, TestFile, may_hold_tests, purpose};
use checkjail_tree::{Entry, SealedTree};

use crate::check::views::Change;

/// The most text that is parsed, of changed code and of tests.
const MOST_BYTES: u64 = 32 << 20;

/// What the change adds, if it touches any code that can be read, and why some can't.
pub(super) fn added(change: &Change<'_>, tree: &SealedTree) -> (Option<Added>, Option<String>) {
    let (mut before, mut after): (Vec<Code>, Vec<Code>) = Default::default();
    let (mut unread, mut bytes): (Option<String>, u64) = (None, 0);
    for path in change.paths().filter(|path| purpose(path).is_code()) {
        let read = |bytes: &[u8]| Code::read(path, &text::decode(bytes));
        before.extend(change.old_text(path).and_then(|old| read(&old).ok()));
        let Some(entry) = tree.snapshot.get(path).filter(|it| it.node.hash().is_some()) else {
            continue;
        };
        bytes += entry.size().min(SIZE_LIMIT as u64);
        if bytes > MOST_BYTES {
            unread = Some(format!("the changed code is larger than {} MiB", MOST_BYTES >> 20));
            break;
        }
        match tree
            .read(path)
            .map_err(|_| "can't be read".into())
            .and_then(|new| read(&new).map_err(|it| it.to_string()))
        {
            Ok(code) => after.push(code),
            Err(why) => unread = Some(format!("{path} {why}")),
        }
    }
    ((!after.is_empty()).then(|| Added::between(&before, after)), unread)
}

/// The sealed files that hold tests.
pub(super) fn test_files(tree: &SealedTree) -> Vec<TestFile> {
    let is_candidate = |entry: &&Entry| {
        matches!(entry.class(), Class::Ordinary | Class::Protected)
            && entry.node.hash().is_some()
            && entry.size() <= SIZE_LIMIT as u64
            && purpose(&entry.path) != Purpose::Unknown
            && (tree.seal.covers(&entry.path) || purpose(&entry.path) == Purpose::Test)
    };
    let mut bytes: u64 = 0;
    let fits = |entry: &&Entry| {
        bytes += entry.size();
        bytes <= MOST_BYTES
    };
    let read = |path: &RelPath| {
        let bytes: Vec<u8> = tree.read(path).ok()?;
        let text = text::decode(&bytes);
        let holds_tests = purpose(path) == Purpose::Test || may_hold_tests(path, &text);
        holds_tests.then(|| TestFile::read(path, &text).ok())?
    };
    let entries = tree.snapshot.entries().iter().filter(is_candidate).take_while(fits);
    entries.filter_map(|entry| read(&entry.path)).collect()
}
