//! Reads one setting from a runner's configuration, without running it.

use std::path::Path;

/// The strings at `key` in the file `name`. What can't be read gives none.
pub(crate) fn values(name: &str, text: &str, key: &str) -> Vec<String> {
    // Most settings are absent, and that needs no parser.
    if !text.contains(key.rsplit(['.', '@']).next().unwrap_or(key)) {
        Vec::new()
    } else if name.contains(".xml") {
        in_xml(text, key)
    } else {
        checkjail_frozen::strings_at(Path::new(name), text, key)
            .unwrap_or_else(|| in_code(text, key))
    }
}

/// `parent.child` is the text of those elements, and `element.@name` an attribute.
fn in_xml(text: &str, key: &str) -> Vec<String> {
    const MOST_ELEMENTS: usize = 2000;
    let (parent, child) = key.split_once('.').unwrap_or_default();
    // The parser recurses, so this bounds its stack.
    let is_small = text.matches('<').count() <= MOST_ELEMENTS;
    let Some(Ok(document)) = is_small.then(|| roxmltree::Document::parse(text)) else {
        return Vec::new();
    };
    let parents = document.descendants().filter(|node| node.has_tag_name(parent));
    let found: Vec<&str> = match child.strip_prefix('@') {
        Some(attribute) => parents.filter_map(|node| node.attribute(attribute)).collect(),
        None => (parents.flat_map(|node| node.children()))
            .filter_map(|node| node.text().filter(|_| node.has_tag_name(child)))
            .collect(),
    };
    found.into_iter().map(|value| value.trim().to_owned()).collect()
}

/// In JavaScript or YAML: the literal string or list after the first `KEY:`.
///
/// In `test.include`, the search for `include` starts after `test:`, and passes over nested objects.
fn in_code(text: &str, key: &str) -> Vec<String> {
    let value = match key.split_once('.') {
        None => after_key(text, key),
        Some((outer, key)) => {
            return after_key(text, outer).map_or(Vec::new(), |it| in_code(&outermost(it), key));
        }
    };
    let value = value.unwrap_or_default().trim_start_matches([' ', '\t']);
    let first_line = value.lines().next().unwrap_or_default().trim();
    if value.starts_with('[') {
        quoted(value)
            .take_while(|(before, _)| !before.contains(']'))
            .map(|it| it.1.into())
            .collect()
    } else if first_line.starts_with(['\'', '"']) {
        quoted(value).take(1).map(|(_, string)| string.into()).collect()
    } else if first_line.is_empty() {
        let items = value.lines().skip(1).map_while(|line| line.trim().strip_prefix("- "));
        items.map(|item| item.trim_matches([' ', '\'', '"']).into()).collect()
    } else if first_line.contains(['(', ',', ' ']) {
        Vec::new()
    } else {
        vec![first_line.into()]
    }
}

fn after_key<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.match_indices(key).find_map(|(at, _)| {
        let before = text[..at].trim_end_matches(['\'', '"']);
        let line = before.rsplit('\n').next().unwrap_or_default().trim();
        let starts_key = line.is_empty() || line.ends_with(['{', ',']);
        let rest = text[at + key.len()..].trim_start_matches(['\'', '"']).strip_prefix(':');
        rest.filter(|_| starts_key && !line.starts_with(['/', '#']))
    })
}

/// The object that `text` starts with, less the objects inside it.
fn outermost(text: &str) -> String {
    let (mut depth, mut quote) = (0, None);
    let mut kept = String::new();
    for c in text.trim_start().chars() {
        match (quote, c) {
            (Some(open), _) if c == open || c == '\n' => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, '{') => depth += 1,
            (None, '}') => depth -= 1,
            _ => {}
        }
        match depth {
            ..=0 => break,
            1 => kept.push(c),
            _ => {}
        }
    }
    kept
}

/// Each quoted string, and what lies between it and the one before.
fn quoted(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (before, rest) = text.split_at(text.find(['\'', '"'])?);
        let (string, after) = rest[1..].split_once(&rest[..1])?;
        text = after;
        Some((before, string))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literal_values_are_found_in_each_syntax() {
        for (name, text, key) in [
            ("a.toml", "[tool]\nfiles = ['a', 'b']", "tool.files"),
            ("a.json", r#"{"tool": {"files": ["a", "b"]}}"#, "tool.files"),
            ("a.yml", "spec:\n  - a\n  - 'b'\nbail: true", "spec"),
            ("a.js", "// files: ['x']\nexport default { files: ['a', \"b\"], c: 'c' }", "files"),
            (
                "a.ts",
                "test: {\n coverage: { include: ['x'] },\n include: ['a', 'b'] }",
                "test.include",
            ),
            ("a.xml", "<p><suite><dir>a</dir><dir> b </dir></suite><dir>x</dir></p>", "suite.dir"),
        ] {
            assert_eq!(values(name, text, key), ["a", "b"], "{name}");
        }
        assert_eq!(values("a.js", "export default { files: find('x') }", "files"), [""; 0]);
    }
}
