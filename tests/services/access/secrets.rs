//! Secrets come from files and variables, and show nowhere.

use crate::support::{Output, free_port, lastreader, variable};

#[test]
fn a_variable_gives_a_password_and_wins_over_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let doctor = |password: &str, variables: &[(&str, &str)]| {
        let settings = format!(
            "[clusters.eu]\nbrokers = '{}'\nonly_topics = []\ngroups = []\nsecurity.protocol = 'SASL_PLAINTEXT'\n\
             sasl.mechanism = 'PLAIN'\nsasl.username = 'reader'\n'sasl.password' = {password}",
            variable("TEST_KAFKA_SASL")
        );
        std::fs::write(folder.path().join("lastreader.toml"), settings).unwrap();
        let output = Output::of(lastreader("doctor").envs(variables.iter().copied()).current_dir(&folder));
        assert!(output.stdout.contains("Kafka answers"), "{output:?}");
    };
    std::fs::write(folder.path().join("password"), "test-only\n").unwrap();
    doctor("{ env = 'KAFKA_PASSWORD' }", &[("KAFKA_PASSWORD", "test-only")]);
    doctor("'wrong'", &[("LASTREADER_CLUSTERS__EU__SASL__PASSWORD", "test-only")]);
    doctor("'wrong'", &[("LASTREADER_CLUSTERS__EU__SASL__PASSWORD__FILE", "password")]);
}

#[test]
fn a_token_of_digits_is_not_read_as_a_number() {
    let mut serve = lastreader("serve");
    Output::of(serve.env("LASTREADER_ADMIN_TOKEN", format!("{:040}", 7))).fails_with("no brokers are set");
}

#[test]
fn a_mistaken_setting_never_shows_its_secret() {
    let (folder, closed) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port()));
    for setting in [
        format!("database = 'postgres://me:hunter2@{closed}/db'"),
        format!("database = 'postgres://me:hunter2%zz@{closed}/db'"),
        format!("database = 'postgres://me:hunter2%00@{closed}/db'"),
        format!("database = 'postgres://me:a@hunter2@{closed}/db'"),
        format!("database = 'postgres://me:hunter2/x@{closed}/db'"),
        format!("database = 'postgres://{closed}/db?password=hunter2%zz'"),
        format!("database = 'postgres://{closed}/db?password=a&hunter2'"),
        format!("database = 'postgres:/me:hunter2@{closed}/db'"),
        format!("database = 'me:hunter2@{closed}/db'"),
        "database = 'host=127.0.0.1 password=hunter2'".to_owned(),
        "database = ['hunter2']".to_owned(),
        "admin_token = 'hunter2'".to_owned(),
        "admin_token = hunter2".to_owned(),
        "oidc = 'hunter2'".to_owned(),
        "registry = 'htp://me:hunter2@registry'".to_owned(),
        "registry = 'http://me:hunter2@'".to_owned(),
        "registry_auth.pasword = 'hunter2'".to_owned(),
        "email.url = 'smt://me:hunter2@mail'".to_owned(),
        "teams.a.webhook = 'hooks/hunter2'".to_owned(),
        "clusters.a.sasl.pasword = 'hunter2'".to_owned(),
        "clusters.a.sasl.jaas.config = 'password=\"hunter2\"'".to_owned(),
        "clusters.a.sasl.oauthbearer.client.secret = 'hunter2'".to_owned(),
        "clusters.a = { 'security.protocol' = 'ssl', 'ssl.key.pem' = 'hunter2' }".to_owned(),
    ] {
        std::fs::write(folder.path().join("lastreader.toml"), &setting).unwrap();
        // A property that does not exist ends those runs that would otherwise wait for a broker.
        let stop = if setting.starts_with("clusters") { "" } else { "-X stop=here" };
        let mut serve = lastreader(&format!("serve --brokers {closed} --listen 0 {stop}"));
        let output = Output::of(serve.current_dir(&folder));
        assert!(output.code == 2 && !format!("{output:?}").contains("hunter2"), "{setting}: {output:?}");
    }
}
