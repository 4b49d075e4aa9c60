-- Each way to declare a key, for a draft to find.
CREATE TYPE plan AS ENUM ('free', 'it''s paid');
ALTER TYPE plan ADD VALUE 'trial' BEFORE 'free';
CREATE TABLE tenants (id int PRIMARY KEY, plan plan NOT NULL);
CREATE TABLE users (
    id bigint PRIMARY KEY, tenant_id int NOT NULL REFERENCES tenants, email text UNIQUE,
    boss bigint REFERENCES users, password_hash text, api_key text, UNIQUE (tenant_id, id));
COMMENT ON TABLE users IS E'Who "logs in".\nOne row each';
COMMENT ON COLUMN users.email IS 'Where: we write';
CREATE TABLE sessions (token text PRIMARY KEY, user_id bigint REFERENCES users);

CREATE SCHEMA "Stock Room";
CREATE TABLE "Stock Room"."Shelves" (
    aisle char(3), place int, floor int, label text, PRIMARY KEY (aisle, place), UNIQUE (floor, label));
-- No primary key, and no index that could stand for one but the last.
CREATE TABLE "Stock Room".items (colour text, size int, sku text NOT NULL, "a""b" int);
CREATE UNIQUE INDEX ON "Stock Room".items (size) WHERE colour = 'red';
CREATE UNIQUE INDEX ON "Stock Room".items (lower(colour), size);
CREATE UNIQUE INDEX ON "Stock Room".items (sku) INCLUDE (size);
CREATE TABLE "Stock Room".holdings (
    sku text REFERENCES "Stock Room".items (sku), spot int, lane varchar(9), amount int,
    PRIMARY KEY (sku, spot, lane), FOREIGN KEY (spot, lane) REFERENCES "Stock Room"."Shelves" (place, aisle));

CREATE TABLE orders (
    id int PRIMARY KEY, tenant_id int REFERENCES tenants, clerk bigint, buyer text REFERENCES users (email),
    shelf_floor smallint, shelf_label text,
    FOREIGN KEY (tenant_id, clerk) REFERENCES users (tenant_id, id),
    FOREIGN KEY (shelf_label, shelf_floor) REFERENCES "Stock Room"."Shelves" (label, floor)
) PARTITION BY RANGE (id);
CREATE TABLE orders_old PARTITION OF orders FOR VALUES FROM (0) TO (100);
CREATE TABLE orders_new PARTITION OF orders DEFAULT;
CREATE TABLE invoices (id int PRIMARY KEY REFERENCES orders ON DELETE CASCADE);
-- Its references are not declared.
CREATE TABLE notes (id int PRIMARY KEY, subject_type text, subject_id bigint);
CREATE TABLE a_profiles (user_id bigint PRIMARY KEY REFERENCES users);
CREATE TABLE posts (id int PRIMARY KEY, user_id bigint, order_id text, _version int, is_deleted bool);
-- Secrets that are keys, and columns that hold them under other names.
CREATE TABLE access_tokens (id text PRIMARY KEY, secret text UNIQUE);
CREATE TABLE grants (
    bearer_of text REFERENCES access_tokens, step int, proof text UNIQUE REFERENCES access_tokens (secret),
    PRIMARY KEY (bearer_of, step));
CREATE TABLE visits (id int PRIMARY KEY, shown text REFERENCES grants (proof), access_token_id text);
-- Neither is a join table, and only `carts` has a key. Today's `hits` differ by chance.
CREATE TABLE carts (id int PRIMARY KEY, user_id bigint NOT NULL REFERENCES users, post_id int REFERENCES posts);
CREATE TABLE audit (user_id bigint NOT NULL REFERENCES users, post_id int REFERENCES posts, action text);
CREATE TABLE hits (path text, at timestamp);
CREATE TABLE routes (stops int[] PRIMARY KEY);
CREATE VIEW buyers AS SELECT buyer FROM orders;
CREATE TABLE "odd""name" (id int PRIMARY KEY);

INSERT INTO tenants VALUES (1, 'free'), (2, 'it''s paid');
INSERT INTO users VALUES (7, 1, 'ann@a', NULL, 'hush-1', 'hush-2'), (8, 2, 'bob@b', 7, 'hush-3', NULL);
INSERT INTO sessions VALUES ('hush-4', 8);
INSERT INTO "Stock Room"."Shelves" VALUES ('A', 1, 1, '1/x'), ('A', 2, 11, 'x');
INSERT INTO "Stock Room".items VALUES ('red', 1, 'S1', 0), ('blue', 2, 'S2', 0);
INSERT INTO "Stock Room".holdings VALUES ('S2', 2, 'A', 5);
INSERT INTO orders VALUES (7, 1, 7, 'bob@b', 11, 'x'), (200, 2, 8, NULL, NULL, 'x');
INSERT INTO invoices VALUES (200);
INSERT INTO a_profiles VALUES (7);
INSERT INTO posts VALUES (1, 7, NULL, 1, true);
INSERT INTO access_tokens VALUES ('hush-5', 'hush-6');
INSERT INTO grants VALUES ('hush-5', 1, 'hush-6');
INSERT INTO visits VALUES (1, 'hush-6', 'hush-5'), (2, NULL, 'hush-7');
INSERT INTO carts VALUES (1, 7, NULL);
INSERT INTO hits VALUES ('/a', '2026-01-01'), ('/b', '2026-01-01');
INSERT INTO notes VALUES (1, 'User', 7), (2, 'Shop::Order', 7), (3, 'Gone', 7);
