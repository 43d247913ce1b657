//! One deprecation: the answer, then the evidence.

use std::collections::BTreeSet;

use super::chart::{Chart, Layer, Log};
use super::prelude::*;
use crate::app::views::DeprecationView;
use crate::domain::assessment::{Assessment, GroupVerdict, Heading, Reason};
use crate::domain::deprecation::{Excused, Waiver};
use crate::domain::label::Source;
use crate::domain::probe::Shapes;
use crate::domain::reason::Code;
use crate::domain::verdict::Stage;
use crate::store::Change;

const PARTITIONS_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "deprecation.html")]
struct DeprecationPage<'a> {
    assessment: &'a Assessment,
    deprecation: &'a Heading,
    reasons: Paged<Holding<'a>>,
    groups: Paged<&'a GroupVerdict>,
    chart: Option<Chart>,
    logs: Paged<Log>,
    history: Vec<Change>,
    page: Page,
}

/// A reason, and the steps that it holds.
pub struct Holding<'a> {
    pub reason: &'a Reason,
    pub steps: &'static str,
}

impl<'a> Holding<'a> {
    /// Each reason once, whether it holds one step or both.
    pub fn all(assessment: &'a Assessment) -> Vec<Self> {
        let key = |reason: &'a Reason| (reason.code, &reason.group);
        let (first, second) =
            (assessment.stop_writing.iter().flat_map(|step| &step.reasons), &assessment.remove.reasons);
        let (in_first, in_second): (BTreeSet<_>, BTreeSet<_>) =
            (first.clone().map(key).collect(), second.iter().map(key).collect());
        let steps = |reason| if in_first.contains(&key(reason)) { "both steps" } else { "removal" };
        let only_first = first.filter(|reason| !in_second.contains(&key(reason)));
        let all = second.iter().map(|reason| Self { reason, steps: steps(reason) });
        all.chain(only_first.map(|reason| Self { reason, steps: "the producer" })).collect()
    }

    fn is_waivable(&self) -> bool {
        Code::WAIVABLE.contains(&self.reason.code)
    }
}

impl DeprecationPage<'_> {
    fn stages(&self) -> impl Iterator<Item = (Stage, std::cmp::Ordering)> {
        Stage::ALL.into_iter().map(|stage| (stage, stage.cmp(&self.assessment.stage)))
    }

    /// Where the labels that it depends on are read from.
    fn sources(&self) -> Vec<(&'static str, &Vec<Source>)> {
        let Heading { kind, sources, .. } = self.deprecation;
        let event = (kind.event.is_some() || kind.in_event.is_some()).then_some(("event type", &sources.event));
        event.into_iter().chain(kind.version.as_ref().map(|_| ("version", &sources.version))).collect()
    }

    fn may_close(&self) -> bool {
        self.assessment.stage == Stage::Removed && self.deprecation.closed_at.is_none()
    }

    /// Each waiver in force, with the form field that names what it excuses.
    fn waivers(&self) -> Vec<(&'static str, &Waiver)> {
        let field = |waiver: &Waiver| if matches!(waiver.excuses, Excused::Group { .. }) { "group" } else { "reason" };
        self.deprecation
            .waivers
            .iter()
            .filter(|waiver| self.page.now < waiver.until)
            .map(|own| (field(own), own))
            .collect()
    }

    /// The notes, but for those on waivers, which are listed with a button each.
    fn notes(&self) -> Vec<&String> {
        let starts: Vec<_> =
            self.waivers().iter().map(|(_, own)| format!("`{}` is waived", own.excuses.name())).collect();
        self.assessment.notes.iter().filter(|note| !starts.iter().any(|start| note.starts_with(start))).collect()
    }
}

fn layers(deprecation: &Heading, Shapes { old, both, new }: Shapes) -> Vec<Layer> {
    let subject = deprecation.kind.subject(deprecation.replacement.as_deref());
    let old_shape = subject.map(|subject| subject.old_shape()).unwrap_or_default();
    let layers = [
        ("old", format!("Old: {old_shape}"), old),
        ("both", "Both shapes".to_owned(), both),
        ("new", "New".to_owned(), new),
    ];
    layers.map(|(name, label, series)| Layer { class: format!("shape-{name}"), label, series }).into()
}

pub async fn deprecation(page: Page, id: web::Path<String>) -> Shown {
    let index = page.page_index("partitions");
    let view = page.ask(move |app| app.deprecation_view_in_pages(&id, PARTITIONS_SHOWN, index)).await?;
    let DeprecationView { assessment, partitions, partition_count, shapes, history } = view;
    show(&DeprecationPage {
        assessment: &assessment,
        deprecation: &assessment.deprecation,
        reasons: page.paged("reasons", 12, Holding::all(&assessment)),
        groups: page.paged("groups", 25, &assessment.groups),
        chart: Chart::of(layers(&assessment.deprecation, shapes), page.now),
        logs: Paged {
            items: partitions.into_iter().map(Log::of).collect(),
            pager: page.pager("partitions", PARTITIONS_SHOWN, partition_count),
        },
        history,
        page,
    })
}
