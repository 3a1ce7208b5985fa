//! The dependencies in `pyproject.toml` and in pip's requirements files.

use super::{Listing, find};
use crate::error::Syntax;
use crate::keys::Format;

/// Lists of requirements, such as `["pytest>=8"]`.
const LISTS: &[&str] = &[
    "project.dependencies",
    "project.optional-dependencies.*",
    "dependency-groups.*",
    "build-system.requires",
    "tool.uv.dev-dependencies",
    "tool.uv.override-dependencies",
    "tool.uv.constraint-dependencies",
];

/// Tables from a name to a version or a source.
const TABLES: &[&str] = &[
    "tool.uv.sources",
    "tool.uv.index",
    "tool.poetry.dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group.*.dependencies",
    "tool.poetry.source",
];

pub(super) fn pyproject(text: &str) -> Result<Listing, Syntax> {
    let manifest = Format::Toml.read(text)?;
    let mut listing = Listing::default();
    for (place, list) in LISTS.iter().flat_map(|path| find(&manifest, path)) {
        for requirement in list.children().values().filter_map(|each| each.text()) {
            add_requirement(&mut listing, requirement.trim(), &place);
        }
    }
    for (place, table) in TABLES.iter().flat_map(|path| find(&manifest, path)) {
        for (name, demand) in table.children() {
            listing.add(&normalize(&name), &demand.to_string(), &place);
        }
    }
    Ok(listing)
}

pub(super) fn requirements(text: &str) -> Listing {
    let mut listing = Listing::default();
    // Comments go first: a backslash at the end of one doesn't continue it.
    let lines: Vec<_> = text.lines().map(without_comment).collect();
    for line in lines.join("\n").replace("\\\n", "").lines() {
        let words: Vec<_> =
            line.split_whitespace().filter(|word| !word.starts_with("--hash=")).collect();
        if !words.is_empty() {
            add_requirement(&mut listing, &words.join(" "), "");
        }
    }
    listing
}

fn without_comment(line: &str) -> &str {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    let comment = line.match_indices('#').map(|(at, _)| at).find(starts_word);
    &line[..comment.unwrap_or(line.len())]
}

fn add_requirement(listing: &mut Listing, requirement: &str, place: &str) {
    let demand = requirement.trim_start_matches(|c: char| c.is_alphanumeric() || "-_.".contains(c));
    let name = &requirement[..requirement.len() - demand.len()];
    if !name.starts_with(char::is_alphanumeric) || demand.starts_with([':', '+', '/']) {
        // An option, a path or a URL has no name but itself, and still decides what is installed.
        listing.add(requirement, "*", place);
    } else if demand.is_empty() {
        listing.add(&normalize(name), "*", place);
    } else {
        listing.add(&normalize(name), &demand.replace(' ', ""), place);
    }
}

/// Python takes `Foo_Bar` and `foo-bar` for the same package.
fn normalize(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}
