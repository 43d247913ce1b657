//! The tables, as the migrations leave them.

diesel::table! {
    clusters (cluster) {
        cluster -> Text,
        body -> Text,
    }
}

diesel::table! {
    topics (cluster, topic) {
        cluster -> Text,
        topic -> Text,
        body -> Text,
    }
}

diesel::table! {
    censuses (cluster, topic) {
        cluster -> Text,
        topic -> Text,
        revision -> BigInt,
        summary -> Text,
        body -> Text,
    }
}

diesel::table! {
    contents (cluster, topic, partition_number) {
        cluster -> Text,
        topic -> Text,
        partition_number -> Integer,
        revision -> BigInt,
        body -> Text,
    }
}

diesel::table! {
    presences (cluster, topic, group_name) {
        cluster -> Text,
        topic -> Text,
        group_name -> Text,
        body -> Text,
    }
}

diesel::table! {
    usages (cluster, topic, group_name) {
        cluster -> Text,
        topic -> Text,
        group_name -> Text,
        is_pattern -> Bool,
        body -> Text,
    }
}

diesel::table! {
    deprecations (id) {
        id -> Text,
        cluster -> Text,
        topic -> Text,
        body -> Text,
    }
}

diesel::table! {
    marks (deprecation, partition_number) {
        deprecation -> Text,
        partition_number -> Integer,
        body -> Text,
    }
}

diesel::table! {
    tokens (hash) {
        hash -> Text,
        body -> Text,
    }
}

diesel::table! {
    sessions (hash) {
        hash -> Text,
        expires_at -> Timestamp,
        body -> Text,
    }
}

diesel::table! {
    history (id) {
        id -> Text,
        at -> Timestamp,
        actor -> Text,
        cluster -> Text,
        topic -> Text,
        deprecation -> Nullable<Text>,
        group_name -> Nullable<Text>,
        change -> Text,
    }
}

diesel::table! {
    ledgers (team) {
        team -> Text,
        body -> Text,
    }
}

diesel::table! {
    notices (id) {
        id -> Text,
        team -> Text,
        queued_at -> Timestamp,
        body -> Nullable<Text>,
    }
}

diesel::table! {
    outbox (id) {
        id -> Text,
        channel -> Text,
        queue -> Text,
        status -> Text,
        at -> Timestamp,
        body -> Text,
        letter -> Nullable<Text>,
    }
}

diesel::table! {
    instances (id) {
        id -> Text,
        body -> Text,
    }
}

diesel::table! {
    leases (pass) {
        pass -> Text,
        holder -> Text,
    }
}

diesel::table! {
    baselines (cluster, topic) {
        cluster -> Text,
        topic -> Text,
        body -> Text,
    }
}

diesel::table! {
    findings (id) {
        id -> Text,
        cluster -> Text,
        topic -> Text,
        is_open -> Bool,
        found_at -> Timestamp,
        body -> Text,
    }
}
