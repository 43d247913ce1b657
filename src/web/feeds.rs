//! Verdicts for other programs to show: a calendar of removal dates, and a badge for each deprecation.

use actix_web::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY};
use actix_web::{HttpResponse, web};
use askama::Template;
use icalendar::{Calendar, Component, Event, EventLike, EventStatus};
use serde::Deserialize;

use super::blocking;
use super::error::Failure;
use super::extract::Query;
use crate::app::{App, Error};
use crate::config::Settings;
use crate::domain::alert::wording;
use crate::domain::assessment::{Assessment, StepVerdict};
use crate::domain::reason::{Level, Step};
use crate::domain::time::{Span, Time};
use crate::domain::words;
use crate::notify::Links;

pub fn routes(config: &mut web::ServiceConfig) {
    config.route("/calendar.ics", web::get().to(calendar)).route("/deprecations/{id}/badge.svg", web::get().to(badge));
}

#[derive(Deserialize)]
struct CalendarQuery {
    team: Option<String>,
}

async fn calendar(app: web::Data<App>, Query(query): Query<CalendarQuery>) -> Result<HttpResponse, Failure> {
    let feed = blocking(app, move |app| {
        let settings = &app.settings;
        let team = query.team.as_deref().map(|name| app.known_team(name)).transpose()?.map(|(name, _)| name);
        let mut calendar = Calendar::new();
        calendar.name("Kafka removals").ttl(&chrono::TimeDelta::hours(1));
        // It holds dates, and never says that a step is safe, so the overview is recent enough.
        for assessment in app.overview()?.deprecations().map(|judged| &judged.assessment) {
            if team.is_none_or(|team| involves(assessment, team, settings)) {
                calendar.extend(events(assessment, settings, app.now()));
            }
        }
        Ok(calendar.to_string())
    });
    Ok(HttpResponse::Ok().content_type("text/calendar; charset=utf-8").body(feed.await?))
}

/// The team owns the deprecation or its topic, or reads that topic.
fn involves(assessment: &Assessment, team: &str, settings: &Settings) -> bool {
    let heading = &assessment.deprecation;
    let groups = assessment.groups.iter().filter(|group| group.counts());
    let readers = groups.flat_map(|group| group.matches.iter().chain([&group.name]));
    let owners = [heading.terms.owner.as_deref(), settings.team_of_topic(&heading.topic)];
    let mut teams = owners.into_iter().chain(readers.map(|name| settings.team_of_group(name))).flatten();
    teams.any(|own| own.eq_ignore_ascii_case(team))
}

/// The promised date, and each step's forecast once it waits only on time. A blocked one would move every day.
fn events(assessment: &Assessment, settings: &Settings, now: Time) -> Vec<Event> {
    let heading = &assessment.deprecation;
    if heading.closed_at.is_some() {
        return Vec::new();
    }
    let event = |name: &str, summary: String, at: Time, status| {
        let sentences = assessment.steps().filter(|step| step.verdict != Level::Safe).map(|step| &step.summary);
        let sentences = sentences.chain(assessment.remove.reasons.iter().take(10).map(|reason| &reason.fact));
        let link = Links::new(settings).deprecation(&heading.id);
        let lines: Vec<_> = sentences.chain([&link]).map(|line| words::one_line(line.replace('`', ""))).collect();
        Event::with_uid(&format!("{}-{name}@lastreader", heading.id))
            .timestamp(now)
            .starts(at.date_naive())
            .ends((at + Span::days(1)).date_naive())
            .summary(&words::one_line(summary.replace('`', "")))
            .description(&lines.join("\n"))
            .url(&link)
            .status(status)
            .add_property("TRANSP", "TRANSPARENT")
            .done()
    };
    let promised = heading.terms.not_before;
    let forecasts = assessment.steps().filter(|step| step.verdict == Level::Waiting).filter_map(|step| {
        let at = step.earliest.filter(|at| Some(*at) != promised)?;
        let summary = format!("Earliest date to {}", wording::deed(heading, step.step));
        Some(event(step.step.name(), summary, at, EventStatus::Tentative))
    });
    let summary = format!("Promised date to {}", wording::deed(heading, Step::Remove));
    promised.map(|at| event("promised", summary, at, EventStatus::Confirmed)).into_iter().chain(forecasts).collect()
}

#[derive(Deserialize)]
struct BadgeQuery {
    #[serde(default)]
    step: Step,
}

/// It names no topic, field or group, since it is meant to be embedded elsewhere.
#[derive(Template)]
#[template(path = "badge.svg", escape = "html")]
struct Badge {
    step: Step,
    verdict: String,
    colour: &'static str,
}

impl Badge {
    fn of(step: &StepVerdict) -> Self {
        let verdict = match (step.verdict, step.earliest) {
            (Level::Waiting, Some(at)) => format!("waiting, earliest {}", at.format("%-d %b %Y")),
            (verdict, _) => verdict.to_string(),
        };
        Self { step: step.step, verdict, colour: ["#067647", "#175cd3", "#935500", "#b42318"][step.verdict as usize] }
    }

    /// Of each half. The text is monospaced, and stretched to fit.
    fn widths(&self) -> (usize, usize) {
        (self.step.name().len() * 7 + 12, self.verdict.len() * 7 + 12)
    }
}

async fn badge(
    app: web::Data<App>,
    id: web::Path<String>,
    Query(query): Query<BadgeQuery>,
) -> Result<HttpResponse, Failure> {
    let image = blocking(app, move |app| {
        let assessment = app.assessment(&id)?;
        let step = assessment.step(query.step).ok_or_else(|| Error::NotFound("it has no such step".to_owned()))?;
        Ok(Badge::of(step).render().map_err(anyhow::Error::from)?)
    });
    Ok(HttpResponse::Ok()
        .content_type("image/svg+xml")
        // A cached "safe" could outlive the verdict.
        .insert_header((CACHE_CONTROL, "no-store"))
        .insert_header((CONTENT_SECURITY_POLICY, "default-src 'none'"))
        .body(image.await?))
}
