-- The external form of cuckoofilter.  These bytes must never change.

CREATE TABLE golden (name text, f cuckoofilter);
INSERT INTO golden VALUES
    ('empty', cf_create(100, 0.01, 2, 20, 3)),
    ('exact', cf_add_all(cf_create(100), ARRAY[1, 2, 2])),
    ('table', (SELECT cf_agg(k, 8) FROM generate_series(1, 8) k)),
    ('grown', cf_add_all((SELECT cf_agg(k, 8) FROM generate_series(1, 8) k),
                         ARRAY(SELECT generate_series(9, 30)) || array_fill(99, ARRAY[300])));
\pset format unaligned
SELECT name, f FROM golden;
\pset format aligned

-- Text and bytea give the value back, and equal values group together.
SELECT bool_and(f::text::cuckoofilter = f AND f::bytea::cuckoofilter = f) AS round_trips FROM golden;
SELECT count(DISTINCT f) FROM (TABLE golden UNION ALL TABLE golden) twice;

CREATE FUNCTION pg_temp.is_rejected(bytes bytea) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM bytes::cuckoofilter;
    RETURN false;
EXCEPTION WHEN invalid_binary_representation THEN
    RETURN true;
END $$;

-- Every truncation and every flipped bit is rejected.
SELECT bool_and(pg_temp.is_rejected(substr(b, 1, n))) AS truncations_rejected
FROM golden, CAST(f AS bytea) b, generate_series(0, length(b) - 1) n;
SELECT bool_and(pg_temp.is_rejected(set_bit(b, n, 1 - get_bit(b, n)))) AS bit_flips_rejected
FROM golden, CAST(f AS bytea) b, generate_series(0, 8 * length(b) - 1) n;

-- Neither type accepts the bytes of the other.
SELECT bf_create()::bytea::cuckoofilter;
SELECT pg_temp.is_rejected(bf_add(NULL, 1)::bytea) AS rejected;

DROP TABLE golden;
