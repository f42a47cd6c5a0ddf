-- Plain SQL uses a filter index.  test_index_queries.py compares the results of random queries.
SET max_parallel_workers_per_gather = 0;

-- The "Bloom Filter" nodes of a query's plan, with the joins that ran under them.
CREATE FUNCTION explain_filters(query text)
RETURNS TABLE (node text, index text, probed int, rejected int, false_positives int, joins text)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN QUERY
    SELECT n ->> 'Custom Plan Provider', n ->> 'Filter Index', (n -> 'Keys Probed')::int,
           (n -> 'Keys Rejected')::int, (n -> 'False Positives')::int,
           jsonb_path_query_array(n, '$.Plans[1 to last] ? (@."Actual Loops" > 0)."Node Type"')::text
    FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Filter Index"))') n;
END $$;

CREATE TABLE orders (id bigint PRIMARY KEY, note text);
INSERT INTO orders SELECT id, 'note ' || id FROM generate_series(1, 50000) id;
CREATE INDEX orders_filter ON orders USING bloomfilter (id) WITH (error_rate = 1e-9);
CREATE TABLE incoming AS SELECT id FROM generate_series(49991, 69990) id UNION ALL SELECT NULL;
VACUUM ANALYZE orders, incoming;

-- Only the 10 keys that are present are looked up.
SELECT * FROM explain_filters('SELECT FROM incoming i WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = i.id)');
SELECT * FROM explain_filters('SELECT o.note FROM incoming i LEFT JOIN orders o USING (id)');
SELECT * FROM explain_filters('SELECT FROM incoming WHERE id IN (SELECT id FROM orders)');
SELECT * FROM explain_filters('SELECT o.note FROM incoming i JOIN orders o USING (id)');

-- A deleted key stays in the index, and counts as a false positive.
DELETE FROM orders WHERE id > 49997;
SELECT * FROM explain_filters('SELECT FROM incoming i WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = i.id)');

-- Where the planner can see that the keys are present, it keeps its own plan.
CREATE TABLE replayed AS SELECT id FROM orders;
ANALYZE replayed;
SELECT count(*) AS filter_nodes
FROM explain_filters('SELECT FROM replayed r WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = r.id)');

-- Where it cannot, the node stops probing and switches to a bulk join.
SELECT probed < 25000 AS stops_probing, joins ~ '^\["(Hash|Merge) Join"\]$' AS uses_bulk_join
FROM explain_filters('SELECT FROM replayed r WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = r.id + 0)');

-- A cached plan sees later rows, and survives the loss of the index.
PREPARE count_new AS
SELECT count(*) FROM incoming i WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = i.id);
EXECUTE count_new;
INSERT INTO orders VALUES (60000);
EXECUTE count_new;
BEGIN;
DROP INDEX orders_filter;
EXECUTE count_new;
ROLLBACK;

-- Under SERIALIZABLE a cached plan reads the table, which takes the predicate locks.
SELECT probed FROM explain_filters('EXECUTE count_new');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT probed FROM explain_filters('EXECUTE count_new');
EXECUTE count_new;
COMMIT;

SET bloomfilter.enable_index_filter = off;
SELECT count(*) AS filter_nodes
FROM explain_filters('SELECT FROM incoming i WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = i.id)');
RESET bloomfilter.enable_index_filter;

-- An open cursor does not see rows that are inserted later, and loses none.
BEGIN;
DECLARE new_orders CURSOR FOR
SELECT id FROM incoming i WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = i.id);
MOVE 10 IN new_orders;
INSERT INTO orders SELECT generate_series(65000, 69990);
\set QUIET off
MOVE ALL IN new_orders;
\set QUIET on
ROLLBACK;

-- A trigger that overwrites the node's result does not change the next row.
CREATE TABLE copies (id int, note text) PARTITION BY RANGE (id);
CREATE TABLE all_copies PARTITION OF copies DEFAULT;
CREATE FUNCTION fill_note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.note := coalesce(NEW.note, 'note ' || NEW.id);
    RETURN NEW;
END $$;
CREATE TRIGGER fill_note BEFORE INSERT ON copies FOR EACH ROW EXECUTE FUNCTION fill_note();
SELECT node FROM explain_filters('INSERT INTO copies SELECT i.id, o.note FROM incoming i LEFT JOIN orders o USING (id)');
SELECT count(*) FILTER (WHERE note <> 'note ' || id) AS wrong_rows, count(*) FROM copies;

-- A bulk join that sorts the candidates reads them again in each loop.
BEGIN;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_nestloop = off;
PREPARE sum_groups AS
SELECT n, (SELECT sum(i.id) FROM incoming i JOIN orders o ON o.id = i.id + 0 WHERE i.id % 3 = n)
FROM generate_series(0, 2) n;
SELECT joins FROM explain_filters('EXECUTE sum_groups');
EXECUTE sum_groups;
ROLLBACK;

CREATE TABLE events (month int, email text, amount int) PARTITION BY LIST (month);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
CREATE TABLE events_3 PARTITION OF events FOR VALUES IN (3);
INSERT INTO events SELECT 1 + n / 1000, 'user' || n / 2, n FROM generate_series(0, 2999) n;
CREATE INDEX ON events USING bloomfilter (email) WITH (error_rate = 1e-9);
ANALYZE events;

-- Partitions that lack the key are skipped, with a constant, an array and a parameter.
SELECT index, probed, rejected FROM explain_filters($$SELECT FROM events WHERE email = 'user700'$$);
SELECT index, probed, rejected FROM explain_filters($$SELECT FROM events WHERE email IN ('user1', 'user1400')$$);
SET plan_cache_mode = force_generic_plan;
PREPARE find_events (text) AS SELECT * FROM events WHERE email = $1;
SELECT index, probed, rejected FROM explain_filters($$EXECUTE find_events('user1400')$$);
EXECUTE find_events('user1');
EXECUTE find_events(NULL);
RESET plan_cache_mode;

-- Cursors move backward, and WHERE CURRENT OF finds their row.
BEGIN;
DECLARE user_events CURSOR FOR SELECT amount FROM events WHERE email = 'user700';
FETCH 2 FROM user_events;
FETCH BACKWARD 1 FROM user_events;
UPDATE events SET amount = -amount WHERE CURRENT OF user_events RETURNING *;
COMMIT;

-- A join needs enough outer rows to repay the start of a probe for each partition.
CREATE TABLE shards (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE shards_0 PARTITION OF shards FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TABLE shards_1 PARTITION OF shards FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TABLE shards_2 PARTITION OF shards FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO shards SELECT generate_series(1, 30000);
CREATE INDEX ON shards USING bloomfilter (id);
ANALYZE shards;
SELECT row_count, (SELECT count(*) FROM explain_filters(format(
    $$SELECT FROM generate_series(1, %s) n
      WHERE NOT EXISTS (SELECT FROM shards WHERE id = n)$$, row_count))
    WHERE node = 'Bloom Filter Join') AS filter_joins
FROM unnest(ARRAY[20, 200]) row_count;

-- With fewer, the lookups still skip the partitions that lack their key.
SELECT node, sum(probed) AS probed, sum(rejected) AS rejected FROM explain_filters(
    'SELECT FROM generate_series(-4, 15) n WHERE NOT EXISTS (SELECT FROM shards WHERE id = n)')
GROUP BY node;

-- With no B-tree and no bulk join, the node would scan the table once for each candidate.
ALTER TABLE shards DROP CONSTRAINT shards_pkey;
BEGIN;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
SELECT count(*) AS filter_joins FROM explain_filters(
    'SELECT FROM generate_series(-99, 0) n JOIN shards_0 ON id = n');
COMMIT;

-- A query that probes a temporary filter gets no parallel workers, which could not read it.
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
CREATE TEMP TABLE local_keys AS SELECT 5 AS id;
CREATE INDEX local_filter ON local_keys USING bloomfilter (id);
SELECT count(*) FROM orders WHERE bf_exists('local_filter', id);
ROLLBACK;

DROP TABLE orders, incoming, replayed, copies, events, shards;
DROP FUNCTION explain_filters, fill_note;
