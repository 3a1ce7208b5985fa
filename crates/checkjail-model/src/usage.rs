//! What a run used: tokens, dollars, requests and time. These are also JSON that users read.

use std::fmt;

use serde::{Deserialize, Serialize};

words! {
    /// Whose word the figures of a call are.
    Figures {
        /// The caller's own.
        Reported = "reported",
        /// The gateway's.
        Metered = "metered",
        /// The gateway's, but for the cost.
        TokensMetered = "tokens_metered",
    }
}

#[expect(clippy::derivable_impls, reason = "a macro declares the variants")]
impl Default for Figures {
    fn default() -> Self {
        Self::Reported
    }
}

/// What was used of one model. [`Figures`] says who counted it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Dollars.
    pub cost_usd: Option<f64>,
    /// Tokens sent.
    pub input_tokens: Option<u64>,
    /// Tokens received.
    pub output_tokens: Option<u64>,
    /// Calls to the model.
    pub requests: Option<u64>,
    /// The model's name.
    pub model: Option<String>,
}

impl Usage {
    /// Those sent and received, if either is known.
    pub fn tokens(&self) -> Option<u64> {
        self.input_tokens.into_iter().chain(self.output_tokens).reduce(u64::saturating_add)
    }

    /// The sum of what is known, under the first model's name.
    pub fn sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        // A maker may claim any number, so these must not overflow.
        let count =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        parts.fold(Self::default(), |sum, part| Self {
            cost_usd: sum.cost_usd.into_iter().chain(part.cost_usd).reduce(|a, b| a + b),
            input_tokens: count(sum.input_tokens, part.input_tokens),
            output_tokens: count(sum.output_tokens, part.output_tokens),
            requests: count(sum.requests, part.requests),
            model: sum.model.or(part.model.clone()),
        })
    }
}

/// A sum of dollars. An unknown cost is unknown, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// The sum of what is known, if anything is.
    pub usd: Option<f64>,
    /// Whether that is all of it.
    pub complete: bool,
}

impl FromIterator<Option<f64>> for Cost {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(parts: I) -> Self {
        let parts: Vec<Option<f64>> = parts.into_iter().collect();
        let usd = parts.iter().flatten().copied().reduce(|sum, usd| sum + usd);
        Self { usd, complete: usd.is_some() && parts.iter().all(Option::is_some) }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.usd, self.complete) {
            (None, _) => f.write_str("unknown"),
            (Some(usd), true) => write!(f, "${usd:.2}"),
            (Some(usd), false) => write!(f, "at least ${usd:.2}"),
        }
    }
}

/// Calls to a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requests {
    /// All that are known of.
    pub total: u64,
    /// Those whose cost is known.
    pub with_usage: u64,
}

impl std::iter::Sum for Requests {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            total: sum.total.saturating_add(part.total),
            with_usage: sum.with_usage.saturating_add(part.with_usage),
        })
    }
}

/// Milliseconds, by who spent them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Times {
    /// In the maker.
    pub maker: u64,
    /// In gates.
    pub checker: u64,
    /// In judges.
    pub judge: u64,
    /// In the examiner.
    #[serde(default)]
    pub examiner: u64,
    /// In setup.
    pub setup: u64,
    /// In checkjail itself.
    pub supervisor: u64,
}

impl Times {
    /// Each part with its name.
    pub fn parts(self) -> [(&'static str, u64); 6] {
        let Self { maker, checker, judge, examiner, setup, supervisor } = self;
        [
            ("maker", maker),
            ("checker", checker),
            ("judge", judge),
            ("examiner", examiner),
            ("setup", setup),
            ("supervisor", supervisor),
        ]
    }

    /// The sum of the parts.
    pub fn total(self) -> u64 {
        self.parts().iter().map(|(_, ms)| ms).sum()
    }
}

impl std::ops::AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        self.maker += other.maker;
        self.checker += other.checker;
        self.judge += other.judge;
        self.examiner += other.examiner;
        self.setup += other.setup;
        self.supervisor += other.supervisor;
    }
}
