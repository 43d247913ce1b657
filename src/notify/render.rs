//! A letter as text, HTML, JSON and a Slack message. In each, names stay text.

use askama::Template;
use serde_json::{Value, json};

use crate::config::Settings;
use crate::domain::alert::{About, Alert, Letter, Occasion, Purpose};
use crate::domain::deprecation::DEFAULT_CLUSTER;
use crate::domain::words;

/// Gmail clips a message at about 100 KB.
const ALERTS_IN_A_MAIL: usize = 25;
const ALERTS_IN_SLACK: usize = 10;
const LONGEST_SENTENCE: usize = 1500;

/// Addresses of the dashboard's pages, as they are reached from outside.
pub struct Links(String);

impl Links {
    pub fn new(settings: &Settings) -> Self {
        Self(settings.public_address())
    }

    pub fn deprecation(&self, id: &str) -> String {
        format!("{}/deprecations/{id}", self.0)
    }

    fn team(&self, name: &str) -> String {
        format!("{}/team?name={}", self.0, encoded(name))
    }

    fn place(&self, about: &About) -> String {
        match (about.cluster.as_deref().map(encoded), &about.group, &about.deprecation, &about.topic) {
            (Some(cluster), Some(group), ..) => format!("{}/group?cluster={cluster}&name={}", self.0, encoded(group)),
            (_, _, Some(id), _) => self.deprecation(id),
            (Some(cluster), _, _, Some(topic)) => format!("{}/topics/{cluster}/{}", self.0, encoded(topic)),
            _ => format!("{}/alerts", self.0),
        }
    }
}

fn encoded(name: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(name, RESERVED).to_string()
}

pub struct Rendering<'a> {
    letter: &'a Letter,
    links: Links,
    /// In the settings' time zone.
    written_at: String,
}

/// An alert, ready to show. Every sentence is one line.
struct Item {
    label: &'static str,
    colour: &'static str,
    headline: String,
    details: Vec<String>,
    action: String,
    link_text: &'static str,
    link: String,
    guide: Option<String>,
}

/// The first alerts of a letter.
struct Page {
    subject: String,
    team: String,
    team_link: String,
    written_at: String,
    /// Missing where the only alert speaks for itself.
    opening: Option<String>,
    items: Vec<Item>,
    left_out: Option<String>,
}

#[derive(Template)]
#[template(path = "email/letter.txt")]
struct Text(Page);

#[derive(Template)]
#[template(path = "email/letter.html")]
struct Html(Page);

impl<'a> Rendering<'a> {
    pub fn new(letter: &'a Letter, settings: &Settings) -> Self {
        let written_at = letter.written_at.with_timezone(&settings.email.timezone.0);
        Self { letter, links: Links::new(settings), written_at: written_at.format("%-d %b %Y %H:%M %Z").to_string() }
    }

    pub fn subject(&self) -> String {
        // A mail reader would decode `=?utf-8?…?=` in a name as though we had encoded it.
        format!("[lastreader] {}", self.letter.subject().replace('`', "").replace("=?", "= ?"))
    }

    pub fn text(&self) -> askama::Result<String> {
        Text(self.page(ALERTS_IN_A_MAIL)).render()
    }

    pub fn html(&self) -> askama::Result<String> {
        Html(self.page(ALERTS_IN_A_MAIL)).render()
    }

    /// The whole letter, with names exactly as they are.
    pub fn json(&self) -> Value {
        let Letter { purpose, team, written_at, alerts } = self.letter;
        let linked = |alert: &Alert| {
            let mut value = json!(alert);
            value["url"] = self.links.place(&alert.about).into();
            value
        };
        json!({
            "type": purpose,
            "timestamp": written_at,
            "team": team,
            "subject": self.letter.subject(),
            "url": self.links.team(team),
            "alerts": alerts.iter().map(linked).collect::<Value>(),
        })
    }

    /// Rich text is never parsed for markup or mentions. `text` is only what a notification shows.
    pub fn slack(&self) -> Value {
        let page = self.page(ALERTS_IN_SLACK);
        let spans = |sentence: &str, bold: bool| {
            let span = |(text, code)| json!({"type": "text", "text": text, "style": {"bold": bold, "code": code}});
            words::spans(sentence).map(span).collect::<Vec<_>>()
        };
        let link = |text: &str, url: &str| vec![json!({"type": "link", "url": url, "text": text})];
        let block = |lines: Vec<Vec<Value>>| {
            let elements = lines.join(&json!({"type": "text", "text": "\n"}));
            json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]})
        };
        let mut blocks = Vec::from_iter(page.opening.iter().map(|opening| block(vec![spans(opening, true)])));
        for item in &page.items {
            let mut lines = vec![spans(&item.headline, true), spans(&item.details.join(" "), false)];
            lines.extend([spans(&item.action, false), link(item.link_text, &item.link)]);
            lines.extend(item.guide.iter().map(|guide| link("Migration guide", guide)));
            blocks.extend([block(lines), json!({"type": "divider"})]);
        }
        let ending = format!("{} As of {}.", page.left_out.unwrap_or_default(), page.written_at);
        blocks.push(block(vec![spans(ending.trim(), false), link("Open the team's page", &page.team_link)]));
        let text = page.subject.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        json!({"text": text, "mrkdwn": false, "unfurl_links": false, "blocks": blocks})
    }

    fn page(&self, most: usize) -> Page {
        let Letter { purpose, team, alerts, .. } = self.letter;
        let more = alerts.len().checked_sub(most).filter(|more| *more > 0);
        let changes = || format!("{} for `{}`", words::count(alerts.len(), "change"), words::one_line(team));
        Page {
            subject: self.subject(),
            team: words::one_line(team),
            team_link: self.links.team(team),
            written_at: self.written_at.clone(),
            opening: match purpose {
                Purpose::Digest => Some(self.letter.subject()),
                _ => (alerts.len() > 1).then(changes),
            },
            items: alerts.iter().take(most).map(|alert| self.item(alert)).collect(),
            left_out: more.map(|more| format!("And {} more, on the team's page.", words::number(more))),
        }
    }

    fn item(&self, alert: &Alert) -> Item {
        const RED: &str = "#b42318";
        const AMBER: &str = "#935500";
        const BLUE: &str = "#175cd3";
        let (label, colour) = match alert.kind {
            Occasion::Broken => ("Broken", RED),
            Occasion::NoLongerSafe => ("No longer safe", RED),
            Occasion::Reopened => ("Reopened", RED),
            Occasion::AtRisk => ("At risk", RED),
            Occasion::Drift => ("Drift", AMBER),
            Occasion::Reminder => ("Reminder", AMBER),
            Occasion::Stale => ("Stale evidence", AMBER),
            Occasion::Safe => ("Safe", "#067647"),
            Occasion::Concerns => ("Planned change", BLUE),
            Occasion::Open => ("Open", BLUE),
            Occasion::Test => ("Test", BLUE),
        };
        let line = |sentence: &String| words::shortened(&words::one_line(sentence), LONGEST_SENTENCE);
        let cluster = alert.about.cluster.as_ref().filter(|cluster| *cluster != DEFAULT_CLUSTER);
        let cluster = cluster.map(|cluster| format!("This is in the cluster `{cluster}`."));
        Item {
            label,
            colour,
            headline: line(&alert.headline),
            details: alert.details.iter().chain(&cluster).map(line).collect(),
            action: line(&alert.action),
            link_text: match &alert.about {
                About { group: Some(_), .. } => "Open the group's page",
                About { deprecation: Some(_), .. } => "See the evidence",
                About { topic: Some(_), .. } => "Open the topic's page",
                _ => "Open lastreader",
            },
            link: self.links.place(&alert.about),
            guide: alert.about.guide.as_deref().and_then(|guide| url::Url::parse(guide).ok()).map(String::from),
        }
    }
}
