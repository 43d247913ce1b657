//! lastreader beside its peers, on the same data in one run. Run it with `./scripts/bench [JOB]...`.

#![allow(clippy::unwrap_used)]

mod cluster;
mod events;
mod files;
mod floors;
mod formats;
mod interfaces;
mod measure;
mod serving;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/services/support/mod.rs"]
mod support;
mod topics;

/// As in the product. The libraries measured in this process, which allocate, gain the most from it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const JOBS: [(&str, fn()); 9] = [
    ("files", files::run),
    ("topics", topics::run),
    ("serve", serving::in_full),
    ("first-verdict", serving::first_verdict),
    ("memory", serving::memory),
    ("walkers", formats::in_memory),
    ("formats", formats::from_topics),
    ("cluster", cluster::run),
    ("interfaces", interfaces::run),
];

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = JOBS.map(|(name, _)| name);
    assert!(asked.iter().all(|name| names.contains(&name.as_str())), "the jobs are {}", names.join(", "));
    for (name, job) in JOBS.into_iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|own| own == name)) {
        println!("\n## {name}");
        job();
    }
}
