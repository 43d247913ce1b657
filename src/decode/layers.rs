//! Recognising envelopes by the keys at the top of each layer.
//!
//! A message is walked as if it had the last one's envelopes, and again only if its keys say otherwise.

use crate::domain::envelope::Envelope;
use crate::domain::value::ValueType;

/// Envelopes inside one another, as Debezium's is inside Connect's.
const MAX_LAYERS: usize = 2;
const BITS: usize = 8;

const OTHER: u32 = 1;
const SCHEMA: u32 = 1 << 1;
const PAYLOAD: u32 = 1 << 2;
const SPECVERSION: u32 = 1 << 3;
const IMAGE: u32 = 1 << 4;
const OP: u32 = 1 << 5;
const SOURCE: u32 = 1 << 6;

/// What `key` at the top of layer `depth` hints at.
pub fn signal(key: &str, depth: usize) -> u32 {
    let bits = match key {
        "schema" => SCHEMA,
        "payload" => PAYLOAD,
        "specversion" => SPECVERSION | OTHER,
        "before" | "after" => IMAGE | OTHER,
        "op" => OP | OTHER,
        "source" => SOURCE | OTHER,
        _ => OTHER,
    };
    bits << (depth * BITS)
}

/// The hints that a value of this type bears out, in every layer.
#[inline]
pub const fn borne_out_by(value_type: ValueType) -> u32 {
    let bits = match value_type {
        ValueType::Object => SCHEMA | IMAGE | SOURCE,
        ValueType::Null => SCHEMA | IMAGE,
        ValueType::String => SPECVERSION | IMAGE | OP,
        _ => 0,
    };
    (bits | OTHER | PAYLOAD) * 0x0101_0101
}

fn envelope(signals: u32, depth: usize) -> Option<Envelope> {
    let bits = (signals >> (depth * BITS)) & 0xff;
    let has = |wanted: u32| bits & wanted == wanted;
    match () {
        () if bits == SCHEMA | PAYLOAD => Some(Envelope::Connect),
        () if has(SPECVERSION) => Some(Envelope::CloudEvents),
        () if has(IMAGE | OP | SOURCE) => Some(Envelope::Debezium),
        () => None,
    }
}

/// The envelopes to try next, if `signals` contradict those `assumed`.
#[inline]
pub fn correct(assumed: &[Envelope], signals: u32) -> Option<Vec<Envelope>> {
    let holds_rows = assumed.last() == Some(&Envelope::Debezium);
    let layers = (assumed.len() + usize::from(!holds_rows)).min(MAX_LAYERS);
    let wrong = (0..layers).find(|depth| envelope(signals, *depth) != assumed.get(*depth).copied())?;
    Some(assumed.iter().take(wrong).copied().chain(envelope(signals, wrong)).collect())
}
