//! What the API adds to the application's requests and views, and the client that the command line uses.

mod client;

pub use client::{Client, Refusal};
use serde::{Deserialize, Serialize};

use crate::app::requests::{Applied, Effect};

pub const PREFIX: &str = "/api/v1";
pub const MAX_REQUEST_BYTES: usize = 4 << 20;
/// Who the history should name, where nobody signs in. Percent-encoded.
pub const ACTOR_HEADER: &str = "x-lastreader-actor";

/// The body of every 4xx and 5xx.
#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Problem {
    pub error: String,
    /// For a manifest, the entry at fault, such as `deprecations[2]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct InCluster {
    pub cluster: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct OfGroup {
    pub cluster: Option<String>,
    pub group: String,
}

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Accepted {
    pub effect: Effect,
}

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct UsageAccepted {
    pub effect: Effect,
    /// Set when the group depends on draft fields.
    pub warning: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Retired {
    pub topics: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ManifestResult {
    pub entries: Vec<Applied>,
}
