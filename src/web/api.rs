//! The JSON API.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};

use super::blocking;
use super::error::Failure;
use super::extract::{Json, Query};
use crate::api::{Accepted, InCluster, ManifestResult, OfGroup, PREFIX, Retired, UsageAccepted};
use crate::app::alerts::{AlertsView, LetterPreview, OfTeam, OutboxQuery};
use crate::app::drift::{DriftQuery, FindingView, OfFinding};
use crate::app::pipeline::{DryRun, DryRunResult, Gate, Live};
use crate::app::requests::{Answer, Check, Deprecate, Deprecated, Effect, Manifest, Named, Retire, UsageReport, Waive};
use crate::app::views::{CheckResult, DeprecationView, GroupStatus, GroupSummary, TopicList, TopicView};
use crate::app::{Actor, App, IssuedToken, NewToken, RevokeToken};
use crate::domain::access::Token;
use crate::domain::alert::delivery::Delivery;
use crate::domain::assessment::Assessment;
use crate::domain::change::gate::Ruling;
use crate::domain::holdings::fixtures::Fixtures;

type Shared = web::Data<App>;
type Reply<T> = Result<web::Json<T>, Failure>;

pub fn routes(config: &mut web::ServiceConfig) {
    config.service(
        web::scope(PREFIX)
            .route("/topics", web::get().to(topics))
            .route("/topics/{topic}", web::get().to(topic))
            .route("/topics/{topic}/live", web::get().to(live))
            .route("/topics/{topic}/fixtures", web::get().to(fixtures))
            .route("/gate", web::post().to(gate))
            .route("/dry-run", web::post().to(dry_run))
            .route("/groups", web::get().to(groups))
            .route("/status", web::get().to(status))
            .route("/check", web::get().to(check))
            .route("/deprecations", web::get().to(deprecations))
            .route("/deprecations", web::post().to(deprecate))
            .route("/deprecations/{id}", web::get().to(deprecation))
            .route("/close", web::post().to(close))
            .route("/reopen", web::post().to(reopen))
            .route("/withdraw", web::post().to(withdraw))
            .route("/answer", web::post().to(answer))
            .route("/waive", web::post().to(waive))
            .route("/retire", web::post().to(retire))
            .route("/drift", web::get().to(findings))
            .route("/drift/dismiss", web::post().to(dismiss_finding))
            .route("/drift/deprecate", web::post().to(deprecate_finding))
            .route("/usage", web::post().to(usage))
            .route("/apply", web::post().to(apply))
            .route("/alerts", web::get().to(alerts))
            .route("/alerts/preview", web::get().to(preview_digest))
            .route("/alerts/test", web::post().to(send_test))
            .route("/tokens", web::get().to(tokens))
            .route("/tokens", web::post().to(create_token))
            .route("/tokens/revoke", web::post().to(revoke_token))
            .default_service(web::to(no_such_route)),
    );
}

async fn reply<T: Send + 'static>(
    app: Shared,
    work: impl FnOnce(&App) -> crate::app::Result<T> + Send + 'static,
) -> Reply<T> {
    blocking(app, work).await.map(web::Json)
}

async fn topics(app: Shared, Query(query): Query<InCluster>) -> Reply<TopicList> {
    reply(app, move |app| app.topics(query.cluster.as_deref())).await
}

async fn topic(app: Shared, name: web::Path<String>, Query(query): Query<InCluster>) -> Reply<TopicView> {
    reply(app, move |app| app.topic_view(query.cluster.as_deref(), &name)).await
}

async fn live(app: Shared, name: web::Path<String>, Query(query): Query<InCluster>) -> Reply<Live> {
    reply(app, move |app| app.live(query.cluster.as_deref(), &name)).await
}

async fn fixtures(app: Shared, name: web::Path<String>, Query(query): Query<InCluster>) -> Reply<Fixtures> {
    reply(app, move |app| app.fixtures(query.cluster.as_deref(), &name)).await
}

async fn gate(app: Shared, Json(request): Json<Gate>) -> Reply<Vec<Ruling>> {
    reply(app, move |app| app.gate(&request)).await
}

async fn dry_run(app: Shared, Json(request): Json<DryRun>) -> Reply<DryRunResult> {
    reply(app, move |app| app.dry_run(&request)).await
}

async fn groups(app: Shared) -> Reply<Vec<GroupSummary>> {
    reply(app, App::groups).await
}

async fn status(app: Shared, Query(query): Query<OfGroup>) -> Reply<GroupStatus> {
    reply(app, move |app| app.group_status(query.cluster.as_deref(), &query.group)).await
}

async fn check(app: Shared, Query(request): Query<Check>) -> Reply<CheckResult> {
    reply(app, move |app| app.check(&request)).await
}

async fn deprecations(app: Shared, Query(query): Query<InCluster>) -> Reply<Vec<Assessment>> {
    reply(app, move |app| app.assessments(query.cluster.as_deref())).await
}

async fn deprecation(app: Shared, id: web::Path<String>) -> Reply<DeprecationView> {
    reply(app, move |app| app.deprecation_view(&id)).await
}

async fn deprecate(app: Shared, actor: Actor, Json(request): Json<Deprecate>) -> Reply<Deprecated> {
    reply(app, move |app| app.deprecate(&request, &actor)).await
}

async fn close(app: Shared, actor: Actor, Json(request): Json<Named>) -> Reply<Assessment> {
    reply(app, move |app| app.close(&request.target(), &actor)).await
}

async fn reopen(app: Shared, actor: Actor, Json(request): Json<Named>) -> Reply<Assessment> {
    reply(app, move |app| app.reopen(&request.target(), &actor)).await
}

async fn withdraw(app: Shared, actor: Actor, Json(request): Json<Named>) -> Reply<Accepted> {
    reply(app, move |app| app.withdraw(&request.target(), &actor).map(|()| Accepted { effect: Effect::Changed })).await
}

async fn answer(app: Shared, actor: Actor, Json(request): Json<Answer>) -> Reply<Assessment> {
    reply(app, move |app| app.answer(&request, &actor)).await
}

async fn waive(app: Shared, actor: Actor, Json(request): Json<Waive>) -> Reply<Assessment> {
    reply(app, move |app| app.waive(&request, &actor)).await
}

async fn retire(app: Shared, actor: Actor, Json(request): Json<Retire>) -> Reply<Retired> {
    reply(app, move |app| app.retire(&request, &actor).map(|topics| Retired { topics })).await
}

async fn usage(app: Shared, actor: Actor, Json(report): Json<UsageReport>) -> Reply<UsageAccepted> {
    reply(app, move |app| {
        Ok(UsageAccepted { effect: app.report_usage(&report, &actor)?, warning: app.draft_warning(&report)? })
    })
    .await
}

async fn apply(app: Shared, actor: Actor, Json(manifest): Json<Manifest>) -> Reply<ManifestResult> {
    reply(app, move |app| app.apply(&manifest, &actor).map(|entries| ManifestResult { entries })).await
}

async fn findings(app: Shared, Query(query): Query<DriftQuery>) -> Reply<Vec<FindingView>> {
    reply(app, move |app| app.findings(&query)).await
}

async fn dismiss_finding(app: Shared, actor: Actor, Json(request): Json<OfFinding>) -> Reply<FindingView> {
    reply(app, move |app| app.dismiss_finding(&request.id, &actor)).await
}

async fn deprecate_finding(app: Shared, actor: Actor, Json(request): Json<OfFinding>) -> Reply<FindingView> {
    reply(app, move |app| app.deprecate_finding(&request.id, &actor)).await
}

async fn alerts(app: Shared, Query(query): Query<OutboxQuery>) -> Reply<AlertsView> {
    reply(app, move |app| app.alerts_view(&query)).await
}

async fn preview_digest(app: Shared, Query(query): Query<OfTeam>) -> Reply<Option<LetterPreview>> {
    reply(app, move |app| app.preview_digest(&query.team)).await
}

async fn send_test(app: Shared, actor: Actor, Json(request): Json<OfTeam>) -> Reply<Vec<Delivery>> {
    reply(app, move |app| app.send_test(&request.team, &actor)).await
}

async fn tokens(app: Shared, actor: Actor) -> Reply<Vec<Token>> {
    reply(app, move |app| app.tokens(&actor)).await
}

async fn create_token(app: Shared, actor: Actor, Json(request): Json<NewToken>) -> Reply<IssuedToken> {
    reply(app, move |app| app.create_token(&request, &actor)).await
}

async fn revoke_token(app: Shared, actor: Actor, Json(request): Json<RevokeToken>) -> Reply<Token> {
    reply(app, move |app| app.revoke_token(&request, &actor)).await
}

async fn no_such_route(request: HttpRequest) -> Result<HttpResponse, Failure> {
    Err(Failure::new(StatusCode::NOT_FOUND, format!("there is no {} {}", request.method(), request.path())))
}
