//! What alerts are sent to: a Mailpit of the test's own, and a listener for webhooks.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{until, variable};

pub const PASSWORD: &str = "p@ss/w#rd";

pub fn http() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub struct Mailpit {
    pub port: u16,
    pub folder: TempDir,
    api_port: u16,
    /// Holds both ports on another loopback address, which keeps the system from handing them out.
    _reserved: [TcpListener; 2],
    flags: String,
    process: Option<Child>,
}

impl Mailpit {
    /// `flags` may name cert.pem and key.pem, which are for localhost, and `users`, in which `me` has [`PASSWORD`].
    pub fn start(flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("users"), format!("me:{PASSWORD}")).unwrap();
        let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem";
        let made = Command::new("openssl").args(certificate.split(' ')).current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let reserve = || {
            let free = TcpListener::bind("127.0.0.1:0").unwrap();
            TcpListener::bind(("127.0.0.2", free.local_addr().unwrap().port())).unwrap()
        };
        let reserved = [reserve(), reserve()];
        let [port, api_port] = reserved.each_ref().map(|listener| listener.local_addr().unwrap().port());
        let mut mailpit = Self { port, folder, api_port, _reserved: reserved, flags: flags.to_owned(), process: None };
        mailpit.resume();
        mailpit
    }

    pub fn resume(&mut self) {
        let flags = format!(
            "--disable-version-check --smtp-disable-rdns --enable-chaos --database mail.db \
             --smtp 127.0.0.1:{} --listen 127.0.0.1:{} {}",
            self.port, self.api_port, self.flags
        );
        let mut command = Command::new(variable("TEST_MAILPIT_BIN"));
        command.args(flags.split_whitespace()).current_dir(&self.folder).stdout(Stdio::null());
        self.process = Some(command.spawn().unwrap());
        let listens = |port| TcpStream::connect(("127.0.0.1", port)).is_ok();
        until("Mailpit", || listens(self.port) && listens(self.api_port), |up| *up);
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).ok();
        }
    }

    fn api(&self, method: reqwest::Method, path: &str) -> RequestBuilder {
        http().request(method, format!("http://127.0.0.1:{}/api/v1/{path}", self.api_port))
    }

    pub fn get(&self, path: &str) -> Value {
        self.api(reqwest::Method::GET, path).send().unwrap().json().unwrap()
    }

    /// Has it answer this share of recipients with a passing error.
    pub fn fail(&self, percent: u8) {
        let triggers = json!({"Recipient": {"ErrorCode": 451, "Probability": percent}});
        self.api(reqwest::Method::PUT, "chaos").json(&triggers).send().unwrap().error_for_status().unwrap();
    }

    /// Oldest first, each in full.
    pub fn mails_to(&self, address: &str) -> Vec<Value> {
        let all = self.get("messages?limit=1000");
        let own = all["messages"].as_array().unwrap().iter().rev().filter(|mail| mail["To"][0]["Address"] == address);
        own.map(|mail| self.get(&format!("message/{}", mail["ID"].as_str().unwrap()))).collect()
    }

    /// Waits until there are this many, and returns the last.
    #[track_caller]
    pub fn mail(&self, address: &str, count: usize) -> Value {
        let mut mails = until(address, || self.mails_to(address), |mails| mails.len() >= count);
        assert_eq!(mails.len(), count, "{mails:?}");
        mails.remove(count - 1)
    }
}

impl Drop for Mailpit {
    fn drop(&mut self) {
        self.stop();
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Call {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Answers 200, except beneath /moved, which redirects, and at the first call beneath /flaky.
pub struct Hooks {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Hooks {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hooks = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let calls = Arc::clone(&hooks.calls);
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = Self::answer(&stream, &calls)));
        hooks
    }

    fn answer(mut stream: &TcpStream, calls: &Mutex<Vec<Call>>) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let path = head.next()?.split(' ').nth(1)?.to_owned();
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: BTreeMap<_, _> = head.filter_map(header).collect();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let body = std::io::read_to_string(reader.take(length)).ok()?;
        let mut calls = calls.lock();
        let status = match path.split('/').nth(1)? {
            "moved" => "307 Temporary Redirect\r\nLocation: /elsewhere",
            "flaky" if calls.iter().all(|call| call.path != path) => "503 Service Unavailable",
            _ => "200 OK",
        };
        calls.push(Call { path: path.clone(), headers, body });
        write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{path}", path.len()).ok()
    }

    /// Waits until there are at least this many.
    pub fn calls(&self, path: &str, count: usize) -> Vec<Call> {
        let look = || Vec::from_iter(self.calls.lock().iter().filter(|call| call.path == path).cloned());
        until(path, look, |calls| calls.len() >= count)
    }
}
