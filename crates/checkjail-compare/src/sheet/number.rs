//! Numbers as spreadsheets write them: `0,574`, `57.4%`, `$1,234.50`, `1 234`.

/// What spreadsheets, R, pandas and SQL write for a value that isn't known.
pub(super) fn is_blank(cell: &str) -> bool {
    ["", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", r"\n", "unknown"]
        .iter()
        .any(|word| cell.eq_ignore_ascii_case(word))
}

/// The decimal mark that a cell must be using, if only one fits.
pub(super) fn decimal_mark(cell: &str) -> Option<char> {
    match (parse(cell, '.'), parse(cell, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// A number that isn't negative, if `mark` is the decimal mark and the other groups thousands.
pub(super) fn parse(cell: &str, mark: char) -> Option<f64> {
    // Most cells are plain, and a file may have a million.
    if cell.bytes().all(|byte| byte.is_ascii_digit() || (byte == b'.' && mark == '.')) {
        return cell.parse().ok();
    }
    let bare = cell.trim_start_matches("US").trim_start_matches('D').trim_end_matches("USD");
    let bare = bare.trim_matches(|c: char| c == '$' || c.is_whitespace());
    let (bare, is_percent) = bare.strip_suffix('%').map_or((bare, false), |it| (it.trim(), true));
    let bare = bare.strip_prefix('+').unwrap_or(bare);
    let (digits, exponent) = match bare.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, exponent.parse::<i16>().ok()?),
        None => (bare, 0),
    };
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<&str> =
        whole.split(|c: char| ".,'’".contains(c) || c.is_whitespace()).collect();
    let is_grouped = matches!(groups.as_slice(), [first, rest @ ..]
        if (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if !(groups.len() == 1 || is_grouped)
        || !groups.iter().copied().chain([fraction]).all(is_digits)
    {
        return None;
    }
    // Through the exponent, so that `57.4%` is the very number that `0.574` is.
    let exponent = i32::from(exponent) - if is_percent { 2 } else { 0 };
    format!("{}.{fraction}e{exponent}", groups.concat()).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_the_same_however_it_is_dressed() {
        for cell in ["0.574", ".574", "57.4%", "5.74E-01", "$0.574", "US$ 0.574", "0.574 USD"] {
            assert_eq!(parse(cell, '.'), Some(0.574), "{cell}");
            assert_eq!(parse(&cell.replace('.', ","), ','), Some(0.574), "{cell}");
        }
        for (cell, mark) in
            [("1,234.5", '.'), ("1'234.5", '.'), ("1.234,5", ','), ("1\u{a0}234,5", ',')]
        {
            assert_eq!((parse(cell, mark), decimal_mark(cell)), (Some(1234.5), Some(mark)));
        }
    }

    #[test]
    fn what_is_no_amount_is_refused() {
        for cell in ["-1", "(1)", "inf", "1.2.3", "1,23,4", "€1", "1e", ".", "$", "0x10", "1 2"] {
            assert_eq!((parse(cell, '.'), parse(cell, ',')), (None, None), "{cell}");
        }
    }
}
