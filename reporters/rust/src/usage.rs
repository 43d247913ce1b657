//! Lists the paths that a type reads and requires.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde::Deserialize;

use crate::probe::{Findings, Probe, Shape, Step};
use crate::sample::Lessons;

/// A type past these limits is cut off at a smaller depth, which reads more and keeps the report acceptable.
const MAX_PATHS: usize = 4000;
const MAX_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub struct Usage {
    pub reads: BTreeSet<String>,
    /// `None` when the type does not show it.
    pub requires: Option<BTreeSet<String>>,
    pub strict: bool,
}

impl Usage {
    pub fn of<'de, T: Deserialize<'de>>() -> Self {
        let deserialize: fn(Probe<'_>) = |probe| drop(T::deserialize(probe));
        let fitting = [32, 16, 8, 4, 2, 1].into_iter().find_map(|max_depth| {
            let mut walker = Walker {
                deserialize,
                max_depth,
                lessons: Lessons::default(),
                open: Vec::new(),
                usage: Self::default(),
                bytes: 0,
            };
            walker.walk(&[]);
            (!walker.is_full()).then_some(walker.usage)
        });
        fitting.unwrap_or_else(Self::whole)
    }

    pub fn whole() -> Self {
        Self { reads: ["*".into()].into(), ..Self::default() }
    }
}

struct Walker {
    deserialize: fn(Probe<'_>),
    max_depth: usize,
    lessons: Lessons,
    open: Vec<&'static str>,
    usage: Usage,
    bytes: usize,
}

impl Walker {
    fn is_full(&self) -> bool {
        let requires = self.usage.requires.as_ref().map_or(0, BTreeSet::len);
        self.usage.reads.len().max(requires) > MAX_PATHS || self.bytes > MAX_BYTES
    }

    fn probe(&self, route: &[Step], lessons: Option<&Lessons>) -> Findings {
        let findings = Cell::default();
        (self.deserialize)(Probe::new(route, &findings, lessons));
        findings.get()
    }

    fn walk(&mut self, route: &[Step]) {
        if self.is_full() {
            return;
        }
        let findings = self.probe(route, None);
        self.usage.strict |= findings.strict;
        let enters = |name| route.len() < self.max_depth && !self.open.contains(&name);
        let (name, steps) = match findings.shape {
            Shape::Collection { name, step } if enters(name) => (name, vec![step]),
            Shape::Struct { name, fields } if enters(name) && !fields.is_empty() => {
                self.require(route, name, fields);
                (name, fields.iter().copied().map(Step::Field).collect())
            }
            _ => return self.read(route),
        };
        self.open.push(name);
        for step in steps {
            self.walk(&child(route, step));
        }
        self.open.pop();
    }

    /// A collection whose elements are read whole is itself read whole.
    fn read(&mut self, route: &[Step]) {
        let last_field = route.iter().rposition(|step| matches!(step, Step::Field(_)));
        let path = last_field.map_or_else(|| "*".into(), |last| path(&route[..=last]));
        self.bytes += path.len();
        self.usage.reads.insert(path);
    }

    fn require(&mut self, route: &[Step], name: &'static str, fields: &'static [&'static str]) {
        let (mut required, is_complete) = self.lessons.learn(name, || _ = self.probe(route, Some(&self.lessons)));
        if !is_complete {
            // Past a field that takes no made-up value, only an `Option` is known not to be required.
            let settled = fields.iter().rposition(|field| required.contains(field)).map_or(0, |last| last + 1);
            let is_optional = |field| self.probe(&child(route, Step::Field(field)), None).optional;
            required.extend(fields[settled..].iter().filter(|field| !is_optional(field)));
        }
        let requires = self.usage.requires.get_or_insert_default();
        for field in required {
            let path = path(&child(route, Step::Field(field)));
            self.bytes += path.len();
            requires.insert(path);
        }
    }
}

fn child(route: &[Step], step: Step) -> Vec<Step> {
    [route, &[step]].concat()
}

fn path(route: &[Step]) -> String {
    let mut path = String::new();
    for step in route {
        if !path.is_empty() && !matches!(step, Step::Element) {
            path.push('.');
        }
        match *step {
            Step::Element => path.push_str("[]"),
            Step::AnyKey => path.push('*'),
            Step::Field(key) if needs_quotes(key) => path.push_str(&serde_json::Value::from(key).to_string()),
            Step::Field(key) => path.push_str(key),
        }
    }
    path
}

fn needs_quotes(key: &str) -> bool {
    matches!(key, "" | "$") || key.contains(|c: char| ".[]\"*,\\".contains(c) || c.is_whitespace() || c.is_control())
}

#[cfg(test)]
mod tests;
