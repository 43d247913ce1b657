use std::sync::Arc;

use clap::Args;

use super::arguments::Kafka;
use super::{Outcome, logging, output};
use crate::app::{App, Service};
use crate::config::Settings;
use crate::domain::time::Span;
use crate::web::Listener;

#[derive(Args)]
pub struct Arguments {
    /// A SQLite file or a postgres:// URL [default: lastreader.db]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// [default: 127.0.0.1:8780]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// How often to look at Kafka [default: 30s]
    #[arg(long, value_name = "DURATION")]
    refresh: Option<Span>,
    /// Evidence older than this makes a verdict unknown [default: 5m]
    #[arg(long, value_name = "DURATION")]
    stale_after: Option<Span>,
    /// The longest that a consumer may go between runs [default: 35d]
    #[arg(long, value_name = "DURATION")]
    longest_idle: Option<Span>,
    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments { database, listen, refresh, stale_after, longest_idle, kafka } = arguments;
    let spans = [("refresh", refresh), ("stale_after", stale_after), ("longest_idle", longest_idle)];
    let spans = spans.map(|(name, span)| (name, span.map(|span| span.to_string())));
    let mut settings =
        Settings::load(&kafka.flags([("database", database), ("listen", listen)].into_iter().chain(spans))?)?;
    // Before the database is opened, so that a bare `serve` leaves no file behind.
    if settings.clusters.is_empty() {
        settings.cluster(None).map_err(anyhow::Error::msg)?;
    }
    logging::start(&settings);
    // A limit on file size is then an error to recover from, like a full disk, instead of the end of the process.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    let listener = Listener::bind(&settings.listen)?;
    settings.listen = listener.address()?.to_string();
    let app = Arc::new(App::open(settings)?);
    listener.ensure_guarded(&app)?;
    let service = Service::start(&app)?;
    output::sentence(format_args!("lastreader is listening on http://{}", listener.address()?));
    listener.serve(app)?;
    drop(service);
    tracing::info!("stopped");
    Ok(Outcome::Yes)
}
