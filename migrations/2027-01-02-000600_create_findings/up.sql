-- What each topic's messages are usually like.
CREATE TABLE baselines (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic)
);

-- Changes in the live stream. A closed one is kept, so that it is not raised again.
CREATE TABLE findings (
    id TEXT NOT NULL PRIMARY KEY,
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    is_open BOOLEAN NOT NULL,
    found_at TIMESTAMP NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX findings_by_topic ON findings (cluster, topic);
CREATE INDEX findings_by_age ON findings (is_open, found_at);
