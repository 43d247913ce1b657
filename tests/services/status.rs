//! What a group has received, and what is still ahead of it.

use serde_json::json;

use crate::support::{Kafka, Server, until};

#[test]
fn a_stopped_group_has_the_rest_of_the_log_ahead() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("contacts", 1, &[]);
    let message =
        |id: i32| if (100..400).contains(&id) { json!({"version": 2, "fax": "x"}) } else { json!({"version": 1}) };
    kafka.produce(&topic, (0..900).map(message));
    let group = kafka.commit("audit", &topic, &[(0, 100)]);
    let server = Server::start(&kafka);
    server.ok(&format!("declare {group} {topic} --reads fax --versions 1"));

    let look = || server.ok(&format!("status {group} --json")).json()["topics"][0].take();
    let own = until("the sample", look, |own| own["fields_ahead"] != json!([]));
    assert_eq!(own["lag"], 800);
    assert_eq!(own["fields_ahead"][0], json!({"name": "fax", "messages": 300}));
    assert_eq!(own["received_fields"], json!(["version"]));
    assert_eq!(own["received_versions"], json!([{"event": null, "version": "1"}]));
    assert_eq!(own["usage"][0]["needs"]["reads"], json!(["fax"]));
}
