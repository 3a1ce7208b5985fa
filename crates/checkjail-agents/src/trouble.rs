//! Failures that aren't the maker's, told from an agent's own error messages.

use std::time::Duration;

use jiff::Zoned;

use crate::delay::delay;
use crate::notes::brief;

/// Why an agent could not use its model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// A usage limit, an overload or a server's error. Waiting may help.
    Busy {
        /// The agent's message.
        why: String,
        /// How long it says to wait.
        retry_after: Option<Duration>,
    },
    /// A key or login that is missing, wrong or out of credit. Waiting won't help.
    BadKey(String),
}

/// Some of these come with status 429, so they are looked for first.
const NO_CREDIT: &[&str] = &[
    "credit balance is too low",
    "credits exhausted",
    "insufficient credits",
    "insufficient_quota",
    "out of credits",
    "quota exceeded. check your plan",
    "spend cap",
    "with your chatgpt plan, upgrade",
];

const BAD_KEY: &[&str] = &[
    "api key is invalid",
    "api key is missing",
    "api key not valid",
    "authentication error",
    "authentication required",
    "authentication_error",
    "authenticationerror",
    "could not be refreshed",
    "incorrect api key",
    "invalid api key",
    "invalid x-api-key",
    "missing environment variable",
    "no auth type is selected",
    "no authentication information",
    "no longer supported for gemini code assist",
    "not logged in",
    "please run /login",
];

const BUSY: &[&str] = &[
    "at capacity",
    "badgatewayerror",
    "exhausted your",
    "high demand",
    "hit your limit",
    "internalservererror",
    "overloaded",
    "rate limit",
    "rate_limit",
    "ratelimiterror",
    "resource_exhausted",
    "server error",
    "serviceunavailableerror",
    "stream disconnected before completion",
    "too many requests",
    "usage limit",
];

impl Trouble {
    pub(crate) fn busy(message: &str) -> Self {
        Self::Busy { why: brief(message), retry_after: delay(message, &Zoned::now()) }
    }

    pub(crate) fn bad_key(message: &str) -> Self {
        Self::BadKey(brief(message))
    }

    /// Classifies an error. Never give this the words of a model or a tool.
    pub(crate) fn from_error(status: Option<u64>, message: &str) -> Option<Self> {
        let lower = message.to_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        match status.or_else(|| status_in(&lower)) {
            _ if says(NO_CREDIT) => Some(Self::bad_key(message)),
            Some(401 | 402) => Some(Self::bad_key(message)),
            Some(408 | 429 | 500..=599) => Some(Self::busy(message)),
            _ if says(BAD_KEY) => Some(Self::bad_key(message)),
            _ if says(BUSY) => Some(Self::busy(message)),
            _ => None,
        }
    }
}

/// The number in `status 503`, `"code": 429` or `API Error: 401`, but not in `line 500`.
fn status_in(message: &str) -> Option<u64> {
    let words = message.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.clone().zip(words.skip(1)).find_map(|(label, number)| {
        let labelled = matches!(label, "status" | "code" | "error" | "http");
        number.parse().ok().filter(|status| labelled && (400..600).contains(status))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_counts_only_where_it_is_called_one() {
        let kind = |message| match Trouble::from_error(None, message) {
            Some(Trouble::Busy { .. }) => "busy",
            Some(Trouble::BadKey(_)) => "bad key",
            None => "neither",
        };
        assert_eq!(kind("unexpected status 503"), "busy");
        assert_eq!(kind("API Error: 401 {}"), "bad key");
        assert_eq!(kind(r#"{"code": 429, "type": "insufficient_quota"}"#), "bad key");
        assert_eq!(kind("unexpected token at line 500, column 401"), "neither");
        assert_eq!(kind("status 400: the prompt is 429 tokens too long"), "neither");
    }
}
