//! Dotted paths with quotes and wildcards.

pub(super) struct Pattern(pub(super) Vec<Segment>);

/// The literal pieces of one segment; a wildcard stands between each two.
#[derive(Clone)]
pub(super) struct Segment(Vec<String>);

impl Pattern {
    pub(super) fn parse(key: &str) -> Result<Self, &'static str> {
        let mut segments = Vec::new();
        let mut rest = key;
        loop {
            let (segment, after) = Segment::parse(rest.trim_start())?;
            segments.push(segment);
            match after.trim_start().strip_prefix('.') {
                Some(next) => rest = next,
                None if after.trim().is_empty() => return Ok(Self(segments)),
                None => return Err("a dot must follow the closing quote"),
            }
        }
    }
}

impl Segment {
    pub(super) fn literal(name: &str) -> Self {
        Self(vec![name.into()])
    }

    fn parse(text: &str) -> Result<(Self, &str), &'static str> {
        if text.starts_with(['"', '\'']) {
            let (quote, rest) = text.split_at(1);
            let (name, after) = rest.split_once(quote).ok_or("a quote is never closed")?;
            return Ok((Self::literal(name), after));
        }
        let (name, after) = text.split_at(text.find('.').unwrap_or(text.len()));
        if name.is_empty() {
            return Err("a segment is empty");
        }
        // `[tool.pytest]` or `bin[0]` would match nothing, and so freeze nothing, in silence.
        if name.contains(['"', '\'', '[', ']']) {
            return Err("write it as `a.b.c`, and quote whole any segment with a bracket or quote");
        }
        Ok((Self(name.trim_end().split('*').map(String::from).collect()), after))
    }

    pub(super) fn lowercase(&self) -> Self {
        Self(self.0.iter().map(|piece| piece.to_lowercase()).collect())
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        let [first, middle @ .., last] = self.0.as_slice() else {
            return self.0 == [name];
        };
        let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        inner
            .and_then(|inner| {
                middle.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1))
            })
            .is_some()
    }
}
