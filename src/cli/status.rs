use clap::Args;

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, BAD, BOLD, DIM, GOOD, names, plain, styled};
use crate::api::OfGroup;
use crate::app::views::{GroupStatus, Migration, Readership, Release};
use crate::domain::label::Variant;
use crate::domain::words;

#[derive(Args)]
pub struct Arguments {
    /// The consumer group
    group: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let status: GroupStatus = remote
        .client()?
        .get(&["status"], &OfGroup { cluster: remote.cluster.clone(), group: arguments.group.clone() })?;
    if arguments.json {
        output::json(&status)?;
        return Ok(status.ok.into());
    }
    let open = status.deprecations.iter().filter(|migration| migration.needs_action()).count();
    let summary = if status.ok {
        styled(GOOD, "holds nothing up")
    } else {
        styled(BAD, format_args!("must act on {}", words::count(open, "deprecation")))
    };
    let team = status.team.as_ref().map(|team| plain(format_args!(" (team {team})"))).unwrap_or_default();
    output::line(format_args!("{}{team} {summary}", styled(BOLD, &status.group)));
    status.deprecations.iter().for_each(print_migration);
    for own in &status.topics {
        print_readership(own);
        status.releases.iter().filter(|release| release.topic == own.topic).for_each(print_release);
    }
    output::next(match status.deprecations.first().filter(|migration| migration.needs_action()) {
        Some(migration) => &migration.group.advice,
        None => "keep declaring or reporting its usage on each deploy.",
    });
    Ok(status.ok.into())
}

fn print_migration(migration: &Migration) {
    let (deprecation, group) = (&migration.deprecation, &migration.group);
    output::line(format_args!("\n{}: {}", styled(BOLD, &deprecation.title), super::check::state(group)));
    let steps = migration.stop_writing.iter().chain([&migration.remove]).map(|step| step.summary.clone());
    let about = deprecation.terms.note.iter().chain(&deprecation.terms.guide).cloned();
    [format!("It {}.", group.evidence), group.advice.clone()]
        .into_iter()
        .chain(steps)
        .chain(about)
        .for_each(|line| output::sentence(format_args!("  {line}")));
}

fn print_readership(own: &Readership) {
    let position = match own.forgotten_at {
        _ if own.retired.is_some() => "retired".to_owned(),
        _ if !own.seen_in_kafka => "never seen in Kafka".to_owned(),
        Some(at) => format!("forgotten by Kafka {}", output::ago(Some(at))),
        None => {
            let commit = own
                .last_commit_at
                .map_or("not seen to commit".to_owned(), |at| format!("last committed {}", output::ago(Some(at))));
            let members =
                if own.members > 0 { format!("{}, ", words::count(own.members, "member")) } else { String::new() };
            format!("{members}{} behind, {commit}", words::count(own.lag, "message"))
        }
    };
    output::line(format_args!("\n{}: {position}", styled(BOLD, format_args!("topic `{}`", own.topic))));
    let labelled = |variant: &&Variant| **variant != Variant::default();
    let rows = [
        ("received lately", names(&own.received_fields)),
        ("  of versions", names(own.received_versions.iter().filter(labelled))),
        (
            "still ahead",
            names(own.fields_ahead.iter().map(|field| format!("{} ({})", field.name, words::number(field.messages)))),
        ),
        ("  of versions", names(own.versions_ahead.iter().map(|ahead| &ahead.name).filter(labelled))),
    ];
    let rows = rows.into_iter().filter(|(label, value)| !label.starts_with(' ') || value != "-");
    rows.for_each(|(label, value)| print_row(label, &value));
    own.draft_warning.iter().for_each(output::warning);
}

fn print_row(label: &str, value: &str) {
    output::line(format_args!("  {} {value}", styled(DIM, format_args!("{label:<16}"))));
}

fn print_release(own: &Release) {
    let release = own.release.as_ref().map(|release| format!("release {release}, ")).unwrap_or_default();
    let instances = words::list(own.instances.iter().map(|instance| &instance.name));
    let ago = output::ago(own.instances.first().map(|instance| instance.reported_at));
    let needs = crate::app::describe_needs(&own.needs);
    print_row(own.source.name(), &plain(format_args!("{needs} ({release}{instances}, {ago})")));
    own.contradictions.iter().for_each(|sentence| print_row("", &styled(BAD, sentence)));
}
