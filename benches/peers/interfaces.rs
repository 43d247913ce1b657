//! Each command, page and route, at the usual size and at ten times that.

use serde_json::json;

use crate::cluster::{TOPICS, large_cluster, watch};
use crate::measure::{heading, median, seconds};
use crate::support::{Engine, Server};

const CHANGES_A_TOPIC: usize = 20;

/// A route or a page starts with a slash. `{id}` is the deprecation of `amount` on `t-0`.
const REQUESTS: [&str; 27] = [
    "check t-0 --field amount",
    "status g-0",
    "topics",
    "topics t-0",
    "deprecations",
    "history t-0 --field amount",
    "declare g-1 t-0 --reads money",
    "answer t-0 --field amount --group g-2 --not-affected",
    "waive t-0 --field amount --group g-3 --because test --until 30d",
    "fixtures t-0",
    "drift",
    "/",
    "/deprecations/{id}",
    "/topics",
    "/topics/default/t-0",
    "/groups",
    "/group?cluster=default&name=g-0",
    "/teams",
    "/team?name=first",
    "/drift",
    "/alerts",
    "/deprecations/{id}/badge.svg",
    "/calendar.ics",
    "/metrics",
    "/api/v1/check?topic=t-0&field=amount",
    "/api/v1/status?group=g-0",
    "/api/v1/groups",
];

fn add_history(server: &Server, topics: usize) {
    let client = reqwest::blocking::Client::new();
    for change in 0..topics / 10 * CHANGES_A_TOPIC {
        let topic = change / CHANGES_A_TOPIC * 10;
        let declaration = json!({"group": format!("g-{}", 2 * topic + 1), "topic": format!("t-{topic}"), "source": "declared", "reads": ["money", format!("f{change}")]});
        client
            .post(format!("{}/api/v1/usage", server.url))
            .json(&declaration)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
    }
}

fn milliseconds(server: &Server, request: &str) -> f64 {
    let id = server.check("t-0 --field amount")["deprecation"]["id"].as_str().unwrap().to_owned();
    let (client, url) = (reqwest::blocking::Client::new(), format!("{}{}", server.url, request.replace("{id}", &id)));
    let once = || match request.starts_with('/') {
        true => drop(client.get(&url).send().unwrap().error_for_status().unwrap().bytes()),
        false => assert!(server.run(request).code < 2, "{request}"),
    };
    median((0..15).map(|_| seconds(once) * 1000.0).collect())
}

pub fn run() {
    let broker = large_cluster();
    let team = "[teams.first]\ngroups = ['g-0', 'g-1']\ntopics = ['t-0']";
    let times = [Engine::Sqlite, Engine::Postgres].map(|engine| {
        [TOPICS / 10, TOPICS].map(|topics| {
            let server = watch(&broker, engine, topics, team);
            add_history(&server, topics);
            REQUESTS.map(|request| milliseconds(&server, request))
        })
    });
    heading(&["ms", "SQLite", "ten times", "Ratio", "PostgreSQL", "ten times", "Ratio"]);
    for (index, request) in REQUESTS.iter().enumerate() {
        let cells = times.map(|[usual, large]| {
            format!("{:.1} | {:.1} | {:.1}", usual[index], large[index], large[index] / usual[index])
        });
        println!("| `{request}` | {} |", cells.join(" | "));
    }
}
