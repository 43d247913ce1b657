//! Signing in, roles, secured clusters and secrets. Every secret in these tests holds `hunter2`.

mod clusters;
mod company;
mod openapi;
mod people;
mod provider;
mod routes;
mod secrets;
mod tokens;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};

use crate::support::{Output, Server, lastreader};

const ADMIN: &str = "hunter2-the-admin-token-0123456789";

/// A request that follows no redirect.
fn request(method: Method, server: &Server, path: &str) -> RequestBuilder {
    static CLIENT: std::sync::LazyLock<Client> = std::sync::LazyLock::new(|| {
        Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(None).build().unwrap()
    });
    CLIENT.request(method, format!("{}{path}", server.url))
}

fn get(server: &Server, path: &str) -> RequestBuilder {
    request(Method::GET, server, path)
}

fn post_form(server: &Server, path: &str, form: &[(&str, &str)]) -> RequestBuilder {
    let request = request(Method::POST, server, path).header("content-type", "application/x-www-form-urlencoded");
    request.body(serde_urlencoded::to_string(form).unwrap())
}

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn run_as(token: &str, server: &Server, arguments: &str) -> Output {
    let mut command = lastreader(arguments);
    Output::of(command.env("LASTREADER_SERVER", &server.url).env("LASTREADER_TOKEN", token).current_dir(&server.folder))
}

#[track_caller]
fn new_token(admin: &str, server: &Server, arguments: &str) -> String {
    run_as(admin, server, &format!("token create {arguments}")).succeeds().stdout.trim().to_owned()
}

/// The whole `Set-Cookie` of a session that is opened with `token`.
fn sign_in(server: &Server, token: &str) -> String {
    let response = post_form(server, "/sign-in", &[("token", token)]).send().unwrap();
    let mut cookies = response.headers().get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
    cookies.find(|cookie| cookie.contains("lastreader-session=")).unwrap().to_owned()
}

fn with_session(request: RequestBuilder, cookie: &str) -> RequestBuilder {
    request.header("cookie", cookie.split(';').next().unwrap())
}

/// Team `shop` owns the topic `orders`, and team `texts` the groups that start with `sms`.
fn teams(prefix: &str) -> String {
    format!("[teams.shop]\ntopics = ['{prefix}.orders']\n[teams.texts]\ngroups = ['{prefix}.sms*']\n")
}
