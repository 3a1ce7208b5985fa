//! `[prices]`: what a model's tokens cost.

use checkjail_model::Usage;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Policy;
use crate::file::Dollars;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// The price of the prompt's tokens.
    input: Dollars,
    /// The price of those that the provider had cached, where the gateway can tell.
    cached: Option<Dollars>,
    /// The price of the answer's tokens.
    output: Dollars,
}

impl Price {
    /// What these tokens cost. The cached ones are among the input.
    pub fn of(self, input: u64, cached: u64, output: u64) -> f64 {
        let cached: u64 = cached.min(input);
        let parts = [
            (input - cached, self.input),
            (cached, self.cached.unwrap_or(self.input)),
            (output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price.0).sum::<f64>() / 1e6
    }
}

impl Policy {
    /// A model's price. Providers answer with a date after the name that was asked for.
    pub fn price(&self, model: Option<&str>) -> Option<Price> {
        let names =
            model.into_iter().flat_map(|model| [Some(model), without_date(model)]).flatten();
        names.chain(["*"]).find_map(|name| self.prices.get(name)).copied()
    }

    /// Fills in a missing cost from `[prices]`, if that has the model's.
    pub fn priced(&self, usage: Usage) -> Usage {
        let by_price = || {
            Some(self.price(usage.model.as_deref())?.of(
                usage.input_tokens?,
                0,
                usage.output_tokens?,
            ))
        };
        Usage { cost_usd: usage.cost_usd.or_else(by_price), ..usage }
    }
}

fn without_date(model: &str) -> Option<&str> {
    let (name, date) = model.split_at(model.find("-20")?);
    let is_date = date.replace('-', "").parse::<u32>().is_ok_and(|date| date > 20_000_000);
    is_date.then_some(name)
}
