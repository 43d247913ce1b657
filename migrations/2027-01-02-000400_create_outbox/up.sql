-- What each team has been told.
CREATE TABLE ledgers (
    team TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);

-- Things to tell once. `body` is cleared when it goes into a letter, and the row stays to keep it from coming again.
CREATE TABLE notices (
    id TEXT NOT NULL PRIMARY KEY,
    team TEXT NOT NULL,
    queued_at TIMESTAMP NOT NULL,
    body TEXT
);
CREATE INDEX notices_waiting ON notices (queued_at) WHERE body IS NOT NULL;

-- One row for each letter and recipient. `letter` is cleared once it is sent or given up.
CREATE TABLE outbox (
    id TEXT NOT NULL PRIMARY KEY,
    channel TEXT NOT NULL,
    -- Rows that share this go out in the order of their ids.
    queue TEXT NOT NULL,
    status TEXT NOT NULL,
    at TIMESTAMP NOT NULL,
    body TEXT NOT NULL,
    letter TEXT
);
CREATE INDEX outbox_by_status ON outbox (status, channel, queue, id);
