//! Consumer groups, wherever their offsets are.

use serde_json::json;

use super::shop::{AMOUNT, STOP_FAX, Shop, both, old, state, times};
use crate::support::until;

#[test]
fn classic_kip_848_and_self_assigned_groups_all_count() {
    let shop = Shop::open(1, &[]);
    shop.deprecate_fax(50);
    shop.expect(STOP_FAX, "unknown: no-consumers");
    let _classic = shop.kafka.join("classic", &shop.orders, &[("group.protocol", "classic")]);
    let _modern = shop.kafka.join("modern", &shop.orders, &[("group.protocol", "consumer")]);
    shop.kafka.commit("assigned", &shop.orders, &[(0, 50)]);
    for (group, members) in [("@classic", 1), ("@modern", 1), ("@assigned", 0)] {
        until("its members", || shop.expect_lag(group, 0)["members"].take(), |seen| *seen == members);
        shop.expect_saying(STOP_FAX, "unknown: group-unknown", group);
        // Idle and caught up is no reason to let it go.
        shop.ok(&format!("declare {group} @orders --reads fax"));
        shop.expect_saying(
            STOP_FAX,
            if members == 0 { "blocked: group-reads" } else { "blocked: group-reads group-unknown" },
            group,
        );
        shop.ok(&format!("declare {group} @orders --reads id"));
    }
    shop.expect(STOP_FAX, "safe");
}

#[test]
fn members_that_never_commit_count_with_the_whole_log_ahead() {
    let shop = Shop::open(1, &[]);
    shop.deprecate_fax(10);
    let members = ["classic", "consumer"].map(|protocol| {
        shop.kafka.join(protocol, &shop.orders, &[("group.protocol", protocol), ("enable.auto.commit", "false")])
    });
    shop.expect_lag("@classic", 10);
    shop.expect_lag("@consumer", 10);
    shop.run("retire @classic --because gone").fails_with("has 1 member");
    drop(members);
    shop.ok("declare @consumer @orders --reads id");
    shop.expect_saying(STOP_FAX, "unknown: group-unknown", "@classic");
    shop.ok_soon("retire @classic --because gone");
    shop.expect(STOP_FAX, "safe");
}

#[test]
fn a_commit_outside_the_log_or_a_rewind_puts_old_messages_ahead_again() {
    let shop = Shop::open(1, &[]);
    shop.write(times(5, both()).chain([old()]).chain(times(4, both())));
    shop.delete_before(0, 3);
    shop.deprecate_amount("--no-replay");
    for (behind, lag) in [(5, 5), (1, 7), (11, 7)] {
        shop.kafka.commit("billing", &shop.orders, &[(0, behind)]);
        shop.expect(AMOUNT, "waiting: group-behind");
        shop.expect_lag("@billing", lag);
        shop.kafka.commit("billing", &shop.orders, &[(0, 6)]);
        shop.expect(AMOUNT, "safe");
    }
}

#[test]
fn a_group_that_stops_is_behind_however_recently_it_was_caught_up() {
    let shop = Shop::open(1, &[]);
    shop.write(times(100, json!({"id": 1}).into()));
    shop.kafka.commit("audit", &shop.orders, &[(0, 100)]);
    shop.expect_lag("@audit", 0);
    shop.deprecate_fax(300);
    shop.expect_lag("@audit", 300);
    shop.write(times(500, json!({"id": 1}).into()));
    shop.counted(900);
    let ahead = shop.expect_lag("@audit", 800)["fields_ahead"].take();
    assert_eq!(ahead[0], json!({"name": "fax", "messages": 300}));
}

#[test]
fn groups_that_match_a_pattern_share_its_state_and_ignored_ones_never_count() {
    let shop = Shop::open_on(crate::support::Kafka::shared(), 1, &[], "ignore_groups = ['@console-*']");
    shop.deprecate_fax(1);
    for group in ["cache-1", "cache-2", "console-7"] {
        shop.kafka.commit(group, &shop.orders, &[(0, 1)]);
    }
    shop.expect_state(STOP_FAX, "console-7", "unknown ignored");
    shop.ok("declare '@cache-*' @orders --reads fax");
    let check = shop.expect(STOP_FAX, "blocked: group-reads");
    assert_eq!([state(&check, "cache-*"), state(&check, "cache-1")], ["reading", "absent"]);
    shop.run("answer @orders --field fax --group @cache-1 --not-affected").fails_with("name that pattern");
    assert_eq!(shop.run("status @cache-2").code, 1);

    shop.ok("declare '@cache-*' @orders --reads id");
    shop.kafka.commit("cache-3", &shop.orders, &[(0, 1)]);
    until("the new match", || shop.check(STOP_FAX)["groups"][0]["matches"].take(), |names| names[2].is_string());
    shop.expect(STOP_FAX, "safe");
    shop.ok("declare @cache-3 @orders --reads fax");
    shop.expect(STOP_FAX, "blocked: group-reads");
    shop.ok("declare @cache-3 @orders --reads id");
    shop.expect(STOP_FAX, "safe");
}
