//! What the ledger gets of a call, from what a gateway counted and what the caller said.

use checkjail_model::{Figures, Usage};

/// Both are for each model, and priced where they can be. A caller's word never lowers a figure
/// that the gateway has.
pub(crate) fn reconcile(metered: Vec<Usage>, reported: Vec<Usage>) -> (Vec<Usage>, Figures) {
    let (seen, said) = (Usage::sum(metered.iter()), Usage::sum(reported.iter()));
    let says_something = said.tokens() > Some(0) || said.cost_usd > Some(0.0);
    if metered.is_empty() || (seen.tokens().is_none() && says_something) {
        return (reported, Figures::Reported);
    }
    let lacks_price = metered.iter().any(|it| it.tokens().is_some() && it.cost_usd.is_none());
    // An agent may use a second provider, which has no gateway.
    let saw_a_part = said.tokens() > seen.tokens();
    if !(lacks_price || saw_a_part) || said.cost_usd <= seen.cost_usd.or(Some(0.0)) {
        return (metered, Figures::Metered);
    }

    let (mut rows, unknown): (Vec<Usage>, Vec<Usage>) =
        metered.into_iter().partition(|it| it.tokens().is_some());
    let claim = |row: &Usage| reported.iter().find(|it| it.model == row.model)?.cost_usd;
    if rows.len() == reported.len() && rows.iter().all(|row| claim(row).is_some()) {
        rows.iter_mut().for_each(|row| row.cost_usd = claim(row));
    } else {
        let models: Vec<&str> = rows.iter().filter_map(|row| row.model.as_deref()).collect();
        let model = Some(models.join(", ")).filter(|models| !models.is_empty());
        rows = vec![Usage { cost_usd: said.cost_usd, model, ..Usage::sum(rows.iter()) }];
    }
    ([rows, unknown].concat(), Figures::TokensMetered)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn used(model: &str, tokens: Option<u64>, cost_usd: Option<f64>) -> Usage {
        Usage { model: Some(model.into()), input_tokens: tokens, cost_usd, ..Usage::default() }
    }

    #[test]
    fn a_callers_word_lowers_nothing() {
        let (priced, unpriced) = (used("m", Some(9), Some(2.0)), used("m", Some(9), None));
        for metered in [priced, unpriced, used("m", None, None)] {
            let free = vec![used("m", Some(0), Some(0.0))];
            assert_eq!(reconcile(vec![metered.clone()], free), (vec![metered], Figures::Metered));
        }
    }

    #[test]
    fn it_fills_in_what_the_gateway_cannot_know() {
        let said = vec![used("a", Some(1), Some(1.0)), used("b", Some(1), Some(2.0))];
        let without_usage = reconcile(vec![used("a", None, None)], said.clone());
        assert_eq!(without_usage, (said.clone(), Figures::Reported));

        let unpriced = vec![used("b", Some(8), None), used("a", Some(9), None)];
        let by_model = vec![used("b", Some(8), Some(2.0)), used("a", Some(9), Some(1.0))];
        assert_eq!(reconcile(unpriced, said.clone()), (by_model, Figures::TokensMetered));

        let one_provider = reconcile(vec![used("a", Some(1), Some(1.0))], said);
        assert_eq!(one_provider, (vec![used("a", Some(1), Some(3.0))], Figures::TokensMetered));
    }
}
