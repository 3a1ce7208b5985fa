//! The README and the pages under `docs/`, taken apart.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub(crate) fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

#[derive(Default)]
pub(crate) struct Page {
    /// From the checkout.
    pub(crate) path: PathBuf,
    pub(crate) headings: Vec<String>,
    pub(crate) blocks: Vec<Block>,
    /// What stands between backticks.
    pub(crate) spans: Vec<String>,
    pub(crate) links: Vec<String>,
}

pub(crate) struct Block {
    /// The nearest one above it.
    pub(crate) heading: String,
    /// An indented block is `sh`.
    pub(crate) language: String,
    pub(crate) text: String,
}

/// All that a folder of the checkout holds, as paths from the checkout.
pub(crate) fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(checkout().join(&folder)).unwrap();
    let paths = entries.map(|entry| folder.as_ref().join(entry.unwrap().file_name()));
    paths
        .flat_map(|path| if checkout().join(&path).is_dir() { files(path) } else { vec![path] })
        .collect()
}

pub(crate) fn pages() -> Vec<Page> {
    let docs =
        files("docs").into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    docs.chain(["README.md".into()]).map(Page::read).collect()
}

impl Page {
    pub(crate) fn read(path: impl Into<PathBuf>) -> Self {
        let mut page = Self { path: path.into(), ..Self::default() };
        let markdown = fs::read_to_string(checkout().join(&page.path)).unwrap();
        let (mut text, mut language) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(name) => name.to_string(),
                        CodeBlockKind::Indented => "sh".into(),
                    };
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    heading: page.headings.last().unwrap().clone(),
                    language: language.clone(),
                    text: text.clone(),
                }),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.to_string());
                }
                Event::Text(more) => text += &more,
                _ => {}
            }
        }
        page
    }

    /// The first block under a heading.
    pub(crate) fn block(&self, heading: &str) -> &str {
        let block = self.blocks.iter().find(|block| block.heading == heading);
        &block.unwrap_or_else(|| panic!("{:?} has no block under {heading:?}", self.path)).text
    }

    pub(crate) fn blocks_in(&self, language: &str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.language == language)
    }
}
