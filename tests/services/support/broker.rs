//! A broker of one test's own, for whatever would disturb the shared one: restarts, ACLs, broker settings.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use tempfile::TempDir;

use super::{Kafka, Output, signal, until};

/// After a kill, the controller refuses the broker until its last session has timed out.
/// A much shorter session would have a healthy broker fenced on a busy machine.
const QUICK_RESTART: [&str; 2] = ["broker.session.timeout.ms=8000", "broker.heartbeat.interval.ms=300"];

pub struct Broker {
    /// The plain listener, whose clients may do anything.
    pub address: String,
    /// The SASL listener, where user `reader` (password `test-only`) may do only what ACLs allow.
    pub sasl_address: String,
    folder: TempDir,
    arguments: Vec<String>,
    process: Option<Child>,
}

/// A port below the kernel's range for outgoing connections, so that no client takes it during a restart.
pub fn free_port() -> u16 {
    let bind = |_| TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..32_000))).ok();
    (0..1000).find_map(bind).unwrap().local_addr().unwrap().port()
}

/// `scripts/kafka`, with no arguments yet.
pub fn kafka_script() -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/kafka"));
    command.stdin(Stdio::null());
    command
}

impl Broker {
    /// `arguments` go to `scripts/kafka`: `KEY=VALUE` for a broker property, `--format-arg ARG` for the storage tool.
    ///
    /// `{port}`, `{sasl_port}` and `{controller_port}` in them stand for those ports, for a test that sets `listeners`.
    pub fn start(arguments: &[&str]) -> Self {
        let [port, sasl_port, controller_port] = [(); 3].map(|()| free_port().to_string());
        let ports = ["--port", "{port}", "--sasl-port", "{sasl_port}", "--controller-port", "{controller_port}"];
        let fill = |argument: &&str| {
            argument
                .replace("{port}", &port)
                .replace("{sasl_port}", &sasl_port)
                .replace("{controller_port}", &controller_port)
        };
        let mut broker = Self {
            address: format!("127.0.0.1:{port}"),
            sasl_address: format!("127.0.0.1:{sasl_port}"),
            folder: tempfile::tempdir().unwrap(),
            arguments: ports.iter().chain(&QUICK_RESTART).chain(arguments).map(fill).collect(),
            process: None,
        };
        broker.resume();
        broker
    }

    /// Starts the process on the same ports and data, and returns once it takes requests.
    pub fn resume(&mut self) {
        let path = self.folder.path().join("log");
        let log = std::fs::File::create(&path).unwrap();
        let mut command = kafka_script();
        command.arg("--dir").arg(self.folder.path()).args(&self.arguments);
        let process = self.process.insert(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        let read_log = || {
            let log = std::fs::read_to_string(&path).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "the broker stopped while starting:\n{log}");
            log
        };
        until("the broker to start", read_log, |log| log.contains("Kafka Server started"));
    }

    /// Sends `TERM` or `KILL`, and waits for the process to end.
    pub fn stop(&mut self, name: &str) {
        let mut process = self.process.take().unwrap();
        signal(&process, name);
        process.wait().unwrap();
    }

    /// Clients of the plain listener, with a new prefix for names.
    pub fn kafka(&self) -> Kafka {
        Kafka::at(&self.address)
    }

    /// The folder that holds one partition's segments.
    pub fn partition_folder(&self, topic: &str, partition: i32) -> PathBuf {
        self.folder.path().join(format!("data/{topic}-{partition}"))
    }

    /// One of Kafka's tools, by its name under `org.apache.kafka.tools`, with `arguments` split as a shell would.
    pub fn tool(&self, class: &str, arguments: &str) -> Command {
        let mut command = kafka_script();
        command.args(["--tool", &format!("org.apache.kafka.tools.{class}")]);
        command.args(shlex::split(arguments).unwrap()).args(["--bootstrap-server", &self.address]);
        command
    }

    /// Runs `kafka-acls`. The broker applies the change a moment later.
    #[track_caller]
    pub fn acls(&self, arguments: &str) {
        Output::of(&mut self.tool("AclCommand", arguments)).succeeds();
    }

    /// Grants `rights`, such as `--operation Read --topic orders`.
    #[track_caller]
    pub fn allow(&self, user: &str, rights: &str) {
        self.acls(&format!("--add --allow-principal User:{user} {rights}"));
    }

    #[track_caller]
    pub fn revoke(&self, user: &str, rights: &str) {
        self.acls(&format!("--remove --force --allow-principal User:{user} {rights}"));
    }

    /// Settings for [`super::Server::start_with`] that sign in as `reader`. Lines added to them join `[clusters.default]`.
    pub fn as_reader(&self) -> String {
        format!(
            "[clusters.default]\nbrokers = '{}'\n'security.protocol' = 'SASL_PLAINTEXT'\n'sasl.mechanism' = 'PLAIN'\n\
             'sasl.username' = 'reader'\n'sasl.password' = 'test-only'\n",
            self.sasl_address
        )
    }

    /// Waits until a partition has a leader again, as after [`Self::resume`].
    pub fn await_leader(&self, topic: &str, partition: i32) {
        let client: BaseConsumer = ClientConfig::new().set("bootstrap.servers", &self.address).create().unwrap();
        until("a leader", || client.fetch_watermarks(topic, partition, Duration::from_secs(2)), Result::is_ok).unwrap();
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).ok();
        }
    }
}
