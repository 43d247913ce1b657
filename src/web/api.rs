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

#[derive(utoipa::OpenApi)]
#[openapi(paths(
    topics,
    topic,
    live,
    fixtures,
    gate,
    dry_run,
    groups,
    status,
    check,
    deprecations,
    deprecate,
    deprecation,
    close,
    reopen,
    withdraw,
    answer,
    waive,
    retire,
    findings,
    dismiss_finding,
    deprecate_finding,
    usage,
    apply,
    alerts,
    preview_digest,
    send_test,
    tokens,
    create_token,
    revoke_token
))]
pub struct Described;

async fn reply<T: Send + 'static>(
    app: Shared,
    work: impl FnOnce(&App) -> crate::app::Result<T> + Send + 'static,
) -> Reply<T> {
    blocking(app, work).await.map(web::Json)
}

/// Lists the clusters and their topics.
#[utoipa::path(get, path = "/topics", params(InCluster), responses((status = 200, body = TopicList)))]
async fn topics(app: Shared, Query(query): Query<InCluster>) -> Reply<TopicList> {
    reply(app, move |app| app.topics(query.cluster.as_deref())).await
}

/// Shows a topic with its fields, versions, readers and deprecations.
#[utoipa::path(
    get, path = "/topics/{topic}", params(("topic" = String, Path), InCluster),
    responses((status = 200, body = TopicView))
)]
async fn topic(app: Shared, name: web::Path<String>, Query(query): Query<InCluster>) -> Reply<TopicView> {
    reply(app, move |app| app.topic_view(query.cluster.as_deref(), &name)).await
}

/// Gives a topic's census, for `lastreader diff` to compare with a schema.
#[utoipa::path(
    get, path = "/topics/{topic}/live", params(("topic" = String, Path), InCluster),
    responses((status = 200, body = Live))
)]
async fn live(app: Shared, name: web::Path<String>, Query(query): Query<InCluster>) -> Reply<Live> {
    reply(app, move |app| app.live(query.cluster.as_deref(), &name)).await
}

/// Makes up an example of each shape of message that a topic retains.
#[utoipa::path(
    get, path = "/topics/{topic}/fixtures", params(("topic" = String, Path), InCluster),
    responses((status = 200, body = Fixtures))
)]
async fn fixtures(app: Shared, name: web::Path<String>, Query(query): Query<InCluster>) -> Reply<Fixtures> {
    reply(app, move |app| app.fixtures(query.cluster.as_deref(), &name)).await
}

/// Says whether the removals in a schema change are cleared. Changes nothing.
#[utoipa::path(post, path = "/gate", request_body = Gate, responses((status = 200, body = Vec<Ruling>)))]
async fn gate(app: Shared, Json(request): Json<Gate>) -> Reply<Vec<Ruling>> {
    reply(app, move |app| app.gate(&request)).await
}

/// Says whether a release with this usage could read all that is retained. Changes nothing.
#[utoipa::path(post, path = "/dry-run", request_body = DryRun, responses((status = 200, body = DryRunResult)))]
async fn dry_run(app: Shared, Json(request): Json<DryRun>) -> Reply<DryRunResult> {
    reply(app, move |app| app.dry_run(&request)).await
}

/// Lists the consumer groups of every cluster.
#[utoipa::path(get, path = "/groups", responses((status = 200, body = Vec<GroupSummary>)))]
async fn groups(app: Shared) -> Reply<Vec<GroupSummary>> {
    reply(app, App::groups).await
}

/// Shows what a group must change.
#[utoipa::path(get, path = "/status", params(OfGroup), responses((status = 200, body = GroupStatus)))]
async fn status(app: Shared, Query(query): Query<OfGroup>) -> Reply<GroupStatus> {
    reply(app, move |app| app.group_status(query.cluster.as_deref(), &query.group)).await
}

/// Says whether a removal is safe. Give exactly one of `field`, `version`, `event`, `whole_topic` and `require`.
#[utoipa::path(get, path = "/check", params(Check), responses((status = 200, body = CheckResult)))]
async fn check(app: Shared, Query(request): Query<Check>) -> Reply<CheckResult> {
    reply(app, move |app| app.check(&request)).await
}

/// Lists the deprecations with their verdicts.
#[utoipa::path(get, path = "/deprecations", params(InCluster), responses((status = 200, body = Vec<Assessment>)))]
async fn deprecations(app: Shared, Query(query): Query<InCluster>) -> Reply<Vec<Assessment>> {
    reply(app, move |app| app.assessments(query.cluster.as_deref())).await
}

/// Shows a deprecation with its marks and history.
#[utoipa::path(
    get, path = "/deprecations/{id}", params(("id" = String, Path)), responses((status = 200, body = DeprecationView))
)]
async fn deprecation(app: Shared, id: web::Path<String>) -> Reply<DeprecationView> {
    reply(app, move |app| app.deprecation_view(&id)).await
}

/// Opens a deprecation, or changes its settings. For the topic's team.
#[utoipa::path(post, path = "/deprecations", request_body = Deprecate, responses((status = 200, body = Deprecated)))]
async fn deprecate(app: Shared, actor: Actor, Json(request): Json<Deprecate>) -> Reply<Deprecated> {
    reply(app, move |app| app.deprecate(&request, &actor)).await
}

/// Closes a deprecation that is done. For the topic's team.
#[utoipa::path(post, path = "/close", request_body = Named, responses((status = 200, body = Assessment)))]
async fn close(app: Shared, actor: Actor, Json(request): Json<Named>) -> Reply<Assessment> {
    reply(app, move |app| app.close(&request.target(), &actor)).await
}

/// Opens a closed deprecation again. For the topic's team.
#[utoipa::path(post, path = "/reopen", request_body = Named, responses((status = 200, body = Assessment)))]
async fn reopen(app: Shared, actor: Actor, Json(request): Json<Named>) -> Reply<Assessment> {
    reply(app, move |app| app.reopen(&request.target(), &actor)).await
}

/// Drops a deprecation. For the topic's team.
#[utoipa::path(post, path = "/withdraw", request_body = Named, responses((status = 200, body = Accepted)))]
async fn withdraw(app: Shared, actor: Actor, Json(request): Json<Named>) -> Reply<Accepted> {
    reply(app, move |app| app.withdraw(&request.target(), &actor).map(|()| Accepted { effect: Effect::Changed })).await
}

/// Answers for a group on one deprecation. For the group's team.
#[utoipa::path(post, path = "/answer", request_body = Answer, responses((status = 200, body = Assessment)))]
async fn answer(app: Shared, actor: Actor, Json(request): Json<Answer>) -> Reply<Assessment> {
    reply(app, move |app| app.answer(&request, &actor)).await
}

/// Excuses a group or a reason until a date. For the topic's team.
#[utoipa::path(post, path = "/waive", request_body = Waive, responses((status = 200, body = Assessment)))]
async fn waive(app: Shared, actor: Actor, Json(request): Json<Waive>) -> Reply<Assessment> {
    reply(app, move |app| app.waive(&request, &actor)).await
}

/// Stops counting a group that is gone. For the group's team.
#[utoipa::path(post, path = "/retire", request_body = Retire, responses((status = 200, body = Retired)))]
async fn retire(app: Shared, actor: Actor, Json(request): Json<Retire>) -> Reply<Retired> {
    reply(app, move |app| app.retire(&request, &actor).map(|topics| Retired { topics })).await
}

/// Takes a declaration, or a running consumer's report. For the group's team.
#[utoipa::path(post, path = "/usage", request_body = UsageReport, responses((status = 200, body = UsageAccepted)))]
async fn usage(app: Shared, actor: Actor, Json(report): Json<UsageReport>) -> Reply<UsageAccepted> {
    reply(app, move |app| {
        Ok(UsageAccepted { effect: app.report_usage(&report, &actor)?, warning: app.draft_warning(&report)? })
    })
    .await
}

/// Applies deprecations and declarations, all or none. Each must be the caller's own.
#[utoipa::path(post, path = "/apply", request_body = Manifest, responses((status = 200, body = ManifestResult)))]
async fn apply(app: Shared, actor: Actor, Json(manifest): Json<Manifest>) -> Reply<ManifestResult> {
    reply(app, move |app| app.apply(&manifest, &actor).map(|entries| ManifestResult { entries })).await
}

/// Lists the changes that were noticed in the live stream.
#[utoipa::path(get, path = "/drift", params(DriftQuery), responses((status = 200, body = Vec<FindingView>)))]
async fn findings(app: Shared, Query(query): Query<DriftQuery>) -> Reply<Vec<FindingView>> {
    reply(app, move |app| app.findings(&query)).await
}

/// Closes a finding as harmless. For the topic's team.
#[utoipa::path(post, path = "/drift/dismiss", request_body = OfFinding, responses((status = 200, body = FindingView)))]
async fn dismiss_finding(app: Shared, actor: Actor, Json(request): Json<OfFinding>) -> Reply<FindingView> {
    reply(app, move |app| app.dismiss_finding(&request.id, &actor)).await
}

/// Opens a deprecation of the field that a finding is about. For the topic's team.
#[utoipa::path(
    post, path = "/drift/deprecate", request_body = OfFinding, responses((status = 200, body = FindingView))
)]
async fn deprecate_finding(app: Shared, actor: Actor, Json(request): Json<OfFinding>) -> Reply<FindingView> {
    reply(app, move |app| app.deprecate_finding(&request.id, &actor)).await
}

/// Lists the alerts that were sent or are waiting, and who can be reached.
#[utoipa::path(get, path = "/alerts", params(OutboxQuery), responses((status = 200, body = AlertsView)))]
async fn alerts(app: Shared, Query(query): Query<OutboxQuery>) -> Reply<AlertsView> {
    reply(app, move |app| app.alerts_view(&query)).await
}

/// Shows a team's next digest, or null if there is nothing to tell.
#[utoipa::path(get, path = "/alerts/preview", params(OfTeam), responses((status = 200, body = Option<LetterPreview>)))]
async fn preview_digest(app: Shared, Query(query): Query<OfTeam>) -> Reply<Option<LetterPreview>> {
    reply(app, move |app| app.preview_digest(&query.team)).await
}

/// Sends a test to a team's contacts. For that team.
#[utoipa::path(post, path = "/alerts/test", request_body = OfTeam, responses((status = 200, body = Vec<Delivery>)))]
async fn send_test(app: Shared, actor: Actor, Json(request): Json<OfTeam>) -> Reply<Vec<Delivery>> {
    reply(app, move |app| app.send_test(&request.team, &actor)).await
}

/// Lists the tokens, without their secrets. For admins.
#[utoipa::path(get, path = "/tokens", responses((status = 200, body = Vec<Token>)))]
async fn tokens(app: Shared, actor: Actor) -> Reply<Vec<Token>> {
    reply(app, move |app| app.tokens(&actor)).await
}

/// Makes a token, and gives its secret this once. For admins.
#[utoipa::path(post, path = "/tokens", request_body = NewToken, responses((status = 200, body = IssuedToken)))]
async fn create_token(app: Shared, actor: Actor, Json(request): Json<NewToken>) -> Reply<IssuedToken> {
    reply(app, move |app| app.create_token(&request, &actor)).await
}

/// Ends a token, and the sessions that were opened with it. For admins.
#[utoipa::path(post, path = "/tokens/revoke", request_body = RevokeToken, responses((status = 200, body = Token)))]
async fn revoke_token(app: Shared, actor: Actor, Json(request): Json<RevokeToken>) -> Reply<Token> {
    reply(app, move |app| app.revoke_token(&request, &actor)).await
}

async fn no_such_route(request: HttpRequest) -> Result<HttpResponse, Failure> {
    Err(Failure::new(StatusCode::NOT_FOUND, format!("there is no {} {}", request.method(), request.path())))
}
