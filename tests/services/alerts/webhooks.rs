use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use lastreader::app::{App, Service};
use lastreader::config::Settings;
use lastreader::domain::alert::{About, Alert, Audience, Occasion};
use lastreader::domain::time::Span;
use serde_json::json;

use super::inbox::Hooks;
use super::{ODD, Shop, text};
use crate::support::{Engine, Kafka, until};

#[test]
fn json_is_signed_and_retried_under_one_id_and_slack_gets_only_text() {
    let hooks = Hooks::start();
    let settings = format!(
        "teams.messaging.webhook = '{0}/flaky/t0ken'\nteams.messaging.webhook_secret = 's3cret'\n\
         teams.platform.webhook = '{0}/slack'\nteams.platform.webhook_format = 'slack'",
        hooks.url
    );
    let shop = Shop::open(Engine::Sqlite, &settings);
    shop.declare("sms", "amount");
    shop.declare(ODD, "amount");
    let id = shop.deprecate("");

    let slack = hooks.calls("/slack", 1)[0].json();
    assert!(text(&slack["text"]).contains("&lt;b&gt;&amp;&lt;!channel&gt;"), "{slack}");
    let name = json!({"type": "text", "text": ODD.replace("\r\n", "\\r\\n"), "style": {"bold": true, "code": true}});
    assert_eq!(slack["blocks"][0]["elements"][0]["elements"][0], name);

    let calls = hooks.calls("/flaky/t0ken", 2);
    let (headers, body) = (&calls[1].headers, &calls[1].body);
    assert_eq!((&calls[0].headers["webhook-id"], &calls[0].body), (&headers["webhook-id"], body));
    let signed = format!("{}.{}.{body}", headers["webhook-id"], headers["webhook-timestamp"]);
    let signature = BASE64_STANDARD.decode(headers["webhook-signature"].strip_prefix("v1,").unwrap()).unwrap();
    Hmac::<sha2::Sha256>::new_from_slice(b"s3cret").unwrap().chain_update(signed).verify_slice(&signature).unwrap();
    let alert = &calls[1].json()["alerts"][0];
    assert_eq!(json!([alert["kind"], alert["group"], alert["deprecation"]]), json!(["concerns", "sms", id]));
    shop.outbox(|outbox| outbox["sent"] == 2 && outbox["pending"] == 0);
    shop.keeps_secret("t0ken");
    shop.keeps_secret("s3cret");
}

#[test]
fn a_redirect_or_a_failed_handshake_is_reported_without_the_url() {
    let hooks = Hooks::start();
    let mailpit = super::inbox::Mailpit::start("");
    let settings = format!(
        "teams.platform.webhook = '{}/moved/t0ken'\nteams.messaging.webhook = 'https://127.0.0.1:{}/t0ken'\n\
         teams.mailed.emails = ['mailed@example.com']",
        hooks.url, mailpit.port
    );
    let shop = Shop::open(Engine::Sqlite, &settings);
    for (team, cause) in [("platform", "redirects are not followed"), ("messaging", "cannot reach the webhook")] {
        let output = shop.server.run(&format!("alerts test {team}"));
        assert!(output.code == 1 && output.stdout.contains(cause), "{output:?}");
    }
    assert!(hooks.calls("/elsewhere", 0).is_empty());
    shop.keeps_secret("t0ken");
    shop.server.run("alerts test mailed").fails_with("`[email] url` is not set");
}

fn a_notice_is_told_once_and_then_forgotten(engine: Engine) {
    let (hooks, kafka, folder) = (Hooks::start(), Kafka::shared(), tempfile::tempdir().unwrap());
    let database = match engine {
        Engine::Sqlite => folder.path().join("db").display().to_string(),
        Engine::Postgres => engine.new_database(),
    };
    let settings = format!(
        "database = '{database}'\nrefresh = '200ms'\nemail.gather = '1h'\n\
         clusters.default = {{ brokers = '{}', only_topics = [] }}\nteams.platform = {{ topics = ['*'], webhook = '{}/' }}",
        kafka.brokers, hooks.url
    );
    let open = || std::sync::Arc::new(App::open(Settings::parse(&settings).unwrap()).unwrap());
    let tell = |app: &App, key: &str| {
        let (headline, about) = (key.to_owned(), About::topic("default", "orders"));
        let alert = Alert { kind: Occasion::Drift, headline, details: Vec::new(), action: "Look.".to_owned(), about };
        app.store.write(|db| app.tell_once(db, Audience::owner_of("orders"), key, &alert)).unwrap()
    };
    let sent = |app: &App| app.alerts_view(&Default::default()).unwrap().sent;

    let app = open();
    assert_eq!(["a", "b", "a"].map(|key| tell(&app, key)), [true, true, false]);
    // Only now, or a pass could load the first notice alone and then see the clock jump.
    let service = Service::start(&app).unwrap();
    app.advance_clock(Span::minutes(60));
    assert_eq!(hooks.calls("/", 1)[0].json()["subject"], "a, and 1 more");
    until("the record", || sent(&app), |sent| *sent == 1);
    assert!(!tell(&app, "a"));
    drop(service);

    let later = open();
    later.advance_clock(Span::days(91));
    let _service = Service::start(&later).unwrap();
    until("pruning", || sent(&later), |sent| *sent == 0);
    assert!(tell(&later, "a"));
}

#[test]
fn notices_on_sqlite() {
    a_notice_is_told_once_and_then_forgotten(Engine::Sqlite);
}

#[test]
fn notices_on_postgres() {
    a_notice_is_told_once_and_then_forgotten(Engine::Postgres);
}
