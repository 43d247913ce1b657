//! Headless Chromium, driven as a user would. Selectors are CSS, and each waits for its element.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

use actix_web::rt::{System, SystemRunner};
use fantoccini::elements::Element;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder, Locator};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PATIENCE, until, variable};

#[derive(Clone, Copy, PartialEq)]
pub enum Scripts {
    On,
    Off,
}

pub struct Browser {
    client: Client,
    runtime: SystemRunner,
    driver: Child,
    _profile: TempDir,
}

impl Browser {
    pub fn start(scripts: Scripts) -> Self {
        let mut driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let profile = tempfile::tempdir().unwrap();
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900";
        let mut flags: Vec<String> = flags.split(' ').map(String::from).collect();
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        if profile.path().metadata().unwrap().uid() == 0 {
            // Chromium refuses to start as root with its sandbox.
            flags.push("--no-sandbox".to_owned());
        }
        let javascript = if scripts == Scripts::On { 1 } else { 2 };
        let prefs = json!({"profile.managed_default_content_settings.javascript": javascript});
        let options = [
            ("goog:chromeOptions".to_owned(), json!({"args": flags, "prefs": prefs})),
            // On a busy machine, axe needs more than WebDriver's 30 seconds for a long page.
            ("timeouts".to_owned(), json!({"script": PATIENCE.as_secs() * 1000})),
        ];
        let (runtime, address) = (System::new(), format!("http://127.0.0.1:{port}"));
        let mut builder = ClientBuilder::new(hyper_util::client::legacy::connect::HttpConnector::new());
        let client = runtime.block_on(builder.capabilities(options.into_iter().collect()).connect(&address)).unwrap();
        Self { client, runtime, driver, _profile: profile }
    }

    pub fn open(&self, url: &str) {
        self.runtime.block_on(self.client.goto(url)).unwrap();
    }

    pub fn url(&self) -> String {
        self.runtime.block_on(self.client.current_url()).unwrap().into()
    }

    #[track_caller]
    fn find(&self, selector: &str) -> Element {
        let found = self.client.wait().at_most(PATIENCE).for_element(Locator::Css(selector));
        self.runtime.block_on(found).unwrap_or_else(|error| panic!("no {selector} on {}: {error}", self.url()))
    }

    /// Clicks something that stays on this page.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.runtime.block_on(self.find(selector).click()).unwrap();
    }

    /// Clicks a link or a form's button, and waits for the next page.
    #[track_caller]
    pub fn follow(&self, selector: &str) {
        let page = self.find("html");
        self.click(selector);
        until("the next page", || self.runtime.block_on(page.tag_name()).is_err(), |gone| *gone);
    }

    /// Replaces what a field holds.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        let field = self.find(selector);
        self.runtime.block_on(async { field.clear().await.and(field.send_keys(text).await) }).unwrap();
    }

    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.runtime.block_on(self.find(selector).text()).unwrap_or_default()
    }

    /// Waits, without reloading, until the element says this.
    #[track_caller]
    pub fn expect(&self, selector: &str, expected: &str) {
        until(&format!("{expected:?} in {selector}"), || self.text(selector), |text| text.contains(expected));
    }

    /// Runs the body of a function in the page.
    pub fn evaluate(&self, script: &str) -> Value {
        self.runtime.block_on(self.client.execute(script, Vec::new())).unwrap()
    }

    fn devtools(&self, method: &str, parameters: Value) {
        self.runtime.block_on(self.client.issue_cmd(DevTools(json!({"cmd": method, "params": parameters})))).unwrap();
    }

    /// In both themes axe has no serious finding, and at a phone's width nothing sticks out. Needs [`Scripts::On`].
    #[track_caller]
    pub fn assert_accessible(&self) {
        self.evaluate(&std::fs::read_to_string(variable("TEST_AXE")).unwrap());
        for (theme, width) in [("dark", 360), ("light", 1280)] {
            let features = json!({"features": [{"name": "prefers-color-scheme", "value": theme}]});
            self.devtools("Emulation.setEmulatedMedia", features);
            let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
            self.devtools("Emulation.setDeviceMetricsOverride", screen);
            let findings = self.evaluate(
                "return axe.run({resultTypes: ['violations']}).then(({violations}) => violations
                    .filter(({impact}) => ['serious', 'critical'].includes(impact))
                    .flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html}`)))",
            );
            assert_eq!(findings, json!([]), "in the {theme} theme on {}", self.url());
            let overflow =
                self.evaluate("const page = document.documentElement; return page.scrollWidth - page.clientWidth");
            assert_eq!(overflow, 0, "{} is wider than {width} pixels", self.url());
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.runtime.block_on(self.client.clone().close()).ok();
        self.driver.kill().and_then(|()| self.driver.wait()).ok();
    }
}

/// A command of Chromium's own protocol, which ChromeDriver passes on.
#[derive(Debug)]
struct DevTools(Value);

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(&self, base: &url::Url, session: Option<&str>) -> Result<url::Url, url::ParseError> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap()))
    }

    fn method_and_body(&self, _: &url::Url) -> (reqwest::Method, Option<String>) {
        (reqwest::Method::POST, Some(self.0.to_string()))
    }
}
