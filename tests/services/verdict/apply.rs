//! Manifests.

use serde_json::json;

use super::shop::{AMOUNT, Shop, both};
use crate::support::Output;

const MANIFEST: &str = r#"[[deprecations]]
topic = "@orders"
field = "amount"
replacement = "money"
quiet = "1s"
not_before = 2999-03-01

[[deprecations]]
topic = "@orders"
version = 1
replacement = 2

[[declarations]]
group = "@sms"
topic = "@orders"
event = "Created"
reads = ["amount"]

[[declarations]]
group = "@sms"
topic = "@orders"
reads = ["id"]
versions = [1, "v2"]
"#;

fn apply(shop: &Shop, manifest: &str, flags: &str) -> Output {
    shop.server.write("plan.toml", &shop.named(manifest));
    shop.run(&format!("apply plan.toml {flags}"))
}

fn effects(shop: &Shop, manifest: &str, flags: &str) -> String {
    let result = apply(shop, manifest, &format!("--json {flags}")).succeeds().json();
    let effects = result["entries"].as_array().unwrap().iter().map(|entry| entry["effect"].as_str().unwrap());
    effects.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_manifest_changes_only_what_differs_and_a_dry_run_nothing() {
    let shop = Shop::open(1, &[]);
    shop.write([both()]);
    assert_eq!(effects(&shop, MANIFEST, "--dry-run"), "created created created changed");
    assert_eq!(shop.ok("deprecations --json").json(), json!([]));
    shop.run("status @sms").fails_with("is not known");

    assert_eq!(effects(&shop, MANIFEST, ""), "created created created changed");
    assert_eq!(shop.expect(AMOUNT, "blocked: group-reads not-before")["earliest"], "2999-03-01T00:00:00Z");
    let history = || shop.run("status @sms --json").json()["history"].take();
    let before = history();
    let as_saved = [
        MANIFEST.to_owned(),
        format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")),
        MANIFEST.replace("2999-03-01", "2999-03-01T01:00:00+01:00"),
        MANIFEST.replace("2999-03-01", "2999-03-01 00:00:00"),
        MANIFEST.replace("2999-03-01", "'1 March 2999'"),
    ];
    for manifest in as_saved {
        assert_eq!(effects(&shop, &manifest, ""), "unchanged unchanged unchanged unchanged", "{manifest}");
    }
    assert_eq!(history(), before);

    // A setting that is left out goes back to its default.
    let migrated = MANIFEST.replace("not_before = 2999-03-01", "").replace(r#"["amount"]"#, r#"["money"]"#);
    assert!(apply(&shop, &migrated, "--dry-run").succeeds().stdout.contains("would make 2 changes"));
    assert_eq!(effects(&shop, &migrated, ""), "changed unchanged changed unchanged");
    shop.expect(AMOUNT, "safe");
}

#[test]
fn a_mistake_gives_its_line_and_column_and_nothing_is_applied() {
    let shop = Shop::open(1, &[]);
    for (right, wrong, error) in [
        ("quiet =", "qiuet =", "5:1: unknown key `qiuet`. Did you mean `quiet`?"),
        ("\"1s\"", "\"soon\"", "5:9: \"soon\" is not a duration"),
        ("\"1s\"", "1s", "5:9: "),
        ("2999-03-01", "'01/02/2999'", "6:14: not_before: \"01/02/2999\" could mean"),
        ("2999-03-01", "'in 30 days'", "6:14: not_before: this would move"),
        ("version = 1\n", "version = 1.10\n", "10:11: put this in quotes"),
        (
            "version = 1\nreplacement = 2",
            "field = 'amount'",
            "8:1: the deprecation of `amount` on `@orders` is given twice",
        ),
        ("version = 1\n", "", "8:1: name exactly one of"),
        ("[\"id\"]", "[\"a..b\"]", "22:"),
        ("@orders\"\nreads", "@ordrs\"\nreads", "21:9: topic `@ordrs` is not known. Did you mean `@orders`?"),
        ("[[declarations]]", "[[declaration]]", "13:3: unknown key `declaration`. Did you mean `declarations`?"),
    ] {
        apply(&shop, &MANIFEST.replacen(right, wrong, 1), "").fails_with(&shop.named(&format!("plan.toml:{error}")));
    }
    assert_eq!(shop.ok("deprecations --json").json(), json!([]));
    shop.run("status @sms").fails_with("is not known");
}
