//! Moments and spans, as people type and read them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub type Time = DateTime<Utc>;

/// A Kafka timestamp as a moment. Producers may write any number, so it is kept to years that can be printed.
pub fn from_millis(millis: i64) -> Time {
    const YEAR_9000: i64 = 221_845_392_000_000;
    Time::from_timestamp_millis(millis.clamp(0, YEAR_9000)).unwrap_or_default()
}

/// A length of time, from zero to [`Span::LONGEST`], so adding one to a moment cannot overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i64);

impl Span {
    pub const ZERO: Self = Self(0);
    pub const LONGEST: Self = Self(100 * 365 * 86_400_000);

    pub const fn millis(millis: i64) -> Self {
        Self(if millis < 0 {
            0
        } else if millis > Self::LONGEST.0 {
            Self::LONGEST.0
        } else {
            millis
        })
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self::millis(seconds.saturating_mul(1000))
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self::seconds(minutes.saturating_mul(60))
    }

    pub const fn days(days: i64) -> Self {
        Self::minutes(days.saturating_mul(24 * 60))
    }

    pub fn between(earlier: Time, later: Time) -> Self {
        Self::millis((later - earlier).num_milliseconds())
    }

    pub const fn as_millis(self) -> i64 {
        self.0
    }

    pub const fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }

    /// Rounded to one unit, for sentences: `3 days`.
    pub fn roughly(self) -> String {
        let units = [("day", 86_400_000), ("hour", 3_600_000), ("minute", 60_000)];
        let fits = |(_, size): &(&str, i64)| self.0 >= 2 * size || (self.0 >= *size && self.0 % size == 0);
        let (unit, size) = units.into_iter().find(fits).unwrap_or(("second", 1000));
        super::words::count((self.0 + size / 2) / size, unit)
    }
}

impl Add for Span {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::millis(self.0 + other.0)
    }
}

impl Add<Span> for Time {
    type Output = Self;
    fn add(self, span: Span) -> Self {
        self + TimeDelta::milliseconds(span.0)
    }
}

impl Sub<Span> for Time {
    type Output = Self;
    fn sub(self, span: Span) -> Self {
        self - TimeDelta::milliseconds(span.0)
    }
}

impl fmt::Display for Span {
    // humantime would print 35d as "1month 4days 13h 26m 24s".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (days, rest) = (self.0 / 86_400_000, Self(self.0 % 86_400_000));
        match (days, rest.0) {
            (0, _) => write!(f, "{}", humantime::format_duration(rest.duration())),
            (_, 0) => write!(f, "{days}d"),
            _ => write!(f, "{days}d {rest}"),
        }
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.strip_suffix('M').is_some_and(|number| number.trim().parse::<f64>().is_ok()) {
            return Err(format!("{text:?} could mean minutes or months; write the unit out"));
        }
        let duration = humantime::parse_duration(&text.to_lowercase().replace(',', " ").replace(" and ", " "))
            .map_err(|error| format!("{text:?} is not a duration such as 30s, 12h or 7 days: {error}"))?;
        match i64::try_from(duration.as_millis()) {
            Ok(millis) if millis <= Self::LONGEST.0 => Ok(Self(millis)),
            _ => Err(format!("{text:?} is longer than 100 years")),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::words::text_or_number(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Reads a date, a date and time, `tomorrow` or `in 30 days`. With no zone it is UTC; with no time, midnight.
pub fn parse_moment(text: &str, now: Time) -> Result<Time, String> {
    let text = text.trim();
    let moment = relative_moment(&text.to_lowercase(), now).map_or_else(|| absolute_moment(text), Ok)?;
    if (2000..9000).contains(&moment.year()) {
        Ok(moment)
    } else {
        Err(format!("{text:?} falls in the year {}; write the year in full, as in 2027-03-01", moment.year()))
    }
}

fn relative_moment(text: &str, now: Time) -> Option<Time> {
    let today = now.date_naive().and_time(NaiveTime::MIN).and_utc();
    match text {
        "now" => Some(now),
        "today" => Some(today),
        "tomorrow" => Some(today + Span::days(1)),
        "yesterday" => Some(today - Span::days(1)),
        "0" => None,
        _ => text.trim_start_matches("in ").trim_start_matches('+').parse::<Span>().ok().map(|span| now + span),
    }
}

fn absolute_moment(text: &str) -> Result<Time, String> {
    if let Ok(moment) = text.parse::<Time>() {
        return Ok(moment);
    }
    let mut formats = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"].iter();
    let unzoned = text.trim_end_matches("UTC").trim_end_matches('Z').trim();
    if let Some(moment) = formats.find_map(|format| NaiveDateTime::parse_from_str(unzoned, format).ok()) {
        return Ok(moment.and_utc());
    }
    let words: Vec<&str> = text.split([' ', ',', '-', '/', '.']).filter(|word| !word.is_empty()).map(bare).collect();
    let year_first = words.first().is_some_and(|word| word.len() == 4 && word.parse::<u16>().is_ok());
    let formats: &[&str] = match (year_first, text.contains('.')) {
        _ if words.len() == 1 && text.len() == 8 => &["%Y%m%d"],
        (true, _) => &["%Y %m %d", "%Y %B %d"],
        // Dates with dots put the day first wherever they are used.
        (false, true) => &["%d %m %Y", "%d %B %Y", "%B %d %Y"],
        (false, false) => &["%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%A %d %B %Y", "%A %B %d %Y"],
    };
    let words = words.join(" ");
    let mut dates: Vec<_> =
        formats.iter().filter_map(|format| NaiveDate::parse_from_str(&words, format).ok()).collect();
    dates.dedup();
    match dates[..] {
        [date] => Ok(date.and_time(NaiveTime::MIN).and_utc()),
        [one, other, ..] => Err(format!("{text:?} could mean {one} or {other}; write one of those")),
        [] => Err(format!("{text:?} is not a date such as 2027-03-01, 1 March 2027 or \"in 30 days\"")),
    }
}

/// `1st` as `1`, and `Sept` as `Sep`.
fn bare(word: &str) -> &str {
    if word.eq_ignore_ascii_case("sept") {
        return "sep";
    }
    let mut numbers = ["st", "nd", "rd", "th"].iter().filter_map(|suffix| word.strip_suffix(suffix));
    numbers.find(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
}

/// A moment for a sentence: the nearer it is to `now`, the more exact.
pub fn date(moment: Time, now: Time) -> String {
    let format = match (moment - now).abs().num_hours() {
        0 => "%-d %b %Y %H:%M:%S UTC",
        1..48 => "%-d %b %Y %H:%M UTC",
        _ => "%-d %b %Y",
    };
    moment.format(format).to_string()
}

/// `3 days ago`, `just now` or `in 2 hours`.
pub fn relative(moment: Time, now: Time) -> String {
    match (moment - now).num_seconds() {
        0 => "just now".to_owned(),
        ..0 => format!("{} ago", Span::between(moment, now).roughly()),
        1.. => format!("in {}", Span::between(now, moment).roughly()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn now() -> Time {
        "2027-01-02T13:00:00Z".parse().unwrap()
    }

    #[test]
    fn reads_durations_as_typed() {
        for text in ["7d", "7D", " 7 days ", "1 week", "1w", "168h", "6 days and 24 hours", "6d, 24h"] {
            assert_eq!(text.parse(), Ok(Span::days(7)), "{text}");
        }
        assert_eq!("0".parse(), Ok(Span::ZERO));
        assert_eq!("1.5h".parse(), Ok(Span::minutes(90)));
        for text in ["7", "", "-1d", "5M", "soon", "101 years"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_durations_that_read_back() {
        for (span, text) in [(Span::days(35), "35d"), (Span::minutes(1445), "1d 5m"), (Span::ZERO, "0s")] {
            assert_eq!((span.to_string().as_str(), text.parse()), (text, Ok(span)));
        }
    }

    #[test]
    fn reads_dates_as_typed() {
        let spellings = "2027-03-21|2027/3/21|20270321|21 March 2027|21st mar 2027|March 21, 2027|21.03.2027|\
            3/21/2027|21/03/2027|21-Mar-2027|2027-03-21T01:00:00+01:00|2027-03-21 00:00|Sun, 21 Mar 2027";
        for text in spellings.split('|') {
            assert_eq!(parse_moment(text, now()), Ok("2027-03-21T00:00:00Z".parse().unwrap()), "{text}");
        }
        assert_eq!(parse_moment("in 30 days", now()), Ok(now() + Span::days(30)));
        assert_eq!(parse_moment("Tomorrow", now()), Ok("2027-01-03T00:00:00Z".parse().unwrap()));
    }

    #[test]
    fn names_both_meanings_of_an_ambiguous_date() {
        assert!(parse_moment("01/02/2027", now()).unwrap_err().contains("2027-02-01 or 2027-01-02"));
        for text in ["21/03/27", "2027-02-30", "someday", "March", ""] {
            assert!(parse_moment(text, now()).is_err(), "{text}");
        }
    }
}
