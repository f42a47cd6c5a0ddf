-- A dump of version 0.1.0 restores tables with four columns, in which filter is NOT NULL.
CREATE PROCEDURE create_old_table(name text, empty_value anyelement) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %1$I (shard int CHECK (shard < 64), part bigint, '
                   'filter %2$s NOT NULL DEFAULT %3$L, source text[], PRIMARY KEY (shard, part)) '
                   'WITH (fillfactor = 88); '
                   'CREATE TRIGGER guard BEFORE UPDATE OR DELETE ON %1$I '
                   'FOR EACH ROW EXECUTE FUNCTION named_filter_guard()',
                   name, pg_typeof(empty_value), empty_value);
END $$;
CALL create_old_table('seen', bf_create(10000, 1e-6));
CALL create_old_table('counted', cf_create(10000, 1e-6));

-- They take key rows and removals like any other.
SELECT bool_and(bf_insert('seen', k)) AS all_new,
       bool_and(cf_insert('counted', k) AND NOT cf_insert('counted', k)) AS all_new_once
FROM generate_series(1, 5000) k;
SELECT bool_and(cf_delete('counted', k / 2)) AS all_deleted FROM generate_series(2, 5000) k;
SELECT bool_and(bf_exists('seen', k)) AS all_found,
       bool_and(cf_exists('counted', k) = (k >= 2500)) AS keeps_the_rest
FROM generate_series(1, 5000) k;
SELECT cardinality FROM cf_stats('counted');
SELECT count(*) FILTER (WHERE part < 0) > 0 AS has_key_rows,
       count(*) FILTER (WHERE filter IS NULL) AS null_count
FROM (SELECT part, filter::text FROM seen UNION ALL SELECT part, filter::text FROM counted) t;

-- A tracked filter has further rows in each shard, and a row that names its column.
INSERT INTO seen SELECT shard, 5, bf_add(bf_create(10000, 1e-6), -1) FROM generate_series(0, 63) shard;
INSERT INTO seen VALUES (-2, 77, DEFAULT, '{public,orders,id}');
SELECT bf_exists('seen', 1);
\set VERBOSITY terse
SELECT bf_insert('seen', 1);

-- The step in the hint makes it a plain filter, and later inserts compact the further rows.
DELETE FROM public.seen WHERE shard < -1;
SELECT bf_exists_each('seen', ARRAY[1, -1, -2]) AS found;
SELECT cardinality(bf_insert_each('seen', ARRAY(SELECT generate_series(5001, 10000))));
SELECT count(*) AS row_count FROM seen WHERE shard >= 0;
SELECT bf_exists_each('seen', ARRAY[1, -1, -2]) AS found;

DROP TABLE seen, counted;
DROP PROCEDURE create_old_table;
