//! Settings for running the service: its log, and how hard it may read.

use bytesize::ByteSize;
use serde::{Deserialize, Deserializer};

use crate::domain::words;

/// Starts the name of the consumer group in which several instances divide the partitions.
pub const OWN_GROUP_PREFIX: &str = "lastreader-instances-";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl TryFrom<String> for LogFormat {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            _ => Err(format!("{text:?} is not a log format; write text or json")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct LogLevel(pub tracing::Level);

impl Default for LogLevel {
    fn default() -> Self {
        Self(tracing::Level::INFO)
    }
}

impl TryFrom<String> for LogLevel {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let level = text.trim().parse().map(Self);
        level.map_err(|_| format!("{text:?} is not a log level; write error, warn, info or debug"))
    }
}

/// Bytes a second, or no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadRate(pub Option<u64>);

impl ReadRate {
    /// Below this, the number was surely meant in another unit.
    const LOWEST: ByteSize = ByteSize::kb(100);
}

impl Default for ReadRate {
    fn default() -> Self {
        Self(Some(ByteSize::mb(100).as_u64()))
    }
}

impl std::str::FromStr for ReadRate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "off" | "0" => Ok(Self(None)),
            rate => match rate.trim_end_matches("/s").parse::<ByteSize>() {
                Ok(bytes) if bytes >= Self::LOWEST => Ok(Self(Some(bytes.as_u64()))),
                Ok(_) => Err(format!("{text:?} is below 100KB/s; give a unit, as in 50MB/s")),
                Err(_) => Err(format!("{text:?} is not a rate such as 50MB/s, or off")),
            },
        }
    }
}

impl<'de> Deserialize<'de> for ReadRate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        words::text_or_number(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Settings;

    fn rate(value: &str) -> Result<Option<u64>, String> {
        let settings = Settings::parse(&format!("read_rate = {value}"));
        settings.map(|settings| settings.read_rate.0).map_err(|error| error.to_string())
    }

    #[test]
    fn reads_rates_as_typed() {
        for value in ["'50MB/s'", "'50 mb'", "' 0.05GB/S '", "50_000_000"] {
            assert_eq!(rate(value), Ok(Some(50_000_000)), "{value}");
        }
        assert_eq!([rate("'Off'"), rate("0"), rate("'1MiB/s'")], [Ok(None), Ok(None), Ok(Some(1 << 20))]);
        assert!(rate("50").unwrap_err().contains("give a unit"));
        assert!(rate("'fast'").unwrap_err().contains("`read_rate`: \"fast\" is not a rate"));
    }

    #[test]
    fn its_own_group_is_ignored_whatever_the_list_says() {
        assert_eq!(Settings::parse("ignore_groups = []").unwrap().ignore_groups, ["lastreader-instances-*"]);
        assert_eq!(Settings::parse("").unwrap().ignore_groups, Settings::default().ignore_groups);
    }
}
