//! The walkers beside the libraries, on random schemas and messages, whole and damaged.

use apache_avro::Schema as Avro;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Datum;
use apache_avro::writer::datum::GenericDatumWriter;
use fastrand::Rng;
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, Kind as Declared, MapKey, MessageDescriptor, ReflectMessage, Value as Reflected};

use super::*;

/// The paths that the walker finds, if it can decode the message.
fn walked(schemas: &Schemas, message: &[u8]) -> Option<BTreeSet<Path>> {
    let setup = Setup { profiles: true, probes: vec![probe(json!({"field": "f0.k"}), Some("f1"))], ..Setup::default() };
    // An id in a header keeps a damaged message from passing for another format.
    let headers: [Header; 2] = [(b"apicurio.value.globalId", &[0; 8]), (b"apicurio.protobuf.type", b"M0")];
    let census = read_all(Decoder::new(&setup).with_schemas(schemas.clone()), &headers, [message]).census;
    (census.undecodable == 0).then(|| census.fields().into_keys().collect())
}

fn damage(message: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut damaged = message.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..=damaged.len());
        let end = rng.usize(at..=damaged.len().min(at + 2));
        let noise: Vec<u8> = (0..rng.usize(..3)).map(|_| if rng.bool() { rng.u8(..) } else { rng.u8(..24) }).collect();
        damaged.splice(at..end, noise);
    }
    damaged
}

fn avro_type(rng: &mut Rng, depth: usize, records: &mut Vec<String>) -> Value {
    let name = format!("T{}", rng.u64(..));
    match rng.usize(..if depth < 4 { 14 } else { 9 }) {
        index @ ..7 => json!(["boolean", "int", "long", "float", "double", "bytes", "string"][index]),
        7 => json!({"type": "enum", "name": name, "symbols": ["A", "B"]}),
        8 => json!({"type": "fixed", "name": name, "size": rng.usize(1..4)}),
        9 => json!({"type": "array", "items": avro_type(rng, depth + 1, records)}),
        10 => json!({"type": "map", "values": avro_type(rng, depth + 1, records)}),
        11 => json!(["null", rng.choice(records.iter())]),
        12 => json!(["null", avro_record(rng, depth + 1, records), "string"]),
        _ => avro_record(rng, depth + 1, records),
    }
}

fn avro_record(rng: &mut Rng, depth: usize, records: &mut Vec<String>) -> Value {
    let name = format!("R{}", records.len());
    records.push(name.clone());
    let fields = (0..rng.usize(1..5)).map(|n| json!({"name": format!("f{n}"), "type": avro_type(rng, depth, records)}));
    json!({"type": "record", "name": name, "fields": fields.collect::<Value>()})
}

fn avro_datum(schema: &Avro, names: &apache_avro::schema::Names, rng: &mut Rng, depth: usize) -> Datum {
    let count = if depth < 6 { rng.usize(..3) } else { 0 };
    let inner = |schema, rng: &mut Rng| avro_datum(schema, names, rng, depth + 1);
    match schema {
        Avro::Boolean => Datum::Boolean(rng.bool()),
        Avro::Int => Datum::Int(rng.i32(..) >> rng.u8(..32)),
        Avro::Long => Datum::Long(rng.i64(..) >> rng.u8(..64)),
        Avro::Float => Datum::Float(rng.f32()),
        Avro::Double => Datum::Double(-rng.f64() * 1e-300),
        Avro::Bytes => Datum::Bytes(vec![0xff; count]),
        Avro::String => Datum::String("é".repeat(count * 40)),
        Avro::Enum(_) => Datum::Enum(1, "B".into()),
        Avro::Fixed(fixed) => Datum::Fixed(fixed.size, vec![7; fixed.size]),
        Avro::Array(array) => Datum::Array((0..count).map(|_| inner(&array.items, rng)).collect()),
        Avro::Map(map) => Datum::Map((1..=count).map(|n| ("k".repeat(n), inner(&map.types, rng))).collect()),
        Avro::Union(union) => {
            let branch = count.min(union.variants().len() - 1);
            Datum::Union(branch as u32, Box::new(inner(&union.variants()[branch], rng)))
        }
        Avro::Record(record) => {
            Datum::Record(record.fields.iter().map(|f| (f.name.clone(), inner(&f.schema, rng))).collect())
        }
        Avro::Ref { name } => inner(&names[name], rng),
        _ => Datum::Null,
    }
}

fn avro_paths(datum: &Datum, at: &Path, paths: &mut BTreeSet<Path>) {
    let inner: Vec<(Segment, &Datum)> = match datum {
        Datum::Union(_, branch) => return avro_paths(branch, at, paths),
        Datum::Array(items) => items.iter().map(|item| (Segment::Element, item)).collect(),
        Datum::Map(entries) => entries.values().map(|value| (Segment::AnyKey, value)).collect(),
        Datum::Record(fields) => fields.iter().map(|(name, value)| (Segment::key(name), value)).collect(),
        _ => Vec::new(),
    };
    for (segment, datum) in inner {
        paths.insert(at.child(segment.clone()));
        avro_paths(datum, &at.child(segment), paths);
    }
}

const SCALARS: &str =
    "bool string int32 int64 uint32 uint64 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64 float double bytes E";

fn proto_file(rng: &mut Rng) -> String {
    let scalars: Vec<&str> = SCALARS.split(' ').collect();
    let mut text = "syntax = 'proto3'; enum E { A = 0; B = -1; }".to_owned();
    for message in 0..3 {
        text += &format!("message M{message} {{");
        for field in 0..rng.usize(1..6) {
            let kind = if rng.u8(..3) == 0 { format!("M{}", rng.u8(..3)) } else { scalars[rng.usize(..16)].to_owned() };
            let rest = format!("f{field} = {}", field + [1, 10, 2000][rng.usize(..3)]);
            text += &match rng.u8(..7) {
                0 => format!("repeated {kind} {rest};"),
                1 => format!("repeated {kind} {rest} [packed = false];"),
                2 => format!("map<{}, {kind}> {rest};", scalars[rng.usize(..12)]),
                3 => format!("optional {kind} {rest};"),
                4 => format!("oneof o{field} {{ {kind} {rest}; }}"),
                _ => format!("{kind} {rest};"),
            };
        }
        text += "}";
    }
    text
}

fn proto_value(kind: &Declared, rng: &mut Rng, depth: usize) -> Reflected {
    match (kind, Reflected::default_value(kind)) {
        (Declared::Message(message), _) => Reflected::Message(proto_message(message, rng, depth + 1)),
        (_, zero) if rng.bool() => zero,
        (_, Reflected::Bool(_)) => Reflected::Bool(true),
        (_, Reflected::I32(_)) => Reflected::I32(rng.i32(..)),
        (_, Reflected::I64(_)) => Reflected::I64(rng.i64(..)),
        (_, Reflected::U32(_)) => Reflected::U32(rng.u32(..)),
        (_, Reflected::U64(_)) => Reflected::U64(rng.u64(..)),
        (_, Reflected::F32(_)) => Reflected::F32(rng.f32()),
        (_, Reflected::F64(_)) => Reflected::F64(rng.f64()),
        (_, Reflected::String(_)) => Reflected::String("k".repeat(rng.usize(1..200))),
        (_, Reflected::Bytes(_)) => Reflected::Bytes(vec![0xff].into()),
        _ => Reflected::EnumNumber(rng.i32(-1..3)),
    }
}

fn proto_message(descriptor: &MessageDescriptor, rng: &mut Rng, depth: usize) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        let count = if depth < 4 { rng.usize(..3) } else { 0 };
        let value = match field.kind() {
            _ if count == 0 => continue,
            Declared::Message(entry) if field.is_map() => {
                let (key, value) = (entry.map_entry_key_field().kind(), entry.map_entry_value_field().kind());
                let entry = |_| -> (MapKey, _) {
                    (proto_value(&key, rng, depth).into_map_key().unwrap(), proto_value(&value, rng, depth))
                };
                Reflected::Map((0..count).map(entry).collect())
            }
            kind if field.is_list() => Reflected::List((0..count).map(|_| proto_value(&kind, rng, depth)).collect()),
            kind => proto_value(&kind, rng, depth),
        };
        message.set_field(&field, value);
    }
    message
}

fn proto_paths(value: &Reflected, at: &Path, paths: &mut BTreeSet<Path>) {
    let mut visit = |segment: Segment, value: Option<&Reflected>| {
        paths.insert(at.child(segment.clone()));
        value.into_iter().for_each(|value| proto_paths(value, &at.child(segment.clone()), paths));
    };
    match value {
        Reflected::List(items) => items.iter().for_each(|item| visit(Segment::Element, Some(item))),
        Reflected::Map(entries) => entries.values().for_each(|value| visit(Segment::AnyKey, Some(value))),
        Reflected::Message(message) => message.descriptor().fields().for_each(|field| {
            visit(Segment::key(field.name()), message.has_field(&field).then(|| message.get_field(&field)).as_deref());
        }),
        _ => {}
    }
}

fn collected<T>(value: &T, gather: fn(&T, &Path, &mut BTreeSet<Path>)) -> BTreeSet<Path> {
    let mut paths = BTreeSet::new();
    gather(value, &Path::root(), &mut paths);
    paths
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 150, ..ProptestConfig::default() })]

    #[test]
    fn avro_paths_are_the_librarys(seed: u64) {
        let rng = &mut Rng::with_seed(seed);
        let text = avro_record(rng, 0, &mut Vec::new()).to_string();
        let (schemas, parsed) = (files(&[&text]), Schema::parse(SchemaFormat::Avro, &text, &[]).unwrap());
        let avro = parsed.avro().unwrap();
        let writer = GenericDatumWriter::builder(avro.root()).build().unwrap();
        let reader = GenericDatumReader::builder(avro.root()).build().unwrap();
        for _ in 0..4 {
            let message = writer.write_value_to_vec(avro_datum(avro.root(), avro.names(), rng, 0)).unwrap();
            let expected = collected(&reader.read_value(&mut &message[..]).unwrap(), avro_paths);
            prop_assert_eq!(walked(&schemas, &message), Some(expected), "{}", text);
            prop_assert_eq!(walked(&schemas, &[&message[..], &[0x80]].concat()), None);
            // The library allocates what a length claims, so it is given only what the walker accepts.
            for damaged in (0..4).map(|_| damage(&message, rng)) {
                if let Some(paths) = walked(&schemas, &damaged) && let Ok(datum) = reader.read_value(&mut &damaged[..]) {
                    prop_assert!(paths.is_superset(&collected(&datum, avro_paths)), "{} {:?}", text, damaged);
                }
            }
        }
    }

    #[test]
    fn protobuf_paths_are_the_librarys(seed: u64) {
        let rng = &mut Rng::with_seed(seed);
        let text = proto_file(rng);
        let (schemas, parsed) = (files(&[&text]), Schema::parse(SchemaFormat::Protobuf, &text, &[]).unwrap());
        let descriptor = parsed.protobuf().unwrap();
        let decode = |bytes: &[u8]| {
            DynamicMessage::decode(descriptor.clone(), bytes).map(|read| collected(&Reflected::Message(read), proto_paths))
        };
        for _ in 0..4 {
            let message = proto_message(descriptor, rng, 0).encode_to_vec();
            prop_assert_eq!(walked(&schemas, &message), decode(&message).ok(), "{}", text);
            // A damaged message may give one key twice, of which the library keeps only the last.
            for damaged in (0..4).map(|_| damage(&message, rng)) {
                if let (Some(paths), Ok(expected)) = (walked(&schemas, &damaged), decode(&damaged)) {
                    prop_assert!(paths.is_superset(&expected), "{} {:?}", text, damaged);
                }
            }
        }
    }
}
