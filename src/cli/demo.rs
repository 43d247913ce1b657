use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use clap::Args;

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, BOLD, DIM, plain, styled};
use crate::api::Client;
use crate::app::{App, Service};
use crate::demo::Shop;
use crate::web::Listener;

#[derive(Args)]
pub struct Arguments {
    /// Where to serve the dashboard
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8780")]
    listen: String,
    /// Run only the shop, creating its topics on this Kafka, for the server at --server to watch
    #[arg(long, value_name = "HOSTS", conflicts_with = "listen")]
    brokers: Option<String>,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    super::logging::start(&crate::config::Settings::default());
    let stop = Arc::new(AtomicBool::new(false));
    for signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(*signal, Arc::clone(&stop))?;
    }
    match &arguments.brokers {
        Some(brokers) => Shop::open(Some(brokers))?.run(&remote.client()?, &stop, narrator())?,
        None => run_with_server(&arguments.listen, &stop)?,
    }
    Ok(Outcome::Yes)
}

fn run_with_server(listen: &str, stop: &AtomicBool) -> anyhow::Result<()> {
    let listener = Listener::bind(listen)?;
    let (shop, folder) = (Shop::open(None)?, tempfile::tempdir()?);
    let mut settings = shop.settings()?;
    settings.database = folder.path().join("demo.db").display().to_string().into();
    let app = Arc::new(App::open(settings)?);
    listener.ensure_guarded(&app)?;
    let _service = Service::start(&app)?;
    let url = format!("http://{}", listener.address()?);
    let client = Client::new(&url, None, Some("the shop".to_owned()))?;
    output::line(format_args!("The demo is at {}", styled(BOLD, &url)));
    output::line("Watch `amount` go from blocked to safe in about 90 seconds. Ctrl-C ends it, and nothing is kept.\n");
    let server = std::thread::spawn(move || listener.serve(app));
    let ran = shop.run(&client, stop, narrator());
    if stop.load(Ordering::Relaxed) {
        server.join().map_err(|_| anyhow::anyhow!("the server panicked"))??;
        return Ok(());
    }
    ran
}

fn narrator() -> impl FnMut(&str) {
    let started = Instant::now();
    move |text| {
        let seconds = started.elapsed().as_secs();
        output::line(format_args!(
            "{}  {}",
            styled(DIM, format_args!("{}:{:02}", seconds / 60, seconds % 60)),
            plain(text)
        ));
    }
}
