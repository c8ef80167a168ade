-- A store of schema version 1, which every later version must open. Never change it.
PRAGMA page_size = 4096;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA application_id = 1986623588;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE numbers (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO numbers VALUES('id_ceiling',1000);
INSERT INTO numbers VALUES('identity',-2825423669274067931);
INSERT INTO numbers VALUES('probe',0);
CREATE TABLE queues (name TEXT PRIMARY KEY, slots INTEGER NOT NULL, configured_slots INTEGER NOT
NULL, paused INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO queues VALUES('slow',1,-1,1);
CREATE TABLE jobs (id INTEGER PRIMARY KEY, verb INTEGER NOT NULL, submitted_at INTEGER NOT NULL,
environment INTEGER NOT NULL, payload_apart INTEGER NOT NULL, progress BLOB, description BLOB,
payload BLOB);
INSERT INTO jobs VALUES(2,1,30,1,0,X'6e6f746573',X'636f6d6d616e64',X'696e707574');
CREATE TABLE shelves (id INTEGER PRIMARY KEY, queue TEXT NOT NULL, state INTEGER NOT NULL, records
INTEGER NOT NULL, in_history INTEGER NOT NULL, log_bytes INTEGER NOT NULL, UNIQUE (queue, state));
INSERT INTO shelves VALUES(1,'slow',5,1,0,7);
CREATE TABLE records (id INTEGER PRIMARY KEY, shelf INTEGER NOT NULL, finished_at INTEGER NOT NULL,
kept INTEGER NOT NULL, log_bytes INTEGER NOT NULL, logs_removed INTEGER NOT NULL, label BLOB, verb
INTEGER NOT NULL, submitted_at INTEGER NOT NULL, environment INTEGER NOT NULL, payload_apart
INTEGER NOT NULL, progress BLOB, description BLOB, payload BLOB);
INSERT INTO records VALUES(1,1,20,1,7,0,X'6c6162656c',3,10,0,1,X'656e646564',X'63616c6c',NULL);
CREATE TABLE payloads (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
INSERT INTO payloads VALUES(1,CAST(printf('%.513c', 'p') AS BLOB));
CREATE TABLE results (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
INSERT INTO results VALUES(1,X'726573756c74');
CREATE TABLE discarded_logs (id INTEGER PRIMARY KEY);
CREATE TABLE environments (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, users INTEGER NOT NULL);
INSERT INTO environments VALUES(1,2654469024,1);
CREATE TABLE environment_bytes (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
INSERT INTO environment_bytes VALUES(1,X'413d6200');
CREATE TABLE dependencies (job INTEGER, needed INTEGER, PRIMARY KEY (job, needed)) WITHOUT ROWID;
INSERT INTO dependencies VALUES(2,1);
CREATE INDEX records_by_id ON records (shelf);
CREATE INDEX records_by_time ON records (shelf, finished_at);
CREATE INDEX labelled_by_id ON records (label, shelf) WHERE label NOT NULL;
CREATE INDEX labelled_by_time ON records (label, shelf, finished_at) WHERE label NOT NULL;
CREATE INDEX records_by_age ON records (kept, finished_at);
CREATE INDEX logs_by_age ON records (finished_at) WHERE log_bytes > 0;
CREATE INDEX environments_by_hash ON environments (hash);
CREATE INDEX dependents ON dependencies (needed);
COMMIT;
