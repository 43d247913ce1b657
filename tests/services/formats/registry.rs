//! The registry client: signing in, and telling a schema that is gone from one that is out of reach.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use lastreader::domain::schema_id::SchemaId;
use lastreader::registry::{Miss, Registry};
use serde_json::{Value, json};

use super::stand_in::StandIn;
use crate::support::{Output, until, variable};

const SCHEMA: &str = r#"{"schema": "\"int\""}"#;

fn open(url: &str, auth: &str, folder: &Path) -> anyhow::Result<Registry> {
    Registry::new(&url.to_owned().into(), &toml::from_str(auth).unwrap(), folder)
}

fn client(url: &str) -> Registry {
    open(url, "", Path::new("")).unwrap()
}

fn miss(registry: &Registry, id: u32) -> Miss {
    registry.schema(SchemaId::Number(id), "orders").unwrap_err()
}

#[test]
fn signs_in_with_a_password_or_a_token() {
    let (server, folder) = (StandIn::start(|_| Some((200, "[]".into()))), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("token"), "from-file\r\n").unwrap();
    let with_user = server.url.replace("//", "//ann:p%40ss@");
    let cases = [
        (&with_user, "", "authorization: Basic YW5uOnBAc3M="),
        (&server.url, "username = 'ann'\npassword = 'p@ss'", "authorization: Basic YW5uOnBAc3M="),
        (&server.url, "token = 'abc'", "authorization: Bearer abc"),
        (&server.url, "token_file = 'token'", "authorization: Bearer from-file"),
        (&server.url, "headers = { target-sr-cluster = 'lsrc-1' }", "target-sr-cluster: lsrc-1"),
    ];
    for (url, auth, header) in cases {
        let registry = open(url, auth, folder.path()).unwrap();
        assert_eq!((registry.check(), registry.url()), (Ok(()), server.url.as_str()));
        assert!(server.requests().pop().unwrap().headers.contains(&header.to_owned()), "{header}");
    }
}

#[test]
fn wrong_settings_are_refused_without_quoting_them() {
    let cases = [
        ("ann:hunter2@localhost:8081", "", "starts with http://"),
        ("http://ann:12/hunter2@localhost", "", "percent-encode"),
        ("http://localhost", "password = 'hunter2'", "a username with its password"),
        ("http://localhost", "headers = { a = \"hunter2\\n\" }", "not a valid header"),
        ("https://localhost", "key_file = 'key.pem'", "go together"),
        ("https://localhost", "ca_file = 'missing.pem'", "cannot read missing.pem"),
    ];
    for (url, auth, cause) in cases {
        let error = format!("{:#}", open(url, auth, Path::new("")).err().unwrap());
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn trusts_a_private_authority_and_shows_a_client_certificate() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["server", "client"] {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        );
        Output::of(Command::new("openssl").args(arguments.split(' ')).current_dir(&folder)).succeeds();
    }
    let mut server = Command::new(variable("TEST_PYTHON"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/formats/tls_registry.py"))
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (trust, identity) = ("ca_file = 'server.pem'\n", "certificate_file = 'client.pem'\nkey_file = 'client.key'");
    let answers = [trust, identity, &format!("{trust}{identity}")].map(|auth| {
        open(&format!("https://127.0.0.1:{port}"), auth, folder.path()).is_ok_and(|own| own.check().is_ok())
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(answers, [false, false, true]);
}

#[test]
fn only_the_registrys_own_word_makes_a_schema_gone() {
    let real = client(&variable("TEST_REGISTRY"));
    assert_eq!([999_999, 1 << 30, u32::MAX].map(|id| miss(&real, id)), [Miss::Gone, Miss::Gone, Miss::Gone]);
    for id in [SchemaId::Global(999_999), SchemaId::Guid(7)] {
        assert_eq!(real.schema(id, "orders").unwrap_err(), Miss::Gone);
    }
    for status in [0, 200, 302, 401, 403, 404, 429, 500, 503] {
        let server = StandIn::start(move |_| Some((status, "<html>hunter2</html>".into())));
        let impatient = client(&server.url.replace("//", "//ann:hunter2@")).with_patience(Duration::ZERO);
        let found = miss(&impatient, 1 << 30);
        assert!(matches!(&found, Miss::Unavailable(why) if !why.contains("hunter2")), "{status}: {found:?}");
    }
}

#[test]
fn a_schema_that_a_working_registry_refuses_is_waited_for_but_not_for_ever() {
    let server = StandIn::start(|request| request.target.starts_with("/schemas").then(|| (403, "{}".into())));
    let registry = client(&server.url).with_patience(Duration::from_secs(1));
    assert_eq!(miss(&registry, 1 << 30), Miss::Refused);
    assert!(matches!(miss(&registry, 7), Miss::Unavailable(why) if why.contains("403 Forbidden")));
    until("the wait to end", || miss(&registry, 7), |miss| *miss == Miss::Refused);
}

#[test]
fn a_topic_of_unframed_binary_does_not_flood_the_registry() {
    let server = StandIn::start(|_| Some((404, r#"{"error_code": 40403}"#.into())));
    let registry = client(&server.url);
    assert!((0..1000).all(|stray| miss(&registry, (1 << 30) + stray) == Miss::Gone));
    assert_eq!(server.requests().len(), 100);
    server.answer_with(|request| Some((200, if request.target.contains("versions") { "[]" } else { SCHEMA }.into())));
    assert!(registry.schema(SchemaId::Number(7), "orders").is_ok());
    assert!(registry.schema(SchemaId::Number(1 << 30), "returns").is_ok());
}

#[test]
fn a_passing_failure_is_tried_again_and_a_lasting_one_is_left_alone() {
    let failures = [(503, "{}"), (404, r#"{"error_code": 40403}"#), (404, r#"{"error_code": 40403}"#), (0, "")];
    let count = AtomicUsize::new(0);
    let server = StandIn::start(move |request| {
        let whole = (200, if request.target.contains("versions") { "[]" } else { SCHEMA });
        let (status, body) = failures.get(count.fetch_add(1, Ordering::Relaxed)).copied().unwrap_or(whole);
        Some((status, body.to_owned()))
    });
    let registry = client(&server.url);
    assert_eq!(registry.schema(SchemaId::Number(1), "orders").unwrap().text, "\"int\"");

    server.answer_with(|_| Some((503, String::new())));
    let before = server.requests().len();
    assert!((0..100).all(|id| matches!(miss(&registry, id + 1), Miss::Unavailable(_))));
    assert!(server.requests().len() - before < 100);
}

#[test]
fn the_version_is_that_of_the_topics_own_subject() {
    let cases = [
        (json!([["returns-value", 1], ["orders-value", 9], ["orders-key", 2], ["orders-value", 4]]), Some("4")),
        (json!([["orders-v2-value", 1], [":.eu:orders-shop.Order", 2], ["shop.Order", 3]]), Some("2")),
        (json!([["returns-value", 1], ["shop.Order", 3]]), Some("3")),
        (json!([["source.orders-value", 5]]), Some("5")),
        (json!([["a-value", 1], ["b-value", 2]]), None),
    ];
    for (pairs, expected) in cases {
        let named = |pair: &Value| json!({"subject": pair[0], "version": pair[1]});
        let versions = pairs.as_array().unwrap().iter().map(named).collect::<Value>().to_string();
        let server = StandIn::start(move |request| {
            Some((200, if request.target.contains("versions") { versions.clone() } else { SCHEMA.into() }))
        });
        let registered = client(&server.url).schema(SchemaId::Number(1), "orders").unwrap();
        assert_eq!(registered.version("orders", Some("shop.Order")), expected, "{pairs}");
    }
}
