//! Brokers and servers that stop, and what the verdict says meanwhile.

use serde_json::json;

use crate::support::{Broker, Engine, Server};

#[test]
fn a_broker_that_goes_away_makes_the_verdict_unknown_until_it_is_back() {
    let mut broker = Broker::start(&[]);
    let kafka = broker.kafka();
    let orders = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&orders, [json!({"id": 1, "fax": "x"})]);
    let group = kafka.commit("billing", &orders, &[(0, 1)]);
    broker.allow("reader", "--operation All --cluster --topic '*' --group '*'");
    let server = Server::start_with(&kafka, Engine::Sqlite, &broker.as_reader());
    let fax = format!("{orders} --field fax --step stop-writing");
    server.ok(&format!("deprecate {orders} --field fax --quiet 1s"));
    server.ok(&format!("declare {group} {orders} --reads id"));
    server.expect(&fax, "safe");

    broker.stop("KILL");
    server.expect(&fax, "unknown: stale");
    broker.resume();
    broker.await_leader(&orders, 0);
    server.expect(&fax, "safe");
}
