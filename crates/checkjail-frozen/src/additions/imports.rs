//! Import statements, as the names that they bind.

use super::patterns::Grammar;
use super::tree::{ATTRIBUTES, Node};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Import<'a> {
    /// `*` for a wildcard, and empty for an import that is only made for its effects.
    pub(super) name: &'a str,
    pub(super) module: String,
    /// What is taken from the module, if not the module itself.
    item: String,
}

/// The imports of the statement `node`, each with its line.
pub(super) fn imports<'a>(node: &'a Node<'a>, grammar: &Grammar) -> Vec<(Import<'a>, usize)> {
    let mut reader = Reader { grammar, found: Vec::new() };
    match node.kind {
        _ if !grammar.nodes.imports.has(node) => {}
        "use_declaration" => reader.rust(node),
        "import_declaration" if node.all().any(|each| each.kind == "import_spec") => {
            reader.go(node)
        }
        "import_declaration" => reader.java(node),
        _ if node.child("name").is_some() || node.child("module_name").is_some() => {
            reader.python(node);
        }
        _ => reader.javascript(node),
    }
    reader.found
}

struct Reader<'g, 'a> {
    grammar: &'g Grammar,
    found: Vec<(Import<'a>, usize)>,
}

impl<'a> Reader<'_, 'a> {
    fn add(&mut self, at: &Node, name: &'a str, module: &str, item: &str) {
        self.found.push((Import { name, module: module.into(), item: item.into() }, at.line));
    }

    fn python(&mut self, statement: &'a Node<'a>) {
        let from = statement.child("module_name").map(|module| module.head(self.grammar));
        let is_item = |node: &&Node| node.field == "name" || node.kind == "wildcard_import";
        for item in statement.children.iter().filter(is_item) {
            let path = item.child("name").unwrap_or(item).text;
            let name = item.child("alias").unwrap_or(item).text;
            match (&from, name.split_once('.')) {
                (Some(module), _) => self.add(item, name, module, path),
                // `import a.b` binds `a`.
                (None, Some((package, _))) => {
                    self.add(item, package, package, "");
                    self.add(item, name, path, "");
                }
                (None, None) => self.add(item, name, path, ""),
            }
        }
    }

    fn javascript(&mut self, statement: &'a Node<'a>) {
        let source = statement.all().find(|node| node.field == "source");
        let module = source.map(|source| source.head(self.grammar)).unwrap_or_default();
        let before = self.found.len();
        for node in statement.all() {
            if node.kind == "import_specifier" {
                let item = node.child("name").unwrap_or(node);
                self.add(node, node.child("alias").unwrap_or(item).text, &module, item.text);
            } else if node.kind == "identifier" && node.parent != "import_specifier" {
                self.add(node, node.text, &module, node.parent);
            }
        }
        if self.found.len() == before {
            self.add(statement, "", &module, "");
        }
    }

    fn go(&mut self, statement: &'a Node<'a>) {
        for spec in statement.all().filter(|node| node.kind == "import_spec") {
            let path = spec.child("path").unwrap_or(spec).text.trim_matches(['"', '`']);
            let name = match spec.child("name").map(|name| name.text) {
                Some("_") if path != "embed" => "",
                Some(name) => name,
                None => path.rsplit('/').next().unwrap_or(path),
            };
            self.add(spec, name, path, "");
        }
    }

    fn java(&mut self, statement: &'a Node<'a>) {
        let name = statement.all().last().unwrap_or(statement).text;
        self.add(statement, name, &statement.head(self.grammar), "");
    }

    fn rust(&mut self, statement: &'a Node<'a>) {
        let attributes = statement.children.iter().find(|child| child.kind == ATTRIBUTES);
        let condition = attributes.map(|node| node.head(self.grammar)).unwrap_or_default();
        if let Some(tree) = statement.child("argument") {
            self.rust_tree(tree, &[], &condition);
        }
    }

    fn rust_tree(&mut self, tree: &'a Node<'a>, prefix: &[&'a str], condition: &str) {
        let segments = |path: &'a Node<'a>| {
            let tokens = path.all().filter(|node| node.children.is_empty() && node.kind != "::");
            tokens.map(|node| node.text)
        };
        let mut path = prefix.to_vec();
        if tree.kind == "use_list" {
            for each in tree.children.iter().filter(|node| !matches!(node.kind, "{" | "}")) {
                self.rust_tree(each, prefix, condition);
            }
        } else if let Some(list) = tree.child("list") {
            path.extend(tree.child("path").into_iter().flat_map(segments));
            self.rust_tree(list, &path, condition);
        } else {
            let alias = tree.child("alias");
            path.extend(segments(alias.and(tree.child("path")).unwrap_or(tree)));
            path.pop_if(|last| *last == "self");
            let name = alias.map(|alias| alias.text).or(path.last().copied());
            self.add(tree, name.unwrap_or_default(), &path.join("::"), condition);
        }
    }
}
