//! Arguments that several commands share.

use std::path::PathBuf;

use clap::Args;

use crate::api::Client;
use crate::app::requests::Target;
use crate::config::Flags;
use crate::domain::label::Version;
use crate::domain::path::Path;
use crate::domain::subject::Kind;

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct Remote {
    /// Where `lastreader serve` listens; a token is read from LASTREADER_TOKEN
    #[arg(
        long,
        global = true,
        env = "LASTREADER_SERVER",
        hide_env_values = true,
        default_value = "http://127.0.0.1:8780",
        value_name = "URL"
    )]
    server: String,
    /// Needed only where there are several
    #[arg(long, global = true, env = "LASTREADER_CLUSTER", value_name = "NAME")]
    pub cluster: Option<String>,
}

impl Remote {
    pub fn client(&self) -> anyhow::Result<Client> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        Client::new(&self.server, variable("LASTREADER_TOKEN"), variable("USER").or_else(|| variable("USERNAME")))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Kafka")]
pub struct Kafka {
    /// Bootstrap servers, as host:port,host:port
    #[arg(long, value_name = "HOSTS")]
    brokers: Option<String>,
    /// The schema registry
    #[arg(long, value_name = "URL")]
    registry: Option<String>,
    /// The settings file [default: lastreader.toml, if it exists]
    #[arg(long, env = "LASTREADER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// A librdkafka property, such as security.protocol=ssl
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    properties: Vec<String>,
}

impl Kafka {
    /// `more` holds the command's own flags, by the names of their settings.
    pub fn flags(&self, more: impl IntoIterator<Item = (&'static str, Option<String>)>) -> anyhow::Result<Flags> {
        let settings = [("brokers", self.brokers.clone()), ("registry", self.registry.clone())].into_iter().chain(more);
        // The argument is not quoted back, since it may be a password.
        let property =
            |text: &String| text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned()));
        let properties = self.properties.iter().map(property).collect::<Option<_>>();
        Ok(Flags {
            file: self.config.clone(),
            settings: settings.filter_map(|(name, value)| Some((name, value?))).collect(),
            properties: properties.ok_or_else(|| anyhow::anyhow!("-X takes KEY=VALUE, and one has no ="))?,
        })
    }
}

/// `TOPIC KIND`.
#[derive(Args)]
pub struct Which {
    /// The topic
    topic: String,
    #[command(flatten)]
    kind: KindFlags,
    /// Only in messages of this event type
    #[arg(long, value_name = "TYPE")]
    in_event: Option<String>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct KindFlags {
    /// A field, such as money.value or items[].sku
    #[arg(long, value_name = "PATH")]
    field: Option<Path>,
    /// A version of the topic's events
    #[arg(long, value_name = "VERSION")]
    version: Option<Version>,
    /// An event type
    #[arg(long, value_name = "TYPE")]
    event: Option<String>,
    /// The topic itself
    #[arg(long)]
    whole_topic: bool,
    /// A field that is to become required
    #[arg(long, value_name = "PATH")]
    require: Option<Path>,
}

impl Which {
    pub fn request<T: From<Target>>(&self, remote: &Remote) -> T {
        let KindFlags { field, version, event, whole_topic, require } = &self.kind;
        let (field, version, event, require) = (field.clone(), version.clone(), event.clone(), require.clone());
        let kind = Kind { field, version, event, whole_topic: *whole_topic, require, in_event: self.in_event.clone() };
        Target { cluster: remote.cluster.clone(), topic: self.topic.clone(), kind }.into()
    }
}
