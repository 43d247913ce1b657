//! What the decoder remembers of earlier messages never changes its answer for a later one.

use super::*;
use crate::domain::probe::{Hit, Outcome};

#[test]
fn a_key_is_one_field_however_it_is_spaced_or_escaped() {
    let spellings = [
        r#"{"id":1,"fax":2}"#,
        r#"{"id": 1, "fax": 2}"#,
        "{\n\t\"id\" :\r\n1 ,\"f\\u0061x\"\t:2\n}",
        r#" { "fax":2,"id":1 } "#,
        &format!("{{\"id\":1,{}\"fax\":2}}", " ".repeat(1000)),
    ];
    let each_after_each = spellings.iter().flat_map(|one| spellings.iter().flat_map(move |other| [one, other]));
    assert_eq!(fields(&census(each_after_each)), ["fax 50 integer", "id 50 integer"]);
}

#[test]
fn a_known_key_in_the_wrong_place_is_still_not_json() {
    let sound = r#"{"a":1,"b":{"a":2}}"#;
    let broken = [r#"{"a":1{"b":{"a":2}}"#, r#"{,"a":1}"#, r#"{"a":1,"b":}"#, r#"{"a":1,}"#, r#"{"a":1,"b":{"a":2}"#];
    let census = census(broken.iter().flat_map(|message| [sound, message]));
    assert_eq!((census.undecodable, census.decoded()), (5, 5));
}

#[test]
fn a_number_has_one_type_wherever_it_lies() {
    let whole = ["0", "-0", "-7", "1234567890123456", "-1234567890123456", "123456789012345678901234567890"];
    let others =
        ["0.0", "-1.5", "1e3", "1E3", "12345678901234.5", "1234567890123456.5", "NaN", "-Infinity", "Infinity"];
    for (numbers, expected) in [(&whole[..], "n 1 integer"), (&others[..], "n 1 number")] {
        for (number, room) in numbers.iter().flat_map(|number| [(number, 0), (number, 20)]) {
            assert_eq!(fields(&census([format!("{{\"n\":{number}}}{}", " ".repeat(room))])), [expected], "{number}");
        }
    }
}

#[test]
fn a_repeated_connect_schema_hides_neither_damage_nor_the_event() {
    let schema = json!({"fields": vec![json!({"field": "amount", "type": "int32"}); 10]});
    let wrapped = |payload: &Value| json!({"schema": schema, "payload": payload}).to_string();
    let (usual, alike) = (wrapped(&json!({"id": 1})), wrapped(&schema));
    let census = census([&usual, &usual, &usual.replace("]}", "}}"), &alike, &usual]);
    assert_eq!(
        (census.undecodable, &fields(&census)[3..]),
        (1, &["fields[].type 1 string", "id 3 integer"].map(String::from)[..])
    );
}

#[test]
fn history_is_counted_and_profiled_but_not_traced() {
    let mut decoder = Decoder::new(&Setup { profiles: true, ..Setup::default() });
    let [news, history] = [decoder.tally(), decoder.tally_of_history()].map(|mut tally| {
        let record = |offset| Record { offset, value: Some(br#"{"on":"2027-03-21"}"#), ..Record::default() };
        (0..300).for_each(|offset| decoder.read(&record(offset), true, &mut tally));
        let Survey { census, trace, .. } = decoder.finish(tally, 0..300);
        let field = census.fields().into_values().next().unwrap();
        (field.seen.count, field.profile.formats.values().sum::<u64>(), trace.all().count)
    });
    assert_eq!((news, history), ((300, 201, 300), (300, 3, 0)));
}

fn any_probe() -> impl Strategy<Value = Probe> {
    prop::sample::select(vec![
        probe(json!({"field": "a"}), Some("b")),
        probe(json!({"field": "a", "in_event": "A"}), None),
        probe(json!({"field": "items[].a"}), Some("items[].b")),
        probe(json!({"require": "items[].b"}), None),
        probe(json!({"version": 1}), None),
        probe(json!({"event": "B"}), None),
        probe(json!({"whole_topic": true}), None),
    ])
}

/// An event, a tombstone, or bytes that cannot be decoded.
fn any_message() -> impl Strategy<Value = Option<String>> {
    let entry = prop::sample::select(vec![
        ("a", json!(1)),
        ("a", json!(null)),
        ("b", json!("x")),
        ("items", json!([{"a": 1, "b": 1}, {"a": 1}])),
        ("items", json!([{"b": 1}, {"b": 1}])),
        ("type", json!("A")),
        ("type", json!("B")),
        ("schemaVersion", json!(1)),
        ("schemaVersion", json!(2)),
    ]);
    let event = prop::collection::vec(entry, 0..5).prop_map(|entries| Some(Value::from_iter(entries).to_string()));
    prop_oneof![8 => event, 1 => Just(None), 1 => Just(Some("{\"type\":\"B\",".to_owned()))]
}

/// Each message by a decoder that has seen no other, and has no other probe.
fn one_by_one(probe: &Probe, records: &[Record]) -> Finding {
    let (setup, mut all, mut running_max) =
        (Setup { probes: vec![probe.clone()], ..Setup::default() }, Finding::default(), 0);
    for record in records {
        let mut decoder = Decoder::new(&setup);
        let mut tally = decoder.tally();
        decoder.read(record, true, &mut tally);
        let own = decoder.finish(tally, 0..0).findings.remove(0);
        running_max = record.timestamp.max(running_max);
        let hit = Hit { offset: record.offset, timestamp: record.timestamp, running_max };
        if own.undecodable.is_some() {
            all.add_undecodable(hit);
        } else if own != Finding::default() {
            let (carries, old) = (own.carries.is_some(), own.old.is_some());
            all.add(Outcome { carries, old, has_replacement: own.replacement_seen }, hit, 1);
        }
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..ProptestConfig::default() })]

    #[test]
    fn many_probes_on_many_messages_find_what_each_finds_on_each(
        probes in prop::collection::vec(any_probe(), 1..140),
        runs in prop::collection::vec((any_message(), prop::collection::vec(0..1500_i64, 1..4)), 1..12),
    ) {
        let dated = runs.iter().flat_map(|(message, timestamps)| timestamps.iter().map(move |at| (message, *at)));
        let records: Vec<_> = (0..).zip(dated).map(|(offset, (message, timestamp))| {
            Record { offset, timestamp, value: message.as_deref().map(str::as_bytes), ..Record::default() }
        }).collect();
        let mut decoder = Decoder::new(&Setup { probes: probes.clone(), ..Setup::default() });
        let mut tally = decoder.tally();
        records.iter().for_each(|record| decoder.read(record, true, &mut tally));
        let mut expected = BTreeMap::new();
        for (probe, found) in probes.iter().zip(decoder.finish(tally, 0..0).findings) {
            prop_assert_eq!(&found, expected.entry(probe.fingerprint("")).or_insert_with(|| one_by_one(probe, &records)));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_copy_of_the_last_message_is_read_as_if_it_came_first(
        value in any_json(),
        place in any::<usize>(),
        edit in "[\\[\\]{}\",:\\\\ 0a-]{0,2}",
    ) {
        let sound = json!({"m": value, "n": {"m": 1}}).to_string();
        let mut text: Vec<char> = sound.chars().collect();
        let place = place % text.len();
        text.splice(place..=place, edit.chars());
        let damaged: String = text.into_iter().collect();
        let mut apart = census([&sound]);
        apart.absorb(&census([&damaged]), true);
        let together = census([&sound, &damaged]);
        prop_assert_eq!((together.undecodable, fields(&together)), (apart.undecodable, fields(&apart)), "{}", damaged);
    }
}
