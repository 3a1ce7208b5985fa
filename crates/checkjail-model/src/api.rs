//! The model APIs that the gateway speaks, and the variables of their client libraries.

words! {
    /// An API.
    Api {
        /// Anthropic's Messages.
        Anthropic = "anthropic",
        /// OpenAI's Chat Completions and Responses.
        OpenAi = "openai",
    }
}

impl Api {
    /// The variables that may hold a key, the usual one first.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::OpenAi => &["OPENAI_API_KEY"],
        }
    }

    /// The variables that may hold the base URL, the usual one first.
    pub fn url_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_BASE_URL"],
            Self::OpenAi => &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        }
    }

    /// The base URL where none is set.
    pub fn usual_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
        }
    }
}
