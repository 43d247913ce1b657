//! The inputs: made-up orders of several builds, and real payloads.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Kafka, Message, outside_data};

pub const INPUT_BYTES: usize = 400_000_000;
/// Distinct events in an input. They repeat further apart than any codec or cache remembers.
const DISTINCT_BYTES: usize = 40_000_000;

pub struct Events {
    pub name: String,
    distinct: Vec<Vec<u8>>,
}

impl Events {
    fn made(name: &str, event: impl Fn(&mut Rng) -> Value) -> Self {
        let (mut rng, mut distinct, mut bytes) = (Rng::with_seed(1), Vec::new(), 0);
        while bytes < DISTINCT_BYTES {
            let line = event(&mut rng).to_string().into_bytes();
            bytes += line.len();
            distinct.push(line);
        }
        Self { name: format!("{name}, {} B", bytes / distinct.len()), distinct }
    }

    pub fn small() -> Self {
        Self::made("small orders", |rng| order(rng, 3))
    }

    pub fn large() -> Self {
        Self::made("large orders", |rng| order(rng, 200))
    }

    pub fn shuffled() -> Self {
        Self::made("shuffled keys", |rng| {
            let mut entries: Vec<_> = order(rng, 3).as_object().cloned().unwrap().into_iter().collect();
            rng.shuffle(&mut entries);
            Value::from_iter(entries)
        })
    }

    pub fn optional() -> Self {
        Self::made("40 optional fields", |rng| {
            let present: Vec<_> = (0..40).filter(|_| rng.bool()).collect();
            present.iter().map(|index| (format!("option_{index}"), rng.u16(..))).collect()
        })
    }

    /// Each family of files in the outside data, if there is any.
    pub fn payloads() -> Vec<Self> {
        let Some(data) = outside_data() else { return Vec::new() };
        let mut files: Vec<_> =
            std::fs::read_dir(data.join("payloads")).unwrap().map(|file| file.unwrap().path()).collect();
        files.sort();
        let family = |prefix: &str| {
            let own = files.iter().filter(|file| file.file_name().unwrap().to_string_lossy().starts_with(prefix));
            let text: String = own.map(|file| std::fs::read_to_string(file).unwrap()).collect();
            let mut distinct: Vec<Vec<u8>> = text.lines().map(Into::into).collect();
            Rng::with_seed(1).shuffle(&mut distinct);
            Self { name: format!("{prefix} payloads, {} B", text.len() / distinct.len()), distinct }
        };
        ["github", "stripe", "debezium"].map(family).into()
    }

    /// About `bytes` of events.
    pub fn take(&self, bytes: usize) -> impl Iterator<Item = &[u8]> + Clone {
        let mean = self.distinct.iter().map(Vec::len).sum::<usize>() / self.distinct.len();
        self.distinct.iter().map(Vec::as_slice).cycle().take(bytes / mean)
    }
}

fn order(rng: &mut Rng, items: usize) -> Value {
    let item = |_| json!({"sku": format!("SKU-{}", rng.u32(..999_999)), "quantity": rng.u8(1..9), "price": f64::from(rng.u16(..)) / 100.0});
    let items: Value = (0..items).map(item).collect();
    let cents = rng.u32(..100_000);
    json!({
        "eventType": "OrderCreated",
        "version": 2,
        "id": format!("{:032x}", rng.u128(..)),
        "placed_at": format!("2027-01-{:02}T{:02}:{:02}:00Z", rng.u8(1..29), rng.u8(..24), rng.u8(..60)),
        "amount": cents,
        "money": {"value": cents, "currency": "EUR"},
        "customer": {"id": rng.u32(..), "email": format!("user{}@example.com", rng.u16(..)), "fax": null},
        "gift": rng.bool(),
        "items": items,
    })
}

/// A topic that has been filled.
pub struct Filled {
    pub name: String,
    pub messages: usize,
    pub bytes: usize,
}

pub fn fill<'a>(kafka: &Kafka, partitions: i32, codec: &str, events: impl Iterator<Item = &'a [u8]>) -> Filled {
    let mut topic =
        Filled { name: kafka.create_topic(&crate::support::unique("in"), partitions, &[]), messages: 0, bytes: 0 };
    let messages = events.zip((0..partitions).cycle()).map(|(event, partition)| {
        (topic.messages, topic.bytes) = (topic.messages + 1, topic.bytes + event.len());
        Message { partition, ..event.to_vec().into() }
    });
    let properties =
        [("compression.type", codec), ("batch.size", "131072"), ("queue.buffering.max.kbytes", "2147483647")];
    kafka.produce_with(&properties, &topic.name.clone(), messages);
    topic
}
