//! The dashboard, in Chromium and by selector.

use crate::support::browser::{Browser, Scripts};
use crate::support::{Kafka, Server};

#[test]
fn a_wrong_address_gets_a_page_that_leads_home() {
    let server = Server::start(&Kafka::shared());
    let browser = Browser::start(Scripts::On);
    browser.open(&format!("{}/nowhere", server.url));
    browser.expect("[data-id=problem]", "There is no page at /nowhere.");
    browser.assert_accessible();
    browser.follow("main a");
    assert_eq!(browser.url(), format!("{}/", server.url));
}
