use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Tracks which partitions the next report must name.
pub struct Partitions {
    /// Mirrors `consumed`, so that a message on a known partition takes no lock.
    noted: [AtomicBool; 1024],
    sets: Mutex<Sets>,
}

#[derive(Default)]
struct Sets {
    /// Since the last heartbeat that arrived.
    consumed: BTreeSet<i32>,
    assigned: BTreeSet<i32>,
    /// By the last report.
    named: BTreeSet<i32>,
}

impl Partitions {
    pub fn new() -> Self {
        Self { noted: [const { AtomicBool::new(false) }; _], sets: Mutex::default() }
    }

    #[inline]
    pub fn is_noted(&self, partition: i32) -> bool {
        self.flag(partition).is_some_and(|flag| flag.load(Relaxed))
    }

    /// Returns whether the service should hear of the partition at once.
    pub fn saw(&self, partition: i32) -> bool {
        let mut sets = self.sets();
        if let Some(flag) = self.flag(partition) {
            flag.store(true, Relaxed);
        }
        partition >= 0 && sets.consumed.insert(partition) && !sets.named.contains(&partition)
    }

    pub fn set_assigned(&self, partition: i32, assigned: bool) -> bool {
        if assigned && partition >= 0 {
            self.sets().assigned.insert(partition);
        } else {
            self.sets().assigned.remove(&partition);
        }
        self.saw(partition)
    }

    /// Calls `send` on a heartbeat, which alone drops partitions, or else if there are any to name.
    pub fn report(&self, heartbeat: bool, send: impl FnOnce(&BTreeSet<i32>) -> bool) -> bool {
        let mut sets = self.sets();
        let mut names = &sets.consumed | &sets.assigned;
        if heartbeat {
            sets.consumed.clear();
            self.noted.iter().for_each(|flag| flag.store(false, Relaxed));
        } else {
            names.extend(&sets.named);
        }
        sets.named.clone_from(&names);
        drop(sets);

        let arrived = (names.is_empty() && !heartbeat) || send(&names);
        if !arrived {
            self.sets().consumed.extend(names);
        }
        arrived
    }

    #[inline]
    fn flag(&self, partition: i32) -> Option<&AtomicBool> {
        self.noted.get(usize::try_from(partition).ok()?)
    }

    fn sets(&self) -> MutexGuard<'_, Sets> {
        self.sets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn shared_partitions() {
        for (name, steps) in crate::fixture("partitions.json") {
            let partitions = Partitions::new();
            for step in steps.as_array().unwrap() {
                let list = |key: &str| serde_json::from_value::<Vec<i32>>(step[key].clone()).unwrap_or_default();
                for partition in list("saw").into_iter().filter(|partition| !partitions.is_noted(*partition)) {
                    partitions.saw(partition);
                }
                for (key, assigned) in [("assigned", true), ("revoked", false)] {
                    for partition in list(key) {
                        partitions.set_assigned(partition, assigned);
                    }
                }
                if let Some(kind) = step.get("report") {
                    let mut names = json!(null);
                    partitions.report(kind == "heartbeat", |sent| {
                        names = json!(sent);
                        step["fails"] != true
                    });
                    assert_eq!(names, step["names"], "{name}");
                }
            }
        }
    }
}
