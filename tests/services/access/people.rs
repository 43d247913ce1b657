//! Signing in with OpenID Connect, in Chromium.

use super::provider::{CLIENT_SECRET, Provider};
use super::{get, run_as, teams};
use crate::support::browser::{Browser, Scripts};
use crate::support::{Engine, Kafka, Server, free_port};

fn start(kafka: &Kafka, secret: &str) -> (Provider, Server) {
    let address = format!("127.0.0.1:{}", free_port());
    let provider = Provider::start(&format!("http://{address}"));
    let settings = format!(
        "listen = '{address}'\npublic_url = 'http://{address}'\n{}\
         [oidc]\nissuer = '{}'\nclient_id = 'dashboard'\nclient_secret = '{secret}'\n\
         admins = ['ops']\nreaders = ['staff']\nteams.texts = ['messaging']",
        teams(&kafka.prefix),
        provider.issuer
    );
    (provider, Server::start_with(kafka, Engine::Sqlite, &settings))
}

fn sign_in(browser: &Browser, login: &str) {
    browser.follow("[data-id=provider]");
    browser.fill("[name=login]", login);
    browser.follow("button");
}

#[test]
fn people_get_the_roles_of_their_groups() {
    let (provider, server) = start(&Kafka::shared(), CLIENT_SECRET);
    let browser = Browser::start(Scripts::On);
    let wanted = format!("{}/tokens?from=a%20link", server.url);
    browser.open(&wanted);
    browser.assert_accessible();
    sign_in(&browser, "admin+ops");
    assert_eq!(browser.url(), wanted);
    browser.expect("[data-id=visitor]", "admin@example.com · admin");
    assert_eq!(browser.evaluate("return document.cookie"), "");

    browser.fill("#name", "<b>ci</b>");
    browser.follow("[data-id=new-token] button");
    let token = browser.text("[data-id=secret]");
    browser.expect("[data-id=token]", "<b>ci</b>");
    browser.expect("[data-id=token]", "by admin@example.com");
    browser.assert_accessible();
    run_as(&token, &server, "topics").succeeds();
    browser.follow("[data-id=token] button");
    run_as(&token, &server, "topics").fails_with("revoked");

    for (login, role) in [("member+staff+messaging", "team (texts)"), ("userinfo+staff+admin", "read")] {
        browser.follow(".visitor button");
        sign_in(&browser, login);
        browser.expect("[data-id=visitor]", &format!("@example.com · {role}"));
        browser.open(&wanted);
        browser.expect("[data-id=problem]", "may not");
    }
    browser.follow(".visitor button");
    for (login, problem) in [("outsider+texts", "is in no group that has a role here"), ("", "access_denied")] {
        sign_in(&browser, login);
        browser.expect("[data-id=problem]", problem);
    }

    browser.open(&format!("{}/sign-in?next=//localhost:1/", server.url));
    sign_in(&browser, "reader+staff");
    assert_eq!(browser.url(), format!("{}/", server.url));
    drop(provider);
    let down = get(&server, "/sign-in/start").send().unwrap().text().unwrap();
    assert!(down.contains("Connection refused"), "{down}");
    assert!(!server.log().contains("hunter2"));
}

/// Plays a browser's part at the provider, and returns the attempt's cookie and the path that it is sent back to.
fn visit_provider(server: &Server, change: impl Fn(String) -> String) -> (String, String) {
    let client = reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let client = client.build().unwrap();
    let mut cookies = Vec::new();
    let mut step = |request: reqwest::blocking::RequestBuilder| {
        let response = request.header("cookie", cookies.join("; ")).send().unwrap();
        let set = response.headers().get_all("set-cookie").iter();
        cookies.extend(set.map(|cookie| cookie.to_str().unwrap().split(';').next().unwrap().to_owned()));
        response.url().join(response.headers()["location"].to_str().unwrap()).unwrap()
    };
    let authorize = step(get(server, "/sign-in/start"));
    let login = step(client.get(change(authorize.into())));
    let resume = step(client.post(login).body("login=admin%2Bops"));
    let back = step(client.get(resume));
    (cookies.remove(0), back.as_str().strip_prefix(&server.url).unwrap().to_owned())
}

fn come_back(server: &Server, (cookie, path): &(String, String)) -> Result<(), String> {
    let response = get(server, path).header("cookie", cookie).send().unwrap();
    if response.headers().contains_key("set-cookie") { Ok(()) } else { Err(response.text().unwrap()) }
}

#[test]
fn a_code_counts_once_and_only_in_the_browser_that_asked_for_it() {
    let (_provider, server) = start(&Kafka::shared(), CLIENT_SECRET);
    let refused = |visit, cause| assert!(come_back(&server, &visit).unwrap_err().contains(cause), "{cause}");
    let [first, second] = [(); 2].map(|()| visit_provider(&server, |url| url));
    refused((String::new(), first.1.clone()), "did not start that sign-in");
    refused((second.0.clone(), first.1.clone()), "did not start that sign-in");
    assert_eq!(come_back(&server, &first), Ok(()));
    refused(first, "invalid_grant");
    refused(visit_provider(&server, |url| url.replace("nonce=", "nonce=x")), "nonce");
    refused(visit_provider(&server, |url| url.replace("code_challenge=", "code_challenge=x")), "invalid_grant");
}

#[test]
fn a_wrong_client_secret_is_named_and_not_shown() {
    let (_provider, server) = start(&Kafka::shared(), "hunter2-wrong");
    let page = come_back(&server, &visit_provider(&server, |url| url)).unwrap_err();
    assert!(page.contains("invalid_client") && server.log().contains("invalid_client"), "{page}");
    assert!(!(page + &server.log()).contains("hunter2"));
}
