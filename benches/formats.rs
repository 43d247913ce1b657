//! The Avro and Protobuf walkers beside the libraries' generic decoding, on the same messages.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Datum;
use apache_avro::writer::datum::GenericDatumWriter;
use lastreader::decode::schema::{Schema, SchemaFormat};
use lastreader::decode::{Decoder, SchemaFile, Schemas, Setup, WriterSchema};
use lastreader::domain::record::Record;
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, Kind, MapKey, MessageDescriptor, Value as Reflected};
use serde_json::{Value, json};

/// As in the product. The libraries, which allocate, gain the most from it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MESSAGES: usize = 2000;
const ROUNDS: usize = 60;
const FRAME: [u8; 5] = [0, 0, 0, 0, 1];

const AVRO: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "id", "type": "string"},
    {"name": "created_at", "type": "long"},
    {"name": "status", "type": {"type": "enum", "name": "Status", "symbols": ["NEW", "PAID"]}},
    {"name": "amount", "type": ["null", "double"], "default": null},
    {"name": "gift", "type": "boolean", "default": false},
    {"name": "money", "type": {"type": "record", "name": "Money", "fields": [
        {"name": "value", "type": "long"}, {"name": "currency", "type": "string"}]}},
    {"name": "customer", "type": {"type": "record", "name": "Customer", "fields": [
        {"name": "name", "type": "string"}, {"name": "email", "type": "string"},
        {"name": "fax", "type": ["null", "string"], "default": null}]}},
    {"name": "items", "type": {"type": "array", "items": {"type": "record", "name": "Item", "fields": [
        {"name": "sku", "type": "string"}, {"name": "quantity", "type": "long"}, {"name": "price", "type": "Money"}]}}},
    {"name": "tags", "type": {"type": "map", "values": "string"}}]}"#;

const PROTOBUF: &str = "syntax = 'proto3';
    message Order {
        string id = 1; int64 created_at = 2; Status status = 3; optional double amount = 4; bool gift = 5;
        Money money = 6; Customer customer = 7; repeated Item items = 8; map<string, string> tags = 9;
    }
    enum Status { NEW = 0; PAID = 1; }
    message Money { int64 value = 1; string currency = 2; }
    message Customer { string name = 1; string email = 2; optional string fax = 3; }
    message Item { string sku = 1; int64 quantity = 2; Money price = 3; }";

fn main() -> Result<()> {
    println!("format    items  bytes  library/s   walker/s  ratio");
    for items in [3, 100] {
        let rng = &mut fastrand::Rng::with_seed(1);
        let orders: Vec<Value> = (0..MESSAGES).map(|_| order(rng, items)).collect();

        let schema = Schema::parse(SchemaFormat::Avro, AVRO, &[])?;
        let root = schema.avro().context("not Avro")?.root();
        let (writer, reader) = (GenericDatumWriter::builder(root).build()?, GenericDatumReader::builder(root).build()?);
        let encode = |order: &Value| Ok(writer.write_value_to_vec(Datum::try_from(order.clone())?.resolve(root)?)?);
        let bodies = orders.iter().map(encode).collect::<Result<Vec<_>>>()?;
        compare(&schema, items, &FRAME, &bodies, |mut body| black_box(reader.read_value(&mut body)).is_ok())?;

        let schema = Schema::parse(SchemaFormat::Protobuf, PROTOBUF, &[])?;
        let root = schema.protobuf().context("not Protobuf")?;
        let bodies: Vec<_> = orders.iter().map(|order| reflect(order, root).encode_to_vec()).collect();
        let frame = [&FRAME[..], &[0]].concat();
        compare(&schema, items, &frame, &bodies, |body| black_box(DynamicMessage::decode(root.clone(), body)).is_ok())?;
    }
    Ok(())
}

/// The walker's time covers the framing, the labels and the census; the library's only its decoding.
fn compare(
    schema: &Schema,
    items: usize,
    frame: &[u8],
    bodies: &[Vec<u8>],
    library: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    let messages: Vec<_> = bodies.iter().map(|body| [frame, body].concat()).collect();
    let file =
        SchemaFile { schema: Arc::new(WriterSchema::new(schema.clone(), Some("1".into()))?), id: Some("1".into()) };
    let mut decoder = Decoder::new(&Setup::default()).with_schemas(Schemas { files: vec![file], catalog: None });
    let (mut theirs, mut ours) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        ensure!(messages.iter().all(|message| library(&message[frame.len()..])), "the library failed");
        theirs = theirs.min(start.elapsed());

        let (start, mut tally) = (Instant::now(), decoder.tally());
        for (offset, message) in (0..).zip(&messages) {
            decoder.read(&Record { offset, value: Some(message), ..Record::default() }, true, &mut tally);
        }
        let census = decoder.finish(tally, 0..MESSAGES as i64).census;
        ours = ours.min(start.elapsed());
        ensure!(census.decoded() == MESSAGES as u64, "the walker failed: {:?}", census.faults);
    }
    let [theirs, ours] = [theirs, ours].map(|time| MESSAGES as f64 / time.as_secs_f64());
    let (format, bytes) = (schema.model().dialect.name(), messages.iter().map(Vec::len).sum::<usize>() / MESSAGES);
    println!("{format:<9} {items:>5} {bytes:>6} {theirs:>10.0} {ours:>10.0} {:>6.1}", ours / theirs);
    Ok(())
}

/// Optional fields come and go, so that one message's shape seldom repeats the last one's.
fn order(rng: &mut fastrand::Rng, items: usize) -> Value {
    let money = |rng: &mut fastrand::Rng| json!({"value": rng.u32(..100_000), "currency": "EUR"});
    let item = |_| json!({"sku": format!("sku-{}", rng.u16(..)), "quantity": rng.u8(1..9), "price": money(rng)});
    let items: Value = (0..items).map(item).collect();
    json!({
        "id": format!("{:032x}", rng.u128(..)),
        "created_at": 1_800_000_000_000 + rng.i64(0..1_000_000),
        "status": if rng.bool() { "NEW" } else { "PAID" },
        "amount": rng.bool().then(|| rng.f64() * 100.0),
        "gift": rng.bool(),
        "money": money(rng),
        "customer": {"name": "A. Customer", "email": "someone@example.com", "fax": rng.bool().then_some("555 0100")},
        "items": items,
        "tags": {"channel": "web", "region": "eu-west"},
    })
}

fn reflect(object: &Value, descriptor: &MessageDescriptor) -> DynamicMessage {
    let single = |value: &Value, kind: &Kind| match (value, kind) {
        (_, Kind::Message(inner)) => Reflected::Message(reflect(value, inner)),
        (_, Kind::Enum(_)) => Reflected::EnumNumber((value == "PAID").into()),
        (_, Kind::Double) => Reflected::F64(value.as_f64().unwrap_or_default()),
        (Value::String(text), _) => Reflected::String(text.clone()),
        (Value::Bool(flag), _) => Reflected::Bool(*flag),
        _ => Reflected::I64(value.as_i64().unwrap_or_default()),
    };
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        let value = match &object[field.name()] {
            Value::Null => continue,
            Value::Array(items) => Reflected::List(items.iter().map(|item| single(item, &field.kind())).collect()),
            Value::Object(tags) if field.is_map() => Reflected::Map(
                tags.iter().map(|(key, tag)| (MapKey::String(key.clone()), single(tag, &Kind::String))).collect(),
            ),
            value => single(value, &field.kind()),
        };
        message.set_field(&field, value);
    }
    message
}
