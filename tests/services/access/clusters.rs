//! Secured clusters, and several of them in one instance.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::provider::{CLIENT_SECRET, Provider};
use crate::support::{Broker, Engine, Kafka, Output, Server, free_port, until};

const LISTENERS: [(&str, &str); 5] =
    [("tls", "SSL"), ("mtls", "SSL"), ("plain", "SASL_SSL"), ("scram", "SASL_SSL"), ("oauth", "SASL_SSL")];

/// An authority, and certificates from it for the broker and for the user `lastreader`.
fn make_certificates(folder: &Path) {
    let new = "req -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
    for arguments in [
        "-nodes -subj /CN=authority -keyout ca.key -out ca.pem".to_owned(),
        format!(
            "{signed} -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -keyout broker.key -out broker.pem"
        ),
        format!("{signed} -passout pass:hunter2-key -subj /CN=lastreader -keyout user.key -out user.pem"),
    ] {
        Output::of(Command::new("openssl").args(format!("{new} {arguments}").split(' ')).current_dir(folder))
            .succeeds();
    }
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    std::fs::write(folder.join("keystore.pem"), read("broker.key") + &read("broker.pem")).unwrap();
}

fn start_broker(folder: &str, ports: [u16; 5], issuer: &str) -> Broker {
    let (mut listeners, mut protocols) = (String::new(), String::new());
    for ((name, protocol), port) in LISTENERS.iter().zip(ports) {
        listeners += &format!(",{}://127.0.0.1:{port}", name.to_uppercase());
        protocols += &format!(",{}:{protocol}", name.to_uppercase());
    }
    let security = "org.apache.kafka.common.security";
    let arguments = format!(
        "listeners=PLAINTEXT://127.0.0.1:{{port}},CONTROLLER://127.0.0.1:{{controller_port}}{listeners}
         listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT{protocols}
         ssl.keystore.type=PEM
         ssl.keystore.location={folder}/keystore.pem
         ssl.truststore.type=PEM
         ssl.truststore.location={folder}/ca.pem
         ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
         listener.name.mtls.ssl.client.auth=required
         listener.name.plain.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_lastreader=\"hunter2\";
         listener.name.scram.sasl.enabled.mechanisms=SCRAM-SHA-512
         listener.name.scram.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
         --format-arg
         --add-scram=SCRAM-SHA-512=[name=lastreader,password=hunter2]
         listener.name.oauth.sasl.enabled.mechanisms=OAUTHBEARER
         listener.name.oauth.oauthbearer.sasl.jaas.config={security}.oauthbearer.OAuthBearerLoginModule required;
         listener.name.oauth.oauthbearer.sasl.server.callback.handler.class={security}.oauthbearer.OAuthBearerValidatorCallbackHandler
         sasl.oauthbearer.jwks.endpoint.url={issuer}/jwks
         sasl.oauthbearer.expected.audience=kafka
         sasl.oauthbearer.expected.issuer={issuer}
         sasl.oauthbearer.clock.skew.seconds=0
         connections.max.reauth.ms=3600000
         -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={issuer}/jwks"
    );
    Broker::start(&arguments.lines().map(str::trim).collect::<Vec<_>>())
}

/// A cluster for each listener, named as it is.
fn cluster_settings(folder: &str, ports: [u16; 5], issuer: &str) -> String {
    let user = |mechanism| {
        format!(
            "sasl.mechanism = '{mechanism}'\nsasl.username = 'lastreader'\nsasl.password.file = '{folder}/password'"
        )
    };
    let own = [
        String::new(),
        format!(
            "ssl.certificate.location = '{folder}/user.pem'\nssl.key.location = '{folder}/user.key'\n\
             ssl.key.password = 'hunter2-key'"
        ),
        user("PLAIN"),
        user("SCRAM-SHA-512"),
        format!(
            "sasl.mechanism = 'OAUTHBEARER'\nsasl.oauthbearer.token.endpoint.url = '{issuer}/token'\n\
             sasl.oauthbearer.client.id = 'lastreader'\nsasl.oauthbearer.client.secret = '{CLIENT_SECRET}'\n\
             sasl.oauthbearer.scope = 'kafka'\nsasl.oauthbearer.extensions = 'logicalCluster=a,pool=b'"
        ),
    ];
    let section = |(((name, protocol), port), own): ((&(&str, &str), u16), String)| {
        format!(
            "[clusters.{name}]\nbrokers = '127.0.0.1:{port}'\nsecurity.protocol = '{protocol}'\n\
             ssl.ca.location = '{folder}/ca.pem'\n{own}\n"
        )
    };
    LISTENERS.iter().zip(ports).zip(own).map(section).collect()
}

/// The rights that the manual lists for one instance.
fn documented_acls() -> impl Iterator<Item = &'static str> {
    let commands = include_str!("../../../docs/access.md").lines().filter(|line| line.starts_with("kafka-acls.sh"));
    commands.map(|command| command.split_once("User:lastreader ").unwrap().1).take(2)
}

/// Plans a removal that is safe only once the topic is read and every group is listed. Returns how to name it.
fn plan_removal(server: &Server, cluster: &str, topic: &str, group: &str) -> String {
    let which = format!("{topic} --field fax --cluster {cluster}");
    let deprecate = || server.run(&format!("deprecate {which} --replacement mail --quiet 0"));
    until(&format!("cluster {cluster}"), deprecate, |output| output.code == 0);
    server.ok(&format!("declare {group} {topic} --reads mail --cluster {cluster}"));
    which
}

fn fill(kafka: &Kafka) -> (String, String) {
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"fax": 1, "mail": 1})]);
    let group = kafka.commit("sms", &topic, &[(0, 1)]);
    (topic, group)
}

#[test]
fn every_mechanism_works_with_the_documented_acls() {
    let certificates = tempfile::tempdir().unwrap();
    let (folder, ports) = (certificates.path().to_str().unwrap(), [(); 5].map(|()| free_port()));
    make_certificates(certificates.path());
    std::fs::write(certificates.path().join("password"), "hunter2\n").unwrap();
    let provider = Provider::start("http://127.0.0.1");
    let broker = start_broker(folder, ports, &provider.issuer);
    let kafka = broker.kafka();
    let (topic, group) = fill(&kafka);
    let settings = cluster_settings(folder, ports, &provider.issuer);
    let server = Server::start_with(&kafka, Engine::Sqlite, &format!("refresh = '1s'\nstale_after = '1m'\n{settings}"));

    // Without client certificates or SASL, the broker knows no user to hold to ACLs.
    for cluster in ["mtls", "plain", "scram", "oauth"] {
        let doctor = || server.run(&format!("doctor --cluster {cluster}"));
        until("the lack of rights", doctor, |output| output.stdout.contains("sees no topic"));
    }
    documented_acls().for_each(|rights| broker.allow("lastreader", rights));
    let removals = LISTENERS.map(|(cluster, _)| plan_removal(&server, cluster, &topic, &group));
    for (which, (cluster, _)) in removals.iter().zip(LISTENERS) {
        server.expect(which, "safe");
        until("a clean bill", || server.run(&format!("doctor --cluster {cluster}")), |output| output.code == 0);
    }

    // Tokens are renewed at half their life, so after three more, all that the clients began with have expired.
    let issued = || provider.log().matches("issued").count();
    let before = issued();
    until("new OAuth tokens", issued, |count| *count >= before + 3);
    kafka.produce(&topic, [json!({"fax": 1})]);
    for which in &removals {
        until(
            "the old message to be read",
            || Server::brief(&server.check(which)),
            |brief| brief.contains("still-written"),
        );
    }
    assert!(!server.log().contains("hunter2"));

    let failures = [
        ("tls", "ssl.ca.location=probe", "certificate verify failed"),
        ("mtls", "ssl.key.password=hunter2-wrong", "ssl.key.location"),
        ("plain", "sasl.password=hunter2-wrong", "Invalid username or password"),
        ("scram", "sasl.password=hunter2-wrong", "invalid credentials"),
        ("oauth", "sasl.oauthbearer.client.secret=hunter2-wrong", "invalid_client"),
    ];
    let server = &server;
    std::thread::scope(|scope| {
        for (cluster, property, cause) in failures {
            let doctor = move || server.run(&format!("doctor --cluster {cluster} -X {property}"));
            scope.spawn(move || {
                let output = until(cause, doctor, |output| output.code == 2 && output.stderr.contains(cause));
                assert!(!format!("{output:?}").contains("hunter2"), "{output:?}");
            });
        }
    });
}

#[test]
fn a_cluster_that_is_down_makes_only_its_own_verdicts_stale() {
    let (mut broker, steady) = (Broker::start(&[]), Kafka::shared());
    let shaky = Kafka { prefix: steady.prefix.clone(), ..broker.kafka() };
    let [(topic, group), _] = [&steady, &shaky].map(fill);
    let settings = format!(
        "[clusters.shaky]\nbrokers = '{}'\n[clusters.absent]\nbrokers = '127.0.0.1:{}'",
        shaky.brokers,
        free_port()
    );
    let mut server = Server::start_with(&steady, Engine::Sqlite, &settings);
    let [on_steady, on_shaky] = ["default", "shaky"].map(|cluster| plan_removal(&server, cluster, &topic, &group));
    server.expect(&on_shaky, "safe");

    broker.stop("KILL");
    until("a stale verdict", || Server::brief(&server.check(&on_shaky)), |brief| brief.contains("stale"));
    server.expect(&on_steady, "safe");
    server.stop("TERM");
    server.resume();
    steady.produce(&topic, [json!({"fax": 1})]);
    until("the old message", || Server::brief(&server.check(&on_steady)), |brief| brief.contains("in-log"));
    assert!(Server::brief(&server.check(&on_shaky)).contains("stale"));

    broker.resume();
    server.expect(&on_shaky, "safe");
}
