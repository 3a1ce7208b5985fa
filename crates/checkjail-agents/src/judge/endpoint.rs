//! Asking an OpenAI-compatible server, with a JSON schema and no tools.

use std::time::Duration;

use checkjail_model::Usage;
use serde_json::{Value, json};
use ureq::tls::{RootCerts, TlsConfig};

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
}

impl Endpoint {
    /// Blocks until the server has answered or the time is up.
    pub fn ask(&self, prompt: &str) -> Reply {
        let body = match self.post(prompt) {
            Ok(body) => body,
            Err(why) => return Reply { answer: Err(why), usage: None },
        };
        let usage = Usage {
            cost_usd: body["usage"]["cost"].as_f64().filter(|usd| *usd >= 0.0),
            input_tokens: body["usage"]["prompt_tokens"].as_u64(),
            output_tokens: body["usage"]["completion_tokens"].as_u64(),
            requests: Some(1),
            model: Some(self.model.clone()),
        };
        let text = body["choices"][0]["message"]["content"]
            .as_str()
            .ok_or_else(|| format!("the reply holds no answer: {:.200}", body.to_string()));
        Reply {
            answer: self.check_uncut(prompt, usage.input_tokens).and(text).map(Into::into),
            usage: Some(usage),
        }
    }

    fn post(&self, prompt: &str) -> Result<Value, String> {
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
        let failed = |error: ureq::Error| format!("can't ask {}: {error}", self.url);
        let mut response = call.send(request.to_string()).map_err(failed)?;
        let text = response
            .body_mut()
            .with_config()
            .limit(REPLY_LIMIT)
            .read_to_string()
            .map_err(failed)?;
        if !response.status().is_success() {
            return Err(format!(
                "{} answered {}: {:.300}",
                self.url,
                response.status(),
                text.trim()
            ));
        }
        read_json(&text)
            .map_err(|error| format!("{} didn't answer in JSON ({error}): {text:.200}", self.url))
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
