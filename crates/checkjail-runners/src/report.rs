//! Gets a test report from a gate without editing its command.

use std::collections::BTreeMap;

use checkjail_model::ReportFormat;

use crate::catalog::format_named;
use crate::{Catalog, shell};

/// How to read a gate's tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AutoReport {
    /// The report's format.
    pub format: ReportFormat,
    /// Values to append to the gate's variables. `{report}` stands for the report's path.
    pub env: BTreeMap<String, String>,
}

impl Catalog {
    /// How to get a report from `command`, if its tests are plainly one call of a runner that
    /// gives one.
    pub fn report_for(&self, command: &str) -> Option<AutoReport> {
        let (step, rule) = shell::steps(command).into_iter().find_map(|step| {
            let layers = self.names().flat_map(|name| self.layers(name));
            let mut rules = layers.flat_map(|source| &source.file.call);
            let rule = rules.find(|rule| step.call.is_one_of(&rule.commands))?;
            Some((step, rule))
        })?;
        let call = &step.call;
        // A second run would overwrite the report, or add to it.
        let calls = shell::calls(command);
        let runs = calls.iter().filter(|it| it.runs_tests() || it.is_one_of(&rule.commands));
        let format = format_named(&rule.report)?;
        let is_plain = runs.count() == 1
            && call.is_literal()
            && !["-h", "--help", "--version"].iter().any(|option| call.has(option))
            && !call.has_option(&rule.unless)
            // A command that sets the variable itself would drop the value.
            && !rule.env.keys().any(|name| command.contains(name))
            && (step.is_heard || format.is_file());
        is_plain.then(|| AutoReport { format, env: rule.env.clone() })
    }
}
