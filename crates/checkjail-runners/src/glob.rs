//! Patterns: matching them, and turning those of runners into those of `checkjail.toml`.

use globset::{GlobBuilder, GlobMatcher};

/// A runner's pattern that stands for more than these is dropped.
const MOST_VARIANTS: usize = 256;

/// A pattern for whole paths, in which `*` stops at a slash.
pub(crate) struct Glob(GlobMatcher);

impl Glob {
    pub(crate) fn new(pattern: &str) -> Option<Self> {
        let glob =
            GlobBuilder::new(pattern.trim_start_matches('/')).literal_separator(true).build();
        Some(Self(glob.ok()?.compile_matcher()))
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

/// The plain patterns that a runner's stands for, with `{a,b}`, `@(a|b)` and `?(a)` spelled out.
pub(crate) fn variants(pattern: &str) -> Vec<String> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = pending.pop() {
        if done.len() + pending.len() > MOST_VARIANTS || pattern.len() > 1024 {
            return Vec::new();
        }
        match spell_out_first_group(&pattern) {
            Some(variants) => pending.extend(variants.into_iter().rev()),
            None => done.push(pattern),
        }
    }
    done.retain(|pattern| globset::Glob::new(pattern).is_ok() && !pattern.contains(['\n', '|']));
    done
}

fn spell_out_first_group(pattern: &str) -> Option<Vec<String>> {
    let (close, opener, separator) = match (pattern.find('}'), pattern.find(')')) {
        (Some(close), _) => (close, '{', ','),
        (None, close) => (close?, '(', '|'),
    };
    let (before, inner) = pattern[..close].rsplit_once(opener)?;
    let mut choices: Vec<&str> = inner.split(separator).collect();
    let mut before = before;
    if opener == '(' {
        match before.chars().last() {
            Some('?' | '*') => choices.push(""),
            Some('!') => choices = vec!["*"],
            Some('@' | '+') => {}
            _ => return None,
        }
        before = &before[..before.len() - 1];
    }
    Some(choices.iter().map(|choice| [before, choice, &pattern[close + 1..]].concat()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_spelled_out() {
        assert_eq!(variants("src/*.{js,ts}"), ["src/*.js", "src/*.ts"]);
        assert_eq!(
            variants("?(*.)+(spec|test).js"),
            ["*.spec.js", "*.test.js", "spec.js", "test.js"]
        );
        assert_eq!(variants("app/(shop)/a.js"), ["app/(shop)/a.js"]);
        assert_eq!(variants("a[.js"), [""; 0]);
        assert_eq!(variants(&"{a,b}".repeat(40)), [""; 0]);
    }
}
