-- Creating, adding to and probing a filter.
\pset format unaligned
\pset tuples_only on

-- Every form of probe finds what was added, and an exact filter nothing else.
CREATE TEMP TABLE t AS SELECT bf_add_all(bf_add(bf_create(), 1), ARRAY[2, 3]) AS f;
SELECT bf_contains(f, 1) AND f @> 2 AND 3 <@ f AND NOT f @> 4 AND NOT 4 <@ f FROM t;
SELECT bf_contains_all(f, ARRAY[1, 3]) AND NOT bf_contains_all(f, ARRAY[1, 4]) FROM t;
SELECT bf_contains_any(f, ARRAY[4, 3]) AND NOT bf_contains_any(f, ARRAY[4, 5]) FROM t;
SELECT bf_contains_each(f, ARRAY[3, 4, NULL, 1]) = '{t,f,NULL,t}' FROM t;
SELECT bf_contains_each(f, '[0:1][5:6]={{1,9},{NULL,2}}'::int8[]) = '[0:1][5:6]={{t,f},{NULL,t}}' FROM t;
SELECT bf_contains_each(f, '{}'::int[]) = '{}' AND bf_contains_all(f, '{}'::int[])
   AND NOT bf_contains_any(f, '{}'::int[]) FROM t;

-- The array forms agree with single probes for each integer width, and for text that is parsed.
SELECT bf_contains_each(f, keys) = answers AND bf_contains_each(f, keys::int8[]) = answers
   AND bf_contains_each(f, keys::int2[]) = answers AND bf_contains_each(f, keys::text[]) = answers
FROM (SELECT bf_agg(k * 3, 1000, 0.2) AS f FROM generate_series(-500, 500) k) built,
     LATERAL (SELECT array_agg(k) AS keys, array_agg(f @> k) AS answers
              FROM generate_series(-3000, 3000) k) probed;

-- NULL never loses a key, and is never reported as "absent".
SELECT bf_add(f, NULL::int) = f AND bf_add_all(f, NULL::int[]) = f
   AND bf_add_all(f, ARRAY[NULL::int]) = f AND f | NULL = f AND NULL || f = f FROM t;
SELECT bf_add(NULL, 1) = bf_add(bf_create(), 1) AND bf_add(NULL, NULL::int) = bf_create();
SELECT num_nulls(f @> NULL::int, NULL::bloomfilter @> 1, bf_contains_each(f, NULL::int[]),
                 bf_contains_all(f, ARRAY[1, NULL]), bf_contains_any(f, ARRAY[4, NULL]),
                 bf_union(NULL, NULL), f & NULL) = 7 FROM t;
SELECT NOT bf_contains_all(f, ARRAY[4, NULL]) AND bf_contains_any(f, ARRAY[1, NULL]) FROM t;

-- Options: the defaults, named arguments, and fractional capacities.
SELECT * FROM bf_info(bf_create());
SELECT * FROM bf_info(bf_create(error_rate => 1e-4, key_type => 'int4'));
SELECT (bf_info(bf_create(c))).capacity FROM unnest(ARRAY[2e6, 10 * 1.25, 0]) c;
SELECT pg_column_size(bf_create(4e8)) < 100;
SELECT bf_size(5000, 0.001) = octet_length(f::bytea) AND bf_size(5000, 0.001) = (bf_info(f)).bytes
FROM (SELECT bf_agg(k, 5000, 0.001) AS f FROM generate_series(1, 5000) k) built;

-- Invalid options raise an error.
SELECT bf_create(0.01, 1000);
SELECT bf_create(1000, 1);
SELECT bf_create(5e8);
\set VERBOSITY sqlstate
SELECT bf_create(1000, 0);
SELECT bf_create(1000, 'NaN');
SELECT bf_create(-1);
SELECT bf_create('NaN');
SELECT bf_create(9000000000000000000);
SELECT bf_agg(1, 'Infinity');
SELECT bf_create(key_type => 0);
SELECT bf_create(key_type => 'record');
\set VERBOSITY terse

-- Text, hex with any case and white space, and bytea all carry the same bytes.
SELECT f::text::bloomfilter = f AND f::bytea::bloomfilter = f AND f::text = f::bytea::text FROM t;
SELECT bool_and(spelling::bloomfilter = f)
FROM t, unnest(ARRAY[encode(f::bytea, 'hex'), upper(f::text), '\' || f::text, E' ' || f::text || E'\r\n',
                     regexp_replace(f::text, '(.{20})', E'\\1\n', 'g')]) spelling;

-- Corrupted input raises an error that names the cause.
CREATE FUNCTION pg_temp.get_input_error(external text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN external::bloomfilter;
EXCEPTION WHEN invalid_text_representation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END $$;
SELECT pg_temp.get_input_error(corrupted)
FROM t, unnest(ARRAY['', 'ann', left(f::text, -1), left(f::text, 30), left(f::text, -2),
                     set_bit(f::bytea, 400, 1 - get_bit(f::bytea, 400))::text,
                     set_byte(f::bytea, 4, 3)::text, cf_create()::text]) corrupted;
SELECT substr(f::bytea, 1, 60)::bloomfilter FROM t;

-- Equality is of contents, and serves sorting and hashing alike.
CREATE TEMP TABLE many AS SELECT bf_add(bf_create(), k % 3) AS f FROM generate_series(1, 9) k;
INSERT INTO many VALUES (bf_add(bf_create(1e6, 0.01), 0)), (bf_add(bf_create(7), 0));
SELECT count(DISTINCT f) = 4 FROM many;
SET enable_sort = off;
SELECT count(*) = 4 FROM (SELECT FROM many GROUP BY f) groups;
SELECT count(*) = 16 + 9 + 9 + 1 FROM many a JOIN many b USING (f);
SELECT count(*) = 121 - 35 FROM many a JOIN many b ON a.f <> b.f;
