//! actix-web: the API's routes and the dashboard's pages.

mod access;
mod api;
pub mod error;
pub mod extract;
mod feeds;
mod monitoring;
mod openapi;
pub mod pages;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use actix_web::{HttpServer, web};
use anyhow::{Context, ensure};

use self::access::Reach;
use crate::app::App;

/// A bound socket, which can say its address before serving begins.
pub struct Listener(TcpListener);

impl Listener {
    /// `address` is `host:port`, or a port on loopback.
    pub fn bind(address: &str) -> anyhow::Result<Self> {
        let full = address
            .trim_start_matches(':')
            .parse::<u16>()
            .map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"));
        Ok(Self(TcpListener::bind(&full).with_context(|| format!("cannot listen on {full}"))?))
    }

    /// Other machines are never served without a sign-in, so with no way to sign in there is no point in starting.
    pub fn ensure_guarded(&self, app: &App) -> anyhow::Result<()> {
        let address = self.address()?;
        ensure!(
            address.ip().is_loopback() || app.requires_sign_in()?,
            "{address} is open to other machines, and nobody would have to sign in. \
             For `lastreader serve`, set LASTREADER_ADMIN_TOKEN or [oidc] first; see docs/access.md."
        );
        Ok(())
    }

    pub fn address(&self) -> anyhow::Result<SocketAddr> {
        Ok(self.0.local_addr()?)
    }

    /// Serves until SIGTERM or SIGINT.
    pub fn serve(self, app: Arc<App>) -> anyhow::Result<()> {
        let app = web::Data::from(app);
        let scrapers = web::Data::new(access::Scrapers::default());
        let reach = if self.address()?.ip().is_loopback() { Reach::Loopback } else { Reach::Network };
        let server = HttpServer::new(move || {
            actix_web::App::new()
                .app_data(app.clone())
                .app_data(reach)
                .app_data(scrapers.clone())
                .wrap(actix_web::middleware::from_fn(access::guard))
                .wrap(actix_web::middleware::from_fn(pages::failures_as_pages))
                .wrap(pages::headers())
                .wrap(actix_web::middleware::Compress::default())
                .configure(access::routes)
                .configure(api::routes)
                .configure(feeds::routes)
                .configure(openapi::routes)
                .configure(pages::routes)
                .configure(monitoring::routes)
        });
        Ok(actix_web::rt::System::new().block_on(async { server.shutdown_timeout(2).listen(self.0)?.run().await })?)
    }
}

/// Runs `work` off the event loop, since the database is synchronous.
async fn blocking<T: Send + 'static>(
    app: web::Data<App>,
    work: impl FnOnce(&App) -> crate::app::Result<T> + Send + 'static,
) -> Result<T, error::Failure> {
    Ok(web::block(move || work(&app)).await.map_err(anyhow::Error::from).map_err(crate::app::Error::from)??)
}
