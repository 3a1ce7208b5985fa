//! The values in the workspace's ignored `.env` files, which no record may hold.

use std::ffi::OsString;

use checkjail_model::{Class, RelPath, text};
use checkjail_tree::{Entry, SealedTree};

const LARGEST: u64 = 256 << 10;
/// A name with one of these has a secret for its value, however plain that looks.
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "PWD", "AUTH"];

/// Each variable whose value may be a secret.
pub(crate) fn secrets(tree: &SealedTree) -> Vec<(OsString, OsString)> {
    let is_dotenv = |entry: &&Entry| {
        let name: &[u8] = entry.path.split_last().1.as_encoded_bytes();
        (name.starts_with(b".env") || name.ends_with(b".env"))
            && entry.node.hash().is_some()
            && entry.size() <= LARGEST
            && entry.class() != Class::Installed
    };
    let mut files: Vec<&Entry> = tree.snapshot.entries().iter().filter(is_dotenv).collect();
    if !files.is_empty() && tree.seal.git.head.is_some() {
        let ignored = tree.seal.git.ignored();
        files.retain(|entry| ignored.file(&entry.path));
    }
    let texts = files.iter().filter_map(|entry| tree.read(&entry.path).ok());
    // Masking a word such as `development`, or a path, would garble the record and hide nothing.
    let is_plain = |name: &str, value: &str| {
        let is_word = value.len() <= 12
            && (value.bytes().all(|it| it.is_ascii_lowercase())
                || value.bytes().all(|it| it.is_ascii_digit() || it == b'.'));
        (is_word && !SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word)))
            || RelPath::new(value).is_some_and(|path| tree.snapshot.get(&path).is_some())
    };
    texts
        .flat_map(|bytes| variables(&text::decode(&bytes)))
        .filter(|(name, value)| !is_plain(name, value))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// A quoted value may go on over several lines.
fn variables(text: &str) -> Vec<(String, String)> {
    let (mut variables, mut lines) = (Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        let Some((name, rest)) = line.split_once('=') else { continue };
        let rest: &str = rest.trim();
        let value: String = match rest.chars().next().filter(|first| "\"'`".contains(*first)) {
            None => rest.split(" #").next().unwrap_or_default().trim_end().into(),
            Some(quote) => {
                let mut value: String = rest[1..].into();
                while !value.contains(quote)
                    && let Some(next) = lines.next()
                {
                    value.extend(["\n", next]);
                }
                value.rsplit_once(quote).map_or(&*value, |(inside, _)| inside).into()
            }
        };
        let name: &str = name.trim_end().rsplit([' ', '#']).next().unwrap_or_default();
        variables.push((name.into(), value));
    }
    variables
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_read_as_people_write_them() {
        let text = "export A = one # why\r\n\r\n# B='old'\nC=\"two\nlines\" # why\nD=a=b#c";
        let found = super::variables(text);
        let found: Vec<(&str, &str)> = found.iter().map(|(name, it)| (&**name, &**it)).collect();
        assert_eq!(found, [("A", "one"), ("B", "old"), ("C", "two\nlines"), ("D", "a=b#c")]);
    }
}
