//! The dependencies in `go.mod`.

use super::Listing;

pub(super) fn module(text: &str) -> Listing {
    let mut listing = Listing::default();
    let mut block = None;
    for line in text.lines() {
        let code = line.split_once("//").map_or(line, |(code, _)| code).replace('(', " ( ");
        let words: Vec<_> = code.split_whitespace().map(|word| word.trim_matches('"')).collect();
        match (block.as_deref(), words.as_slice()) {
            (None, [verb, "("]) => block = Some(verb.to_string()),
            (Some(_), [")"]) => block = None,
            (Some(verb), &[name, ref demand @ ..]) | (None, &[verb, name, ref demand @ ..])
                if matches!(verb, "require" | "replace" | "exclude" | "tool") && name != "(" =>
            {
                let demand = if demand.is_empty() { "*".into() } else { demand.join(" ") };
                listing.add(name, &demand, verb);
            }
            _ => {}
        }
    }
    listing
}
