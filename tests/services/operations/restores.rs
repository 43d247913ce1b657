//! Going back to a backup gives no false safe, and moving a stopped server changes no verdict.

use serde_json::json;

use super::deprecate_amount;
use crate::support::{Engine, Kafka, Server};

/// `stop-writing` is safe: `sms` has migrated, and `audit` is waived.
struct Shop {
    server: Server,
    topic: String,
    sms: String,
    audit: String,
}

impl Shop {
    fn open(kafka: &Kafka) -> Self {
        let topic = kafka.create_topic("orders", 1, &[]);
        kafka.produce(&topic, [json!({"amount": 5, "money": 5})]);
        let shop = Self { server: Server::start(kafka), topic, sms: kafka.name("sms"), audit: kafka.name("audit") };
        deprecate_amount(&shop.server, &shop.topic);
        shop.on_amount("deprecate", "--quiet 0");
        shop.declare(&shop.sms, "money");
        shop.declare(&shop.audit, "amount");
        shop.waive(&format!("--group {}", shop.audit));
        shop.expect("safe");
        shop
    }

    fn on_amount(&self, command: &str, flags: &str) {
        self.server.ok(&format!("{command} {} --field amount {flags}", self.topic));
    }

    fn declare(&self, group: &str, reads: &str) {
        self.server.ok(&format!("declare {group} {} --reads {reads}", self.topic));
    }

    fn waive(&self, what: &str) {
        self.on_amount("waive", &format!("{what} --because checked --until 'in 100 days'"));
    }

    #[track_caller]
    fn expect(&self, verdict: &str) {
        self.server.expect(&format!("{} --field amount --step stop-writing", self.topic), verdict);
    }

    /// Starts another server on `database`, which is PostgreSQL or a file in the first one's folder.
    fn serve(&mut self, kafka: &Kafka, database: &str) -> Server {
        let file = self.server.folder.path().join(database).display().to_string();
        let settings = format!("database = '{}'", if database.contains("://") { database } else { &file });
        std::mem::replace(&mut self.server, Server::start_with(kafka, Engine::Sqlite, &settings))
    }
}

#[test]
fn a_backup_is_not_safe_until_it_is_confirmed_however_it_is_put_to_use() {
    let kafka = Kafka::shared();
    let mut shop = Shop::open(&kafka);
    shop.server.ok("backup backup.db");
    shop.declare(&shop.sms, "amount");
    let postgres = Engine::Postgres.new_database();
    for database in ["restored.db", &postgres] {
        shop.server.ok(&format!("restore backup.db --database {database}"));
    }
    for database in ["restored.db", &postgres, "backup.db"] {
        let first = shop.serve(&kafka, database);
        shop.expect("blocked: group-reads group-unknown short-history");
        shop.waive(&format!("--group {}", shop.audit));
        shop.expect("unknown: group-unknown short-history");
        shop.declare(&shop.sms, "money");
        shop.expect("waiting: short-history");
        shop.waive("--reason short-history");
        shop.expect("safe");
        shop.server.stop("TERM");
        shop.server.resume();
        shop.expect("safe");
        shop.server = first;
    }
}

#[test]
fn a_stopped_server_moves_to_postgres_with_its_verdicts() {
    let kafka = Kafka::shared();
    let mut shop = Shop::open(&kafka);
    shop.server.stop("TERM");
    let postgres = Engine::Postgres.new_database();
    shop.server.ok(&format!("restore lastreader.db --nothing-lost --database {postgres}"));
    shop.serve(&kafka, &postgres);
    shop.expect("safe");
}
