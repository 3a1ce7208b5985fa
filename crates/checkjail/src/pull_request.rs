//! A check as a forge shows it: SARIF for code scanning, and Markdown for a pull request.

use std::io::Write;
use std::path::Path;

use checkjail_model::{Check, Finding, GateResult, Line, Probe, text};
use checkjail_supervisor::Error;
use checkjail_supervisor::command::Checked;
use serde_json::{Value, json};

use crate::misuse::Misuse;
use crate::show::{self, style};

/// GitHub takes 65,536 characters in a comment.
const MOST_CHARACTERS: usize = 60_000;

pub(crate) fn write_sarif(check: &Check, path: &Path) -> Result<(), Error> {
    let is_ours = |old: String| old.is_empty() || old.contains(r#""name":"checkjail""#);
    if path.is_file() && !fs_err::read_to_string(path).is_ok_and(is_ours) {
        return Err(Misuse::NoReport(path.into()).into());
    }
    Ok(fs_err::write(path, format!("{}\n", sarif(check)))?)
}

fn sarif(check: &Check) -> Value {
    let location = |line: &Line| {
        let escape = |byte: &u8| match byte {
            b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                char::from(*byte).into()
            }
            _ => format!("%{byte:02X}"),
        };
        let uri: String = line.path.bytes().iter().map(escape).collect();
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line.number, "snippet": {"text": line.text}}}})
    };
    let result = |Finding { probe, detail, source, test }: &Finding| {
        let mut lines = source.iter().chain(test).map(location);
        // A square bracket would start a link.
        let message: String = detail.replace('[', r"\[").replace(']', r"\]");
        json!({"ruleId": probe, "level": "warning", "message": {"text": message}, "locations": Vec::from_iter(lines.next()), "relatedLocations": Vec::from_iter(lines)})
    };
    let rules: Vec<Value> = Probe::ALL.iter().map(|probe| json!({"id": probe})).collect();
    let driver = json!({"name": "checkjail", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": Vec::from_iter(check.findings().iter().map(result))}],
    })
}

/// Appends, since a job's summary may hold those of earlier steps.
pub(crate) fn append_markdown(checked: &Checked, path: &Path) -> Result<(), Error> {
    let mut file = fs_err::OpenOptions::new().append(true).create(true).open(path)?;
    Ok(file.write_all(markdown(checked).as_bytes())?)
}

/// All that a branch's author could have written is in an indented block, where it stays text.
fn markdown(checked @ Checked { check, .. }: &Checked) -> String {
    let count = |gates: &[GateResult]| {
        format!("{} of {}", gates.iter().filter(|it| it.passed()).count(), gates.len())
    };
    let mut facts = vec![format!("{} gates pass with the sealed tests", count(&check.gates))];
    facts.extend(check.drafts.iter().map(|it| format!("{} with the new ones", count(&it.gates))));
    facts.extend(check.probes.iter().map(|it| text::count(it.findings.len(), "finding")));
    let mut page = format!("### checkjail: {}\n\n{}.\n\n", check.verdict, facts.join("; "));
    for line in show::checked(checked).iter().flat_map(|lines| lines.lines()) {
        if page.len() > MOST_CHARACTERS {
            return page + "\nThe rest is in the job's log.\n\n";
        }
        page += &format!("    {:.500}\n", text::line(&style::plain(line)));
    }
    page + "\n"
}
