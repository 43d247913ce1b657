use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::domain::schema_id::SchemaId;

const ID: &str = r#"{"type":"record","name":"Id","fields":[{"name":"id","type":"long"}]}"#;
const NOTE: &str =
    r#"{"type":"record","name":"Note","fields":[{"name":"n","type":"long"},{"name":"s","type":"string"}]}"#;
const NESTED: &str = "syntax = 'proto3'; message B { map<string, int32> m = 1; message C { int32 c = 1; } } \
    message A { int32 a = 1; }";
const UUID: &str = "0123456789abcdef0123456789abcdef";

/// Gives `ID` as 1, `NESTED` as 2, a JSON Schema as 3, and nothing just now for 4.
#[derive(Default)]
struct Registry {
    requests: AtomicUsize,
}

impl Catalog for Registry {
    fn find(&self, id: SchemaId) -> Result<Arc<WriterSchema>, Unread> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        match id {
            SchemaId::Number(1) | SchemaId::Global(11) => Ok(writer_schema(ID, Some("7"))),
            SchemaId::Number(2) | SchemaId::Global(12) | SchemaId::Guid(_) => Ok(writer_schema(NESTED, None)),
            SchemaId::Number(3) => Ok(Arc::new(WriterSchema::json(Some("2".into())))),
            SchemaId::Number(4) => Err(Unread::Waiting("the registry is down".into())),
            _ => Err(Fault::SchemaGone.into()),
        }
    }
}

fn registry() -> Schemas {
    Schemas { files: Vec::new(), catalog: Some(Arc::new(Registry::default())) }
}

#[test]
fn each_message_has_its_own_format() {
    let json = hex::encode(r#"{"id":2,"fax":"x"}"#);
    let census = census_by(&registry(), &[], &["00 00000001 02", &json, "00 00000003 7b7d", "00 00000009 02"]);
    assert_eq!(fields(&census), ["fax 1 string", "id 2 integer"]);
    assert_eq!(variants(&census), ["no type or version: 1", "version 2: 1", "Id version 7: 1"]);
    assert_eq!(faults(&census), [("its schema is not in the registry", 1)]);
    assert_eq!(Vec::from_iter(census.formats), ["Avro", "JSON", "JSON Schema"]);
}

#[test]
fn indexes_or_a_name_choose_the_protobuf_message() {
    let cases = [
        ("00 00000002 00", "B"),
        ("00 00000002 02 02 0801", "A"),
        ("00 00000002 04 00 00 0801", "B.C"),
        (&format!("01 {UUID} 02 02"), "A"),
        ("00 00000002 03 0a0141 0801", "A"),
        ("00 000000000000000c 03 0a0141", "A"),
    ];
    for (message, name) in cases {
        assert_eq!(variants(&census_by(&registry(), &[], &[message])), [format!("{name}: 1")], "{message}");
    }
    let wrong = ["00 00000002", "00 00000002 02 04", "00 00000002 feffffff0f", "00 00000002 02 01", "00 0000"];
    assert_eq!(census_by(&registry(), &[], &wrong).undecodable, 5);
}

#[test]
fn the_id_may_be_in_a_header() {
    let read = |headers: &[Header], message| variants(&census_by(&registry(), headers, &[message]));
    let (guid, number) = (bytes(&format!("01 {UUID} 02 02")), bytes("00 00000001"));
    assert_eq!(read(&[(b"__value_schema_id", &number), (b"__value_schema_id", &guid)], "0801"), ["A: 1"]);
    assert_eq!(read(&[(b"__value_schema_id", &number)], "00"), ["Id version 7: 1"]);
    assert_eq!(read(&[(b"apicurio.value.globalId", &11_u64.to_be_bytes())], "02"), ["Id version 7: 1"]);
    let content = 2_u64.to_be_bytes();
    assert_eq!(read(&[(b"apicurio.value.contentId", &content), (b"apicurio.protobuf.type", b"A")], "0801"), ["A: 1"]);
    // A header that was passed on from another message.
    assert_eq!(read(&[(b"__value_schema_id", &number)], "7b7d"), ["no type or version: 1"]);
    let avro_as_json: [Header; 2] =
        [(b"apicurio.value.globalId", &11_u64.to_be_bytes()), (b"apicurio.value.encoding", b"JSON")];
    assert_eq!(read(&avro_as_json, "7b7d"), [""; 0]);
}

#[test]
fn a_stretch_ends_before_a_message_that_waits() {
    let setup = Setup { probes: vec![probe(json!({"field": "id"}), None)], ..Setup::default() };
    let mut decoder = Decoder::new(&setup).with_schemas(registry());
    let mut tally = decoder.tally();
    for (offset, message) in (10..).zip(["7b7d", "00 00000004 02", "00 00000001 02"]) {
        decoder.read(&Record { offset, value: Some(&bytes(message)), ..Record::default() }, true, &mut tally);
    }
    let Survey { stretch, census, contents, findings, .. } = decoder.finish(tally, 10..13);
    assert_eq!((stretch.offsets, contents.counted.end(), census.messages), (10..11, Some(11), 1));
    assert_eq!(outcome(&findings[0]), "clean");
    assert_eq!(census.problem.unwrap(), "the message at offset 11 waits for its schema: the registry is down");
}

#[test]
fn binary_that_only_looks_framed_costs_few_requests() {
    let catalog = Arc::new(Registry::default());
    let messages: Vec<String> = (100..5000).map(|id| format!("00 {id:08x} 00")).collect();
    let schemas = Schemas { files: Vec::new(), catalog: Some(catalog.clone()) };
    let census = census_by(&schemas, &[], &messages.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((census.undecodable, catalog.requests.load(Ordering::Relaxed)), (4900, 1000));
}

#[test]
fn with_no_registry_json_is_still_read_and_the_rest_says_what_is_missing() {
    let census = census_by(&Schemas::default(), &[], &["00 00000003 7b2261223a317d", "00 00000001 02"]);
    assert_eq!(fields(&census), ["a 1 integer"]);
    assert_eq!(faults(&census), [(Fault::NoSchema.to_string().as_str(), 1)]);
}

#[test]
fn a_schema_file_reads_messages_with_or_without_a_frame() {
    let messages = ["0e 0a 68656c6c6f", "00 0a 68656c6c6f", "00 00000009 0e 00", &hex::encode(r#"{"n":1}"#)];
    assert_eq!(fields(&census_by(&files(&[NOTE]), &[], &messages)), ["n 4 integer", "s 3 string"]);
    assert_eq!(variants(&census_by(&files(&[ID, NOTE]), &[], &["02", "02 00", "02 00"])), ["Id: 1", "Note: 2"]);
}

#[test]
fn glue_is_read_with_schema_files() {
    let deflate = |body: &[u8]| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(body).unwrap();
        format!("03 05 {UUID} {}", hex::encode(encoder.finish().unwrap()))
    };
    // Sorted, the messages are A, B, B.C and B.MEntry.
    let census = census_by(&files(&[NESTED]), &[], &[&format!("03 00 {UUID} 00 0801"), &deflate(&[2, 8, 1])]);
    assert_eq!(variants(&census), ["A: 1", "B.C: 1"]);

    let id = Some("01234567-89AB-cdef-0123-456789abcdef".to_owned());
    let stated = Schemas { files: vec![SchemaFile { schema: writer_schema(ID, Some("3")), id }], catalog: None };
    let census = census_by(&stated, &[], &[&deflate(&[2]), &format!("03 00 {} 02", "f".repeat(32))]);
    assert_eq!((variants(&census), census.undecodable), (vec!["Id version 3: 1".to_owned()], 1));
}

#[test]
fn a_single_object_names_its_schema_by_fingerprint() {
    let schema = r#"{"type":"record","name":"R","namespace":"n","doc":"d","fields":[
        {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"},"default":0},
        {"name":"sum","type":{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":2}},
        {"name":"more","type":["null",{"type":"array","items":"F"},{"type":"enum","name":"o.E","symbols":["X"]}]}]}"#;
    // fastavro gives this fingerprint.
    let census = census_by(&files(&[ID, schema]), &[], &["c301 0594e82c2f7aff7e 02 07 00", "c301 0000000000000000 02"]);
    assert_eq!((variants(&census), census.undecodable), (vec!["n.R: 1".to_owned()], 1));
}

#[test]
fn noise_leaves_no_trace_in_the_messages_after_it() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let starts =
        ["", "00 00000001", "00 00000002", "00 00000003", "00 00000000 0000000c", "01", "03 00", "03 05", "c301", "7b"];
    let schemas = Schemas { files: files(&[NOTE, NESTED]).files, ..registry() };
    let setup = Setup { probes: vec![probe(json!({"field": "m.k"}), Some("id"))], profiles: true, ..Setup::default() };
    let mut decoder = Decoder::new(&setup).with_schemas(schemas);
    let (mut noise, mut sound) = (decoder.tally(), decoder.tally());
    for _ in 0..20_000 {
        let mut message = bytes(starts[rng.usize(..starts.len())]);
        message.extend((0..rng.usize(..24)).map(|_| if rng.bool() { rng.u8(..) } else { rng.u8(..4) * 10 }));
        decoder.read(&Record { value: Some(&message), ..Record::default() }, true, &mut noise);
        decoder.read(&Record { value: Some(&[0, 0, 0, 0, 1, 2]), ..Record::default() }, true, &mut sound);
    }
    assert_eq!(noise.messages(), 20_000);
    let census = decoder.finish(sound, 0..0).census;
    assert_eq!([fields(&census), variants(&census)], [["id 20000 integer"], ["Id version 7: 20000"]]);
}
