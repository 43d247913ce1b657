#![expect(dead_code, reason = "the types are only described")]

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use serde::Deserializer;
use serde_json::{Value, json};

use super::*;

fn described<'de, T: Deserialize<'de>>() -> Value {
    let usage = Usage::of::<T>();
    json!({"reads": usage.reads, "requires": usage.requires, "strict": usage.strict})
}

#[derive(Deserialize)]
struct Money {
    value: f64,
    currency: String,
}

#[derive(Deserialize)]
struct Price {
    net: f64,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    quantity: u32,
    sku: String,
}

#[derive(Deserialize)]
struct Id(u64);

#[derive(Deserialize)]
struct Order<'a> {
    id: Id,
    #[serde(rename = "placed_at")]
    placed: &'a str,
    note: Option<String>,
    money: Money,
    items: Vec<Item>,
    #[serde(default)]
    prices: HashMap<String, Price>,
    labels: Option<BTreeMap<u32, String>>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(skip)]
    skipped: bool,
}

#[derive(Deserialize)]
struct Comment {
    text: String,
    parent: Option<Box<Comment>>,
    #[serde(default)]
    replies: Vec<Comment>,
}

#[derive(Deserialize)]
struct Repeated {
    net: Option<Money>,
    gross: Option<Money>,
}

#[derive(Deserialize)]
struct Flat {
    id: String,
    #[serde(flatten)]
    money: Money,
}

#[derive(Deserialize)]
struct Opaque {
    id: Option<IpAddr>,
    #[serde(default)]
    extra: Value,
    custom: Option<Flat>,
}

#[derive(Deserialize)]
struct OddKeys {
    #[serde(rename = "a.b")]
    a: Option<Price>,
    #[serde(rename = "$")]
    b: Option<u8>,
    #[serde(rename = "*")]
    c: Option<u8>,
    #[serde(rename = "unit price")]
    d: Option<u8>,
    größe: Option<u8>,
}

#[derive(Deserialize)]
struct Aliases {
    #[serde(alias = "amount")]
    total: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inner {
    id: Option<String>,
}

#[derive(Deserialize)]
struct Strict {
    inner: Option<Inner>,
}

#[test]
fn shared_types() {
    for (name, case) in crate::fixture("types.json") {
        let actual = match name.as_str() {
            "order" => described::<Order>(),
            "recursive" => described::<Comment>(),
            "repeated" => described::<Repeated>(),
            "opaque" => described::<Opaque>(),
            "generic" => described::<HashMap<String, Value>>(),
            "array" => described::<Vec<Money>>(),
            "odd_keys" => described::<OddKeys>(),
            "aliases" => described::<Aliases>(),
            "strict" => described::<Strict>(),
            _ => panic!("no type for {name}"),
        };
        let expected = json!({"reads": case["reads"], "requires": case["requires"], "strict": case["strict"] == true});
        assert_eq!(actual, expected, "{name}");
    }
}

#[test]
fn shared_keys() {
    for (key, expected) in crate::fixture("keys.json") {
        assert_eq!(path(&[Step::Field(key.leak())]), expected);
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Created { id: u64 },
}

#[test]
fn flatten_and_tagged_enums_read_everything() {
    for actual in [described::<Flat>(), described::<Tagged>(), described::<Value>()] {
        assert_eq!(actual, json!({"reads": ["*"], "requires": null, "strict": false}));
    }
}

#[test]
fn types_that_check_their_text_hide_no_later_field() {
    #[derive(Deserialize)]
    enum Tier {
        Custom(u8),
        Gold,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Visit {
        client_address: IpAddr,
        tier: Tier,
        #[serde(default)]
        pages: u32,
        last: (bool, char),
    }
    assert_eq!(described::<Visit>()["reads"], json!(["clientAddress", "last", "pages", "tier"]));
    assert_eq!(described::<Visit>()["requires"], json!(["clientAddress", "last", "tier"]));
}

#[test]
fn past_a_field_that_takes_no_sample_only_options_are_optional() {
    #[derive(Deserialize)]
    struct Envelope {
        #[serde(default)]
        before: u8,
        event: Tagged,
        after: u8,
        note: Option<u8>,
    }
    assert_eq!(described::<Envelope>()["requires"], json!(["after", "event"]));
}

#[test]
fn an_option_with_its_own_decoder_is_required() {
    fn lenient<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
        Ok(f64::deserialize(deserializer).ok())
    }
    #[derive(Deserialize)]
    struct Surprise {
        #[serde(deserialize_with = "lenient")]
        amount: Option<f64>,
    }
    assert_eq!(described::<Surprise>()["requires"], json!(["amount"]));
}

#[test]
fn types_that_wrap_themselves_end() {
    #[derive(Deserialize)]
    struct Chain(Option<Box<Chain>>);
    #[derive(Deserialize)]
    struct Endless {
        chain: Chain,
        again: Box<Endless>,
    }
    assert_eq!(described::<Endless>()["reads"], json!(["again", "chain"]));
}

#[test]
fn a_huge_type_is_cut_at_a_smaller_depth() {
    #[derive(Deserialize)]
    struct Wide<T> {
        a: T,
        b: T,
        c: T,
        d: T,
        e: T,
        f: T,
    }
    let reads = Usage::of::<Wide<Wide<Wide<Wide<Wide<u8>>>>>>().reads;
    assert_eq!((reads.len(), reads.first().unwrap().as_str()), (6 * 6 * 6 * 6, "a.a.a.a"));
}
