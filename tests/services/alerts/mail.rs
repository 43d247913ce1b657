use std::collections::BTreeSet;

use scraper::{Html, Selector};
use serde_json::json;

use super::inbox::{Mailpit, PASSWORD};
use super::{ODD, Shop, text};
use crate::support::{Engine, Server, until};

const PLATFORM: &str = "platform@example.com";
const MESSAGING: &str = "messaging@example.com";

fn contacts(mailpit: &Mailpit) -> String {
    format!(
        "email.url = 'smtp://127.0.0.1:{}'\nteams.platform.emails = ['Platform <{PLATFORM}>']\n\
         teams.messaging.emails = ['{MESSAGING}', 'gone@refused.example', '{MESSAGING}']\n",
        mailpit.port
    )
}

#[test]
fn a_migration_is_told_from_start_to_end_and_a_restart_repeats_nothing() {
    let mailpit = Mailpit::start("--smtp-allowed-recipients @example.com$");
    let mut shop = Shop::open(Engine::Sqlite, &contacts(&mailpit));
    shop.declare("sms", "amount");
    shop.declare("sms-eu", "amount");
    let id = shop.deprecate("");
    let mail = mailpit.mail(MESSAGING, 1);
    let subject =
        format!("[lastreader] sms-eu is affected by the plan to remove amount on {}, and 1 more", shop.orders);
    assert_eq!(mail["Subject"], subject);
    for part in ["Text", "HTML"].map(|part| text(&mail[part])) {
        assert!(["What to do", "switch to", "sms-eu", "localhost:8780/group?"].iter().all(|own| part.contains(own)));
    }
    let outbox = shop.outbox(|outbox| outbox["failed"] == 1);
    assert!(outbox.to_string().contains("the mail server refused it: permanent error (550)"), "{outbox}");

    shop.declare("sms", "money");
    shop.declare("sms-eu", "money");
    let mail = mailpit.mail(PLATFORM, 1);
    assert!(text(&mail["Subject"]).contains("It is safe to") && text(&mail["Text"]).contains(&id), "{mail}");

    shop.outbox(|outbox| outbox["pending"] == 0);
    let stopped_at = chrono::Utc::now();
    shop.server.stop("KILL");
    until("the evidence to go stale", || chrono::Utc::now() - stopped_at, |down| down.num_seconds() > 3);
    shop.server.resume();
    shop.server.expect(&format!("{} --field amount", shop.orders), "safe");
    shop.declare("stray", "amount");
    let mail = mailpit.mail(PLATFORM, 2);
    assert!(text(&mail["Subject"]).contains("no longer safe"), "{mail}");
    assert!(text(&mail["Text"]).contains("because no team owns `stray`"), "{mail}");
    assert_eq!(shop.outbox(|_| true)["unowned"], json!([{"cluster": "default", "name": "stray"}]));
    mailpit.mail(MESSAGING, 1);
}

#[test]
fn an_outage_and_a_restart_lose_nothing_and_keep_the_order() {
    let mut mailpit = Mailpit::start("");
    let mut shop = Shop::open(Engine::Sqlite, &contacts(&mailpit));
    mailpit.stop();
    shop.declare("sms", "money");
    shop.deprecate("");
    let failed_once = shop.outbox(|outbox| outbox["deliveries"][0]["problem"].is_string());
    assert!(text(&failed_once["deliveries"][0]["problem"]).starts_with("cannot talk to the mail server"));
    shop.deprecate("--not-before 2999-01-01");
    shop.outbox(|outbox| outbox["pending"] == 2);

    shop.server.stop("TERM");
    mailpit.resume();
    shop.server.resume();
    let later = mailpit.mail(PLATFORM, 2);
    assert!(text(&later["Subject"]).contains("no longer safe"), "{later}");
    let id = format!("{}@localhost", text(&failed_once["deliveries"][0]["id"]));
    assert_eq!(mailpit.mails_to(PLATFORM)[0]["MessageID"], id);
}

#[test]
fn two_instances_send_each_mail_once_through_a_failing_server() {
    let mailpit = Mailpit::start("");
    mailpit.fail(100);
    let addresses: Vec<_> = (0..30).map(|number| format!("person{number}@example.com")).collect();
    let settings = format!("email.url = 'smtp://127.0.0.1:{}'\nteams.messaging.emails = {addresses:?}", mailpit.port);
    let shop = Shop::open(Engine::Postgres, &settings);
    let shared = std::fs::read_to_string(shop.server.folder.path().join("lastreader.toml")).unwrap();
    let _second = Server::start_with(&shop.kafka, Engine::Sqlite, &shared);
    shop.declare("sms", "amount");
    shop.deprecate("");
    shop.outbox(|outbox| outbox["deliveries"].to_string().matches("transient error (451)").count() == 30);
    mailpit.fail(0);
    let outbox = shop.outbox(|outbox| outbox["pending"] == 0);
    let ids: BTreeSet<_> = addresses.iter().map(|to| mailpit.mail(to, 1)["MessageID"].to_string()).collect();
    assert_eq!((ids.len(), &outbox["sent"]), (30, &json!(30)));
    assert_eq!(outbox["unheard"].as_array().unwrap().len(), 1, "the owner has no contact");
}

#[test]
fn the_digest_has_only_the_teams_open_items_and_is_not_sent_without_any() {
    let mailpit = Mailpit::start("");
    let idle = "email.digest = '*/2 * * * * *'\nteams.idle = { groups = ['crm'], emails = ['idle@example.com'] }";
    let shop = Shop::open(Engine::Sqlite, &(contacts(&mailpit) + idle));
    for (group, reads) in [("sms", "amount"), ("stray", "amount"), ("crm", "id")] {
        shop.declare(group, reads);
    }
    shop.deprecate("");
    let digests = || {
        let mails = mailpit.mails_to(MESSAGING).into_iter();
        Vec::from_iter(mails.filter(|mail| mail["Subject"] == "[lastreader] 1 open item for messaging"))
    };
    let digest = until("two digests", digests, |digests| digests.len() >= 2).remove(0);
    assert!(text(&digest["Text"]).contains("`sms` holds up") && !text(&digest["Text"]).contains("stray"), "{digest}");
    assert!(mailpit.mails_to("idle@example.com").is_empty());

    assert!(shop.server.ok("alerts preview platform").stdout.contains("2 open items for platform"));
    assert!(shop.server.ok("alerts preview idle").stdout.contains("no open items"));
    shop.server.run("alerts preview platfrom").fails_with("Did you mean `platform`?");
}

#[test]
fn a_name_stays_text_in_headers_and_both_parts() {
    let mailpit = Mailpit::start("");
    let shop = Shop::open(Engine::Sqlite, &contacts(&mailpit));
    shop.declare(ODD, "amount");
    shop.deprecate("");
    let mail = mailpit.mail(PLATFORM, 1);
    let shown = ODD.replace("\r\n", "\\r\\n");
    assert!(text(&mail["Subject"]).contains(&shown.replace("=?", "= ?")), "{mail}");
    assert!(text(&mail["Text"]).contains(&shown), "{mail}");
    let headers = mailpit.get(&format!("message/{}/headers", text(&mail["ID"])));
    assert_eq!((headers.get("Bcc"), &headers["Auto-Submitted"]), (None, &json!(["auto-generated"])));
    let html = Html::parse_document(text(&mail["HTML"]));
    let name = html.select(&Selector::parse("h2 code").unwrap()).next().unwrap();
    assert_eq!(name.text().collect::<String>(), shown);
}

/// What `alerts test` prints, which is `sent` exactly when the mail arrived.
fn test_send(mailpit: &Mailpit, url: &str, password: &str, trusted: bool) -> String {
    let trust = format!("email.ca_file = '{}'", mailpit.folder.path().join("cert.pem").display());
    let settings = format!(
        "email.url = '{}'\nemail.password = '{password}'\nteams.platform.emails = ['{PLATFORM}']\n{}",
        url.replace("PORT", &mailpit.port.to_string()),
        if trusted { trust.as_str() } else { "" }
    );
    let (shop, before) = (Shop::open(Engine::Sqlite, &settings), mailpit.mails_to(PLATFORM).len());
    let output = shop.server.run("alerts test platform --json");
    assert_eq!(mailpit.mails_to(PLATFORM).len() - before, usize::from(output.code == 0), "{output:?}");
    shop.keeps_secret(password);
    output.json()[0]["problem"].as_str().unwrap_or("sent").to_owned()
}

const WITH_TLS: &str = "--smtp-tls-cert cert.pem --smtp-tls-key key.pem --smtp-auth-file users";

#[test]
fn starttls_checks_the_certificate_and_the_password() {
    let mailpit = Mailpit::start(&format!("{WITH_TLS} --smtp-require-starttls"));
    let url = "smtp://me@localhost:PORT?tls=required";
    assert_eq!(test_send(&mailpit, url, PASSWORD, true), "sent");
    assert!(test_send(&mailpit, url, "a-wrong-one", true).contains("535"));
    assert!(test_send(&mailpit, url, PASSWORD, false).contains("certificate verify failed"));
    assert_eq!(test_send(&mailpit, "smtp://me@localhost:PORT", PASSWORD, false), "sent");
}

#[test]
fn implicit_tls_checks_the_name_on_the_certificate() {
    let mailpit = Mailpit::start(&format!("{WITH_TLS} --smtp-require-tls"));
    assert_eq!(test_send(&mailpit, "smtps://me@localhost:PORT", PASSWORD, true), "sent");
    assert!(test_send(&mailpit, "smtps://me@127.0.0.1:PORT", PASSWORD, true).contains("certificate verify failed"));
}

#[test]
fn a_server_without_tls_gets_no_password_where_tls_is_required() {
    let mailpit = Mailpit::start("--smtp-auth-file users --smtp-auth-allow-insecure");
    assert!(test_send(&mailpit, "smtp://me@localhost:PORT?tls=required", PASSWORD, true).contains("STARTTLS"));
}
