//! A server on the loopback, for what the real registry lacks: GUIDs, passwords and outages.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::support::variable;

#[derive(Clone, Debug)]
pub struct Request {
    /// With its query.
    pub target: String,
    pub headers: Vec<String>,
}

type Answer = (u16, String);
type Handler = Box<dyn Fn(&Request) -> Option<Answer> + Send>;

pub struct StandIn {
    pub url: String,
    handler: Arc<Mutex<Handler>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl StandIn {
    /// What `handler` does not answer goes to the real registry. The status 0 drops the connection.
    pub fn start(handler: impl Fn(&Request) -> Option<Answer> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let own = Self { url, handler: Arc::new(Mutex::new(Box::new(handler))), requests: Arc::default() };
        let (handler, requests) = (Arc::clone(&own.handler), Arc::clone(&own.requests));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream) else { continue };
                requests.lock().push(request.clone());
                let (status, body) = handler.lock()(&request).unwrap_or_else(|| forward(&request));
                if status > 0 {
                    let length = body.len();
                    write!(
                        stream,
                        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
                    )
                    .ok();
                }
            }
        });
        own
    }

    pub fn answer_with(&self, handler: impl Fn(&Request) -> Option<Answer> + Send + 'static) {
        *self.handler.lock() = Box::new(handler);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    Some(Request { target: lines.next()?.split(' ').nth(1)?.to_owned(), headers: lines.collect() })
}

fn forward(request: &Request) -> Answer {
    let response = reqwest::blocking::get(variable("TEST_REGISTRY") + &request.target).unwrap();
    (response.status().as_u16(), response.text().unwrap())
}
