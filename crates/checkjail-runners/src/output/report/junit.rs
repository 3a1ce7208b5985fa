//! JUnit XML. Each `<testcase>` counts once; the totals of suites are too often wrong to use.
//!
//! - `<failure>` or `<error>` fails a test. `<skipped>` or `status="notrun"` skips it.
//! - A name is like `tests.test_title.TestTitle::test_leads`. With no class, the suites stand in.
//! - The file is the `file` attribute, or else a class name that is a path, a dotted module or a
//!   nextest binary. Node 20 gives neither, nor does jest-junit without `addFileAttribute`.
//! - The report is incomplete if a suite has an error of its own, if pytest, vitest or node couldn't
//!   load a file, or if pytest was stopped during a test.

use std::sync::Arc;

use roxmltree::Node;

use super::builder::{Builder, is_script, portable};
use super::origin::{Origin, PATH_LIMIT, Place, RustTarget};
use super::{Report, ReportError, Status, xml};

/// Node gives every test this class.
const NODE_CLASS: &str = "test";

/// What the enclosing elements say about a test.
#[derive(Clone, Default)]
struct Scope<'a> {
    runner: &'a str,
    suites: Vec<&'a str>,
    file: Option<Origin>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Report, ReportError> {
    let document = xml::parse(bytes)?;
    let root = document.root_element();
    let tag = root.tag_name().name();
    if !matches!(tag, "testsuites" | "testsuite") {
        let cause = format!("its root is <{tag:.40}>, not <testsuites> or <testsuite>");
        return Err(xml::malformed(cause));
    }
    let scope = Scope { runner: attribute(root, "name"), ..Scope::default() };
    let mut builder = Builder::default();
    suite(root, scope, &mut builder)?;
    Ok(builder.report)
}

fn suite<'a>(
    node: Node<'a, '_>,
    mut scope: Scope<'a>,
    builder: &mut Builder,
) -> Result<(), ReportError> {
    let name = attribute(node, "name");
    if node.has_tag_name("testsuite") && !name.is_empty() {
        scope.suites.push(portable(name));
    }
    scope.file = file(node).or(scope.file);
    for child in node.children().filter(Node::is_element) {
        match child.tag_name().name() {
            "testcase" => case(child, &scope, builder)?,
            "error" | "failure" => {
                builder.incomplete(format!("the suite `{name:.200}` failed outside of its tests"));
            }
            _ => suite(child, scope.clone(), builder)?,
        }
    }
    Ok(())
}

fn case(node: Node, scope: &Scope, builder: &mut Builder) -> Result<(), ReportError> {
    let (name, class) = (attribute(node, "name"), attribute(node, "classname"));
    let (status, message) = outcome(node);
    if node.descendants().skip(1).any(|inner| inner.has_tag_name("testcase")) {
        return Err(xml::malformed(format!("the <testcase> `{name:.200}` holds another")));
    }
    // What pytest writes for the test during which `pytest.exit` or Ctrl-C ended it. A test that is a
    // whole file, as a plugin may collect, has a class but no name.
    if name.is_empty() && class.is_empty() && status == Status::Passed && scope.suites == ["pytest"]
    {
        builder.incomplete("a test started and never ended");
        return Ok(());
    }
    let from_node = class == NODE_CLASS && scope.suites.is_empty();
    let from_vitest = class == name && status == Status::Failed;
    if is_script(name) && (from_node || from_vitest) {
        return builder.add_file(name, status, message);
    }

    let mut parts = match class {
        "" | NODE_CLASS => scope.suites.clone(),
        class => vec![portable(class)],
    };
    parts.push(if name.is_empty() { "(unnamed)" } else { portable(name) });
    parts.dedup();

    let mut origin = file(node).or_else(|| scope.file.clone()).unwrap_or_else(|| match class {
        _ if scope.runner == "nextest-run" => Origin::rust(nextest_target(class), name),
        NODE_CLASS => Origin::default(),
        // pytest names a module here when it can't be collected.
        "" => Place::Class(name.to_owned()).into(),
        _ if class.contains('/') || is_script(class) => Origin::path(class),
        _ => Place::Class(class.to_owned()).into(),
    });
    let uncollected = matches!(message, "collection failure" | "collection skipped");
    if uncollected || class == "Test suite failed to run" {
        origin = origin.whole_file();
    }
    if uncollected && status == Status::Failed {
        builder.incomplete(format!("{name} couldn't be collected"));
    }
    builder.add(parts.join("::"), status, message, origin)
}

fn outcome<'a>(case: Node<'a, '_>) -> (Status, &'a str) {
    let child = |tag| case.children().find(|child| child.has_tag_name(tag));
    let message = |node: Node<'a, '_>| match attribute(node, "message") {
        "" => node.text().unwrap_or_default(),
        message => message,
    };
    match (child("failure").or_else(|| child("error")), child("skipped")) {
        // Node writes both for a test that is still to do and fails, and exits 0.
        (_, Some(skip)) if attribute(skip, "type") == "todo" => (Status::Skipped, message(skip)),
        (Some(failure), _) => (Status::Failed, message(failure)),
        (None, Some(skip)) => (Status::Skipped, message(skip)),
        // ctest and googletest may say it with an attribute alone.
        (None, None) => match attribute(case, "status") {
            "fail" | "failed" => (Status::Failed, ""),
            "notrun" | "disabled" | "skipped" => (Status::Skipped, ""),
            _ => (Status::Passed, ""),
        },
    }
}

/// nextest's class is `package`, `package::test` or `package::bin/name`.
fn nextest_target(class: &str) -> Arc<RustTarget> {
    let (package, target) = class.split_once("::").unwrap_or((class, ""));
    let under = |folder: &str, name| {
        vec![format!("{folder}/{name}.rs"), format!("{folder}/{name}/main.rs")]
    };
    let roots = match target.split_once('/') {
        None if target.is_empty() => vec!["src/lib.rs".to_owned()],
        None => under("tests", target),
        Some(("bin", name)) if name == package => vec!["src/main.rs".to_owned()],
        Some(("bin", name)) => under("src/bin", name),
        Some(_) => Vec::new(),
    };
    Arc::new(RustTarget { roots, declared: Some(package.to_owned()) })
}

fn file(node: Node) -> Option<Origin> {
    Some(attribute(node, "file"))
        .filter(|path| (1..=PATH_LIMIT).contains(&path.len()))
        .map(Origin::path)
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    node.attribute(name).unwrap_or_default().trim()
}
