//! Metrics matter most while the database is down, which is when no token can be looked up.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use crate::app::Actor;
use crate::web::error::Failure;

/// Leaves time to answer within Prometheus's usual ten seconds.
const PATIENCE: Duration = Duration::from_secs(2);

/// No actor stands for a server on which nobody signs in.
type Identified = Result<Option<Actor>, Failure>;

/// Who passed on their latest scrape, by the fingerprint of their credential.
#[derive(Default)]
pub struct Scrapers(Mutex<HashMap<Option<String>, Option<Actor>>>);

impl Scrapers {
    /// The answer of `lookup`, or its last one if the database gives none.
    pub async fn identify(&self, fingerprint: Option<String>, lookup: impl Future<Output = Identified>) -> Identified {
        let last = self.0.lock().get(&fingerprint).cloned();
        let answer = match last {
            None => lookup.await,
            Some(last) => match actix_web::rt::time::timeout(PATIENCE, lookup).await {
                Ok(answer) if !answer.as_ref().is_err_and(|failure| failure.status.is_server_error()) => answer,
                _ => return Ok(last),
            },
        };
        match &answer {
            Ok(actor) => self.0.lock().insert(fingerprint, actor.clone()),
            Err(_) => self.0.lock().remove(&fingerprint),
        };
        answer
    }
}

#[cfg(test)]
mod tests {
    use actix_web::http::StatusCode;

    use super::*;

    #[actix_web::test]
    async fn only_a_scraper_that_passed_last_time_passes_in_an_outage() {
        let scrapers = Scrapers::default();
        let (down, revoked) = (Some(StatusCode::INTERNAL_SERVER_ERROR), Some(StatusCode::UNAUTHORIZED));
        for (step, (token, failure, passes)) in [
            ("a", down, false),
            ("a", None, true),
            ("a", down, true),
            ("b", down, false),
            ("a", revoked, false),
            ("a", down, false),
        ]
        .into_iter()
        .enumerate()
        {
            let lookup = async { failure.map_or(Ok(Some(Actor::named("a"))), |status| Err(Failure::new(status, ""))) };
            assert_eq!(scrapers.identify(Some(token.to_owned()), lookup).await.is_ok(), passes, "step {step}");
        }
    }
}
