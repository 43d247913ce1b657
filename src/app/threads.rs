//! Spreading reading over the machine's cores.

use std::panic::resume_unwind;

/// The walkers recurse once for each level of a message.
const STACK_BYTES: usize = 8 << 20;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(16)
}

/// Runs `work` once for each number below `workers`, all at once. A worker with no thread runs on the caller's.
pub fn in_parallel<T: Send>(workers: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    std::thread::scope(|scope| {
        let spawn = |worker| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            (workers > 1).then(|| thread.spawn_scoped(scope, move || work(worker)).ok()).flatten()
        };
        let threads: Vec<_> = (0..workers).map(spawn).collect();
        let finish = |(worker, thread): (usize, Option<std::thread::ScopedJoinHandle<T>>)| {
            thread.map_or_else(|| work(worker), |thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
        };
        threads.into_iter().enumerate().map(finish).collect()
    })
}
