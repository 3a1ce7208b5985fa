//! Visual Studio's test results, which `dotnet test --logger trx` writes.

use std::collections::HashMap;

use roxmltree::Node;

use super::builder::Builder;
use super::origin::Place;
use super::{Format, Report, ReportError, Status, xml};

pub(super) fn read(text: &str) -> Result<Report, ReportError> {
    let document = xml::parse(text.as_bytes()).map_err(|error| match error {
        ReportError::Cut(_) => ReportError::Cut(Format::Trx),
        ReportError::Malformed(_, why) => ReportError::Malformed(Format::Trx, why),
        error => error,
    })?;
    let root = document.root_element();
    if !root.has_tag_name("TestRun") {
        return Err(ReportError::Malformed(Format::Trx, "its root is not <TestRun>".into()));
    }
    let classes: HashMap<&str, &str> = named(root, "UnitTest")
        .filter_map(|test| {
            Some((test.attribute("id")?, named(test, "TestMethod").next()?.attribute("className")?))
        })
        .collect();
    let mut builder = Builder::default();
    // The rows of a data-driven test are results inside its own.
    for result in named(root, "UnitTestResult").filter(|it| named(*it, "InnerResults").count() == 0)
    {
        let attribute = |name: &str| result.attribute(name).unwrap_or_default();
        let class = classes.get(attribute("testId")).and_then(|class| class.split(',').next());
        let class = class.unwrap_or_default();
        let method = attribute("testName").trim_start_matches(class).trim_start_matches('.');
        let status = match attribute("outcome") {
            "Passed" => Status::Passed,
            "NotExecuted" | "Inconclusive" => Status::Skipped,
            _ => Status::Failed,
        };
        let message = named(result, "Message").next().and_then(|it| it.text()).unwrap_or_default();
        // A namespace needn't follow the folders, but a file is named after its class.
        let file = class.rsplit('.').next().and_then(|name| name.split('+').next());
        let origin = Place::Class(file.unwrap_or_default().into()).into();
        builder.add(format!("{class}::{method}"), status, message, origin)?;
    }
    let has_failure = builder.report.tests.iter().any(|test| test.status == Status::Failed);
    match named(root, "ResultSummary").next().and_then(|summary| summary.attribute("outcome")) {
        Some("Completed" | "Passed") => {}
        Some("Failed") if has_failure => {}
        _ => builder.incomplete("the run was aborted, or failed outside of its tests"),
    }
    Ok(builder.report)
}

fn named<'a, 'input>(
    node: Node<'a, 'input>,
    tag: &'a str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |node| node.has_tag_name(tag))
}
