use clap::Args;

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, BAD, BOLD, names, or_dash, plain, styled};
use crate::api::InCluster;
use crate::app::views::{TopicList, TopicView};
use crate::domain::deprecation::cluster_flag;
use crate::domain::words::{self, shell};

#[derive(Args)]
pub struct Arguments {
    /// Show this topic in full
    topic: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let (client, query) = (remote.client()?, InCluster { cluster: remote.cluster.clone() });
    let path: Vec<&str> = ["topics"].into_iter().chain(arguments.topic.as_deref()).collect();
    match (arguments.json, &arguments.topic) {
        (true, _) => output::json(&client.get::<serde_json::Value>(&path, &query)?)?,
        (false, Some(_)) => print_topic(&client.get(&path, &query)?),
        (false, None) => print_list(&client.get(&path, &query)?),
    }
    Ok(Outcome::Yes)
}

fn print_list(TopicList { clusters, topics }: &TopicList) {
    for cluster in clusters {
        let problem =
            cluster.state.problem.as_ref().map(|problem| format!(" {}", styled(BAD, problem))).unwrap_or_default();
        output::line(format_args!(
            "Cluster {}, last seen {}.{problem}",
            styled(BOLD, &cluster.name),
            output::ago(cluster.state.observed_at)
        ));
    }
    if topics.is_empty() {
        return output::next("no topic is known yet; `lastreader doctor` says what this account can see.");
    }
    let rows = topics.iter().map(|topic| {
        let name = if clusters.len() > 1 { format!("{}/{}", topic.cluster, topic.name) } else { topic.name.clone() };
        let retention = topic.retention.map_or("unknown".to_owned(), |retention| retention.to_string());
        [
            plain(name),
            topic.partitions.to_string(),
            words::number(topic.retained),
            if topic.deleted_at.is_some() { "deleted".to_owned() } else { retention },
            topic.census.fields.to_string(),
            names(&topic.census.versions),
            topic.deprecations.to_string(),
            names(&topic.groups),
        ]
    });
    output::table(
        ["TOPIC", ">PARTITIONS", ">OFFSETS", "RETENTION", ">FIELDS", "VERSIONS", ">DEPRECATIONS", "GROUPS"],
        rows,
    );
    for (topic, problem) in topics.iter().filter_map(|topic| Some((&topic.name, topic.problem.as_ref()?))) {
        output::line(format_args!("{} {}", styled(BAD, format_args!("{topic}:")), plain(problem)));
    }
    output::next("`lastreader topics TOPIC` shows a topic's fields and who reads them.");
}

fn print_topic(view: &TopicView) {
    let topic = &view.summary;
    output::line(format_args!(
        "{}: {}, {}, {} of them read, as of {}",
        styled(BOLD, &topic.name),
        words::count(topic.partitions, "partition"),
        words::count(topic.retained, "offset"),
        output::percent(view.coverage),
        output::ago(view.as_of)
    ));
    topic.problem.iter().for_each(|problem| output::line(styled(BAD, problem)));
    let fields = view.fields.iter().map(|field| {
        let share = format!("{}{}", if view.coverage < 1.0 { "~" } else { "" }, output::percent(field.share));
        [
            plain(&field.path),
            field.types.to_string(),
            share,
            output::ago(Some(field.seen.last_seen)),
            names(&field.read_by),
            names(&field.unknown_to),
        ]
    });
    output::table(["FIELD", "TYPES", ">SHARE", "LAST SEEN", "READ BY", "NOT SAID"], fields);
    let variants = view
        .variants
        .iter()
        .map(|own| [plain(&own.variant), words::number(own.seen.count), output::ago(Some(own.seen.last_seen))]);
    output::table(["TYPE AND VERSION", ">MESSAGES READ", "LAST SEEN"], variants);
    let readers = view.readers.iter().map(|own| {
        [
            plain(&own.group),
            or_dash(own.team.as_deref().unwrap_or_default()),
            own.members.to_string(),
            words::number(own.lag),
        ]
    });
    output::table(["GROUP", "TEAM", ">MEMBERS", ">LAG"], readers);
    if !view.deprecated_in_schema.is_empty() {
        let fields = words::list(view.deprecated_in_schema.iter().map(|path| format!("`{path}`")));
        output::sentence(format_args!("Marked deprecated in a schema, with no removal planned: {fields}."));
    }
    output::next(format_args!(
        "`lastreader deprecate {} --field PATH{}` plans a removal.",
        shell(&topic.name),
        cluster_flag(&topic.cluster)
    ));
}
