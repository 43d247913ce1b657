-- `hash` is the SHA-256 of a random secret, which itself is never stored.

-- Rows are never deleted: a database that has ever had a token asks everyone to sign in.
CREATE TABLE tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE sessions (
    hash TEXT NOT NULL PRIMARY KEY,
    expires_at TIMESTAMP NOT NULL,
    body TEXT NOT NULL
);
