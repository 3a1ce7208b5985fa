//! Asking an OpenAI-compatible server, with a JSON schema and no tools.

use std::time::Duration;

use checkjail_model::Usage;
use serde_json::{Value, json};
use ureq::tls::{RootCerts, TlsConfig};

use crate::Trouble;
use crate::delay::retry_after;
use crate::judge::read_json;

const REPLY_LIMIT: u64 = 4 << 20;
/// No tokenizer fits more bytes of code than this into a token, white space aside.
const MOST_BYTES_A_TOKEN: usize = 6;
/// A prompt below this fits the smallest context that servers start with.
const ALWAYS_FITS_BYTES: usize = 4096;

/// A model behind a URL.
#[derive(Clone)]
pub struct Endpoint {
    /// Such as `http://localhost:8080/v1`.
    pub url: String,
    /// The model's name there.
    pub model: String,
    /// Sent as a bearer token.
    pub api_key: Option<String>,
    /// How long a call may take.
    pub timeout: Duration,
    /// The size of the model's context, if the user gave it.
    pub context_tokens: Option<u64>,
    /// The JSON Schema of the answer.
    pub schema: Value,
}

/// What a call gave. One that failed may still have cost something.
pub struct Reply {
    /// The model's words, or why there are none to trust.
    pub answer: Result<String, String>,
    /// What the server says was used.
    pub usage: Option<Usage>,
    /// Why there is no answer, if that is not the model's doing.
    pub trouble: Option<Trouble>,
}

impl Reply {
    /// A call that gave nothing and cost nothing.
    pub fn failed(why: String) -> Self {
        Self { answer: Err(why), usage: None, trouble: None }
    }
}

impl Endpoint {
    /// Blocks until the server has answered or the time is up.
    pub fn ask(&self, prompt: &str) -> Reply {
        let body = match self.post(prompt) {
            Ok(body) => body,
            Err(reply) => return *reply,
        };
        let usage = Usage {
            cost_usd: body["usage"]["cost"].as_f64().filter(|usd| *usd >= 0.0),
            input_tokens: body["usage"]["prompt_tokens"].as_u64(),
            output_tokens: body["usage"]["completion_tokens"].as_u64(),
            requests: Some(1),
            model: Some(self.model.clone()),
        };
        Reply {
            answer: self.check_uncut(prompt, usage.input_tokens).and_then(|()| answer_in(&body)),
            usage: Some(usage),
            trouble: None,
        }
    }

    fn post(&self, prompt: &str) -> Result<Value, Box<Reply>> {
        let request = json!({
            "model": self.model,
            "messages": [{ "role": "user", "content": prompt }],
            "response_format": { "type": "json_schema", "json_schema": { "name": "answer", "strict": true, "schema": self.schema } },
        });
        let url = format!(
            "{}/chat/completions",
            self.url.trim_end_matches('/').trim_end_matches("/chat/completions")
        );
        let is_local = url
            .parse::<ureq::http::Uri>()
            .is_ok_and(|url| matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")));
        let agent: ureq::Agent = ureq::Agent::config_builder()
            .timeout_global(Some(self.timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .build()
            .into();
        let mut call = agent.post(&url).content_type("application/json");
        if let Some(key) = &self.api_key {
            call = call.header("Authorization", format!("Bearer {key}"));
        }
        let failed = |error: ureq::Error| Reply::failed(format!("can't ask {}: {error}", self.url));
        let mut response = call.send(request.to_string()).map_err(failed)?;
        let text = response
            .body_mut()
            .with_config()
            .limit(REPLY_LIMIT)
            .read_to_string()
            .map_err(failed)?;
        let body: serde_json::Result<Value> = read_json(&text);
        // Some routers send their upstream's error with status 200.
        let routed = body.as_ref().ok().and_then(|body| body["error"]["code"].as_u64());
        let own = Some(response.status()).filter(|status| !status.is_success());
        if let Some(status) = own.map(|status| status.as_u16().into()).or(routed) {
            let text: String = Vec::from_iter(text.split_whitespace()).join(" ");
            let why = format!("{} answered {status}: {text:.300}", self.url);
            let mut trouble: Option<Trouble> = Trouble::from_error(Some(status), &why);
            if let Some(Trouble::Busy { retry_after: wait, .. }) = &mut trouble {
                let header = response.headers().get("retry-after");
                *wait = header.and_then(|value| retry_after(value.to_str().ok()?)).or(*wait);
            }
            return Err(Reply { trouble, ..Reply::failed(why) }.into());
        }
        body.map_err(|error| {
            Reply::failed(format!("{} didn't answer in JSON ({error}): {text:.200}", self.url))
                .into()
        })
    }

    /// Ollama drops the start of a prompt that doesn't fit, and says so only by its count of tokens.
    fn check_uncut(&self, prompt: &str, tokens: Option<u64>) -> Result<(), String> {
        let fewest =
            (prompt.split_whitespace().map(str::len).sum::<usize>() / MOST_BYTES_A_TOKEN) as u64;
        // Contexts come in powers of two, and a cut prompt fills one but for a token or two.
        let fills_context = |tokens: u64| {
            self.context_tokens
                .map_or(tokens >= 2000 && tokens.next_power_of_two() - tokens <= 2, |room| {
                    tokens + 2 >= room
                })
        };
        match tokens {
            Some(tokens) if tokens < fewest || fills_context(tokens) => Err(format!(
                "the server read {tokens} tokens of a prompt of {} bytes, so it has cut it; give the model a larger context",
                prompt.len()
            )),
            None if prompt.len() > ALWAYS_FITS_BYTES && self.context_tokens.is_none() => {
                Err("the server gave no count of tokens, so the prompt may have been cut; set `context_tokens`".into())
            }
            _ => Ok(()),
        }
    }
}

/// The model's words, if it finished them and didn't refuse.
fn answer_in(body: &Value) -> Result<String, String> {
    let choice: &Value = &body["choices"][0];
    if let Some(refusal) = choice["message"]["refusal"].as_str().filter(|it| !it.is_empty()) {
        return Err(format!("the model refused: {refusal:.300}"));
    }
    match (choice["finish_reason"].as_str(), choice["message"]["content"].as_str()) {
        (Some("length"), _) => {
            Err("its answer was cut off at the server's limit of tokens; raise that".into())
        }
        (Some(reason @ ("content_filter" | "error")), _) => {
            Err(format!("the server ended its answer early, with the reason `{reason}`"))
        }
        (_, Some(text)) => Ok(text.into()),
        (_, None) => Err(format!("the reply holds no answer: {:.200}", body.to_string())),
    }
}
