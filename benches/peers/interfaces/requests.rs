//! What is timed. `tests/services/access/routes.rs` checks that no route is missing.

use super::site::Site;

pub struct Section {
    pub title: &'static str,
    pub rounds: usize,
    pub requests: &'static [Request],
}

/// Names in braces are filled in by [`Site`]. `{n}` is new for each call, so that every write changes something.
pub struct Request {
    pub call: Call,
    /// Sets the scene for each call, and is not timed.
    pub before: fn(&Site),
}

pub enum Call {
    Command(&'static str),
    /// A method and a path, then a query, a form or JSON.
    Route(&'static str, &'static str),
    /// From the start of the alerts pass until the mail server has taken the letter.
    Email(&'static str),
}

const fn command(arguments: &'static str) -> Request {
    Request { call: Call::Command(arguments), before: |_| {} }
}

const fn route(route: &'static str, input: &'static str) -> Request {
    Request { call: Call::Route(route, input), before: |_| {} }
}

impl Request {
    const fn after(self, before: fn(&Site)) -> Self {
        Self { before, ..self }
    }

    pub fn label(&self) -> String {
        match self.call {
            Call::Route(route, query) if route.starts_with("GET") && !query.is_empty() => format!("{route}?{query}"),
            Call::Route(name, _) | Call::Command(name) | Call::Email(name) => name.to_owned(),
        }
    }
}

const FINDING: &str = r#"{"id": "{finding}"}"#;
const FINISHED: &str = r#"{"topic": "t-2", "version": "1"}"#;

pub const SECTIONS: [Section; 11] = [
    Section { title: "Commands on one thing", rounds: 21, requests: COMMANDS },
    Section { title: "Pages of one thing", rounds: 101, requests: PAGES },
    Section { title: "Routes on one thing", rounds: 101, requests: ROUTES },
    Section { title: "Pages of a list", rounds: 201, requests: LISTS },
    Section { title: "Their first load after a change", rounds: 51, requests: LISTS_AFTER_A_CHANGE },
    Section {
        title: "`/` after 20 changes, loaded whole as after a poll",
        rounds: 7,
        requests: &[route("GET /", "").after(|site| (0..20).for_each(|_| site.declare("g-1")))],
    },
    Section { title: "Answers that list everything", rounds: 21, requests: WHOLE_LISTS },
    Section { title: "Writes", rounds: 15, requests: WRITES },
    Section { title: "Tokens and sessions", rounds: 21, requests: ACCESS },
    Section { title: "Emails", rounds: 15, requests: EMAILS },
    // Each takes as long as a pass over the cluster, so together they stand in for rounds.
    Section { title: "Writes that first poll Kafka", rounds: 1, requests: WRITES_AFTER_A_POLL },
];

const COMMANDS: &[Request] = &[
    command("check t-0 --field amount"),
    command("status g-0"),
    command("topics t-0"),
    command("history t-0 --field amount"),
    command("drift t-5"),
    command("fixtures t-0"),
    command("declare g-1 t-0 --reads money --dry-run"),
    command("diff topic:live new.jsonl --topic t-0"),
];

const PAGES: &[Request] = &[
    route("GET /deprecations/{id}", ""),
    route("GET /deprecations/{id}/badge.svg", ""),
    route("GET /deprecations/{id}/edit", ""),
    route("GET /deprecations/{id}/answer", ""),
    route("GET /deprecations/{id}/waive", ""),
    route("GET /deprecations/{id}/close", ""),
    route("GET /deprecations/{id}/reopen", ""),
    route("GET /deprecations/{id}/withdraw", ""),
    route("GET /deprecate", "cluster=default&topic=t-0"),
    route("GET /retire", "cluster=default&group=g-0"),
    route("GET /topics/{cluster}/{topic}", ""),
    route("GET /topics/{cluster}/{topic}/fields.csv", ""),
    route("GET /group", "name=g-0"),
    route("GET /api", ""),
    route("GET /assets/{name}", ""),
];

const ROUTES: &[Request] = &[
    route("GET /api/v1/check", "topic=t-0&field=amount"),
    route("GET /api/v1/status", "group=g-0"),
    route("GET /api/v1/deprecations/{id}", ""),
    route("GET /api/v1/topics/{topic}", ""),
    route("GET /api/v1/topics/{topic}/live", ""),
    route("GET /api/v1/topics/{topic}/fixtures", ""),
    route("GET /api/v1/drift", "topic=t-5"),
    route("POST /api/v1/gate", r#"{"topic": "t-0", "step": "remove", "removals": []}"#),
    route("POST /api/v1/dry-run", r#"{"usage": {"topic": "t-0", "group": "g-1", "reads": ["money"]}}"#),
    route("GET /api/openapi.json", ""),
    route("GET /healthz", ""),
    route("GET /readyz", ""),
];

const LISTS: &[Request] = &[
    route("GET /", ""),
    route("GET /", "q=t-1&sort=topic"),
    route("GET /topics", ""),
    route("GET /topics", "q=t-1&sort=groups"),
    route("GET /groups", ""),
    route("GET /groups", "q=g-1&sort=name"),
    route("GET /teams", ""),
    route("GET /team", "name=first"),
    route("GET /team", "name=tenth-0"),
    route("GET /drift", ""),
    route("GET /alerts", ""),
];

const LISTS_AFTER_A_CHANGE: &[Request] = &[
    route("GET /", "").after(|site| site.declare("g-1")),
    route("GET /topics", "").after(|site| site.declare("g-1")),
    route("GET /groups", "").after(|site| site.declare("g-1")),
    route("GET /teams", "").after(|site| site.declare("g-1")),
    route("GET /team", "name=first").after(|site| site.declare("g-1")),
    route("GET /alerts", "").after(|site| site.declare("g-1")),
];

const WHOLE_LISTS: &[Request] = &[
    command("topics"),
    command("deprecations"),
    command("drift"),
    command("alerts"),
    command("alerts preview tenth-0"),
    route("GET /api/v1/topics", ""),
    route("GET /api/v1/groups", ""),
    route("GET /api/v1/deprecations", ""),
    route("GET /api/v1/drift", ""),
    route("GET /api/v1/alerts", ""),
    route("GET /api/v1/alerts/preview", "team=tenth-0"),
    route("GET /deprecations.csv", ""),
    route("GET /calendar.ics", ""),
    route("GET /metrics", ""),
];

const WRITES: &[Request] = &[
    command("declare g-1 t-0 --reads money,f{n}"),
    command("answer t-0 --field amount --group g-2 --not-affected"),
    command("waive t-0 --field amount --group g-3 --because test --until 30d"),
    command("close t-2 --version 1").after(|site| site.set_closed(false)),
    command("reopen t-2 --version 1").after(|site| site.set_closed(true)),
    command("withdraw t-3 --field id").after(Site::restore_spare),
    command("drift --dismiss {finding}").after(Site::reopen_finding),
    route("POST /api/v1/usage", r#"{"topic": "t-0", "group": "g-1", "source": "typed", "reads": ["f{n}"]}"#),
    route("POST /api/v1/answer", r#"{"topic": "t-0", "field": "amount", "group": "g-2", "not_affected": true}"#),
    route(
        "POST /api/v1/waive",
        r#"{"topic": "t-0", "field": "amount", "group": "g-3", "because": "test", "until": "30d"}"#,
    ),
    route("POST /api/v1/close", FINISHED).after(|site| site.set_closed(false)),
    route("POST /api/v1/reopen", FINISHED).after(|site| site.set_closed(true)),
    route("POST /api/v1/withdraw", r#"{"topic": "t-3", "field": "id"}"#).after(Site::restore_spare),
    route("POST /api/v1/drift/dismiss", FINDING).after(Site::reopen_finding),
    route("POST /deprecations/{id}/answer", "group=g-2&answer=not-affected"),
    route("POST /deprecations/{id}/waive", "group=g-3&because=test&until=30d"),
    route("POST /deprecations/{finished}/close", "").after(|site| site.set_closed(false)),
    route("POST /deprecations/{finished}/reopen", "").after(|site| site.set_closed(true)),
    route("POST /deprecations/{spare}/withdraw", "").after(Site::restore_spare),
    route("POST /drift/{finding}/dismiss", "").after(Site::reopen_finding),
];

const ACCESS: &[Request] = &[
    command("token create n{n}"),
    command("token list"),
    command("token revoke n{n}").after(Site::create_token),
    route("POST /api/v1/tokens", r#"{"name": "n{n}", "role": "read"}"#),
    route("GET /api/v1/tokens", ""),
    route("POST /api/v1/tokens/revoke", r#"{"name": "n{n}"}"#).after(Site::create_token),
    route("POST /tokens", "name=n{n}&role=read"),
    route("GET /tokens", ""),
    route("POST /tokens/revoke", "name=n{n}").after(Site::create_token),
    route("GET /sign-in", ""),
    route("POST /sign-in", "token={token}"),
    route("POST /sign-out", ""),
];

const EMAILS: &[Request] = &[
    Request { call: Call::Email("an alert"), before: |site| site.declare("new-{n}") },
    Request { call: Call::Email("a digest"), before: |site| site.make_digest_due("tenth-0") },
    command("alerts test first"),
    route("POST /api/v1/alerts/test", r#"{"team": "first"}"#),
    route("POST /alerts/test", "team=first"),
];

const WRITES_AFTER_A_POLL: &[Request] = &[
    command("deprecate t-0 --field amount --note n{n}"),
    command("apply plan.toml"),
    command("retire gone-{n} --because test").after(|site| site.declare("gone-{n}")),
    command("drift --deprecate {finding}").after(Site::reopen_finding),
    route("POST /api/v1/deprecations", r#"{"topic": "t-0", "field": "amount", "note": "n{n}"}"#),
    route("POST /api/v1/apply", r#"{"deprecations": [{"topic": "t-3", "field": "id", "note": "n{n}"}]}"#),
    route("POST /api/v1/retire", r#"{"group": "gone-{n}", "because": "test"}"#).after(|site| site.declare("gone-{n}")),
    route("POST /api/v1/drift/deprecate", FINDING).after(Site::reopen_finding),
    route("POST /deprecate", "cluster=default&topic=t-3&kind=field&name=f{n}&save=on"),
    route("POST /deprecations/{id}/edit", "replacement=money&note=n{n}&save=on"),
    route("POST /retire", "cluster=default&group=gone-{n}&because=test").after(|site| site.declare("gone-{n}")),
    route("POST /drift/{finding}/deprecate", "").after(Site::reopen_finding),
];
