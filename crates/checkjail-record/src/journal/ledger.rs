//! What a run used, by lap, role and model, and where its time went.

use checkjail_model::{Call, Figures, Role, Usage, text};
use serde::Serialize;

use crate::journal::Summary;

/// Below this a run is too short for any part of it to be worth pointing out.
const NOTICEABLE_MS: u64 = 1000;

/// One model's share of one call. Seconds and files stand with the first row that they apply to.
#[derive(Clone, Debug, Serialize)]
pub struct LedgerRow {
    /// The lap.
    pub lap: u32,
    /// Who called.
    pub role: Role,
    /// What it used.
    #[serde(flatten)]
    pub usage: Usage,
    /// Whose word that is.
    pub figures: Figures,
    /// Whether the model was too busy, so that the call was made again.
    pub retried: bool,
    /// How long the call took.
    pub time_ms: Option<u64>,
    /// How many paths the lap changed.
    pub files_changed: Option<usize>,
}

impl LedgerRow {
    /// The names of [`Self::cells`].
    pub const HEADINGS: [&str; 9] =
        ["lap", "role", "model", "requests", "tokens in", "tokens out", "cost", "time", "files"];

    /// The row as text, with `?` for what isn't known.
    pub fn cells(&self) -> [String; 9] {
        let Usage { cost_usd, input_tokens, output_tokens, requests, model } = &self.usage;
        let count = |count: &Option<u64>| count.map_or("?".into(), |count| count.to_string());
        [
            format!("{}{}", self.lap, if self.retried { " (busy)" } else { "" }),
            match self.figures {
                Figures::Reported => self.role.to_string(),
                figures => format!("{} ({})", self.role, figures.word().replace('_', " ")),
            },
            model.as_deref().map_or("?".into(), |model| text::line(model).into()),
            count(requests),
            count(input_tokens),
            count(output_tokens),
            cost_usd.map_or("?".into(), |usd| format!("${usd:.4}")),
            self.time_ms.map(text::millis).unwrap_or_default(),
            self.files_changed.map(|files| files.to_string()).unwrap_or_default(),
        ]
    }
}

impl Summary {
    /// A row for each call and model, in order.
    pub fn ledger(&self) -> Vec<LedgerRow> {
        let mut rows: Vec<LedgerRow> = Vec::new();
        for (index, (lap, call)) in self.calls.iter().enumerate() {
            let is_last_of_lap = call.role == Role::Maker
                && self
                    .calls
                    .get(index + 1)
                    .is_none_or(|(next, other)| next != lap || other.role != Role::Maker);
            let turn = self
                .laps
                .get((*lap as usize).wrapping_sub(1))
                .and_then(|record| record.turn.as_ref());
            let mut once = Some((
                call.duration_ms,
                turn.filter(|_| is_last_of_lap).map(|turn| turn.changes.len()),
            ));
            for usage in
                call.usage.iter().cloned().chain(call.usage.is_empty().then(Usage::default))
            {
                let (time_ms, files_changed) = once.take().unzip();
                rows.push(LedgerRow {
                    lap: *lap,
                    role: call.role,
                    usage,
                    figures: call.figures,
                    retried: call.busy.is_some(),
                    time_ms,
                    files_changed: files_changed.flatten(),
                });
            }
        }
        rows
    }

    /// A sentence on the part that took most of the time, unless that is the maker's own work.
    pub fn bottleneck(&self) -> Option<String> {
        let over_calls =
            |part: fn(&Call) -> u64| self.calls.iter().map(|(_, call)| part(call)).sum::<u64>();
        let parts = [
            ("waiting for a busy model", over_calls(|call| call.wait_ms)),
            (
                "waiting for the model's first output",
                over_calls(|call| call.first_output_ms.unwrap_or(0)),
            ),
            ("the gates", self.time_ms.checker),
            ("the judges", self.time_ms.judge),
            ("the examiner", self.time_ms.examiner),
            ("setup", self.time_ms.setup),
        ];
        let total = self.time_ms.total();
        let (part, ms) = parts
            .into_iter()
            .find(|(_, ms)| *ms >= NOTICEABLE_MS && (*ms..ms * 2).contains(&total))?;
        Some(format!("{part} took {}% of the time ({})", ms * 100 / total, text::millis(ms)))
    }
}
