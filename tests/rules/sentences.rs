//! What people are told, for every reason and every state.

use std::collections::BTreeSet;

use lastreader::domain::census::SchemaField;
use lastreader::domain::cluster::BlindSpot;
use lastreader::domain::group::Sighting;
use lastreader::domain::reason::Code;
use lastreader::domain::subject::Subject;

use crate::simulation::kafka::Shape::{Both, New, Old, Undecodable};
use crate::simulation::{CODES, World, path};
use crate::story::Kind::{Amount, Event, Fax, Require, Topic, Version};
use crate::story::{empty, expanded, migrated, span};

/// Each different sentence, once, in the order that they came up.
#[derive(Default)]
struct Said {
    lines: Vec<String>,
    codes: BTreeSet<Code>,
}

impl Said {
    fn hear(&mut self, world: &World) {
        let assessment = world.assess();
        let mut lines = Vec::new();
        for step in assessment.steps() {
            lines.push(format!("{}: {}", step.verdict, step.summary));
            lines.extend(step.reasons.iter().map(|reason| format!("  {}: {}", reason.code, reason.message)));
            lines.extend(step.arithmetic.iter().map(|line| format!("  dates: {line}")));
            self.codes.extend(step.reasons.iter().map(|reason| reason.code));
        }
        let groups = assessment.groups.iter();
        lines.extend(groups.map(|it| format!("  {} `{}` {}. | {}", it.state, it.name, it.evidence, it.advice)));
        lines.extend(assessment.notes.iter().map(|note| format!("  note: {note}")));
        for line in lines {
            if !self.lines.contains(&line) {
                self.lines.push(line);
            }
        }
    }
}

#[test]
fn reasons() {
    let mut said = Said::default();
    for kind in [Amount, Fax, Version, Event, Topic, Require] {
        said.hear(migrated(kind).write(Old).consume("sms"));
    }
    said.hear(migrated(Amount).declare("sms", "reads=money strict").write(Both));
    said.hear(expanded().declare("reporting", "reads=amount").consume("warehouse"));
    let mut world = migrated(Fax);
    world.deprecation.terms.rollout = span("2d");
    said.hear(world.write(Old).wait("2d"));
    said.hear(world.clone().wait("6d"));
    world.topic.retention = None;
    said.hear(&world);
    for (bytes, compacts, replay) in
        [(Some(1 << 30), false, true), (None, false, true), (None, true, true), (None, true, false)]
    {
        let retention = &mut world.kafka.retention;
        (retention.time, retention.bytes, retention.compacts) = (None, bytes, compacts);
        world.deprecation.terms.replay = replay;
        said.hear(world.pass());
    }
    let mut world = expanded();
    world.cluster.watched_since = Some(world.now - span("3d"));
    world.deprecation.terms.not_before = Some(world.now + span("60d"));
    world.kafka.blind_spots.insert(BlindSpot::MayNotList);
    said.hear(world.write(Undecodable));
    world.kafka.blind_spots = [BlindSpot::TopicsUnknown { group: "work queue".to_owned() }].into();
    world.deprecation.cluster = "eu".to_owned();
    world.budget = 0;
    said.hear(world.consume("sms").declare("sms", "reads=money").write(Both).wait("1h"));
    let mut world = migrated(Amount);
    world.write(New).kafka.recreate(1);
    said.hear(world.pass());
    for (name, replacement) in [("amuont", "money"), ("amount", "mony")] {
        let mut world = migrated(Amount);
        world.deprecation.subject = Subject::Field { path: path(name), replacement: Some(path(replacement)) };
        said.hear(&world);
    }
    assert_eq!(said.codes, CODES.into());
    insta::assert_snapshot!(said.lines.join("\n"));
}

#[test]
fn advice() {
    let mut said = Said::default();
    let mut world = expanded();
    world.ignored.push("console".to_owned());
    world
        .consume("console")
        .show("gone", 0, Some(0))
        .retire("gone")
        .consume("new")
        .consume("excused")
        .waive_group("excused");
    world.declare("reporting", "reads=amount").declare("avro", "reads=id requires=amount").declare("sink", "reads=*");
    world.declare("billing", "reads=money fallbacks=amount").declare("rigid", "reads=money strict");
    world.declare("partial", "reads=id event=New").typed("java", "a", &[0], "reads=amount");
    world.traced("python", "a", "reads=amount").traced("young", "a", "reads=id").typed("mixed", "a", &[1], "reads=id");
    world.consume("mixed").consume("slow").migrating("slow").consume("crm").not_affected("crm");
    said.hear(world.wait("3d"));
    let mut world = empty(Amount);
    world.census.schema_fields.insert(path("amount"), SchemaField { no_default: true, ..SchemaField::default() });
    said.hear(world.write(Old).declare("listed", "reads=id").declare("hasty", "reads=money requires=").wait("2d"));
    said.hear(empty(Fax).write(Old).write(New).declare("audit", "reads=fax").wait("2d"));
    said.hear(empty(Fax).consume("idle"));
    said.hear(empty(Amount).write(Old).declare("early", "reads=amount"));
    for kind in [Version, Event, Require] {
        let mut world = empty(kind);
        world.write(Old).declare("old", "versions=1 events=Legacy").declare("fields", "reads=id");
        said.hear(world.declare("hasty", "versions=2 events=New reads=tier strict").wait("2d"));
    }
    let mut world = empty(Topic);
    world.kafka.moved.extend(["both", "moved"].map(|name| (name, Sighting { members: 1, offsets: [(0, 0)].into() })));
    world.write(Old).consume("stays").consume("both").show("moved", 0, Some(0)).consume("quiet").forget("quiet");
    said.hear(world.wait("2d"));
    world.deprecation.subject = Subject::WholeTopic { replacement: None };
    world.kafka.moved.clear();
    said.hear(world.forget("both").forget("moved"));
    insta::assert_snapshot!(said.lines.join("\n"));
}
