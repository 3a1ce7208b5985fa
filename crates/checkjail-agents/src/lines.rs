//! Cutting a byte stream into lines, in bounded memory.

/// An event may hold a whole file or an image.
const LONGEST: usize = 8 << 20;

pub(crate) enum Line {
    Whole(String),
    TooLong,
}

#[derive(Debug, Default)]
pub(crate) struct Lines {
    /// The unfinished line, cut one byte past the limit.
    pending: Vec<u8>,
}

impl Lines {
    pub(crate) fn feed(&mut self, bytes: &[u8], mut each: impl FnMut(Line)) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = LONGEST + 1 - self.pending.len();
            self.pending.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                each(self.take());
            }
        }
    }

    /// The last line, if no line feed ended it.
    pub(crate) fn finish(&mut self) -> Option<Line> {
        (!self.pending.is_empty()).then(|| self.take())
    }

    fn take(&mut self) -> Line {
        let bytes = std::mem::take(&mut self.pending);
        if bytes.len() > LONGEST {
            return Line::TooLong;
        }
        Line::Whole(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_line_stops_growing() {
        let (mut lines, chunk) = (Lines::default(), vec![b'x'; 1 << 20]);
        for _ in 0..12 {
            lines.feed(&chunk, |_| panic!("no line has ended"));
        }
        assert_eq!(lines.pending.len(), LONGEST + 1);
        assert!(matches!(lines.finish(), Some(Line::TooLong)));
    }
}
