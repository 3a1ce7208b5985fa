//! Links and paths in the manual lead somewhere.

use std::path::Path;

use crate::manual::{Page, checkout, pages};

/// As GitHub makes one of a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|letter| letter.is_alphanumeric() || " -_".contains(*letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            assert!(checkout().join(&target).exists(), "{:?}: no file for {link}", page.path);
            assert!(
                fragment.is_empty()
                    || Page::read(target).headings.iter().any(|title| anchor(title) == fragment),
                "{:?}: no heading for {link}",
                page.path
            );
        }
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::read("README.md");
    for Page { path, .. } in pages().iter().filter(|page| page.path != readme.path) {
        assert!(readme.links.iter().any(|link| Path::new(link) == path), "no link to {path:?}");
    }
}

#[test]
fn every_path_of_the_checkout_that_a_page_names_exists() {
    let is_ours = |span: &&String| {
        let in_folder =
            ["crates/", "examples/", "policies/", "xtask/"].iter().any(|top| span.starts_with(top));
        (in_folder
            || span.starts_with("tests/") && span.ends_with(".rs") && span.matches('/').count() > 1)
            && !span.contains("NAME")
    };
    for page in pages() {
        for path in page.spans.iter().filter(is_ours) {
            assert!(checkout().join(path).exists(), "{:?} names {path}", page.path);
        }
    }
}
