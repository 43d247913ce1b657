use serde_json::json;

use super::inbox::Mailpit;
use super::{ODD, Shop};
use crate::support::browser::{Browser, Scripts};
use crate::support::{Engine, until};

#[test]
fn the_calendar_and_the_badge_follow_the_verdict() {
    let shop = Shop::open(Engine::Sqlite, "teams.other.groups = []");
    shop.declare(&format!("sms {ODD}"), "amount");
    let id = shop.deprecate("--not-before 2999-03-01");
    let badge = |query: &str| shop.get(&format!("/deprecations/{id}/badge.svg{query}"));
    assert_eq!(badge("").headers()["content-type"], "image/svg+xml");
    assert!(badge("?step=stop-writing").text().unwrap().contains("<title>stop-writing: blocked</title>"));
    assert_eq!(shop.get("/deprecations/0123/badge.svg").status(), 404);

    let calendar = |query: &str| shop.get(&format!("/calendar.ics{query}")).text().unwrap();
    let feed = calendar("?team=messaging");
    assert!(feed.split("\r\n").all(|line| line.len() <= 75 && !line.contains(['\r', '\n'])), "{feed}");
    let feed = feed.replace("\r\n ", "");
    for line in ["DTSTART;VALUE=DATE:29990301", "DTEND;VALUE=DATE:29990302", &format!("UID:{id}-promised@lastreader")] {
        assert!(feed.lines().any(|own| own == line), "no {line} in {feed}");
    }
    assert!(feed.contains(r"sms a\\r\\nBcc: spy@example.com <b>&<!channel> =?utf-8?b?aGk=?=\;\, reads"), "{feed}");
    assert_eq!((feed.matches("BEGIN:VEVENT").count(), calendar("?team=other").contains("VEVENT")), (1, false));

    shop.declare(&format!("sms {ODD}"), "money");
    let shows = |verdict: &str| until(verdict, || badge("").text().unwrap(), |svg| svg.contains(verdict));
    shows("remove: waiting, earliest 1 Mar 2999");
    shop.deprecate("--not-before none");
    shows("remove: safe");
    assert!(!calendar("").contains("VEVENT"));

    shop.server.ok(&format!("deprecate {} --field amount --quiet 30d", shop.orders));
    until("a forecast", || calendar(""), |feed| feed.contains("SUMMARY:Earliest date to remove amount"));
}

/// A calendar is kept for an hour, so it could go on saying so after the verdict had changed.
#[test]
fn the_calendar_never_says_that_a_step_is_safe() {
    let shop = Shop::open(Engine::Sqlite, "");
    shop.kafka.produce(&shop.orders, [json!({"amount": 5})]);
    shop.declare("sms", "money");
    let which = format!("{} --field amount", shop.orders);
    shop.server.ok(&format!("deprecate {which} --quiet 0"));
    shop.server.expect(&format!("{which} --step stop-writing"), "safe");
    let calendar = || shop.get("/calendar.ics").text().unwrap().replace("\r\n ", "");
    let feed = until("a forecast", calendar, |feed| feed.contains("SUMMARY:Earliest date to remove amount"));
    assert!(!feed.contains("may stop writing amount now"), "{feed}");
}

#[test]
fn the_page_shows_what_was_sent_and_what_failed() {
    let mailpit = Mailpit::start("--smtp-allowed-recipients @example.com$");
    let contacts = "teams.platform.emails = ['platform@example.com', 'gone@refused.example']";
    let shop = Shop::open(Engine::Sqlite, &format!("email.url = 'smtp://127.0.0.1:{}'\n{contacts}", mailpit.port));
    let browser = Browser::start(Scripts::On);
    browser.open(&format!("{}/alerts", shop.server.url));
    browser.expect("[data-id=contacts]", "cannot be reached");
    browser.follow("button[value=platform]");
    browser.expect("[data-id=outbox]", "A test of the alerts for platform");
    mailpit.mail("platform@example.com", 1);

    shop.declare(ODD, "amount");
    shop.deprecate("");
    browser.expect("[data-id=unowned]", "<b>&<!channel>");
    browser.expect("nav[aria-label='Filter the outbox']", "2 failed");
    browser.assert_accessible();
    browser.follow("a[href='/alerts?status=failed']");
    let failed = browser.text("[data-id=outbox]");
    assert!(failed.contains("<b>&<!channel>") && failed.contains("refused it") && !failed.contains("platform@"));
}
