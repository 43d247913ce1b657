//! The shop's topics, and what is written to them.

use std::collections::VecDeque;

use chrono::Utc;
use serde_json::{Value, json};

use crate::domain::time::{Span, Time};
use crate::domain::topic::Retention;
use crate::kafka::Playground;

pub struct ShopTopic {
    pub name: &'static str,
    partitions: i32,
    pub retention: Option<Span>,
    pub segment: Span,
    /// One message in this many ticks.
    every: u64,
}

const WEEK: Span = Span::days(7);

pub const TOPICS: [ShopTopic; 5] = [
    ShopTopic {
        name: "orders",
        partitions: 3,
        retention: Some(Span::seconds(60)),
        segment: Span::seconds(5),
        every: 1,
    },
    ShopTopic { name: "payments", partitions: 2, retention: Some(WEEK), segment: WEEK, every: 3 },
    ShopTopic { name: "shipments", partitions: 2, retention: Some(WEEK), segment: WEEK, every: 4 },
    ShopTopic { name: "customers", partitions: 1, retention: None, segment: WEEK, every: 10 },
    ShopTopic { name: "invoices-v1", partitions: 1, retention: Some(WEEK), segment: WEEK, every: 0 },
];

/// How far the orders' producer has come.
#[derive(Clone, Copy, PartialEq)]
pub enum OrderShape {
    Amount,
    Both,
    Money,
}

pub struct Producers {
    pub orders: OrderShape,
    ticks: u64,
    /// By topic: how many messages it has had, and that count at the end of each segment still retained.
    logs: [(i64, VecDeque<(Time, i64)>); TOPICS.len()],
}

impl Producers {
    pub fn start(playground: &Playground) -> anyhow::Result<Self> {
        let mut producers = Self { orders: OrderShape::Amount, ticks: 0, logs: Default::default() };
        for (index, topic) in TOPICS.iter().enumerate() {
            let retention = Retention {
                time: topic.retention,
                bytes: None,
                segment: topic.segment,
                compacts: false,
                stated: false,
            };
            playground.create_topic(topic.name, topic.partitions, &retention)?;
            let past = topic.retention.unwrap_or(WEEK).as_millis() * 2 / 3;
            for step in (1..=300).rev().filter(|_| topic.every > 0) {
                producers.send(playground, index, Utc::now() - Span::millis(past * step / 300))?;
            }
        }
        playground.flush()?;
        Ok(producers)
    }

    pub fn tick(&mut self, playground: &Playground) -> anyhow::Result<()> {
        self.ticks += 1;
        for (index, topic) in TOPICS.iter().enumerate() {
            if self.ticks.is_multiple_of(topic.every) {
                self.send(playground, index, Utc::now())?;
            }
            // As a broker does: a whole segment goes once its newest message has expired.
            let expired = |(closed, _): &mut (Time, i64)| {
                topic.retention.is_some_and(|retention| *closed + retention < Utc::now())
            };
            if let Some((_, count)) = self.logs[index].1.pop_front_if(expired) {
                for partition in 0..topic.partitions {
                    let in_partition =
                        (count + i64::from(topic.partitions - 1 - partition)) / i64::from(topic.partitions);
                    playground.expire(topic.name, partition, in_partition)?;
                }
            }
        }
        Ok(())
    }

    fn send(&mut self, playground: &Playground, index: usize, at: Time) -> anyhow::Result<()> {
        let (topic, (count, segments)) = (&TOPICS[index], &mut self.logs[index]);
        let message = match topic.name {
            "orders" => order(*count, at, self.orders),
            "payments" => payment(*count),
            "shipments" => shipment(*count, at),
            _ => customer(*count),
        };
        playground.send(topic.name, (*count % i64::from(topic.partitions)) as i32, at, &message.to_string())?;
        *count += 1;
        match segments.back_mut().filter(|(closes, _)| at < *closes) {
            Some(open) => open.1 = *count,
            None => segments.push_back((at + topic.segment, *count)),
        }
        Ok(())
    }
}

fn order(id: i64, at: Time, shape: OrderShape) -> Value {
    let items: Vec<_> = (0..fastrand::u8(1..4))
        .map(|_| json!({"sku": format!("SKU-{}", fastrand::u16(100..999)), "quantity": fastrand::u8(1..5)}))
        .collect();
    let version = if shape == OrderShape::Amount { 1 } else { 2 };
    let mut order = json!({"eventType": "OrderCreated", "version": version, "id": id, "placed_at": at, "customer": {"id": fastrand::u32(1..5000)}, "items": items});
    let cents = fastrand::u32(500..25_000);
    if shape != OrderShape::Money {
        order["amount"] = json!(cents);
    }
    if shape != OrderShape::Amount {
        order["money"] = json!({"value": cents, "currency": if fastrand::u8(0..4) == 0 { "GBP" } else { "EUR" }});
    }
    if fastrand::u8(0..5) == 0 {
        order["coupon"] = json!("WINTER");
    }
    order
}

fn payment(id: i64) -> Value {
    let event = if id % 9 == 0 { "PaymentRefunded" } else { "PaymentCaptured" };
    let mut payment =
        json!({"eventType": event, "id": id, "order_id": fastrand::u32(1..9000), "cents": fastrand::u32(500..25_000)});
    // Only one of the two gateways has learned to send it.
    if fastrand::bool() {
        payment["client_tier"] = json!("standard");
    }
    payment["card"] = json!({"brand": "visa", "issuer_code": "A1"});
    payment
}

fn shipment(id: i64, at: Time) -> Value {
    if at + Span::days(2) < Utc::now() {
        json!({"eventType": "ShipmentSent", "version": 1, "id": id, "carrier": "post"})
    } else {
        json!({"eventType": "ShipmentSent", "version": 2, "id": id, "route": {"carrier": "post", "legs": fastrand::u8(1..4)}})
    }
}

fn customer(id: i64) -> Value {
    let mut customer =
        json!({"eventType": "CustomerUpdated", "id": id, "country": "DE", "newsletter": fastrand::bool()});
    if id % 4 == 0 {
        customer["fax"] = json!("+00 000 0000");
    }
    customer
}
