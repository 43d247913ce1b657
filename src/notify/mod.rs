//! Putting a letter into words, and delivering it by email or to a webhook.

mod email;
mod render;
mod webhook;

use std::time::Duration;

pub use email::Mailer;
pub use render::{Links, Rendering};
pub use webhook::Webhooks;

/// For connecting, and for each answer.
const TIMEOUT: Duration = Duration::from_secs(15);

/// Traffic to such a host never leaves the machine.
fn is_loopback(url: &url::Url) -> bool {
    let host = host(url);
    host.eq_ignore_ascii_case("localhost") || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn host(url: &url::Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}
