//! How long a provider says to wait.

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::fmt::rfc2822;
use jiff::{Timestamp, Zoned};

/// A time on the clock is given without its seconds, so it may lie up to this much later.
const CLOCK_STEP: Duration = Duration::from_secs(60);

/// The wait that an error message asks for.
pub(crate) fn delay(message: &str, now: &Zoned) -> Option<Duration> {
    let message: String = message.to_ascii_lowercase();
    duration(&message).or_else(|| until_clock_time(&message, now))
}

/// The wait in a `Retry-After` header: seconds, or a date.
pub(crate) fn retry_after(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse::<f64>() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let at: Timestamp = rfc2822::DateTimeParser::new().parse_timestamp(header.trim()).ok()?;
    Some(Timestamp::now().duration_until(at).try_into().unwrap_or_default())
}

/// From `try again at 3:45 pm` or `try again at jan 2nd, 2027 9:05 am`, which are in local time.
fn until_clock_time(message: &str, now: &Zoned) -> Option<Duration> {
    let leads = ["try again at ", "resets at ", "reset at "];
    let (_, rest) = leads.iter().find_map(|lead| message.split_once(lead))?;
    let end: usize = [" am", " pm"].iter().filter_map(|half| rest.find(half)).min()? + 3;
    let ordinals = ["st,", "nd,", "rd,", "th,"];
    let text = ordinals.iter().fold(rest[..end].to_owned(), |text, it| text.replace(it, ","));
    let at: DateTime = match Time::strptime("%I:%M %p", &text) {
        Ok(time) => now.date().to_datetime(time),
        Err(_) => DateTime::strptime("%b %d, %Y %I:%M %p", &text).ok()?,
    };
    let latest: Zoned = at.to_zoned(now.time_zone().clone()).ok()?.checked_add(CLOCK_STEP).ok()?;
    now.duration_until(&latest).try_into().ok()
}

/// The time in `retry in 7.5s` or `try again in 2 hours 5 minutes`.
fn duration(message: &str) -> Option<Duration> {
    let leads = ["try again in ", "retry in ", "retry after ", "reset after "];
    let (_, mut rest) = leads.iter().find_map(|lead| message.split_once(lead))?;
    let mut total = None;
    while let Some((seconds, after)) = amount(rest) {
        total = Some(total.unwrap_or(0.0) + seconds);
        rest = after.trim_start_matches([' ', ',']);
    }
    Duration::try_from_secs_f64(total?).ok()
}

/// A leading number and unit, in seconds, and the text after them.
fn amount(text: &str) -> Option<(f64, &str)> {
    let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let rest = rest.trim_start();
    let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
    let scale = match unit {
        "ms" => 0.001,
        "s" | "second" | "seconds" => 1.0,
        "m" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => 86_400.0,
        _ => return None,
    };
    Some((number.parse::<f64>().ok()? * scale, rest))
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use jiff::tz::{self, TimeZone};

    use super::*;

    fn seconds(message: &str) -> Option<f64> {
        let now = date(2026, 12, 31).at(15, 0, 0, 0).to_zoned(TimeZone::fixed(tz::offset(-5)));
        delay(message, &now.unwrap()).map(|delay| delay.as_secs_f64())
    }

    #[test]
    fn delays_are_read_in_each_provider_s_style() {
        assert_eq!(seconds("Please retry in 7.5s."), Some(7.5));
        assert_eq!(seconds("try again in 1 hour, 2 minutes or upgrade"), Some(3720.0));
        assert_eq!(seconds("your quota will reset after 1m30s"), Some(90.0));
        assert_eq!(seconds("try again in a while"), None);
        assert_eq!(seconds("retry in 99999999999999999999999 days"), None);
    }

    #[test]
    fn a_time_on_the_clock_is_waited_for_to_the_end_of_its_minute() {
        assert_eq!(seconds("Buy credits or try again at 3:45 PM."), Some(46.0 * 60.0));
        assert_eq!(seconds("Try again at Jan 1st, 2027 12:05 AM."), Some(546.0 * 60.0));
        assert_eq!(seconds("Try again at 3:00 PM."), Some(60.0));
        assert_eq!(seconds("Try again at 9:00 AM."), None);
        assert_eq!(seconds("Try again at your leisure, I am busy."), None);
    }

    #[test]
    fn a_header_holds_seconds_or_a_date() {
        assert_eq!(retry_after(" 2"), Some(Duration::from_secs(2)));
        assert_eq!(retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(retry_after("Fri, 31 Dec 2100 23:59:59 GMT").unwrap().as_secs() > 1 << 30);
        assert_eq!([retry_after("-1"), retry_after("soon")], [None, None]);
    }
}
