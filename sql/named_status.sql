SELECT bf_reserve('seen', 1000, 1e-6), bf_reserve('recent', 2000, ttl => '1 day'),
       cf_reserve('counted', 3000), bf_reserve('broken'), bf_reserve('unguarded', 4000);
SELECT bf_insert('seen', 1), cf_insert('counted', 'a');
ALTER TABLE broken DROP filter;
DROP TRIGGER guard ON unguarded;
DROP TRIGGER insert_guard ON unguarded;
CREATE TABLE items AS SELECT 2 AS id;
CREATE INDEX items_filter ON items USING bloomfilter (id);
CREATE TABLE stored (id int, day bigint, filter bloomfilter);

-- One call can alternate between a named filter and a filter index.
SELECT name, key, bf_exists(name, key), bf_exists_each(name, ARRAY[key, NULL])
FROM unnest('{seen,items_filter,seen,items_filter}'::regclass[], '{1,1,2,2}'::int[]) t (name, key);

-- The view lists each filter, and a broken one with its error.
SELECT name, kind, table_name, key_type, error_rate, cardinality, status
FROM bloomfilter_status ORDER BY name::text;

-- It lists only those that the user may read.
CREATE ROLE regress_status_user;
SET ROLE regress_status_user;
SELECT count(*) FROM bloomfilter_status;
RESET ROLE;
GRANT SELECT ON counted, items TO regress_status_user;
SET ROLE regress_status_user;
SELECT name, status FROM bloomfilter_status ORDER BY name::text;
RESET ROLE;

DROP TABLE seen, recent, counted, broken, unguarded, items, stored;
DROP ROLE regress_status_user;
