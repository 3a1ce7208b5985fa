//! Reading JSON by a preset's rules.
//!
//! Agents add events and fields in every release, so whatever no rule asks for is passed over.

use std::time::{Duration, SystemTime};

use checkjail_model::Usage;
use serde_json::Value;

use super::Reader;
use super::field::Scope;
use super::rule::{Failure, Rule};
use crate::Trouble;
use crate::notes::{Notes, brief};

/// The parts of one reply may be separate events with one id, and subagents' replies interleave.
const RECENT_IDS: usize = 64;

#[derive(Debug)]
pub(crate) struct Events {
    rules: Vec<Rule>,
    progress: Progress,
}

/// What earlier events have left for later ones.
#[derive(Debug, Default)]
struct Progress {
    recent_ids: Vec<String>,
    resets_at: Option<SystemTime>,
    /// The totals in the current event.
    totals: Vec<Usage>,
}

impl Reader for Events {
    fn read(&mut self, line: &str, notes: &mut Notes) {
        match serde_json::from_str(line) {
            Ok(event @ Value::Object(_)) => self.apply(&event, notes),
            _ => notes.show(line),
        }
    }
}

impl Events {
    pub(crate) fn new(rules: Vec<Rule>) -> Self {
        Self { rules, progress: Progress::default() }
    }

    fn apply(&mut self, event: &Value, notes: &mut Notes) {
        let whole = Scope { event, item: &Value::Null, key: &Value::Null };
        // Neighbouring rules for one list go through it together, which keeps its items in order.
        for rules in self.rules.chunk_by(|a, b| a.each == b.each) {
            let items: Vec<(Value, &Value)> = match rules[0].each.as_ref().map(|it| it.value(whole))
            {
                None => vec![(Value::Null, &Value::Null)],
                Some(Value::Array(items)) => items.iter().map(|it| (Value::Null, it)).collect(),
                Some(Value::Object(members)) => {
                    members.iter().map(|(key, item)| (key.as_str().into(), item)).collect()
                }
                Some(_) => Vec::new(),
            };
            for (key, item) in &items {
                let scope = Scope { event, item, key };
                for rule in rules.iter().filter(|rule| rule.applies(scope)) {
                    self.progress.follow(rule, scope, notes);
                }
            }
        }
        if !self.progress.totals.is_empty() {
            notes.tally.settle(std::mem::take(&mut self.progress.totals));
        }
    }
}

impl Progress {
    fn follow(&mut self, rule: &Rule, scope: Scope<'_>, notes: &mut Notes) {
        if rule.recovers {
            notes.trouble = None;
        }
        if rule.thinks {
            notes.hear();
        }
        if let Some(message) = rule.say.text(scope) {
            notes.say(message);
        }
        if let Some(piece) = rule.say_more.text(scope) {
            notes.say_more(piece);
        }
        if let Some(answer) = rule.answer.text(scope) {
            notes.conclude(answer);
        }
        if let Some(tool) = rule.tool.text(scope) {
            notes.use_tool(tool, rule.input.value(scope));
        }
        if let Some(warning) = rule.warning.text(scope) {
            notes.show(&format!("warning: {warning}"));
        }
        if let Some(field) = &rule.resets_at {
            let since_1970 = field.count(scope).map(Duration::from_secs);
            self.resets_at = since_1970.and_then(|time| SystemTime::UNIX_EPOCH.checked_add(time));
        }
        if let Some(failure) = &rule.error {
            self.fail(failure, scope, notes);
        }
        match &rule.usage {
            Some(figures) if figures.is_total => {
                notes.end_line();
                self.totals.push(figures.usage(scope));
            }
            Some(figures) if figures.id.text(scope).is_none_or(|id| self.is_new(id)) => {
                notes.tally.add(figures.usage(scope));
            }
            _ => {}
        }
    }

    fn fail(&self, failure: &Failure, scope: Scope<'_>, notes: &mut Notes) {
        if !failure.repeats || notes.trouble.is_none() {
            let message: &str = failure.message.text(scope).unwrap_or("it gave no reason");
            notes.fail(message, failure.trouble(message, scope));
        }
        if let (Some(Trouble::Busy { retry_after, .. }), Some(at)) =
            (&mut notes.trouble, self.resets_at)
        {
            *retry_after = at.duration_since(SystemTime::now()).ok().or(*retry_after);
        }
    }

    fn is_new(&mut self, id: &str) -> bool {
        let id: String = brief(id);
        let is_new = !self.recent_ids.contains(&id);
        if is_new {
            self.recent_ids.truncate(RECENT_IDS - 1);
            self.recent_ids.insert(0, id);
        }
        is_new
    }
}
