//! What people come to do, in a real browser.

use serde_json::json;

use super::Shop;
use crate::support::browser::{Browser, Scripts};

fn value(browser: &Browser, field: &str) -> serde_json::Value {
    browser.evaluate(&format!("return document.querySelector('{field}').value"))
}

fn a_platform_team_plans_a_removal(scripts: Scripts) {
    let (shop, browser) = (Shop::open(&json!({})), Browser::start(scripts));
    browser.open(&shop.url("/"));
    browser.expect("#empty", "Nothing is deprecated yet");
    browser.follow("#empty a");
    browser.follow("[data-id=topic] a");
    browser.follow("#fields [data-key=amount] .actions a");

    browser.fill("#replacement", "money");
    browser.fill("#note", "Prices need\na currency.");
    browser.fill("#quiet", "soon");
    browser.follow("[name=save]");
    browser.expect("#quiet-hint", "is not a duration");
    assert_eq!(
        ["#replacement", "#note", "#quiet"].map(|field| value(&browser, field)),
        ["money", "Prices need\na currency.", "soon"]
    );
    browser.fill("#quiet", "0");
    browser.follow("[name=preview]");
    browser.expect("#preview", &format!("{} reads amount", shop.sms));
    assert_eq!(shop.server.ok("deprecations --json").json(), json!([]));
    browser.follow("[name=save]");
    browser.expect("[data-id=stop-writing]", "blocked");
    let amount = format!("{} --field amount", shop.orders);
    shop.server.expect(&amount, "blocked: group-reads group-unknown in-log");

    browser.follow(&format!("#groups [data-key='{}'] [data-id=waive]", shop.sms));
    browser.fill("#because", "It is being shut down");
    browser.fill("#until", "yesterday");
    browser.follow("main button");
    browser.expect("[data-id=problem]", "has already passed");
    assert_eq!(value(&browser, "#because"), "It is being shut down");
    browser.fill("#until", "in 30 days");
    browser.follow("main button");
    browser.expect("[data-id=waiver]", "It is being shut down");
    let page = browser.url();

    browser.follow(&format!("#groups [data-key='{}'] th a", shop.audit));
    browser.follow("[data-id=retire]");
    browser.fill("#because", "Deleted last year");
    browser.follow("main button");
    browser.expect("#topics", "Deleted last year");

    browser.open(&page);
    browser.follow("[data-id=edit]");
    assert_eq!(value(&browser, "#replacement"), "money");
    browser.fill("#rollout", "2 days");
    browser.follow("[name=save]");
    browser.expect("#history", "changed rollout from 0s to 2d");
    browser.expect("[data-id=stop-writing]", "The producer may stop writing amount now.");
    browser.expect("[data-id=remove]", "Everyone may delete amount between");
    browser.follow("[data-id=waiver] button");
    browser.expect("[data-id=stop-writing]", "blocked");

    browser.follow("[data-id=withdraw]");
    browser.follow("main button");
    browser.expect("#history", "withdrew the deprecation of amount");
}

#[test]
fn a_platform_team_plans_a_removal_with_scripts() {
    a_platform_team_plans_a_removal(Scripts::On);
}

#[test]
fn a_platform_team_plans_a_removal_without_scripts() {
    a_platform_team_plans_a_removal(Scripts::Off);
}

/// A team finds its own page, and another follows the link to its group that an alert has.
#[test]
fn consumer_teams_check_their_migrations_and_answer() {
    for scripts in [Scripts::On, Scripts::Off] {
        let (shop, browser) = (Shop::open(&json!({})), Browser::start(scripts));
        shop.deprecate_amount();
        browser.open(&shop.url("/teams"));
        browser.expect("#unowned", &shop.audit);
        browser.follow("[data-key=messaging] a");
        browser.expect("h1", "Team messaging has 1 thing to do");
        browser.expect("[data-id=advice]", "switch to money with amount as a fallback");
        browser.expect("[data-id=deadline]", "1 Mar 2999");
        browser.fill("[name=migrating_by]", "01/02/2999");
        browser.follow("[value=migrating]");
        browser.expect("[data-id=problem]", "could mean 2999-02-01 or 2999-01-02");
        assert_eq!(value(&browser, "#migrating_by"), "01/02/2999");
        browser.fill("#migrating_by", "1 Feb 2999");
        browser.follow("[value=migrating]");
        assert_eq!(browser.url(), shop.url("/team?name=messaging"));
        browser.expect("[data-id=answer]", "migrating by 1 Feb 2999");

        browser.open(&shop.url(&lastreader::app::views::links::group("default", &shop.audit)));
        browser.expect("h1", "must act on 1 deprecation");
        browser.follow("[value=not-affected]");
        browser.expect("h1", "holds nothing up");
        shop.server.ok(&format!("status {}", shop.audit));
        browser.follow("[value=retract]");
        browser.expect("[data-id=state]", "unknown");
    }
}

#[test]
fn a_refresh_leaves_typing_focus_and_open_sections_alone() {
    let (mut shop, browser) = (Shop::open(&json!({})), Browser::start(Scripts::On));
    shop.deprecate_amount();
    for declarer in 0..7 {
        shop.server.ok(&format!("declare {} {} --reads id,f{declarer} --as app-{declarer}", shop.sms, shop.orders));
    }
    browser.open(&shop.url(&format!("/group?name={}", shop.sms)));
    browser.click("#history summary");
    browser.fill("[name=migrating_by]", "in two wee");

    // A new card comes ahead of the one that is being typed into, whose form the server no longer sends.
    shop.server.ok(&format!("deprecate {} --field id", shop.orders));
    shop.server.ok(&format!("declare {} {} --reads id,money --fallbacks amount", shop.sms, shop.orders));
    browser.expect("[data-id=migration]:last-of-type [data-id=state]", "fallback");
    let seen =
        browser.evaluate("return [document.activeElement.value, document.querySelector('#history details').open]");
    assert_eq!(seen, json!(["in two wee", true]));

    shop.server.stop("KILL");
    browser.expect("#offline", "may be out of date");
}

#[test]
fn every_page_is_accessible_and_keeps_names_as_text() {
    const MARKUP: &str = "<img src=x>\"'&`";
    let long = "w".repeat(120);
    let (shop, browser) = (Shop::open(&json!({MARKUP: 1, long.as_str(): 1})), Browser::start(Scripts::On));
    let (group, amount) = (format!("{MARKUP}{long}"), shop.deprecate_amount());
    let usage = json!({"group": group, "topic": shop.orders, "source": "typed", "reads": ["amount"], "release": MARKUP, "instance": group});
    shop.post("usage", &usage);
    shop.post("deprecations", &json!({"topic": shop.orders, "event": group, "owner": group, "note": MARKUP}));
    let (topic, name) = (&shop.orders, lastreader::app::views::links::encoded(&group));
    let pages = [
        "/".to_owned(),
        amount.clone(),
        format!("{amount}/edit"),
        format!("{amount}/waive?group={name}"),
        format!("{amount}/answer?group={name}"),
        format!("/deprecate?cluster=default&topic={topic}&kind=event&name={name}"),
        format!("/topics?q={name}"),
        format!("/topics/default/{topic}"),
        "/groups".to_owned(),
        format!("/group?name={name}"),
        format!("/retire?group={name}"),
        "/teams".to_owned(),
        format!("/team?name={name}"),
        format!("/team?name=no{name}"),
    ];
    for path in pages {
        browser.open(&shop.url(&path));
        let look = "const main = document.querySelector('main');
            return [main.querySelector('img[src=x]'), (main.textContent + main.querySelector('[name=q]')?.value).includes('<img src=x>')]";
        assert_eq!(browser.evaluate(look), json!([null, true]), "{path}");
        browser.assert_accessible();
    }
}
