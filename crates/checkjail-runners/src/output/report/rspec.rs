//! What RSpec's own JSON formatter writes.

use serde::Deserialize;

use super::builder::Builder;
use super::origin::Origin;
use super::{Format, Report, ReportError, Status};

#[derive(Deserialize)]
struct Run {
    #[serde(default)]
    examples: Vec<Example>,
    summary: Option<Summary>,
}

#[derive(Deserialize)]
struct Example {
    /// Such as `./spec/a_spec.rb[1:2]`. Unlike `file_path`, it never names a file of shared examples.
    id: String,
    full_description: String,
    /// Absent if the process ended during the example.
    status: Option<String>,
    pending_message: Option<String>,
    exception: Option<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    message: String,
}

#[derive(Deserialize)]
struct Summary {
    #[serde(default)]
    errors_outside_of_examples_count: usize,
}

pub(super) fn read(text: &str) -> Result<Report, ReportError> {
    let run: Run = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => ReportError::Cut(Format::Rspec),
        false => ReportError::Malformed(Format::Rspec, error.to_string()),
    })?;
    let mut builder = Builder::default();
    for example in run.examples {
        let file = example.id.rsplit_once('[').map_or(example.id.as_str(), |(file, _)| file);
        let file = file.trim_start_matches("./");
        let status = match example.status.as_deref() {
            Some("passed") => Status::Passed,
            Some("failed") => Status::Failed,
            Some("pending") => Status::Skipped,
            _ => {
                builder.incomplete("an example started and never ended");
                continue;
            }
        };
        let message = example.exception.map(|it| it.message).or(example.pending_message);
        // An example with no description gets one from its last matcher, which may change.
        let name = match example.full_description.trim() {
            text if text.contains("is expected ") || text.contains("example at ") => {
                example.id.trim_start_matches("./").to_owned()
            }
            text => format!("{file}::{text}"),
        };
        builder.add(name, status, &message.unwrap_or_default(), Origin::path(file))?;
    }
    match run.summary.map(|summary| summary.errors_outside_of_examples_count) {
        None => builder.incomplete("it has no summary"),
        Some(0) => {}
        Some(_) => builder.incomplete("a file didn't load, or failed outside of its examples"),
    }
    Ok(builder.report)
}
