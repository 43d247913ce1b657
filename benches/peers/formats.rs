//! Avro and Protobuf beside the libraries' generic decoding: the walkers alone, and whole topics.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Datum;
use apache_avro::writer::datum::GenericDatumWriter;
use lastreader::app::threads::{cores, in_parallel};
use lastreader::decode::schema::{Schema, SchemaFormat};
use lastreader::decode::{Decoder, SchemaFile, Schemas, Setup, WriterSchema};
use lastreader::domain::record::Record;
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, Kind, MapKey, MessageDescriptor, Value as Reflected};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::events::{INPUT_BYTES, fill};
use crate::floors;
use crate::measure::{best, heading, race, report, scan, seconds};
use crate::support::{Broker, Kafka};

const MESSAGES: usize = 2000;
const PARTITIONS: i32 = 6;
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

/// Framed orders in one format, and the library's way to decode one.
struct Case<'a> {
    name: String,
    schema: &'a Schema,
    /// The schema as a file.
    file: (&'static str, &'static str),
    messages: Vec<Vec<u8>>,
    library: &'a (dyn Fn(&[u8]) -> bool + Sync),
}

fn each_case(run: impl Fn(&Case)) {
    for items in [3, 100] {
        let rng = &mut fastrand::Rng::with_seed(1);
        let orders: Vec<Value> = (0..MESSAGES).map(|_| order(rng, items)).collect();
        let run = |schema: &Schema, file, messages: Vec<Vec<u8>>, library: &(dyn Fn(&[u8]) -> bool + Sync)| {
            let name = format!(
                "{}, {} B",
                schema.model().dialect.name(),
                messages.iter().map(Vec::len).sum::<usize>() / MESSAGES
            );
            run(&Case { name, schema, file, messages, library });
        };

        let schema = Schema::parse(SchemaFormat::Avro, AVRO, &[]).unwrap();
        let root = schema.avro().unwrap().root();
        let (writer, reader) =
            (GenericDatumWriter::builder(root).build().unwrap(), GenericDatumReader::builder(root).build().unwrap());
        let encode = |order: &Value| {
            writer.write_value_to_vec(Datum::try_from(order.clone()).unwrap().resolve(root).unwrap()).unwrap()
        };
        let messages = orders.iter().map(|order| [&FRAME[..], &encode(order)].concat()).collect();
        run(&schema, ("order.avsc", AVRO), messages, &|message| {
            black_box(reader.read_value(&mut &message[FRAME.len()..])).is_ok()
        });

        let schema = Schema::parse(SchemaFormat::Protobuf, PROTOBUF, &[]).unwrap();
        let root = schema.protobuf().unwrap();
        let messages =
            orders.iter().map(|order| [&FRAME[..], &[0], &reflect(order, root).encode_to_vec()].concat()).collect();
        run(&schema, ("order.proto", PROTOBUF), messages, &|message| {
            black_box(DynamicMessage::decode(root.clone(), &message[FRAME.len() + 1..])).is_ok()
        });
    }
}

/// The walker's time covers the framing, the labels and the census; the library's only its decoding.
pub fn in_memory() {
    heading(&["Input", "Walker", "Library", "Ratio"]);
    each_case(|case| {
        let schema = Arc::new(WriterSchema::new(case.schema.clone(), Some("1".into())).unwrap());
        let files = vec![SchemaFile { schema, id: Some("1".into()) }];
        let mut decoder = Decoder::new(&Setup::default()).with_schemas(Schemas { files, catalog: None });
        let mut walk = || {
            let mut tally = decoder.tally();
            for (offset, message) in (0..).zip(&case.messages) {
                decoder.read(&Record { offset, value: Some(message), ..Record::default() }, true, &mut tally);
            }
            assert_eq!(decoder.finish(tally, 0..MESSAGES as i64).census.decoded(), MESSAGES as u64);
        };
        let decode = || assert!(case.messages.iter().all(|message| (case.library)(message)));
        let rounds = (0..ROUNDS).map(|_| (seconds(&mut walk), seconds(decode)));
        let times = rounds.fold((f64::MAX, f64::MAX), |best, round| (best.0.min(round.0), best.1.min(round.1)));
        report(&case.name, case.messages.iter().map(Vec::len).sum(), times, None);
    });
}

pub fn from_topics() {
    heading(&["Input", "`scan TOPIC`", "rdkafka and the library", "Ratio", "Fetching alone"]);
    let broker = Broker::start(&["--heap", "1g"]);
    let kafka = broker.kafka();
    each_case(|case| {
        let count = INPUT_BYTES / case.messages[0].len();
        let topic = fill(&kafka, PARTITIONS, "lz4", case.messages.iter().map(Vec::as_slice).cycle().take(count));
        let folder = tempfile::tempdir().unwrap();
        let settings = folder.path().join("lastreader.toml");
        std::fs::write(folder.path().join(case.file.0), case.file.1).unwrap();
        std::fs::write(&settings, format!("[topics.'*']\nschemas = [{{ file = '{}', id = '1' }}]", case.file.0))
            .unwrap();
        let times = race(
            || scan(&format!("{} --brokers {} --config {}", topic.name, kafka.brokers, settings.display()), count),
            || assert_eq!(consume(&kafka, &topic.name, case.library), count),
        );
        report(&case.name, topic.bytes, times, Some(best(|| floors::fetch(&kafka.brokers, &topic.name, |_| ()))));
    });
}

/// Decodes a whole topic with one consumer a core, as `scan` does. Returns how many messages decoded.
fn consume(kafka: &Kafka, topic: &str, decode: &(dyn Fn(&[u8]) -> bool + Sync)) -> usize {
    let workers = cores().min(PARTITIONS as usize);
    let tuning = [
        ("group.id", "peer"),
        ("enable.auto.commit", "false"),
        ("enable.partition.eof", "true"),
        ("fetch.queue.backoff.ms", "1"),
        ("fetch.wait.max.ms", "10"),
        ("reconnect.backoff.ms", "20"),
        ("retry.backoff.ms", "5"),
    ];
    let work = |worker: usize| {
        let consumer: BaseConsumer = kafka.config(&tuning).create().unwrap();
        let mut own = TopicPartitionList::new();
        (0..PARTITIONS)
            .skip(worker)
            .step_by(workers)
            .for_each(|partition| own.add_partition_offset(topic, partition, Offset::Offset(0)).unwrap());
        consumer.assign(&own).unwrap();
        let (mut decoded, mut open) = (0, own.count());
        while open > 0 {
            match consumer.poll(Duration::from_secs(1)) {
                Some(Err(KafkaError::PartitionEOF(_))) => open -= 1,
                Some(message) => decoded += usize::from(decode(rdkafka::Message::payload(&message.unwrap()).unwrap())),
                None => {}
            }
        }
        decoded
    };
    in_parallel(workers, work).into_iter().sum()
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
