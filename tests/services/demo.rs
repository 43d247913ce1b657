//! `lastreader demo`, which needs no server but its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{Output, lastreader, until};

struct Demo(Child);

impl Drop for Demo {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
fn amount_goes_from_blocked_to_safe() {
    let mut demo = Demo(lastreader("demo --listen 127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(demo.0.stdout.take().unwrap()).lines();
    let url = lines.next().unwrap().unwrap().rsplit(' ').next().unwrap().to_owned();
    let run = |arguments: &str| Output::of(lastreader(arguments).env("LASTREADER_SERVER", &url));
    let verdict = || {
        serde_json::from_str::<Value>(&run("check orders --field amount --json").stdout).unwrap_or_default()["verdict"]
            .take()
    };
    until("blocked", verdict, |verdict| verdict == "blocked");

    let sources = || {
        run("status sms --json").json()["topics"][0]["usage"]
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["source"].to_string())
            .collect::<String>()
    };
    until("reported usage beside declared", sources, |sources| {
        sources.contains("declared") && sources.contains("typed")
    });
    let stages = || {
        run("deprecations --json")
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["stage"].to_string())
            .collect::<String>()
    };
    until("removals at several stages", stages, |stages| {
        ["expand", "migrate", "drain", "removed"].iter().all(|stage| stages.contains(stage))
    });

    until("every team to migrate", verdict, |verdict| verdict == "waiting" || verdict == "safe");
    until("safe", verdict, |verdict| verdict == "safe");
    let orders = run("topics orders --json").json();
    assert!(orders["retained"].as_u64() < orders["census"]["messages"].as_u64(), "no message has left the log");
}
