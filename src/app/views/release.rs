//! A group's usage release by release, and where its running code and its declarations disagree.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::census::Census;
use crate::domain::label::same_event_loosely;
use crate::domain::path::Path;
use crate::domain::stance::{Field, Stance, means_whole};
use crate::domain::time::Time;
use crate::domain::usage::{Needs, Statement, UsageSource};
use crate::domain::words;

/// The instances of one release, or the declarers, that need the same of one topic.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Release {
    pub topic: String,
    pub source: UsageSource,
    pub release: Option<String>,
    pub needs: Needs,
    /// The latest to report comes first.
    pub instances: Vec<Instance>,
    /// Sentences.
    pub contradictions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Instance {
    pub name: String,
    pub partitions: BTreeSet<i32>,
    #[schema(value_type = DateTime)]
    pub reported_at: Time,
}

/// Declarations first, then reports.
pub(super) fn releases(topic: &str, statements: &[Statement], census: &Census) -> Vec<Release> {
    let mut alike: BTreeMap<_, Vec<Instance>> = BTreeMap::new();
    for Statement { source, by, release, partitions, at, needs } in statements {
        let instance = Instance { name: by.clone(), partitions: partitions.clone(), reported_at: *at };
        alike.entry((*source, release, needs)).or_default().push(instance);
    }
    let said: Vec<_> = alike.keys().map(|(source, _, needs)| (*source, *needs)).collect();
    let fields = census.fields().into_keys().collect();
    let release = |((source, release, needs), mut instances): ((_, &Option<String>, &Needs), Vec<Instance>)| {
        instances.sort_by_key(|instance| std::cmp::Reverse(instance.reported_at));
        let is_declared = source == UsageSource::Declared;
        let others = said.iter().filter(|(source, other)| {
            let events = needs.event.as_ref().zip(other.event.as_ref());
            (*source == UsageSource::Declared) != is_declared && events.is_none_or(|(a, b)| same_event_loosely(a, b))
        });
        let comparison = Comparison { own: needs, others: others.clone().map(|(_, other)| *other).collect(), census };
        let contradictions = match is_declared {
            // What traced code has not touched yet, it may still read.
            true if others.clone().any(|(source, _)| *source == UsageSource::Traced) => Vec::new(),
            true => comparison.with_reports(),
            false => comparison.with_declarations(&fields),
        };
        Release {
            topic: topic.to_owned(),
            source,
            release: release.clone(),
            needs: needs.clone(),
            instances,
            contradictions,
        }
    };
    alike.into_iter().map(release).collect()
}

struct Comparison<'a> {
    own: &'a Needs,
    others: Vec<&'a Needs>,
    census: &'a Census,
}

impl Comparison<'_> {
    fn with_reports(&self) -> Vec<String> {
        let named = self.own.firm_reads().filter(|path| !means_whole(path, self.census));
        let unread = named.filter(|path| self.others_on(path) == Some(Stance::Clear));
        sentence("Declares", unread, ", which no reporting instance reads.").into_iter().collect()
    }

    fn with_declarations(&self, fields: &BTreeSet<Path>) -> Vec<String> {
        let (whole, named): (Vec<_>, Vec<_>) = self.own.firm_reads().partition(|path| means_whole(path, self.census));
        // Reading `customer` reads `customer.fax` too, which a declaration of `customer.name` leaves out.
        let beneath =
            named.iter().flat_map(|read| fields.range::<Path, _>(*read..).take_while(|path| read.contains(path)));
        let reads: BTreeSet<&Path> =
            beneath.chain(named.iter().copied()).chain(self.own.requires.iter().flatten()).collect();
        let declared_as = |stance| {
            let mut paths: Vec<_> = reads.iter().filter(|path| self.others_on(path) == Some(stance)).collect();
            paths.dedup_by(|path, above| above.contains(path));
            paths
        };
        let lists_fields = self.others_on(&Path::root()).is_some_and(|stance| stance != Stance::PassesOn)
            && !self.others.iter().flat_map(|other| other.firm_reads()).any(|path| means_whole(path, self.census));
        let versions: BTreeSet<_> = self.others.iter().flat_map(|other| other.versions.iter().flatten()).collect();
        let unhandled =
            versions.into_iter().filter(|version| self.own.versions.as_ref().is_some_and(|own| !own.contains(version)));
        let events: Vec<_> = self.others.iter().filter_map(|other| other.events.as_ref()).collect();
        let is_undeclared = |event: &&String| {
            !events.is_empty() && !events.iter().copied().flatten().any(|declared| same_event_loosely(declared, event))
        };
        let is_declared_lenient = !self.others.is_empty() && !self.others.iter().any(|other| other.strict);
        let sentences = [
            sentence("Reads", declared_as(Stance::Clear), ", which the team did not declare."),
            sentence("Reads", declared_as(Stance::Fallback), ", which the team declared only as a fallback."),
            (!whole.is_empty() && lists_fields)
                .then(|| "May read any field, but the team declared only some.".to_owned()),
            sentence("Does not handle version", unhandled, ", which the team declared."),
            sentence(
                "Handles",
                self.own.events.iter().flatten().filter(is_undeclared),
                ", which the team did not declare.",
            ),
            (self.own.strict && is_declared_lenient).then(|| "Is strict, which the team did not declare.".to_owned()),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// The most that any of the others needs of a field, unless all are silent on fields.
    fn others_on(&self, path: &Path) -> Option<Stance> {
        let field = Field { path, replacement: None, census: self.census };
        let stances: Vec<_> = self.others.iter().map(|other| field.stance(other)).collect();
        let most_first = [Stance::Requires, Stance::Reads, Stance::PassesOn, Stance::Fallback, Stance::Clear];
        most_first.into_iter().find(|stance| stances.contains(stance))
    }
}

fn sentence<T: std::fmt::Display>(start: &str, names: impl IntoIterator<Item = T>, end: &str) -> Option<String> {
    let names = words::list(names.into_iter().map(|name| format!("`{name}`")));
    (!names.is_empty()).then(|| format!("{start} {names}{end}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// What is said of the declaration, then of the report.
    fn contradictions(declared: Value, source: &str, reported: Value) -> Vec<String> {
        let statement = |(source, needs)| {
            let at = "2027-01-02T00:00:00Z";
            serde_json::from_value(json!({"source": source, "by": "a", "partitions": [], "at": at, "needs": needs}))
                .unwrap()
        };
        let statements = [("declared", declared), (source, reported)].map(statement);
        releases("orders", &statements, &Census::default()).into_iter().flat_map(|own| own.contradictions).collect()
    }

    #[test]
    fn names_what_the_code_and_the_declaration_disagree_on() {
        let declared = json!({"reads": ["id", "money"], "fallbacks": ["amount"], "versions": [1, 2]});
        let reported = json!({"reads": ["id", "amount", "fax", "fax.code"], "versions": [1], "strict": true});
        let expected = [
            "Declares `money`, which no reporting instance reads.",
            "Reads `fax`, which the team did not declare.",
            "Reads `amount`, which the team declared only as a fallback.",
            "Does not handle version `2`, which the team declared.",
            "Is strict, which the team did not declare.",
        ];
        assert_eq!(contradictions(declared, "typed", reported), expected);
        let any_field = contradictions(json!({"reads": ["id"]}), "typed", json!({"reads": ["*"]}));
        assert_eq!(any_field, ["May read any field, but the team declared only some."]);
    }

    #[test]
    fn silence_and_agreement_contradict_nothing() {
        let cases = [
            (json!({"reads": ["money"]}), "typed", json!({"reads": ["money.value"]})),
            (json!({"reads": ["*"]}), "typed", json!({"reads": ["*", "id"]})),
            (json!({"reads": ["*"]}), "typed", json!({"reads": []})),
            (json!({"versions": [2]}), "typed", json!({"reads": ["id"]})),
            (json!({"reads": ["id", "money"]}), "traced", json!({"reads": ["id"]})),
            (json!({"event": "A", "reads": ["a"]}), "typed", json!({"event": "B", "reads": ["b"]})),
        ];
        for (declared, source, reported) in cases {
            assert_eq!(contradictions(declared.clone(), source, reported), [""; 0], "{declared}");
        }
    }
}
