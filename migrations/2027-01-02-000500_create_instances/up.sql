-- The instances that run on this database now. Each rewrites its own row, which is how the others know it is alive.
CREATE TABLE instances (
    id TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);

-- Who runs each pass that must run only once. A lease lasts as long as its holder's row in `instances`.
CREATE TABLE leases (
    pass TEXT NOT NULL PRIMARY KEY,
    holder TEXT NOT NULL
);
