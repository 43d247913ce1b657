//! The form that opens or edits a deprecation, with a preview of its verdict.

use chrono::NaiveTime;

use super::deprecation::Holding;
use super::form::{Typed, go_to};
use super::prelude::*;
use crate::app::requests::{Deprecate, Target};
use crate::app::{Actor, Error, Result};
use crate::domain::assessment::{Assessment, Heading};
use crate::domain::deprecation::{Deprecation, Terms};
use crate::domain::subject::Kind;
use crate::web::extract::{Form, Query};

const KINDS: [(&str, &str); 5] = [
    ("field", "A field"),
    ("version", "A version"),
    ("event", "An event type"),
    ("whole-topic", "The whole topic"),
    ("require", "Messages that lack a field"),
];

#[derive(Template)]
#[template(path = "deprecate.html")]
struct DeprecatePage<'a> {
    form: Typed,
    editing: Option<Heading>,
    preview: Option<(&'a Assessment, Vec<Holding<'a>>)>,
    /// Names that the topic has, to choose from.
    suggestions: Vec<String>,
    page: Page,
}

impl DeprecatePage<'_> {
    fn kinds(&self) -> [(&str, &str, bool); 5] {
        KINDS.map(|(kind, label)| (kind, label, self.form.get("kind") == kind))
    }
}

fn kind(form: &Typed) -> Result<Kind> {
    let kind = Kind { in_event: form.given("in_event").map(|event| event.trim().to_owned()), ..Kind::default() };
    Ok(match form.get("kind") {
        "whole-topic" if form.has("name") => {
            return Err(Error::Invalid("name: leave it empty for the whole topic".to_owned()));
        }
        "whole-topic" => Kind { whole_topic: true, ..kind },
        _ if !form.has("name") => return Err(Error::Invalid("name: must not be empty".to_owned())),
        "field" => Kind { field: Some(form.parse("name")?), ..kind },
        "version" => Kind { version: Some(form.parse("name")?), ..kind },
        "event" => Kind { event: Some(form.parse("name")?), ..kind },
        "require" => Kind { require: Some(form.parse("name")?), ..kind },
        _ => return Err(Error::Invalid(format!("kind: must be one of {}", words::list(KINDS.map(|(kind, _)| kind))))),
    })
}

fn request(app: &App, form: &Typed, editing: Option<&Heading>) -> Result<Deprecate> {
    let target = match editing {
        Some(deprecation) => Target::from(deprecation),
        None => {
            let (cluster, topic, kind) = (app.cluster_name(Some(form.get("cluster")))?, form.get("topic"), kind(form)?);
            // Saving would replace its settings with this form's.
            if let Ok(Assessment { deprecation, .. }) = app.assessment(&Deprecation::id_for(cluster, topic, &kind)) {
                return Err(Error::Refused(format!(
                    "{} is already deprecated; edit that deprecation instead",
                    deprecation.title
                )));
            }
            Target { cluster: Some(cluster.to_owned()), topic: topic.to_owned(), kind }
        }
    };
    let span = |name, default| if form.has(name) { form.parse(name) } else { Ok(default) };
    Ok(Deprecate {
        replacement: Some(form.lines("replacement")),
        quiet: Some(span("quiet", Terms::default().quiet)?),
        rollout: Some(span("rollout", Terms::default().rollout)?),
        not_before: Some(form.lines("not_before")),
        replay: Some(!form.has("no_replay")),
        default_is_value: Some(form.has("default_is_value")),
        owner: Some(form.lines("owner")),
        note: Some(form.lines("note")),
        guide: Some(form.lines("guide")),
        ..target.into()
    })
}

fn filled_in(deprecation: &Heading) -> Typed {
    let (mut form, terms) = (Typed::default(), &deprecation.terms);
    let date =
        terms.not_before.map(|at| at.format(if at.time() == NaiveTime::MIN { "%F" } else { "%F %T%.f" }).to_string());
    let values = [
        ("replacement", deprecation.replacement.clone()),
        ("quiet", Some(terms.quiet.to_string())),
        ("rollout", Some(terms.rollout.to_string())),
        ("not_before", date),
        ("no_replay", (!terms.replay).then(|| "on".to_owned())),
        ("default_is_value", terms.default_is_value.then(|| "on".to_owned())),
        ("owner", terms.owner.clone()),
        ("note", terms.note.clone()),
        ("guide", terms.guide.clone()),
    ];
    values.into_iter().for_each(|(name, value)| form.set(name, value.unwrap_or_default()));
    form
}

/// Shows the form, beside its verdict once it names something and has not been refused.
async fn present(page: Page, mut form: Typed, editing: Option<Heading>, previews: bool) -> Shown {
    if let Some(deprecation) = &editing {
        form.set("cluster", &deprecation.cluster);
        form.set("topic", &deprecation.topic);
    }
    let (typed, heading) = (form.clone(), editing.clone());
    let load = move |app: &App| {
        let preview = previews.then(|| app.preview(&request(app, &typed, heading.as_ref())?));
        Ok((app.names_in(typed.get("cluster"), typed.get("topic"))?, preview.transpose()))
    };
    let (suggestions, preview) = page.ask(load).await?;
    let assessment = preview.map_err(|error| form.refuse(error.into())).ok().flatten();
    let preview = assessment.as_ref().map(|assessment| (assessment, Holding::all(assessment)));
    show_as(form.status(), &DeprecatePage { form, editing, preview, suggestions, page })
}

async fn submit(page: Page, actor: Actor, mut form: Typed, editing: Option<Heading>) -> Shown {
    if !form.has("save") {
        return present(page, form, editing, true).await;
    }
    let (typed, heading) = (form.clone(), editing.clone());
    match page.ask(move |app| app.deprecate(&request(app, &typed, heading.as_ref())?, &actor)).await {
        Ok(saved) => go_to(&links::deprecation(&saved.assessment.deprecation.id)),
        Err(failure) => {
            form.refuse(failure);
            present(page, form, editing, false).await
        }
    }
}

pub async fn new(page: Page, Query(form): Query<Typed>) -> Shown {
    if !form.has("topic") {
        return go_to("/topics");
    }
    let names_something = form.has("name") || form.get("kind") == "whole-topic";
    present(page, form, None, names_something).await
}

pub async fn create(page: Page, actor: Actor, Form(form): Form<Typed>) -> Shown {
    submit(page, actor, form, None).await
}

pub async fn edit(page: Page, id: web::Path<String>) -> Shown {
    let deprecation = page.ask(move |app| app.assessment(&id)).await?.deprecation;
    present(page, filled_in(&deprecation), Some(deprecation), true).await
}

pub async fn update(page: Page, actor: Actor, id: web::Path<String>, Form(form): Form<Typed>) -> Shown {
    let deprecation = page.ask(move |app| app.assessment(&id)).await?.deprecation;
    submit(page, actor, form, Some(deprecation)).await
}
