//! Every route, with every role.

use std::collections::BTreeSet;
use std::path::Path;

use reqwest::Method;
use serde_json::Value;

use super::company::Company;
use super::{ADMIN, get, new_token, request, sign_in, status, with_session};

/// The least that a caller needs.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Least {
    Nothing,
    Read,
    AnyTeam,
    Owner,
    Admin,
}

const FAX: &str = r#"{"topic": "{topic}", "field": "fax"}"#;

/// Each route, what it needs, and a query or a body that it accepts.
const ROUTES: &[(&str, Least, &str)] = &[
    ("GET /healthz", Least::Nothing, ""),
    ("GET /readyz", Least::Nothing, ""),
    ("GET /assets/{name}", Least::Nothing, ""),
    ("GET /sign-in", Least::Nothing, ""),
    ("GET /sign-in/start", Least::Nothing, ""),
    ("GET /sign-in/callback", Least::Nothing, ""),
    ("POST /sign-in", Least::Nothing, "token=hunter2-wrong"),
    ("POST /sign-out", Least::Nothing, ""),
    ("GET /metrics", Least::Read, ""),
    ("GET /calendar.ics", Least::Read, ""),
    ("GET /deprecations/{id}/badge.svg", Least::Read, ""),
    ("GET /", Least::Read, ""),
    ("GET /deprecations.csv", Least::Read, ""),
    ("GET /deprecations/{id}", Least::Read, ""),
    ("GET /topics", Least::Read, ""),
    ("GET /topics/{cluster}/{topic}", Least::Read, ""),
    ("GET /topics/{cluster}/{topic}/fields.csv", Least::Read, ""),
    ("GET /groups", Least::Read, ""),
    ("GET /group", Least::Read, "cluster=default&name={group}"),
    ("GET /teams", Least::Read, ""),
    ("GET /team", Least::Read, "name=owners"),
    ("GET /deprecate", Least::Read, "cluster=default&topic={topic}"),
    ("GET /retire", Least::Read, "cluster=default&group={group}"),
    ("GET /deprecations/{id}/edit", Least::Read, ""),
    ("GET /deprecations/{id}/answer", Least::Read, ""),
    ("GET /deprecations/{id}/waive", Least::Read, ""),
    ("GET /deprecations/{id}/close", Least::Read, ""),
    ("GET /deprecations/{id}/reopen", Least::Read, ""),
    ("GET /deprecations/{id}/withdraw", Least::Read, ""),
    ("GET /alerts", Least::Read, ""),
    ("GET /drift", Least::Read, ""),
    ("GET /api", Least::Read, ""),
    ("GET /api/openapi.json", Least::Read, ""),
    ("POST /deprecate", Least::Owner, "cluster=default&topic={topic}&kind=version&name=1&save=on"),
    ("POST /deprecations/{id}/edit", Least::Owner, "quiet=1d&save=on"),
    ("POST /deprecations/{id}/answer", Least::Owner, "group={group}&answer=not-affected"),
    ("POST /deprecations/{id}/waive", Least::Owner, "group={group}&because=a&until=1d"),
    ("POST /deprecations/{id}/close", Least::Owner, ""),
    ("POST /deprecations/{id}/reopen", Least::Owner, ""),
    ("POST /deprecations/{id}/withdraw", Least::Owner, ""),
    ("POST /retire", Least::Owner, "cluster=default&group={group}&because=a"),
    ("POST /alerts/test", Least::Owner, "team=owners"),
    ("POST /drift/{id}/dismiss", Least::Owner, ""),
    ("POST /drift/{id}/deprecate", Least::Owner, ""),
    ("GET /tokens", Least::Admin, ""),
    ("POST /tokens", Least::Admin, "name=by-form&role=read"),
    ("POST /tokens/revoke", Least::Admin, "name=by-form"),
    ("GET /api/v1/topics", Least::Read, ""),
    ("GET /api/v1/topics/{topic}", Least::Read, ""),
    ("GET /api/v1/topics/{topic}/live", Least::Read, ""),
    ("GET /api/v1/topics/{topic}/fixtures", Least::Read, ""),
    ("POST /api/v1/gate", Least::Read, r#"{"topic": "{topic}", "step": "remove", "removals": []}"#),
    ("POST /api/v1/dry-run", Least::Read, r#"{"usage": {"topic": "{topic}", "group": "{group}", "reads": ["fax"]}}"#),
    ("GET /api/v1/groups", Least::Read, ""),
    ("GET /api/v1/status", Least::Read, "group={group}"),
    ("GET /api/v1/check", Least::Read, "topic={topic}&field=fax"),
    ("GET /api/v1/deprecations", Least::Read, ""),
    ("GET /api/v1/deprecations/{id}", Least::Read, ""),
    ("GET /api/v1/drift", Least::Read, ""),
    ("GET /api/v1/alerts", Least::Read, ""),
    ("GET /api/v1/alerts/preview", Least::Read, "team=owners"),
    ("POST /api/v1/deprecations", Least::Owner, FAX),
    ("POST /api/v1/close", Least::Owner, FAX),
    ("POST /api/v1/reopen", Least::Owner, FAX),
    ("POST /api/v1/withdraw", Least::Owner, FAX),
    (
        "POST /api/v1/answer",
        Least::Owner,
        r#"{"topic": "{topic}", "field": "fax", "group": "{group}", "not_affected": true}"#,
    ),
    (
        "POST /api/v1/waive",
        Least::Owner,
        r#"{"topic": "{topic}", "field": "fax", "group": "{group}", "because": "a", "until": "1d"}"#,
    ),
    ("POST /api/v1/retire", Least::Owner, r#"{"group": "{group}", "because": "a"}"#),
    ("POST /api/v1/usage", Least::Owner, r#"{"topic": "{topic}", "group": "{group}", "source": "typed", "reads": []}"#),
    ("POST /api/v1/apply", Least::Owner, r#"{"deprecations": [{"topic": "{topic}", "field": "fax"}]}"#),
    ("POST /api/v1/drift/dismiss", Least::Owner, r#"{"id": "{finding}"}"#),
    ("POST /api/v1/drift/deprecate", Least::Owner, r#"{"id": "{finding}"}"#),
    ("POST /api/v1/alerts/test", Least::Owner, r#"{"team": "owners"}"#),
    ("GET /api/v1/tokens", Least::Admin, ""),
    ("POST /api/v1/tokens", Least::Admin, r#"{"name": "by-api", "role": "read"}"#),
    ("POST /api/v1/tokens/revoke", Least::Admin, r#"{"name": "by-api"}"#),
];

fn known_routes() -> BTreeSet<String> {
    ROUTES.iter().map(|(route, ..)| (*route).to_owned()).collect()
}

/// actix-web cannot list its routes, so they are read from the source. One written in another way fails the test.
fn routes_in(folder: &Path) -> BTreeSet<String> {
    let regex = |text| regex_lite::Regex::new(text).unwrap();
    let (start, choice) = (regex(r"\.route\(|\.service\("), regex(r"\{\w+:([\w|]+)\}"));
    let route = regex(r#"^\s*(?:web::resource\(\s*)?"([^"]+)"([^;]*)"#);
    let method = regex(r"[.:](get|head|post|put|patch|delete)\(");
    let mut found = BTreeSet::new();
    for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if file.is_dir() {
            found.extend(routes_in(&file));
            continue;
        }
        let (source, mut prefix) = (std::fs::read_to_string(&file).unwrap(), "");
        for call in start.split(&source).skip(1) {
            if call.trim() == "web::scope(PREFIX)" {
                prefix = "/api/v1";
                continue;
            }
            let parts = route.captures(call).filter(|parts| method.is_match(&parts[2]));
            let parts = parts.unwrap_or_else(|| panic!("write each route's path and method out in {file:?}"));
            let words = choice.captures(&parts[1]).map(|choice| choice[1].to_owned()).unwrap_or_default();
            for path in words.split('|').map(|word| choice.replace(&parts[1], word)) {
                let methods = method.captures_iter(&parts[2]);
                found.extend(methods.map(|method| format!("{} {prefix}{path}", method[1].to_uppercase())));
            }
        }
    }
    found
}

#[test]
fn no_route_is_left_out_of_the_walk() {
    let served = routes_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/web"));
    assert_eq!(Vec::from_iter(served.symmetric_difference(&known_routes())), [""; 0]);
}

#[test]
fn no_route_is_left_out_of_the_benchmark() {
    let timed = include_str!("../../../benches/peers/interfaces/requests.rs");
    let timed = regex_lite::Regex::new(r"\{(finished|spare|finding)\}").unwrap().replace_all(timed, "{id}");
    let missing = known_routes().into_iter().filter(|route| !timed.contains(&format!("\"{route}\"")));
    // Their time is the identity provider's.
    assert_eq!(Vec::from_iter(missing), ["GET /sign-in/callback", "GET /sign-in/start"]);
}

#[test]
fn each_route_admits_exactly_its_roles_and_shows_no_secret() {
    let company = Company::start();
    let server = &company.server;
    let token = |name: &str, flags: &str| new_token(ADMIN, server, &format!("{name} {flags}"));
    let [reader, calendar, badge] = ["read", "calendar", "badge"].map(|role| token(role, &format!("--role {role}")));
    let [stranger, owner] = ["strangers", "owners"].map(|team| token(team, &format!("--team {team}")));
    let sessions = [sign_in(server, &reader), sign_in(server, &stranger), sign_in(server, ADMIN)];
    let (mut shown, mut wrong) = (String::new(), Vec::new());

    for (route, least, input) in ROUTES {
        let ((method, path), input) = (route.split_once(' ').unwrap(), company.fill(input));
        let (method, path): (Method, _) = (method.parse().unwrap(), company.fill(path));
        let kind = if input.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
        let ask = || match method {
            Method::GET => get(server, &format!("{path}?{input}")),
            _ => request(method.clone(), server, &path).header("content-type", kind).body(input.clone()),
        };
        let opens = |suffix| if path.ends_with(suffix) { Least::Read } else { Least::Nothing };
        let mut callers = vec![
            ("nobody", Least::Nothing, ask()),
            ("an unknown token", Least::Nothing, ask().bearer_auth("hunter2-wrong")),
            ("an admin's token in the link", Least::Nothing, ask().query(&[("token", ADMIN)])),
            ("a badge token as a bearer", Least::Nothing, ask().bearer_auth(&badge)),
            ("a calendar link", opens(".ics"), ask().query(&[("token", &calendar)])),
            ("a badge link", opens("badge.svg"), ask().query(&[("token", &badge)])),
            ("a reader", Least::Read, ask().bearer_auth(&reader)),
            ("another team", Least::AnyTeam, ask().bearer_auth(&stranger)),
            ("the owners", Least::Owner, ask().bearer_auth(&owner)),
            ("an admin", Least::Admin, ask().bearer_auth(ADMIN)),
        ];
        if path != "/sign-out" {
            callers.push(("a reader's browser", Least::Read, with_session(ask(), &sessions[0])));
            callers.push(("another team's browser", Least::AnyTeam, with_session(ask(), &sessions[1])));
        }
        if method != Method::GET {
            let forged = with_session(ask(), &sessions[2]).header("sec-fetch-site", "same-site");
            assert_eq!(status(forged), 403, "{route} from another site");
        }
        // The refused go first, while there is still something for them to change.
        callers.sort_by_key(|(_, has, _)| has >= least);
        for (caller, has, request) in callers {
            let response = request.send().unwrap();
            let (code, text) = (response.status().as_u16(), response.text().unwrap());
            let expected: &[u16] = match (has >= *least, &method) {
                (false, _) => &[401, 403],
                // The provider is down, and the token is wrong.
                (true, _) if path.starts_with("/sign-in") && text.contains("Sign in") => &[200, 400, 401],
                (true, &Method::GET) => &[200],
                // The owners may have done it already, or it may be too early.
                (true, _) => &[200, 303, 404, 409],
            };
            wrong.extend((!expected.contains(&code)).then(|| format!("{route} gave {caller} {code}")));
            shown += &text;
        }
        if method == Method::POST && (path.ends_with("withdraw") || path.ends_with("retire")) {
            company.plan_removal();
        }
    }

    assert_eq!(wrong, [""; 0]);
    assert_eq!(status(get(server, "/no-such-page")), 401);
    assert_eq!(status(request(Method::DELETE, server, "/api/v1/topics").bearer_auth(&reader)), 403);
    shown += &server.log();
    for secret in ["hunter2", &reader, &owner, &calendar] {
        assert_eq!(shown.lines().find(|line| line.contains(secret)), None);
    }

    let document: Value = get(server, "/api/openapi.json").bearer_auth(&reader).send().unwrap().json().unwrap();
    let described = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let of_api = known_routes().into_iter().filter(|route| route.contains("/api/v1/"));
    assert_eq!(BTreeSet::from_iter(described), BTreeSet::from_iter(of_api));
}
