//! Telling an object's field names from data, such as ids and addresses, which must not be stored.

use std::collections::{BTreeMap, BTreeSet};

use super::path::{Path, Segment};
use super::value::StringFormat;

/// An object with more distinct keys than this is a map, whatever they look like.
pub const MAX_KEYS: usize = 2000;
/// Distinct paths kept for one topic.
pub const MAX_PATHS: usize = 20_000;
/// When a topic runs out of paths, its widest object is taken for a map if it has at least this many keys.
pub const WIDE: usize = 64;

/// Whether a key is plainly a value.
pub fn is_data(key: &str) -> bool {
    let digits = key.bytes().filter(u8::is_ascii_digit).count();
    let mut words = key.split(|c: char| !c.is_ascii_alphanumeric());
    key.len() > 128
        || key.contains("://")
        || key.parse::<std::net::IpAddr>().is_ok()
        || (digits > 0 && !key.contains(char::is_alphabetic) && !matches!(key, "+1" | "-1"))
        || !matches!(StringFormat::of(key.as_bytes()), StringFormat::Text | StringFormat::Numeric)
        || words.any(is_token)
}

/// A long number, a hash, or a random id such as `N8s7dHs2kQp9Zx`.
fn is_token(word: &str) -> bool {
    let runs = || word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let numbers = runs().filter(|run| run[0].is_ascii_digit());
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = word.as_bytes().chunk_by(|a, b| class(a) == class(b)).count();
    let hexadecimal = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    numbers.clone().any(|run| run.len() >= 5)
        || (word.len() >= 12 && hexadecimal)
        || (word.len() >= 12 && numbers.count() >= 3)
        || (word.len() >= 14 && changes * 5 >= word.len() * 3)
}

/// `path` with `*` in place of each key that belongs to one of `maps`.
pub fn collapse(path: &Path, maps: &BTreeSet<Path>) -> Path {
    let mut collapsed = Path::root();
    for segment in path.segments() {
        let hidden = matches!(segment, Segment::Key(_)) && maps.contains(&collapsed);
        collapsed = collapsed.child(if hidden { Segment::AnyKey } else { segment.clone() });
    }
    collapsed
}

/// An object among `counts` that has shown itself to be a map. `messages` stands for the root's count.
pub fn find_map(counts: &BTreeMap<&Path, u64>, messages: u64) -> Option<Path> {
    #[derive(Default)]
    struct Keys {
        all: usize,
        numbered: u64,
        numbered_uses: u64,
    }
    let mut objects: BTreeMap<&[Segment], Keys> = BTreeMap::new();
    for (path, count) in counts {
        if let Some((Segment::Key(key), parent)) = path.segments().split_last() {
            let keys = objects.entry(parent).or_default();
            keys.all += 1;
            if key.contains(|c: char| c.is_ascii_digit()) {
                keys.numbered += 1;
                keys.numbered_uses += count;
            }
        }
    }
    let path_of = |segments: &[Segment]| segments.iter().cloned().collect::<Path>();
    // A record's `col1` to `col500` come back in later messages; `user-1` to `user-500` keep being new.
    let keeps_changing = |object: &[Segment], keys: &Keys| {
        keys.numbered >= 100
            && keys.numbered_uses * 2 < keys.numbered * 3
            && counts.get(&path_of(object)).copied().unwrap_or(messages) >= 50
    };
    let plain = objects.iter().find(|(object, keys)| keys.all > MAX_KEYS || keeps_changing(object, keys));
    let widest = || {
        objects.iter().filter(|(_, keys)| counts.len() > MAX_PATHS && keys.all >= WIDE).max_by_key(|(_, keys)| keys.all)
    };
    plain.or_else(widest).map(|(object, _)| path_of(object))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_addresses_are_data() {
        let data = "7 12345 user_90210 ann@example.com 10.0.0.7 ::1 2027-01-02 https://example.com/a +4917012 \
            550e8400-e29b-41d4-a716-446655440000 deadbeefcafe cus_N8s7dHs2kQp9Zx";
        data.split(' ').for_each(|key| assert!(is_data(key), "{key}"));
    }

    #[test]
    fn field_names_are_not() {
        let names = "id line1 sha256 col_0042 +1 @type $ref a.b x509Certificate last4 address_line1_check \
            three_d_secure iso8601 utf8ToBase64Encoding HTTP2ServerURL 3ds revenue_2023 naïve";
        names.split(' ').for_each(|key| assert!(!is_data(key), "{key}"));
    }
}
