"""The store's format. A release that changes it raises `FORMAT` and converts older stores."""

import os

FORMAT = 2

_NEW_IN_FORMAT_2 = """
CREATE TABLE timeline (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL, digest BLOB, since REAL NOT NULL, time REAL NOT NULL,
    author TEXT NOT NULL, origin TEXT NOT NULL, unsaved INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX timeline_by_path ON timeline (path);
CREATE TABLE views (
    path TEXT, author TEXT, time REAL NOT NULL, seen BLOB NOT NULL, marks BLOB, PRIMARY KEY (path, author)
);
CREATE TABLE roots (path TEXT PRIMARY KEY, identity TEXT, time REAL NOT NULL, recorded REAL, stamps BLOB);
CREATE TABLE conversations (author TEXT PRIMARY KEY, client TEXT NOT NULL, root TEXT NOT NULL, time REAL NOT NULL);
CREATE TABLE tool_calls (
    author TEXT, id TEXT, root TEXT NOT NULL, key BLOB, position INTEGER NOT NULL, time REAL NOT NULL,
    PRIMARY KEY (author, id)
) WITHOUT ROWID;
"""

SCHEMA = f"""{_NEW_IN_FORMAT_2}
CREATE TABLE versions (digest BLOB NOT NULL UNIQUE, lines INTEGER NOT NULL, packed BLOB NOT NULL);

CREATE TABLE tags (
    path TEXT, tag TEXT, digest BLOB NOT NULL, coverage BLOB NOT NULL, time REAL NOT NULL, PRIMARY KEY (path, tag)
) WITHOUT ROWID;
CREATE TABLE losses (path TEXT PRIMARY KEY, digest BLOB NOT NULL, time REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE plans (id TEXT PRIMARY KEY, root TEXT NOT NULL, time REAL NOT NULL, packed BLOB NOT NULL);
CREATE TABLE plan_files (
    plan TEXT REFERENCES plans ON DELETE CASCADE, path TEXT, digest BLOB, PRIMARY KEY (plan, path)
) WITHOUT ROWID;

CREATE TABLE changes (
    number INTEGER PRIMARY KEY, root TEXT NOT NULL, time REAL NOT NULL, operation TEXT NOT NULL, door TEXT NOT NULL,
    landed INTEGER NOT NULL DEFAULT 0, whole INTEGER NOT NULL DEFAULT 1, author TEXT NOT NULL
);
CREATE INDEX changes_by_root ON changes (root);
CREATE TABLE change_files (
    change INTEGER REFERENCES changes ON DELETE CASCADE, path TEXT, moved_to TEXT, before BLOB, after BLOB,
    PRIMARY KEY (change, path)
) WITHOUT ROWID;
CREATE INDEX changes_by_path ON change_files (path);
CREATE INDEX changes_by_destination ON change_files (moved_to) WHERE moved_to IS NOT NULL;
CREATE TABLE pending (change INTEGER PRIMARY KEY REFERENCES changes ON DELETE CASCADE, steps BLOB NOT NULL);

CREATE TABLE deleted_modes (
    path TEXT, digest BLOB, mode INTEGER NOT NULL, time REAL NOT NULL, PRIMARY KEY (path, digest)
) WITHOUT ROWID;
CREATE TABLE made_folders (path TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE upkeep (time REAL NOT NULL);
INSERT INTO upkeep VALUES (0);
"""

# Format 1 knew only the door that a change came through, and only when each version was last seen.
MIGRATIONS = {
    1: f"""{_NEW_IN_FORMAT_2}
ALTER TABLE changes ADD COLUMN author TEXT NOT NULL DEFAULT '';
UPDATE changes SET author = CASE door WHEN 'lsp' THEN 'editor' ELSE door END;
INSERT INTO timeline (path, digest, since, time, author, origin)
    SELECT path, digest, time, time, coalesce((
        SELECT author FROM change_files AS file JOIN changes ON change = number
        WHERE written AND (file.path = old.path OR moved_to = old.path) AND after = digest ORDER BY number DESC
    ), 'outside'), CASE WHEN written THEN 'written' ELSE 'seen' END
    FROM file_versions AS old ORDER BY time;
INSERT INTO roots (path, time) SELECT root, max(time) FROM changes GROUP BY root;
DROP TABLE file_versions;
DROP TABLE sightings;
"""
}
"""For each earlier format, the statements that make the next one of it."""

PATH_TABLES = ("timeline", "tags", "views", "losses", "deleted_modes", "made_folders")
"""The tables whose every row is about one `path` at one `time`."""


def under(column: str, folder: str = ":path") -> str:
    """A condition that a path lies in a folder, in a form that an index serves."""
    return f"({column} > {folder} || '{os.sep}' AND {column} < {folder} || '{chr(ord(os.sep) + 1)}')"
