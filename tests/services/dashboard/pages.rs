//! What the pages say, by selector.

use reqwest::blocking::Client;
use scraper::{Html, Selector};
use serde_json::json;

use super::Shop;
use crate::support::{Kafka, Server, until};

struct Page(Html);

impl Page {
    #[track_caller]
    fn at(server: &Server, path: &str) -> Self {
        Self(Html::parse_document(&download(server, path)))
    }

    /// The words of each element that matches.
    fn all(&self, selector: &str) -> Vec<String> {
        let words = |element: scraper::ElementRef| {
            Vec::from_iter(String::from_iter(element.text()).split_whitespace()).join(" ")
        };
        self.0.select(&Selector::parse(selector).unwrap()).map(words).collect()
    }

    fn link(&self, selector: &str) -> &str {
        self.0.select(&Selector::parse(selector).unwrap()).next().unwrap().attr("href").unwrap()
    }
}

#[track_caller]
fn download(server: &Server, path: &str) -> String {
    reqwest::blocking::get(format!("{}{path}", server.url)).unwrap().error_for_status().unwrap().text().unwrap()
}

/// Returns the status, after any redirect, and the page.
fn submit(server: &Server, path: &str, form: &str, headers: &[(&str, &str)]) -> (u16, Page) {
    let request = Client::new().post(format!("{}{path}", server.url)).body(form.to_owned());
    let response = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().unwrap();
    (response.status().as_u16(), Page(Html::parse_document(&response.text().unwrap())))
}

#[test]
fn empty_pages_say_how_to_begin() {
    let server = Server::start(&Kafka::shared());
    let beginnings = [
        ("/", "lastreader deprecate"),
        ("/topics", "lastreader doctor"),
        ("/groups", "lastreader declare"),
        ("/teams", "[teams."),
    ];
    for (path, beginning) in beginnings {
        assert!(Page::at(&server, path).all("#empty pre")[0].starts_with(beginning), "{path}");
    }
}

#[test]
fn the_home_page_searches_filters_sorts_and_pages() {
    let shop = Shop::open(&json!({}));
    shop.deprecate_amount();
    let typos: Vec<_> = (10..40).map(|index| json!({"topic": shop.orders, "field": format!("typo{index}")})).collect();
    shop.post("apply", &json!({"deprecations": typos}));
    let fields =
        |query: &str| Page::at(&shop.server, &format!("/{query}")).all("[data-id=deprecation] th code:first-child");

    let home = Page::at(&shop.server, "/");
    assert_eq!(home.all(".tabs a"), ["Open 31", "Safe 0", "Waiting 0", "Unknown 30", "Blocked 1", "Closed 0"]);
    assert_eq!((home.all(".pager span"), home.all("#timeline a").len()), (vec!["1 to 25 of 31".to_owned()], 25));
    assert_eq!(home.all("[data-id=held] li")[1], format!("{} of team messaging holds up 1", shop.sms));
    assert_eq!(fields(home.link("[rel=next]")).last().unwrap(), "amount");
    assert_eq!(fields("?page=99999999999"), fields("?page=2"));
    assert_eq!(fields("?sort=topic")[..2], ["amount", "typo10"]);
    assert_eq!(fields("?show=blocked"), ["amount"]);
    assert_eq!(fields("?q=TYPO17+checkout"), ["typo17"]);

    let csv = download(&shop.server, "/deprecations.csv?show=blocked");
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(
        (rows.len(), &rows[0][9], &rows[0][12]),
        (1, "blocked", format!("{}, {}", shop.audit, shop.sms).as_str())
    );
}

#[test]
fn groups_and_topics_are_found_by_every_word_in_any_case() {
    let shop = Shop::open(&json!({}));
    shop.server.ok(&format!("declare Zähler-Ü {} --reads id", shop.orders));
    let found = |path: &str| Page::at(&shop.server, path).all("#page tbody th a");
    assert_eq!(found("/groups?q=ZÄHLER-ü+orders"), ["Zähler-Ü"]);
    assert_eq!(found("/groups?q=Messaging+default"), [shop.sms.as_str()]);
    assert_eq!(found("/groups?q=smsdefault"), [""; 0]);
    assert_eq!(found("/topics?q=CHECKOUT+orders"), [shop.orders.as_str()]);
    assert_eq!(found("/topics?q=messaging+orders"), [""; 0]);
}

#[test]
fn a_deprecation_shows_its_evidence() {
    let shop = Shop::open(&json!({}));
    let path = shop.deprecate_amount();
    let page = Page::at(&shop.server, &path);
    assert_eq!(page.all(".stages [aria-current] b"), ["migrate"]);
    let holds = [
        "group-reads · holds both steps",
        "group-unknown · holds both steps",
        "in-log · holds removal",
        "not-before · holds both steps",
    ];
    assert_eq!(page.all("#reasons small"), holds);
    assert_eq!(page.all("#groups [data-id=state]"), ["reading", "unknown"]);
    assert_eq!(page.all("#shapes li"), ["Old: with amount and no money (10)", "Both shapes (10)"]);
    assert!(page.all("#arithmetic li")[1].starts_with("Earliest: that + retention 7d"));
    assert_eq!(page.all("[data-id=partition] small"), ["offsets 0 to 19 · newest old at 9 · last carried at 19"]);
    assert_eq!(page.all(".log text[x='25.00%'], .log text[x='100.00%']"), [shop.audit.as_str(), &shop.sms]);
}

#[test]
fn a_topic_keeps_receiving_apart_from_reading() {
    let shop = Shop::open(&json!({"=A1": 2}));
    let path = format!("/topics/default/{}", shop.orders);
    let page = Page::at(&shop.server, &path);
    let row = |name: &str| page.all(&format!("#matrix [data-key='{name}'] td"));
    assert_eq!(row("amount"), ["received lately unknown", "received lately reads"]);
    assert_eq!(row("fax"), ["still ahead unknown", "received lately"]);
    assert_eq!(row("version 2"), ["still ahead unknown", "received lately reads"]);
    assert_eq!(page.all("#fields [data-key=fax] .share"), ["50%"]);
    assert_eq!(page.all("#unread .chip"), ["=A1", "fax", "money", "version"]);
    assert_eq!(
        page.all("#unread h2, #unread [data-id=unknown] a"),
        ["Fields that no group is known to read", &shop.audit]
    );

    shop.server.ok(&format!("declare {} {} --reads money.value", shop.audit, shop.orders));
    let page = Page::at(&shop.server, &path);
    assert_eq!(page.all("#unread h2, #unread .chip"), ["Fields that no group reads", "=A1", "fax", "version"]);
    assert!(download(&shop.server, &format!("{path}/fields.csv")).contains("\n\"'=A1\","));
}

#[test]
fn a_group_shows_where_its_code_contradicts_its_declaration() {
    let shop = Shop::open(&json!({}));
    for (instance, release, partition, reads) in
        [("a", "1.0", 0, "id amount"), ("b", "1.0", 1, "id amount"), ("c", "1.1", 2, "id fax")]
    {
        let reads = Vec::from_iter(reads.split(' '));
        let usage = json!({"group": shop.sms, "topic": shop.orders, "source": "typed", "instance": instance, "release": release, "partitions": [partition], "reads": reads});
        shop.post("usage", &usage);
    }
    let page = Page::at(&shop.server, &format!("/group?name={}", shop.sms));
    assert_eq!(page.all("[data-id=release] th small"), ["declared", "typed, release 1.0", "typed, release 1.1"]);
    assert_eq!(page.all("[data-key$='1.0'] [data-id=instance]").len(), 2);
    assert_eq!(page.all("[data-id=contradiction]"), ["Reads fax, which the team did not declare."]);
    assert!(shop.server.ok(&format!("status {}", shop.sms)).stdout.contains("which the team did not declare."));
}

#[test]
fn only_what_is_removed_can_be_closed() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("unused", 1, &[]);
    let server = Server::start(&kafka);
    server.ok(&format!("deprecate {topic} --whole-topic --quiet 0 --not-before 2999-01-01"));
    let path = Page::at(&server, "/").link("[data-id=deprecation] a").to_owned();
    let (status, page) = submit(&server, &format!("{path}/close"), "", &[]);
    assert!(status == 409 && page.all("[data-id=problem]")[0].contains("it must be safe"));

    assert_eq!(submit(&server, &format!("{path}/edit"), "quiet=0&not_before=&save=on", &[]).0, 200);
    until("the button", || Page::at(&server, &path).all("[data-id=close]"), |buttons| buttons.len() == 1);
    let close = || submit(&server, &format!("{path}/close"), "", &[]).1.all("[data-id=reopen]");
    until("it to close", close, |buttons| buttons.len() == 1);
    assert_eq!(Page::at(&server, "/").all(".tabs a")[5], "Closed 1");
    assert_eq!(submit(&server, &format!("{path}/reopen"), "", &[]).1.all("[data-id=reopen]"), [""; 0]);
}

#[test]
fn forms_from_other_sites_change_nothing() {
    let shop = Shop::open(&json!({}));
    let form = format!("cluster=default&topic={}&kind=field&name=fax&save=on", shop.orders);
    let elsewhere = [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "http://shop.test"),
        ("Origin", "null"),
    ];
    for header in elsewhere {
        assert_eq!(submit(&shop.server, "/deprecate", &form, &[header]).0, 403, "{header:?}");
    }
    assert_eq!(Page::at(&shop.server, "/").all("#empty h1").len(), 1);
    assert_eq!(submit(&shop.server, "/deprecate", &form, &[("Origin", &shop.server.url)]).0, 200);
    let (status, again) = submit(&shop.server, "/deprecate", &form, &[]);
    assert!(status == 409 && again.all("[data-id=problem]")[0].contains("already deprecated"));

    let response = reqwest::blocking::get(shop.url("/nowhere")).unwrap();
    let policy = response.headers()["content-security-policy"].to_str().unwrap();
    assert!(response.status() == 404 && policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
}
