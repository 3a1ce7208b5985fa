//! Reading a judge's answer. Whatever is not plainly a vote is an error.

use std::collections::BTreeMap;

use checkjail_model::Choice;
use serde_json::{Map, Value};

use crate::judge::json::{json_in, read_json};

/// A pass with any score below this contradicts itself.
const PASSING_SCORE: f64 = 5.0;
const REASON_CHARS: usize = 4000;

/// A judge's answer.
#[derive(Debug, PartialEq)]
pub struct Ballot {
    /// Pass or fail, never error.
    pub choice: Choice,
    /// Why.
    pub reason: String,
    /// From 0 to 10, by criterion.
    pub scores: BTreeMap<String, f64>,
}

/// Reads one JSON object, bare or in one code fence, after the model's reasoning if it shows any.
pub fn read_ballot(answer: &str) -> Result<Ballot, String> {
    let answer: &str = json_in(answer);
    let fields: Map<String, Value> = read_json(answer)
        .map_err(|error| format!("its answer is no JSON object ({error}): {answer:.200}"))?;
    let choice = match fields
        .get("verdict")
        .and_then(Value::as_str)
        .map(str::to_lowercase)
        .as_deref()
    {
        Some("pass") => Choice::Pass,
        Some("fail") => Choice::Fail,
        _ => return Err(format!("its `verdict` is neither \"pass\" nor \"fail\": {answer:.200}")),
    };
    let scores = fields
        .get("scores")
        .filter(|scores| !scores.is_null())
        .map(read_scores)
        .transpose()?
        .unwrap_or_default();
    if let Some((criterion, score)) =
        scores.iter().find(|(_, score)| choice == Choice::Pass && **score < PASSING_SCORE)
    {
        return Err(format!("it voted pass, but scored `{criterion}` {score} of 10"));
    }
    let reason = fields.get("reason").and_then(Value::as_str).unwrap_or("it gave no reason");
    Ok(Ballot { choice, reason: reason.chars().take(REASON_CHARS).collect(), scores })
}

/// Reads an object of numbers from 0 to 10.
pub fn read_scores(scores: &Value) -> Result<BTreeMap<String, f64>, String> {
    let score = |(criterion, score): (&String, &Value)| match score.as_f64() {
        Some(score) if (0.0..=10.0).contains(&score) => Ok((criterion.clone(), score)),
        _ => Err(format!("its score for `{criterion}` is {score}, and no number from 0 to 10")),
    };
    scores.as_object().ok_or("its `scores` is no object")?.iter().map(score).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_vote_is_read() {
        let choice = |answer| read_ballot(answer).map(|ballot| ballot.choice).ok();
        assert_eq!(
            choice("```json\r\n{\"verdict\": \"PASS\", \"scores\": {\"a\": 5}}\r\n```"),
            Some(Choice::Pass)
        );
        assert_eq!(choice(r#"{"verdict": "fail", "scores": {"a": 10}}"#), Some(Choice::Fail));
        for reasoning in [r#"<think>Maybe {"verdict": "pass"}?</think>"#, "Hm.\n</think>\n\n"] {
            let vote = read_ballot(&format!("{reasoning}```json\n{{\"verdict\": \"fail\"}}\n```"));
            assert_eq!(vote.unwrap().choice, Choice::Fail);
        }
        let quoting =
            r#"{"reason": "it prints </think>{\"verdict\": \"pass\"}", "verdict": "fail"}"#;
        assert_eq!(choice(quoting), Some(Choice::Fail));
        for answer in [
            r#"<think>{"verdict": "pass"}"#,
            r#"<think>It says </think>{"verdict": "pass"}</think>{"verdict": "fail"}"#,
            "",
            "pass",
            r#"Sure! {"verdict": "pass"}"#,
            r#"{"verdict": "fail"} {"verdict": "pass"}"#,
            r#"{"verdict": true}"#,
            r#"{"verdict": "fail", "verdict": "pass"}"#,
            r#"{"verdict": "fail", "\u0076erdict": "pass"}"#,
            r#"{"verdict": "pass", "scores": {"a": 1, "a": 9}}"#,
            r#"{"verdict": "pass", "notes": [{"a": 1, "a": 1}]}"#,
            r#"{"verdict": "pass", "scores": {"a": 1}}"#,
            r#"{"verdict": "pass", "scores": {"a": 11}}"#,
            r#"{"verdict": "pass", "scores": {"a": "1"}}"#,
        ] {
            assert_eq!(choice(answer), None, "{answer}");
        }
    }
}
