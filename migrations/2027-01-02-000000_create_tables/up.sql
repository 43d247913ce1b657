-- One set of migrations serves SQLite and PostgreSQL, so every key is natural or made by the program.
-- `body` is the JSON of the domain type of the same name.

CREATE TABLE clusters (
    cluster TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE topics (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic)
);

CREATE TABLE censuses (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    revision BIGINT NOT NULL,
    summary TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic)
);

-- `revision` counts the partition's saves. A save names the revision that it read from, and fails if that has moved.
CREATE TABLE contents (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    partition_number INTEGER NOT NULL,
    revision BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic, partition_number)
);

CREATE TABLE presences (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    group_name TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic, group_name)
);
CREATE INDEX presences_by_group ON presences (cluster, group_name);

CREATE TABLE usages (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    group_name TEXT NOT NULL,
    is_pattern BOOLEAN NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic, group_name)
);
CREATE INDEX usages_by_group ON usages (cluster, group_name);
CREATE INDEX usages_by_pattern ON usages (cluster, is_pattern);

CREATE TABLE deprecations (
    id TEXT NOT NULL PRIMARY KEY,
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX deprecations_by_topic ON deprecations (cluster, topic);

CREATE TABLE marks (
    deprecation TEXT NOT NULL REFERENCES deprecations (id) ON DELETE CASCADE,
    partition_number INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (deprecation, partition_number)
);

-- Outlives a withdrawn deprecation.
CREATE TABLE history (
    id TEXT NOT NULL PRIMARY KEY,
    at TIMESTAMP NOT NULL,
    actor TEXT NOT NULL,
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    deprecation TEXT,
    group_name TEXT,
    change TEXT NOT NULL
);
CREATE INDEX history_by_deprecation ON history (deprecation, id);
CREATE INDEX history_by_topic ON history (cluster, topic, id);
CREATE INDEX history_by_group ON history (cluster, group_name, id);
