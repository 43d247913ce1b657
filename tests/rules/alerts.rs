//! Who is told what and when, and how it reads.

use std::collections::BTreeMap;

use lastreader::config::Settings;
use lastreader::domain::alert::delivery::{Channel, Delivery, Setback, Status};
use lastreader::domain::alert::ledger::Ledger;
use lastreader::domain::alert::signals::{self, Directory};
use lastreader::domain::alert::{Audience, Letter, Purpose, wording};
use lastreader::domain::time::{Span, Time};
use lastreader::notify::Rendering;
use serde_json::json;

use crate::simulation::World;
use crate::simulation::kafka::Shape::{Both, New, Old};
use crate::story::Kind::{Amount, Fax};
use crate::story::{empty, expanded, span};

const TEAMS: &str = "public_url = 'https://lastreader.example'
    [email]
    url = 'smtp://localhost'
    timezone = 'europe/berlin'
    [teams]
    platform = { topics = ['orders'], emails = ['platform@example.com'] }
    messaging = { groups = ['sms*'], webhook = 'https://hooks.example' }
    silent = { groups = ['crm'] }";

/// A world, and the service's alerts about it.
struct Post {
    world: World,
    settings: Settings,
    ledgers: BTreeMap<String, Ledger>,
    letters: Vec<Letter>,
}

impl Post {
    fn on(world: World) -> Self {
        let settings = Settings::parse(TEAMS).expect("valid settings");
        Self { world, settings, ledgers: BTreeMap::new(), letters: Vec::new() }
    }

    /// Both steps are safe, and the owner has been told.
    fn safe() -> Self {
        let mut post = Self::on(expanded());
        post.world.declare("sms", "reads=money").wait("8d");
        post.wait("2m").told("platform: safe safe");
        post
    }

    fn announce(&mut self) {
        let (now, settings) = (self.world.now, &self.settings);
        let mut signals = signals::signals(&[self.world.assess()], settings, &self.world.timing, now);
        for team in settings.teams.keys() {
            let own = signals.remove(team.as_str()).unwrap_or_default();
            let alerts = self.ledgers.entry(team.clone()).or_default().advance(&own, None, settings.email.gather, now);
            self.letters.extend(Letter::new(Purpose::Changes, team, alerts.unwrap_or_default(), now));
        }
    }

    /// Time goes by, with a pass each minute, or each hour of a longer wait.
    fn wait(&mut self, text: &str) -> &mut Self {
        self.go_on(text, |world| _ = world.pass())
    }

    /// Time goes by while Kafka cannot be reached.
    fn blind(&mut self, text: &str) -> &mut Self {
        self.go_on(text, |_| ())
    }

    fn go_on(&mut self, text: &str, look: impl Fn(&mut World)) -> &mut Self {
        let until = self.world.now + span(text);
        self.announce();
        while self.world.now < until {
            self.world.outage(Span::minutes(if span(text) < Span::days(1) { 1 } else { 60 }));
            look(&mut self.world);
            self.announce();
        }
        self
    }

    fn declare(&mut self, group: &str, usage: &str) -> &mut Self {
        self.world.declare(group, usage);
        self
    }

    /// Checks the letters since the last check, each as its team and its alerts' kinds.
    #[track_caller]
    fn told(&mut self, expected: &str) -> &mut Self {
        let brief = |letter: Letter| {
            let kinds: Vec<_> = letter.alerts.iter().map(|alert| json!(alert.kind).to_string()).collect();
            format!("{}: {}", letter.team, kinds.join(" ").replace('"', ""))
        };
        assert_eq!(self.letters.drain(..).map(brief).collect::<Vec<_>>().join("; "), expected);
        self
    }

    fn digest(&self, team: &str) -> Option<Letter> {
        let items = signals::open_items(&[self.world.assess()], &self.settings, self.world.now).remove(team);
        Letter::new(Purpose::Digest, team, items.unwrap_or_default(), self.world.now)
    }
}

#[test]
fn changes_within_gather_make_one_letter_and_are_told_once() {
    let mut post = Post::on(expanded());
    post.declare("sms", "reads=amount").wait("1m").declare("sms-eu", "reads=amount").declare("sms-us", "reads=id");
    post.told("").wait("1m").told("messaging: concerns concerns");
    let ledgers = post.ledgers.clone();
    post.wait("30d").told("");
    assert_eq!(post.ledgers, ledgers, "nothing changed, so nothing is to be written");
    post.declare("sms", "reads=id").wait("1h").declare("sms", "reads=amount").wait("1h").told("");
}

#[test]
fn what_has_no_reachable_team_goes_to_the_next_in_line() {
    let settings = |more: &str| Settings::parse(&TEAMS.replace("[teams]", &format!("{more}\n[teams]"))).unwrap();
    let (plain, with_fallback) = (settings(""), settings("fallback_team = 'messaging'"));
    for (group, owner, topic, expected, or_else) in [
        (Some("sms"), Some("platform"), "orders", Some("messaging"), "messaging"),
        (Some("crm"), Some("Platform"), "other", Some("platform"), "platform"),
        (Some("stray"), Some("silent"), "orders", Some("platform"), "platform"),
        (None, Some("no-such-team"), "orders", Some("platform"), "platform"),
        (None, None, "other", None, "messaging"),
    ] {
        let audience = Audience { group, owner, topic };
        assert_eq!((plain.team_for(audience), with_fallback.team_for(audience)), (expected, Some(or_else)));
    }
    let no_mail_server = Settings::parse(&TEAMS.replace("url = 'smtp://localhost'", "")).unwrap();
    assert_eq!(no_mail_server.team_for(Audience::owner_of("orders")), None);
    assert_eq!(no_mail_server.team_for(Audience::team_of("sms", "orders")), Some("messaging"));
}

#[test]
fn reminders_come_14_7_and_1_days_before_the_promised_date_while_the_group_blocks() {
    let mut post = Post::on(expanded());
    post.world.deprecation.terms.not_before = Some(post.world.now + span("20d 30m"));
    post.declare("sms", "reads=amount").wait("6d").told("messaging: concerns");
    post.wait("31m").told("").wait("1m").told("messaging: reminder");
    post.wait("6d").told("").wait("1d 1h").told("messaging: reminder");
    post.wait("5d").told("").wait("1d 1h").told("messaging: reminder").wait("30d").told("");

    post.world.deprecation.terms.not_before = Some(post.world.now + span("20d"));
    post.wait("7d").told("messaging: reminder").declare("sms", "reads=money").wait("12d").told("");
}

#[test]
fn a_date_that_is_near_from_the_start_or_keeps_sliding_makes_one_alert() {
    let mut post = Post::on(expanded());
    post.declare("sms", "reads=amount");
    for _ in 0..20 {
        post.world.deprecation.terms.not_before = Some(post.world.now + span("5d"));
        post.wait("1d");
    }
    post.told("messaging: reminder");
}

#[test]
fn the_owner_hears_when_a_step_stops_being_safe_and_turns_safe_again() {
    let mut post = Post::safe();
    post.declare("sms", "reads=amount").wait("2m").told("messaging: concerns; platform: no-longer-safe no-longer-safe");
    post.declare("sms", "reads=money").wait("6d").told("").wait("2d").told("platform: safe safe");
}

#[test]
fn a_flapping_verdict_makes_few_letters_and_ends_on_the_truth() {
    for (period, most) in [("1m", 0), ("3m", 1), ("15m", 3), ("2h", 5)] {
        let mut post = Post::safe();
        for _ in 0..12 {
            post.world.deprecation.terms.not_before = Some(post.world.now + span("99d"));
            post.wait(period).world.deprecation.terms.not_before = None;
            post.wait(period);
        }
        assert_eq!(post.letters.len(), most, "flapping every {period}");
        post.letters.clear();
        post.wait("2d").told(if most == 0 { "" } else { "platform: safe safe" });
    }
}

#[test]
fn stale_evidence_is_news_only_after_an_hour_and_a_restart_is_none() {
    let mut post = Post::safe();
    post.blind("1h").wait("1h").told("");
    post.world.outage(span("3d"));
    post.blind("4m").wait("1h").told("");
    post.blind("1h 12m").told("platform: stale").blind("3d").wait("1h").told("");
}

#[test]
fn a_group_is_told_when_it_is_at_risk_or_broken() {
    let mut post = Post::on(empty(Amount));
    post.world.write(Old).write(Both);
    post.declare("sms", "reads=money").wait("1h").told("messaging: at-risk");

    let mut post = Post::on(empty(Fax));
    for shape in [Old; 20].into_iter().chain([New; 5]) {
        post.world.write(shape);
    }
    post.declare("sms", "reads=fax").wait("3m").told("messaging: concerns").wait("1h").told("messaging: broken");
}

#[test]
fn closing_is_no_news_and_reopening_is() {
    let mut post = Post::safe();
    post.world.deprecation.closed_at = Some(post.world.now);
    post.wait("30d").told("");
    assert_eq!(post.digest("platform"), None);
    (post.world.deprecation.closed_at, post.world.deprecation.reopened_at) = (None, Some(post.world.now));
    post.world.write(Old);
    post.wait("1h").told("messaging: at-risk; platform: no-longer-safe no-longer-safe reopened");
}

#[test]
fn the_digest_follows_its_time_zone_across_a_change_of_clocks() {
    let next = |settings: &str, after: &str| {
        let email = Settings::parse(&format!("[email]\n{settings}")).unwrap().email;
        email.next_digest(after.parse().unwrap()).map(|at| at.to_string())
    };
    assert_eq!(next("", "2027-03-22T09:00:00Z").unwrap(), "2027-03-29 09:00:00 UTC");
    assert_eq!(next("timezone = 'Europe/Berlin'", "2027-03-22T07:59:00Z").unwrap(), "2027-03-22 08:00:00 UTC");
    assert_eq!(next("timezone = 'Europe/Berlin'", "2027-03-22T08:00:00.5Z").unwrap(), "2027-03-29 07:00:00 UTC");
    assert_eq!(next("digest = 'Off'", "2027-03-22T09:00:00Z"), None);
}

#[test]
fn mistakes_in_the_settings_are_named() {
    for (settings, cause) in [
        ("[email]\ndigest = 'mondays'", "`email.digest`: \"mondays\" is neither a cron schedule"),
        ("[email]\ntimezone = 'Europe/Berln'", "Did you mean `Europe/Berlin`?"),
        ("[email]\nfallback_team = 'nobody'", "no team `nobody`"),
        ("[teams.a]\nemails = ['a@example.com, b@example.com']", "is not one email address"),
        ("[teams.a]\nemails = [\"a@example.com\\r\\nBcc: b@example.com\"]", "is not one email address"),
    ] {
        let error = Settings::parse(settings).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn retries_begin_within_a_minute_slow_down_and_end_after_a_week() {
    let start = Time::default();
    let letter = Letter::new(Purpose::Changes, "team", vec![wording::test("team", "me")], start).unwrap();
    let (mut delivery, mut pauses) = (Delivery::new(&letter, Channel::Webhook, None, 0), Vec::new());
    assert_eq!(delivery.after(Err(Setback::Refused("no".to_owned())), start).status, Status::Failed);
    while delivery.status == Status::Pending {
        let now = delivery.at;
        delivery = delivery.claimed(now).after(Err(Setback::Passing("down".to_owned())), now);
        pauses.push((delivery.at - now).num_seconds());
    }
    assert_eq!(pauses[..9], [10, 20, 40, 80, 160, 320, 640, 900, 900]);
    assert_eq!((delivery.at - start).num_days(), 7);
}

#[test]
fn letters_read_well_in_every_format() {
    let mut post = Post::safe();
    let terms = &mut post.world.deprecation.terms;
    terms.not_before = Some(post.world.now + span("7d"));
    (terms.owner, terms.note) = (Some("platform".to_owned()), Some("Amounts gain a currency.".to_owned()));
    terms.guide = Some("https://wiki.example/money".to_owned());
    post.declare("sms", "reads=amount").declare("crm", "reads=amount").wait("2m");
    let [reminder, owners] = &post.letters[..] else { panic!("{:?}", post.letters) };
    let digests = ["messaging", "platform"].map(|team| post.digest(team).unwrap());
    let text = |letter| {
        let rendering = Rendering::new(letter, &post.settings);
        format!("Subject: {}\n\n{}\n", rendering.subject(), rendering.text().unwrap())
    };
    insta::assert_snapshot!("text", [reminder, owners, &digests[0], &digests[1]].map(text).join("\n======\n\n"));
    insta::assert_snapshot!("html", Rendering::new(owners, &post.settings).html().unwrap());
    let rendering = Rendering::new(reminder, &post.settings);
    insta::assert_snapshot!("webhooks", format!("{:#}\n\n{}", rendering.json(), rendering.slack()));
}

#[test]
fn a_first_start_with_many_deprecations_makes_one_letter_of_a_readable_size() {
    let mut post = Post::on(expanded());
    let one = post.declare("sms", "reads=amount").world.assess();
    let mut all = vec![one; 500];
    all.iter_mut().enumerate().for_each(|(index, own)| own.deprecation.id = index.to_string());
    let signals = signals::signals(&all, &post.settings, &post.world.timing, post.world.now);
    let alerts = Ledger::default().advance(&signals["messaging"], None, Span::ZERO, post.world.now).unwrap();
    let letter = Letter::new(Purpose::Changes, "messaging", alerts, post.world.now).unwrap();
    let rendering = Rendering::new(&letter, &post.settings);
    assert!(rendering.subject().ends_with(", and 499 more"));
    assert!(rendering.html().is_ok_and(|html| html.len() < 100_000 && html.contains("And 475 more")));
    assert!(rendering.slack()["blocks"].as_array().unwrap().len() <= 50);
    assert_eq!(rendering.json()["alerts"].as_array().unwrap().len(), 500);
}
