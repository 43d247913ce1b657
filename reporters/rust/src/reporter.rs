use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, ConsumerContext, Rebalance};
use rdkafka::{ClientContext, Message};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Config;
use crate::client::{Client, TIMEOUT};
use crate::partitions::Partitions;
use crate::usage::Usage;

const GATHER: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(5);

/// Covers one consumer's use of one topic. Dropping it sends a last report, and waits two seconds at most.
#[must_use = "reporting stops when the reporter is dropped"]
pub struct Reporter(Arc<Shared>);

/// A consumer context that tells a [`Reporter`] the assignment, so that idle partitions are covered too.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    topic: String,
    partitions: Partitions,
    signals: Mutex<Signals>,
    changed: Condvar,
}

#[derive(Clone, Copy, Default)]
struct Signals {
    news: bool,
    stop: bool,
    done: bool,
}

impl Reporter {
    /// Reports that the consumer deserializes the topic's messages into `T`.
    pub fn start<'de, T: Deserialize<'de>>(config: Config) -> Self {
        let shared = Arc::new(Shared {
            topic: config.topic.clone(),
            partitions: Partitions::new(),
            signals: Mutex::default(),
            changed: Condvar::new(),
        });
        let usage: fn() -> Usage = Usage::of::<T>;
        let background = Arc::clone(&shared);
        let thread = std::thread::Builder::new().name("lastreader-reporter".into()).spawn(move || {
            // A decoder written by hand may panic on the probe's input.
            background.run(&config, std::panic::catch_unwind(usage).unwrap_or_else(|_| Usage::whole()));
            background.signal(|signals| signals.done = true);
        });
        if let Err(error) = thread {
            log::warn!("usage is not reported to lastreader: {error}");
            shared.signal(|signals| signals.done = true);
        }
        Self(shared)
    }

    /// Notes a message's partition. Call it for every message, unless the consumer subscribes with a [`Context`].
    #[inline]
    pub fn saw(&self, message: &impl Message) {
        let partition = message.partition();
        if !self.0.partitions.is_noted(partition) && message.topic() == self.0.topic {
            self.0.wake_if(self.0.partitions.saw(partition));
        }
    }

    /// For `ClientConfig::create_with_context`.
    pub fn context(&self) -> Context {
        Context(Arc::clone(&self.0))
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.0.signal(|signals| signals.stop = true);
        drop(self.0.wait(TIMEOUT, |signals| signals.done));
    }
}

impl Context {
    /// For a consumer with a context of its own: call this from its `post_rebalance`.
    pub fn rebalanced(&self, rebalance: &Rebalance<'_>) {
        let (list, assigned) = match rebalance {
            Rebalance::Assign(list) => (list, true),
            Rebalance::Revoke(list) => (list, false),
            Rebalance::Error(_) => return,
        };
        for element in list.elements_for_topic(&self.0.topic) {
            self.0.wake_if(self.0.partitions.set_assigned(element.partition(), assigned));
        }
    }
}

impl ClientContext for Context {}

impl ConsumerContext for Context {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        self.rebalanced(rebalance);
    }
}

impl Shared {
    fn run(&self, config: &Config, usage: Usage) {
        let mut client = Client::new(config);
        let mut body = body(config, usage);
        let mut send = |partitions: &BTreeSet<i32>| {
            body["partitions"] = json!(partitions);
            client.send(&body)
        };
        let heartbeat = config.heartbeat.max(Duration::from_millis(1));
        let mut last_beat = Instant::now();
        loop {
            let until_beat = heartbeat.saturating_sub(last_beat.elapsed());
            let mut signals = self.wait(until_beat, |signals| signals.news || signals.stop);
            signals.news = false;
            if signals.stop {
                break;
            }
            drop(signals);
            let is_heartbeat = last_beat.elapsed() >= heartbeat;
            if is_heartbeat {
                last_beat = Instant::now();
            }
            let arrived = self.partitions.report(is_heartbeat, &mut send);
            // The pause gathers a burst of news into one report, and spares a failing service.
            let pause = heartbeat.min(if arrived { GATHER } else { RETRY });
            self.wait(pause, |signals| signals.stop).news |= !arrived;
        }
        self.partitions.report(false, send);
    }

    fn wake_if(&self, is_news: bool) {
        if is_news {
            self.signal(|signals| signals.news = true);
        }
    }

    fn signal(&self, change: impl FnOnce(&mut Signals)) {
        change(&mut self.signals.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_all();
    }

    fn wait(&self, timeout: Duration, until: impl Fn(Signals) -> bool) -> MutexGuard<'_, Signals> {
        let signals = self.signals.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(signals, timeout, |signals| !until(*signals));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

fn body(config: &Config, usage: Usage) -> Value {
    let stated = |list: &Vec<String>| (!list.is_empty()).then(|| json!(list));
    let mut body = json!({
        "group": config.group,
        "topic": config.topic,
        "source": "typed",
        "cluster": config.cluster,
        "event": config.event,
        "instance": new_instance(),
        "release": config.release,
        "reads": usage.reads,
        "requires": usage.requires,
        "fallbacks": stated(&config.fallbacks),
        "versions": stated(&config.versions),
        "events": stated(&config.events),
        "strict": (config.strict || usage.strict).then_some(true),
    });
    if let Value::Object(keys) = &mut body {
        keys.retain(|_, value| !value.is_null());
    }
    body
}

/// Numbers one process's reporters, which the service then keeps side by side.
fn new_instance() -> String {
    /// A restarted container has the same host name and process id.
    static RANDOM: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()) >> 32);
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let process = format!("{}-{}-{:08x}", gethostname::gethostname().to_string_lossy(), std::process::id(), *RANDOM);
    match STARTED.fetch_add(1, Ordering::Relaxed) + 1 {
        1 => process,
        number => format!("{process} (reporter {number})"),
    }
}
