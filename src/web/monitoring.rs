//! Probes, and metrics for Prometheus.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use actix_web::{HttpResponse, web};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::blocking;
use super::error::Failure;
use crate::app::App;
use crate::app::views::{Progress, Reading, Vitals};
use crate::domain::reason::{Level, Step};
use crate::domain::time::{Span, Time};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/healthz", web::get().to(HttpResponse::Ok))
        .route("/readyz", web::get().to(readiness))
        .route("/metrics", web::get().to(metrics));
}

/// Anyone may ask, so the cause stays in the log, where the failing passes put it.
async fn readiness(app: web::Data<App>) -> Result<HttpResponse, Failure> {
    Ok(match blocking(app, |app| Ok(app.readiness())).await? {
        Ok(()) => HttpResponse::Ok().content_type("text/plain").body("ready\n"),
        Err(_) => HttpResponse::ServiceUnavailable().content_type("text/plain").body("the database cannot be used\n"),
    })
}

async fn metrics(app: web::Data<App>) -> Result<HttpResponse, Failure> {
    let text = blocking(app, |app| {
        let mut metrics = Metrics { registry: Registry::with_prefix("lastreader"), gauges: BTreeMap::new() };
        let progress = app.progress();
        metrics.set("database_up", "1 if this scrape could read the database", &[], progress.is_ok());
        metrics.add_vitals(&app.vitals());
        progress.iter().for_each(|progress| metrics.add_progress(progress));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &metrics.registry).map_err(anyhow::Error::from)?;
        Ok(text)
    });
    Ok(HttpResponse::Ok().content_type(OPEN_METRICS).body(text.await?))
}

type Label<'a> = (&'static str, &'a str);
type Labels = Vec<(&'static str, String)>;

/// Made anew for each scrape, so that a withdrawn deprecation leaves no series behind.
struct Metrics {
    registry: Registry,
    gauges: BTreeMap<&'static str, Family<Labels, Gauge<f64, AtomicU64>>>,
}

fn seconds(from: Time, to: Time) -> f64 {
    Span::between(from, to).duration().as_secs_f64()
}

impl Metrics {
    fn set(&mut self, name: &'static str, help: &str, labels: &[Label], value: impl Into<f64>) {
        let family = self.gauges.entry(name).or_insert_with(|| {
            let family = Family::default();
            self.registry.register(name, help, family.clone());
            family
        });
        let labels = labels.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        family.get_or_create(&labels).set(value.into());
    }

    fn add_vitals(&mut self, vitals: &Vitals) {
        self.set("build", "Always 1", &[("version", env!("CARGO_PKG_VERSION"))], 1);
        self.set("instances", "Running instances that share the database", &[], vitals.instances as f64);
        for pass in &vitals.passes {
            let labels = [("pass", pass.name.as_str())];
            self.set("pass_runs_here", "1 if this instance runs the pass", &labels, pass.runs_here);
            self.set("pass_failing", "1 if the pass's last round on this instance failed", &labels, pass.failing);
        }
        let read = Family::<Labels, Counter>::default();
        for reader in &vitals.readers {
            read.get_or_create(&vec![("cluster", reader.cluster.clone())]).inc_by(reader.bytes);
            if let Some(count) = reader.partitions {
                let help = "Partitions that the instances' group has given this one";
                self.set("assigned_partitions", help, &[("cluster", &reader.cluster)], count as f64);
            }
        }
        self.registry.register("read_bytes", "Message bytes that this instance has read", read);
    }

    fn add_progress(&mut self, Progress { now, clusters, deprecations }: &Progress) {
        for cluster in clusters {
            let (labels, state) = ([("cluster", cluster.name.as_str())], &cluster.state);
            let is_up = state.problem.is_none() && state.observed_at.is_some();
            self.set("cluster_up", "1 if the last poll reached the cluster", &labels, is_up);
            if let Some(at) = state.observed_at {
                self.set("poll_age_seconds", "Time since the cluster was last polled", &labels, seconds(at, *now));
            }
        }
        deprecations.iter().for_each(|reading| self.add_deprecation(reading, *now));
    }

    fn add_deprecation(&mut self, Reading { outline, as_of, unread }: &Reading, now: Time) {
        let heading = &outline.deprecation;
        let (kind, owner) = (heading.kind.flags(), heading.terms.owner.as_deref().unwrap_or_default());
        let labels: [Label; 4] =
            [("cluster", &heading.cluster), ("topic", &heading.topic), ("kind", &kind), ("owner", owner)];
        let with = |more: &[Label<'static>]| [&labels, more].concat();
        let first_step = outline.stop_writing.map(|outlook| (Step::StopWriting, outlook));
        for (step, outlook) in first_step.into_iter().chain([(Step::Remove, outline.remove)]) {
            for level in [Level::Safe, Level::Waiting, Level::Unknown, Level::Blocked] {
                let labels = with(&[("step", step.name()), ("verdict", level.name())]);
                self.set("verdict", "1 for the step's verdict, 0 for the others", &labels, outlook.verdict == level);
            }
        }
        let remove = outline.remove;
        for (bound, date) in [("earliest", remove.forecast.earliest), ("latest", remove.forecast.latest)] {
            if let Some(date) = date.or((remove.verdict == Level::Safe).then_some(now)) {
                let help = "Forecast days until `remove` is safe";
                self.set("days_to_removal", help, &with(&[("bound", bound)]), seconds(now, date) / 86_400.0);
            }
        }
        let blocking = outline.blockers.len();
        self.set("blocking_groups", "Groups that hold the removal up", &labels, blocking as f64);
        let age = seconds(as_of.unwrap_or(heading.opened_at), now);
        self.set("evidence_age_seconds", "Time since groups, offsets and messages had all been read", &labels, age);
        self.set("read_lag_offsets", "Offsets that have yet to be checked", &labels, *unread as f64);
    }
}
