//! Putting a letter into words, and delivering it by email or to a webhook.

mod email;
mod render;
mod webhook;

pub use email::Mailer;
pub use render::{Links, Rendering};
pub use webhook::Webhooks;
