//! Field paths: `money.value`, `items[].sku`, `prices.*.net`, `"a.b".c`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The longest path that can be typed or reported, in bytes.
pub const MAX_PATH_BYTES: usize = 32 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// `[]`: each element of an array.
    Element,
    /// `*`: any key.
    AnyKey,
    Key(Box<str>),
}

impl Segment {
    pub fn key(name: &str) -> Self {
        Self::Key(name.into())
    }

    /// `*` matches any key, on either side.
    pub fn matches(&self, other: &Self) -> bool {
        matches!((self, other), (Self::AnyKey, Self::Key(_)) | (Self::Key(_), Self::AnyKey)) || self == other
    }

    /// Whether one message can hold many values at this step.
    pub fn repeats(&self) -> bool {
        !matches!(self, Self::Key(_))
    }

    /// Matches whatever the letter case, `_` and `-`, as lenient decoders do.
    fn resembles(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Key(a), Self::Key(b)) => bare_letters(a).eq(bare_letters(b)),
            _ => self.matches(other),
        }
    }
}

/// A key in lower case, without `_` and `-`.
pub fn bare_letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase)
}

/// Sorts each parent directly before its descendants.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

impl Path {
    pub fn root() -> Self {
        Self::default()
    }

    /// `*` alone: the whole message.
    pub fn whole() -> Self {
        Self(vec![Segment::AnyKey])
    }

    pub fn of_keys<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        keys.into_iter().map(Segment::key).collect()
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_whole(&self) -> bool {
        self.0 == [Segment::AnyKey]
    }

    pub fn child(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.to_vec()))
    }

    pub fn prefix(&self, length: usize) -> Self {
        self.0.iter().take(length).cloned().collect()
    }

    /// The same place, with `*` matching any key.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.contains(other)
    }

    /// Whether `other` is this path or lies beneath it.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.matches(b))
    }

    /// Like [`Path::contains`], but one key of a map does not stand for all of them.
    pub fn covers(&self, other: &Self) -> bool {
        self.contains(other) && self.0.iter().zip(&other.0).all(|(own, step)| own == step || own.repeats())
    }

    /// Whether one of the two is the other or lies above it. People leave `[]` out, so it is ignored.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.keys().zip(other.keys()).all(|(a, b)| a.matches(b))
    }

    /// Like [`Path::overlaps`], whatever the letter case, `_` and `-`.
    pub fn overlaps_loosely(&self, other: &Self) -> bool {
        self.keys().zip(other.keys()).all(|(a, b)| a.resembles(b))
    }

    /// The deepest array or map that both paths pass through; the root if there is none.
    pub fn shared_collection(&self, other: &Self) -> Self {
        let shared = self.0.iter().zip(&other.0).take_while(|(a, b)| a == b).count();
        let deepest = self.0.iter().take(shared).rposition(Segment::repeats);
        self.prefix(deepest.map_or(0, |index| index + 1))
    }

    /// How many keys it has.
    pub fn depth(&self) -> usize {
        self.keys().count()
    }

    fn keys(&self) -> impl Iterator<Item = &Segment> {
        self.0.iter().filter(|segment| **segment != Segment::Element)
    }
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

fn needs_quotes(c: char) -> bool {
    matches!(c, '.' | '[' | ']' | '"' | '*' | ',' | '\\') || c.is_whitespace() || c.is_control()
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.0.iter().enumerate() {
            if index > 0 && *segment != Segment::Element {
                f.write_str(".")?;
            }
            match segment {
                Segment::Element => f.write_str("[]")?,
                Segment::AnyKey => f.write_str("*")?,
                Segment::Key(key) if matches!(&**key, "" | "$") || key.contains(needs_quotes) => {
                    write!(f, "{}", serde_json::Value::from(&**key))?;
                }
                Segment::Key(key) => f.write_str(key)?,
            }
        }
        Ok(())
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a field path: {problem}. Paths look like money.value, items[].sku or \"a.b\".c")]
pub struct PathError {
    text: String,
    problem: &'static str,
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        parse(text.trim()).map_err(|problem| PathError { text: text.chars().take(200).collect(), problem })
    }
}

fn parse(text: &str) -> Result<Path, &'static str> {
    if text.len() > MAX_PATH_BYTES {
        return Err("it is longer than 32 KiB");
    }
    let mut segments = Vec::new();
    let mut rest = text;
    loop {
        if !(segments.is_empty() && rest.starts_with('[')) {
            let (segment, after) = parse_key(rest)?;
            segments.push(segment);
            rest = after;
        }
        while let Some(after) = rest.strip_prefix("[]").or_else(|| rest.strip_prefix("[*]")) {
            segments.push(Segment::Element);
            rest = after;
        }
        match rest.chars().next() {
            None => return Ok(Path(segments)),
            Some('.') => rest = &rest[1..],
            Some('[') => return Err("write [] for an array's elements, with no index"),
            Some(',') => return Err("it holds a comma; give one path, or quote the key"),
            Some(_) => return Err("a key that holds a bracket or a quote must be in double quotes"),
        }
    }
}

fn parse_key(text: &str) -> Result<(Segment, &str), &'static str> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let key = strings.next().and_then(Result::ok).ok_or("a quoted key is not a closed JSON string")?;
        return Ok((Segment::Key(key.into()), &text[strings.byte_offset()..]));
    }
    let (key, rest) = text.split_at(text.find(['.', '[', ']', '"', ',']).unwrap_or(text.len()));
    match key {
        "" => Err("a key is empty"),
        "*" => Ok((Segment::AnyKey, rest)),
        // Taken as names, these would match nothing, and the field would seem unread.
        _ if key.contains('*') => Err("* stands for a whole key; quote a key that holds one"),
        _ if key.contains(char::is_whitespace) => Err("it holds a space; separate paths with commas, or quote the key"),
        "$" if rest.starts_with('.') => Err("leave out the leading $."),
        _ => Ok((Segment::key(key), rest)),
    }
}

/// Parses `a,b."c,d"`, passing over empty items.
pub fn parse_list(text: &str) -> Result<Vec<Path>, PathError> {
    let (mut quoted, mut escaped) = (false, false);
    let separates = |c: char| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        !quoted && matches!(c, ',' | '\n')
    };
    text.split(separates).filter(|item| !item.trim().is_empty()).map(str::parse).collect()
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn path(text: &str) -> Path {
        text.parse().unwrap()
    }

    #[test]
    fn prints_what_it_parsed() {
        for text in ["money.value", "items[].sku", "prices.*.net", "\"a.b\".c", "*", "[].id", "a[][]", "\"*\"", "\"\""]
        {
            assert_eq!(path(text).to_string(), text);
        }
        assert_eq!(path("\"a.b\".c"), Path::of_keys(["a.b", "c"]));
    }

    #[test]
    fn refuses_what_would_silently_match_nothing() {
        for text in ["", "a..b", "a.", ".a", "items[0]", "a b", "am*", "\"open", "a,b", "$.amount", "a]", "["] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    #[test]
    fn overlaps_above_and_beneath_but_not_beside() {
        assert!(path("customer").overlaps(&path("customer.fax")));
        assert!(path("customer.fax.code").overlaps(&path("customer.fax")));
        assert!(path("prices.EUR.net").overlaps(&path("prices.*.net")));
        assert!(path("items.sku").overlaps(&path("items[].sku")));
        assert!(!path("customer.name").overlaps(&path("customer.fax")));
        assert!(!path("orderId").overlaps(&path("order_id")));
        assert!(path("orderId").overlaps_loosely(&path("order_id")));
    }

    #[test]
    fn finds_the_deepest_shared_collection() {
        assert_eq!(path("a[].b[].x").shared_collection(&path("a[].b[].y.z")), path("a[].b[]"));
        assert_eq!(path("a[].b[].x").shared_collection(&path("a[].y")), path("a[]"));
        assert_eq!(path("a.x").shared_collection(&path("a.y")), Path::root());
    }

    #[test]
    fn lists_split_outside_quotes() {
        let expected = vec![path("id"), Path::of_keys(["a,\"b"]), path("c")];
        assert_eq!(parse_list(r#"id, "a,\"b",,c,"#).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_keys_survive_printing(segments in prop::collection::vec(prop_oneof![
            Just(Segment::Element),
            Just(Segment::AnyKey),
            "[a.*$\\[\\]\", \\\\\n\u{0}\u{85}é]{0,3}".prop_map(|key| Segment::key(&key)),
        ], 1..5)) {
            let original = Path(segments);
            prop_assert_eq!(original.to_string().parse(), Ok(original.clone()));
            prop_assert_eq!(parse_list(&format!("{original},{original}")), Ok(vec![original.clone(), original]));
        }

        #[test]
        fn any_text_is_refused_or_prints_back(text in "[ab.*$\\[\\]\",\\\\ ué0]{0,12}") {
            if let Ok(parsed) = text.parse::<Path>() {
                prop_assert_eq!(parsed.to_string().parse(), Ok(parsed));
            }
        }
    }
}
