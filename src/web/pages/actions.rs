//! The short forms: answering, waiving, closing, reopening, withdrawing and retiring.

use serde::Deserialize;

use super::form::{Typed, go_to};
use super::prelude::*;
use crate::app::requests::{Answer, Retire, Target, Waive};
use crate::app::{Actor, Result};
use crate::domain::assessment::{Assessment, GroupVerdict, Heading};
use crate::web::extract::{Form, Query};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Answer,
    Waive,
    Close,
    Reopen,
    Withdraw,
}

#[derive(Template)]
#[template(path = "action.html")]
struct ActionPage<'a> {
    action: Action,
    deprecation: &'a Heading,
    group: Option<&'a GroupVerdict>,
    /// What a waiver would overlook.
    facts: Vec<&'a str>,
    form: Typed,
    page: Page,
}

fn present(page: Page, assessment: &Assessment, action: Action, form: Typed) -> Shown {
    let group = assessment.groups.iter().find(|group| group.name == form.get("group"));
    let reasons = assessment.remove.reasons.iter();
    let waived = reasons.filter(|reason| {
        reason.code.name() == form.get("reason") || (group.is_some() && reason.group == form.given("group"))
    });
    let facts = waived.map(|reason| reason.fact.as_str()).collect();
    show_as(form.status(), &ActionPage { action, deprecation: &assessment.deprecation, group, facts, form, page })
}

fn perform(app: &App, actor: &Actor, target: Target, action: Action, form: &Typed) -> Result<()> {
    match action {
        Action::Answer => {
            let answer = Answer {
                group: form.get("group").to_owned(),
                not_affected: form.get("answer") == "not-affected",
                migrating_by: (form.get("answer") == "migrating").then(|| form.lines("migrating_by")),
                retract: form.get("answer") == "retract",
                ..target.into()
            };
            app.answer(&answer, actor).map(drop)
        }
        Action::Waive => {
            let waiver = Waive {
                group: form.given("group"),
                reason: form.given("reason"),
                because: form.lines("because"),
                until: form.lines("until"),
                revoke: form.has("revoke"),
                ..target.into()
            };
            app.waive(&waiver, actor).map(drop)
        }
        Action::Close => app.close(&target, actor).map(drop),
        Action::Reopen => app.reopen(&target, actor).map(drop),
        Action::Withdraw => app.withdraw(&target, actor),
    }
}

pub async fn ask(page: Page, path: web::Path<(String, Action)>, Query(form): Query<Typed>) -> Shown {
    let (id, action) = path.into_inner();
    let assessment = page.ask(move |app| app.assessment(&id)).await?;
    present(page, &assessment, action, form)
}

pub async fn act(page: Page, actor: Actor, path: web::Path<(String, Action)>, Form(mut form): Form<Typed>) -> Shown {
    let (id, action) = path.into_inner();
    let assessment = page.ask(move |app| app.assessment(&id)).await?;
    let (deprecation, typed) = (&assessment.deprecation, form.clone());
    let target = Target::from(deprecation);
    match (page.ask(move |app| perform(app, &actor, target, action, &typed)).await, action) {
        (Ok(()), Action::Withdraw) => go_to(&links::topic(&deprecation.cluster, &deprecation.topic)),
        (Ok(()), _) => go_to(&form.back(&links::deprecation(&deprecation.id))),
        (Err(failure), _) => {
            form.refuse(failure);
            present(page, &assessment, action, form)
        }
    }
}

#[derive(Template)]
#[template(path = "retire.html")]
struct RetirePage {
    form: Typed,
    page: Page,
}

pub async fn ask_to_retire(page: Page, Query(form): Query<Typed>) -> Shown {
    show(&RetirePage { form, page })
}

pub async fn retire(page: Page, actor: Actor, Form(mut form): Form<Typed>) -> Shown {
    let request = Retire {
        cluster: form.given("cluster"),
        group: form.get("group").to_owned(),
        topic: form.given("topic"),
        because: form.lines("because"),
    };
    match page.ask(move |app| app.retire(&request, &actor)).await {
        Ok(_) => go_to(&form.back(&links::group(form.get("cluster"), form.get("group")))),
        Err(failure) => {
            form.refuse(failure);
            show_as(form.status(), &RetirePage { form, page })
        }
    }
}
