//! Signs that code knows it is under test.

use checkjail_model::Line;

use crate::language::Role;
use crate::syntax::{Node, Syntax};

/// No longer string is taken for a path.
const PATH_LIMIT: usize = 200;

/// A place in the code, and the text that identifies it when the code around it changes.
#[derive(Debug)]
pub(crate) struct Mention {
    pub(crate) text: String,
    pub(crate) line: Line,
}

/// The matches of the language's signs, each with what it means.
pub(crate) fn signs(syntax: &Syntax) -> Vec<(&'static str, Mention)> {
    let mut code = syntax.text.as_bytes().to_vec();
    for comment in &syntax.comments {
        code[comment.clone()].fill(b' ');
    }
    let mut found = Vec::new();
    for sign in &syntax.language.aware {
        // Matches come in order, so one function's are together.
        let mut judged = None;
        for matched in sign.code.find(&code) {
            let text = matched.as_bytes().trim_ascii_start();
            let start = matched.end() - text.len();
            let Some(node) = syntax.node_at(start) else { continue };
            // A statement that is only for tests still changes the shipped function around it.
            let is_test_code = node.functions().last().unwrap_or(node).is_test_only();
            if is_test_code || is_inside_string(node, start) {
                continue;
            }
            let around = node.named_function().map_or(0..code.len(), Node::bytes);
            if judged.replace(around.clone()) == Some(around.clone()) {
                continue;
            }
            let around = &code[around];
            if sign.near.as_ref().is_none_or(|near| near.matches(around))
                && !sign.unless.matches(around)
            {
                let text = text.iter().filter(|byte| byte.is_ascii_alphanumeric());
                let text = text.copied().map(char::from).collect();
                found.push((sign.what.as_str(), Mention { text, line: node.line() }));
            }
        }
    }
    found
}

fn is_inside_string(node: Node, byte: usize) -> bool {
    let mut outwards = std::iter::once(node).chain(node.ancestors());
    outwards.any(|outer| outer.is(Role::String) && outer.bytes().start < byte)
}

/// The strings that may be paths of files, without any leading `./` or `../`.
pub(crate) fn paths(syntax: &Syntax) -> Vec<Mention> {
    let strings = syntax.nodes().filter(|node| node.is(Role::String) && !node.is_test_only());
    let paths = strings.filter_map(|string| {
        let text = string.text().trim_matches(['"', '\'', '`']).trim_start_matches(['.', '/']);
        let is_path =
            text.len() < PATH_LIMIT && text.contains('.') && !text.contains(char::is_whitespace);
        is_path.then(|| Mention { text: text.to_owned(), line: string.line() })
    });
    paths.collect()
}
