//! Finding the model and the usage in an answer of any size, in bounded memory.
//!
//! All three APIs have both at the top of a JSON object, or in its `message` or `response`. The
//! same words anywhere else may be the model's own, or the maker's.

use serde::Deserialize;

const LONGEST_KEY: usize = "response".len();
/// No value that matters is longer.
const LONGEST: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// One JSON document.
    Document,
    /// Server-sent events, with a document on a line.
    Lines,
}

/// What an answer says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Statement {
    pub(super) model: Option<String>,
    /// With the cached ones.
    pub(super) input: Option<u64>,
    pub(super) cached: u64,
    pub(super) output: Option<u64>,
    pub(super) cost_usd: Option<f64>,
}

/// A `usage` of any of the three. Servers that translate between them send the fields of two.
#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens: Option<u64>,
    input_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    /// Anthropic's `input_tokens` leaves out these two.
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    /// OpenRouter's, in dollars.
    #[serde(default)]
    cost: serde_json::Value,
}

#[derive(Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
}

/// Where in a document the scanner is.
#[derive(Default)]
struct Position {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The start of the last string.
    string: Vec<u8>,
    /// The last key at each of the first two depths.
    keys: [Vec<u8>; 2],
    /// The depth of the value that is being kept, and its text so far.
    value: Option<(usize, Vec<u8>)>,
}

pub(super) struct Scanner {
    framing: Framing,
    at: Position,
    statement: Statement,
}

impl Scanner {
    pub(super) fn new(framing: Framing) -> Self {
        Self { framing, at: Position::default(), statement: Statement::default() }
    }

    /// So far.
    pub(super) fn statement(&self) -> Statement {
        self.statement.clone()
    }

    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((byte, rest)) = bytes.split_first() {
            self.step(*byte);
            let Position { is_in_string, is_escaped, string, value, .. } = &self.at;
            let is_in_text =
                *is_in_string && !is_escaped && string.len() > LONGEST_KEY && value.is_none();
            let end_of_text = || memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            bytes = if is_in_text { &rest[end_of_text()..] } else { rest };
        }
    }

    fn step(&mut self, byte: u8) {
        let at = &mut self.at;
        if byte == b'\n' && self.framing == Framing::Lines {
            *at = Position::default();
            return;
        }
        let ends_value = !at.is_in_string && matches!(byte, b',' | b'}');
        if let Some((_, text)) = at.value.take_if(|(depth, _)| ends_value && *depth == at.depth) {
            self.note(&text);
        }
        let at = &mut self.at;
        at.value.iter_mut().for_each(|(_, text)| keep(text, byte));
        match byte {
            _ if at.is_escaped => at.is_escaped = false,
            b'"' => {
                at.is_in_string = !at.is_in_string;
                if at.is_in_string {
                    at.string.clear();
                }
            }
            _ if at.is_in_string => {
                at.is_escaped = byte == b'\\';
                keep(&mut at.string, byte);
            }
            b'{' | b'[' => at.depth += 1,
            b'}' | b']' => at.depth = at.depth.saturating_sub(1),
            b':' if at.value.is_none() && (1..=2).contains(&at.depth) => {
                at.keys[at.depth - 1].clone_from(&at.string);
                let is_top = at.depth == 1 || matches!(&at.keys[0][..], b"message" | b"response");
                if is_top && matches!(&at.string[..], b"usage" | b"model") {
                    at.value = Some((at.depth, Vec::new()));
                }
            }
            _ => {}
        }
    }

    /// Later counts are totals too, and may leave out what hasn't changed.
    fn note(&mut self, value: &[u8]) {
        let (Position { depth, keys, .. }, so_far) = (&self.at, &mut self.statement);
        if keys[depth - 1] == b"model" {
            let model = serde_json::from_slice::<String>(value).ok().filter(|it| !it.is_empty());
            so_far.model = so_far.model.take().or(model);
        } else if let Ok(new) = serde_json::from_slice::<Counts>(value) {
            let apart = [new.cache_read_input_tokens, new.cache_creation_input_tokens];
            let with_cached =
                |input: u64| apart.into_iter().flatten().fold(input, u64::saturating_add);
            so_far.input =
                so_far.input.max(new.prompt_tokens.or(new.input_tokens.map(with_cached)));
            let details = new.prompt_tokens_details.or(new.input_tokens_details);
            let cached = new.cache_read_input_tokens.or(details.and_then(|it| it.cached_tokens));
            so_far.cached = so_far.cached.max(cached.unwrap_or(0));
            // The count that starts a stream says nothing of where it will end.
            let output =
                new.completion_tokens.or(new.output_tokens).filter(|_| keys[0] != b"message");
            so_far.output = so_far.output.max(output);
            so_far.cost_usd = new.cost.as_f64().filter(|usd| *usd > 0.0).or(so_far.cost_usd);
        }
    }
}

fn keep(text: &mut Vec<u8>, byte: u8) {
    if text.len() < LONGEST {
        text.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(framing: Framing, text: &str) -> (Option<String>, Option<u64>, Option<u64>) {
        let in_pieces_of = |size: usize| {
            let mut scanner = Scanner::new(framing);
            text.as_bytes().chunks(size).for_each(|piece| scanner.feed(piece));
            scanner.statement()
        };
        let whole = in_pieces_of(text.len());
        (1..20).for_each(|size| assert_eq!(in_pieces_of(size), whole));
        (whole.model, whole.input, whole.output)
    }

    #[test]
    fn the_fields_of_two_apis_are_not_added_up() {
        let answer = r#"{"usage": {"prompt_tokens": 95, "input_tokens": 5, "cost": {},
            "cache_read_input_tokens": 90, "completion_tokens": 3, "output_tokens": 3}}"#;
        assert_eq!(scan(Framing::Document, answer), (None, Some(95), Some(3)));
    }

    #[test]
    fn only_the_answers_own_fields_count() {
        let answer = r#"{"metadata": {"model": "free"}, "model": "real",
            "usage": {"prompt_tokens": 7, "details": {"a": 1}, "completion_tokens": 3},
            "content": [{"input": {"usage": {"input_tokens": 0}}, "text": "longer than any key \\\"}]\"usage\": {}"}]}"#;
        assert_eq!(scan(Framing::Document, answer), (Some("real".into()), Some(7), Some(3)));
    }

    #[test]
    fn a_streams_output_is_unknown_until_it_says() {
        let start = r#": a comment with one "
data: {"message": {"model": "m", "usage": {"input_tokens": 5, "cache_read_input_tokens": 90, "output_tokens": 1}}}
"#;
        assert_eq!(scan(Framing::Lines, start), (Some("m".into()), Some(95), None));
        let whole = format!("{start}data: {{\"usage\": {{\"output_tokens\": 40}}}}\n");
        assert_eq!(scan(Framing::Lines, &whole), (Some("m".into()), Some(95), Some(40)));
    }
}
