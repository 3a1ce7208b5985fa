//! Tells a draft that only adds tests or their data from one that a person must review.
//!
//! The sealed suite has already passed, so the danger is a draft that looks like an addition and
//! weakens the sealed tests from then on. Everything sealed must still be there, in order, and
//! what is new must be of a kind that leaves it alone. Each language's patterns are data, in
//! `policies/additions/`.
//!
//! | where | an addition | needs review |
//! |---|---|---|
//! | a file, class or `describe` | tests, helpers, fixtures and imports with fresh names | a name that sealed code defines or uses; `pytestmark`, an autouse fixture, `setUp`, `beforeEach`, `jest.mock`, `init()`; a statement run for its effect |
//! | a sealed test | assertions, subtests and fresh variables; after its last line, other statements too | `return`, a skip, a decorator; a new value for a variable that it goes on to read; any code where it expects a failure |
//! | a list | a row in a table that a loop or a parametrized test runs through | an argument; a change inside a row; an entry in any other list |
//! | any new code | changing its own variables; setting another and then setting it back | patching an import or a shared table; `.only`; ending the process; reading a source file, which would fail on the old code after any edit |
//! | a new file | tests, with hooks of their own | a name that shadows a module, or in Go and Java one that the folder's tests use; `TestMain`; `__mocks__` |
//! | shell | inserted checks, functions and variables; any commands after the last check | `exit 0`, `true`, `trap`; without `set -e`, a line after a bare last command, whose status it would hide |
//! | other code | inserted tests and assertions, whose brackets, strings and comments close | anything else |
//! | JSON, TOML, INI | new rows, and new keys outside a row | anything else |
//! | other data, snapshots | inserted lines, and new files | a file named like `known_failures.txt` |
//!
//! Code needs review if it is over 2 MiB or nested over 256 deep, or if the functions around each
//! grown block add up to over 16 MiB. So does changed data that is over 32 MiB or isn't UTF-8.

mod align;
mod block;
mod code;
mod data;
mod effects;
mod imports;
mod lines;
mod looks;
mod names;
mod neighbours;
mod objection;
mod patterns;
mod statements;
mod tables;
mod tree;

use std::path::{Path, PathBuf};

use crate::syntax::Language;
use crate::text::Text;
use neighbours::Neighbours;
use objection::Objection;
use patterns::{Files, Grammar};

const MAX_CODE_BYTES: usize = 2 << 20;
const MAX_DATA_BYTES: usize = 32 << 20;

/// Why a person must review a drafted file, or `None` if it only adds tests or their data.
///
/// `sealed` is `None` for a new file. `neighbours` gives the other sealed files of its folder, and
/// may give those of the folders above it; it is called at most once. In a Rust source file only
/// the test items count.
///
/// ```
/// let (path, none) = ("test_sum.py".as_ref(), &Vec::new);
/// let sealed = "def test_sum():\n    assert sum([1, 2]) == 3\n";
/// let review = |more: &str| {
///     let drafted = format!("{sealed}{more}");
///     checkjail_frozen::objection(path, Some(sealed.as_bytes()), drafted.as_bytes(), none)
/// };
///
/// assert_eq!(review("def test_empty():\n    assert sum([]) == 0\n"), None);
/// assert_eq!(review("def test_sum():\n    pass\n").unwrap(), "line 3 redefines `test_sum`");
/// ```
pub fn objection(
    path: &Path,
    sealed: Option<&[u8]>,
    drafted: &[u8],
    neighbours: &dyn Fn() -> Vec<(PathBuf, Vec<u8>)>,
) -> Option<String> {
    if sealed == Some(drafted) {
        return None;
    }
    let neighbours = Neighbours::new(path, neighbours);
    review(path, sealed, drafted, &neighbours).err().map(|objection| objection.to_string())
}

/// One drafted file, with LF line ends and no byte order mark.
#[derive(Clone, Copy)]
struct Draft<'a> {
    path: &'a Path,
    sealed: Option<&'a str>,
    drafted: &'a str,
    neighbours: &'a Neighbours<'a>,
}

fn review(
    path: &Path,
    sealed: Option<&[u8]>,
    drafted: &[u8],
    neighbours: &Neighbours,
) -> Result<(), Objection> {
    let files = Files::get();
    let name = path.to_string_lossy();
    if files.loaded.matches(&name) {
        return Err(Objection::Loaded);
    }
    let language = Language::of(path);
    let first_line = sealed.unwrap_or(drafted).split(|&byte| byte == b'\n').next();
    let script =
        files.script(&name, &checkjail_model::text::decode(first_line.unwrap_or_default()));
    let is_data = language.is_none() && script.is_none();
    if is_data && files.excuse_files.matches(&name) {
        return Err(Objection::ListsExcuses);
    }
    if is_data && sealed.is_none() {
        return Ok(());
    }

    let limit = if is_data { MAX_DATA_BYTES } else { MAX_CODE_BYTES };
    if drafted.len().max(sealed.map_or(0, <[u8]>::len)) > limit {
        return Err(Objection::TooLarge { limit });
    }
    let decode = |bytes| Text::decode(Some(bytes)).map_err(|_| Objection::NotText);
    let (sealed, drafted) = (sealed.map(decode).transpose()?, decode(drafted)?);
    let sealed = sealed.as_ref().map(|text| text.body.as_str());
    let draft = Draft { path, sealed, drafted: &drafted.body, neighbours };
    match (language, script) {
        (Some(language), _) => code::review(draft, language, Grammar::of(language)),
        (None, Some(script)) => lines::review(draft, script),
        (None, None) => data::review(draft),
    }
}
