//! The OpenAPI document is true of the server, and can be browsed.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::ADMIN;
use super::company::Company;
use crate::support::browser::{Browser, Scripts};
use crate::support::{Kafka, Output, Server, variable};

/// Most requests name what exists, so that full answers are checked and not only refusals.
const SETTINGS: &str = r#"
[parameters]
"path.topic" = "{topic}"
"path.id" = "{id}"
"query.cluster" = "default"
"query.topic" = "{topic}"
"query.group" = "{group}"
"query.team" = "owners"

[checks]
# A schema cannot say that a name must exist, or that exactly one of several keys is wanted.
positive_data_acceptance.enabled = false
# A method that a path lacks gets the same 404 as a path that does not exist.
unsupported_method.enabled = false
"#;

#[test]
fn schemathesis_finds_no_fault() {
    let company = Company::start();
    let server = &company.server;
    server.write("schemathesis.toml", &company.fill(SETTINGS));
    let mut command = Command::new(Path::new(&variable("TEST_PYTHON")).with_file_name("schemathesis"));
    command.args(["run", &format!("{}/api/openapi.json", server.url), "-H", &format!("Authorization: Bearer {ADMIN}")]);
    let flags = "--phases examples,fuzzing --max-examples 10 --seed 1 --no-shrink --no-color --generation-database none \
                 --suppress-health-check all --request-timeout 120";
    let output = Output::of(command.args(flags.split(' ')).env("NO_PROXY", "*").current_dir(&server.folder));
    assert!(output.code == 0 && output.stdout.contains("passed"), "{}{}", output.stdout, output.stderr);
}

#[test]
fn the_reference_shows_each_operation_and_links_each_type() {
    let (server, browser) = (Server::start(&Kafka::shared()), Browser::start(Scripts::On));
    browser.open(&format!("{}/api", server.url));
    browser.expect("#check", "GET /api/v1/check");
    browser.expect("#usage", "Takes UsageReport");
    browser.expect("#type-UsageReport", "array of Path or null");
    let dead_links = "return [...document.querySelectorAll('a[href^=\"#\"]')].map(({hash}) => hash)
        .filter((hash) => !document.getElementById(hash.slice(1)))";
    assert_eq!(browser.evaluate(dead_links), json!([]));
    browser.assert_accessible();
}
