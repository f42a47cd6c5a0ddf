-- Union, intersection and compaction.
\pset format unaligned
\pset tuples_only on
SET jit = off;

CREATE FUNCTION pg_temp.get_keys(low int, high int) RETURNS int[] LANGUAGE sql
    AS 'SELECT ARRAY(SELECT generate_series(low, high))';
CREATE FUNCTION pg_temp.build_filter(low int, high int, capacity float8, rate float8 DEFAULT NULL)
    RETURNS bloomfilter LANGUAGE sql AS 'SELECT bf_add_all(bf_create(capacity, rate), pg_temp.get_keys(low, high))';

CREATE TEMP TABLE kinds (name, low, high, f) AS
SELECT name, low, high, pg_temp.build_filter(low, high, capacity, rate) FROM (VALUES
    ('empty', 1, 0, 1000, 0.01), ('exact', 500, 600, 1000, 0.01), ('half', 1, 400, 1000, 0.01),
    ('full', 301, 1300, 1000, 0.01), ('strict', 1001, 9000, 8000, 0.0001), ('grown', 1, 20000, 100, 0.01),
    ('sparse', 5001, 7000, NULL, NULL), ('strict sparse', 6001, 9000, NULL, 1e-6))
    options (name, low, high, capacity, rate);
INSERT INTO kinds SELECT 'static', 6501, 9500, bf_compact(pg_temp.build_filter(6501, 9500, NULL));

-- Any union has every key, and a rate of at most the declared one plus those of its inputs.
SET client_min_messages = error;
SELECT bool_and(bf_contains_all(u, pg_temp.get_keys(a.low, a.high) || pg_temp.get_keys(b.low, b.high))),
       bool_and(i.current_error_rate <= i.error_rate + (bf_info(a.f)).current_error_rate
                                                     + (bf_info(b.f)).current_error_rate)
FROM kinds a, kinds b, bf_union(a.f, b.f) u, bf_info(u) i;
SELECT bool_and(f | f = f AND f || bf_create() = f) FROM kinds;
SELECT bool_and(a.f | b.f = b.f | a.f) FROM kinds a, kinds b;
RESET client_min_messages;

-- A key that is in both an exact and a sparse input is stored once, in either order.
SELECT bf_cardinality(e | f), bf_cardinality(f | e), e | f = f | e
FROM kinds, pg_temp.build_filter(6001, 8000, 1e6) e WHERE name = 'sparse';

-- A union with an exact filter is the same as adding its keys.
SELECT bool_and(k.f | e.f = bf_add_all(k.f, pg_temp.get_keys(500, 600)))
FROM kinds k, kinds e WHERE e.name = 'exact' AND k.name IN ('empty', 'half', 'full', 'strict');

-- An explicit option overrides a default. Of two, the larger capacity and the stricter rate win.
SELECT capacity, error_rate FROM bf_info(bf_create(10, 0.2) | bf_create());
SELECT capacity, error_rate FROM bf_info(bf_create(10) | bf_create(error_rate => 0.2));
SELECT capacity, error_rate FROM bf_info(bf_create(10, 0.001) | bf_create(20, 0.2));

-- A union that overflows its capacity warns, once per statement, and bf_info has the true rate.
CREATE TEMP TABLE days AS SELECT pg_temp.build_filter(d * 1000 + 1, d * 1000 + 1000, 1000) AS f FROM generate_series(0, 9) d;
CREATE TEMP TABLE overflowed AS SELECT bf_union_agg(f) AS f FROM days, generate_series(1, 3) g GROUP BY g LIMIT 3;
SELECT abs(avg((f @> k)::int) / (bf_info(f)).current_error_rate - 1) < 0.05 AND (bf_info(f)).layers = 10
FROM (TABLE overflowed LIMIT 1) o, generate_series(-100000, -1) k GROUP BY f;

-- So does a union of compacted filters, and one with a sparse layer for a higher rate.
SELECT (bf_info(bf_union_agg(bf_compact(pg_temp.build_filter(d * 1000 + 1, d * 1000 + 1000, NULL))))).layers
FROM generate_series(0, 1) d;
SELECT (bf_info(bf_create(1000, 1e-9) | f)).layers FROM kinds WHERE name = 'sparse';

-- The warning starts just past the rate: two of those arrays are within it, and three are not.
SELECT (bf_info(bf_union_agg(f))).current_error_rate BETWEEN 0.008 AND 0.01 FROM (TABLE days LIMIT 2) inputs;
SELECT (bf_info(bf_union_agg(f))).layers FROM (TABLE days LIMIT 3) inputs;

-- Sparse inputs share one layer beside a bit array, whose options the union keeps.
SELECT layers, capacity, current_error_rate <= 0.01
FROM kinds, bf_info(f | pg_temp.build_filter(2001, 3000, NULL) | pg_temp.build_filter(3001, 4000, NULL))
WHERE name = 'full';

-- Exact layers that overflow a bit array hold the rate, although their hashes are sorted.
CREATE TEMP TABLE absent AS SELECT pg_temp.get_keys(-100000, -1) AS keys;
SELECT measured < 0.0107, abs(measured - (bf_info(f)).current_error_rate) < 0.001
FROM (SELECT bf_union_agg(f) AS f
      FROM (SELECT bf_agg(k, 20000) AS f FROM generate_series(1, 150000) k GROUP BY k / 3000) inputs) u,
     LATERAL (SELECT avg(found::int) AS measured FROM absent, unnest(bf_contains_each(f, keys)) found) m;

-- An expanded filter gives the same union as its stored form.
SELECT bf_add_all(NULL, pg_temp.get_keys(1, 500)) | bf_create(1000)
     = bf_add_all(NULL, pg_temp.get_keys(1, 500))::bytea::bloomfilter | bf_create(1000);

-- The limit on layers.
SELECT bf_union_agg(pg_temp.build_filter(d * 1000 + 1, d * 1000 + 1000, 1000)) FROM generate_series(0, 256) d;

-- An intersection has every key that is in both, or raises an error.
SELECT bool_and(bf_contains_all(a.f & b.f, pg_temp.get_keys(greatest(a.low, b.low), least(a.high, b.high))))
FROM kinds a, kinds b
WHERE (bf_info(a.f)).is_exact OR (bf_info(b.f)).is_exact OR (a.name, b.name) = ('half', 'full')
   OR (a.name, b.name) IN (('sparse', 'strict sparse'), ('sparse', 'static'), ('static', 'strict sparse'));
SELECT bf_intersect(bf_add_all(NULL, ARRAY[1, 2]), bf_add_all(NULL, ARRAY[2, 3])) = bf_add(NULL, 2);
SELECT count(*) < 20 FROM kinds a, kinds b, generate_series(401, 1300) k
WHERE (a.name, b.name) = ('half', 'full') AND (a.f & b.f) @> k;
SELECT a.f & b.f FROM kinds a, kinds b WHERE (a.name, b.name) = ('grown', 'full');
SELECT a.f & b.f FROM kinds a, kinds b WHERE (a.name, b.name) = ('sparse', 'full');
-- The options in that hint work.
SELECT bf_contains_all(pg_temp.build_filter(1001, 2000, 1000, 0.01) & f, pg_temp.get_keys(1001, 1300))
FROM kinds WHERE name = 'full';
SELECT bf_add(NULL, 1) & bf_add(NULL, 'a');
SELECT pg_temp.build_filter(1, 50000, NULL) & pg_temp.build_filter(49001, 52000, NULL)
     = pg_temp.build_filter(49001, 50000, NULL);

-- The overlap is within 1% of the smaller input, also for disjoint bit arrays.
SELECT bool_and(abs(bf_estimate_overlap(pg_temp.build_filter(1, 50000, capacity),
                                        pg_temp.build_filter(50001 - common, 100000 - common, capacity)) - common) <= 500)
FROM unnest(ARRAY[NULL, 1e5, 1e6]) capacity, unnest(ARRAY[0, 20000, 50000]) common;
SELECT bf_estimate_overlap(f, bf_create()), bf_estimate_overlap(f, pg_temp.build_filter(4991, 5010, NULL)),
       bf_estimate_overlap(f, NULL) IS NULL
FROM kinds WHERE name = 'sparse';
SELECT bf_estimate_overlap(f, f) FROM kinds WHERE name = 'static';

-- Compaction keeps the keys and the rate, never grows a filter, and is idempotent.
SELECT bool_and(bf_contains_all(c, pg_temp.get_keys(low, high))),
       bool_and(i.error_rate = (bf_info(f)).error_rate AND i.current_error_rate <= i.error_rate),
       bool_and(i.bytes <= (bf_info(f)).bytes AND bf_compact(c) = c)
FROM kinds, bf_compact(f) c, bf_info(c) i;

-- It folds an underfull bit array, and turns exact hashes into a static layer. Both take more keys.
SELECT i.bytes <= 1.25 * bf_size(n), i.capacity BETWEEN n AND 1.25 * n,
       (bf_info(bf_add_all(c, pg_temp.get_keys(-n, 0)))).current_error_rate <= 0.01
FROM unnest(ARRAY[5000, 22000]) n, bf_compact(pg_temp.build_filter(1, n, 100000)) c, bf_info(c) i;

-- A static layer is smaller than any Bloom filter. Adding its own keys changes nothing.
SELECT i.bytes * 8 / 1e5 <= max_bits, bf_add_all(c, pg_temp.get_keys(1, 1000)) = c,
       bf_contains_all(bf_add_all(c, pg_temp.get_keys(-1000, 0)), pg_temp.get_keys(-1000, 100000))
FROM (VALUES (0.01, 7.6), (0.001, 11.6)) limits (rate, max_bits),
     bf_compact(pg_temp.build_filter(1, 100000, NULL, rate)) c, bf_info(c) i;

-- The count of keys is exact for a small sparse filter, and otherwise within 2% from 10,000 keys.
SELECT bf_cardinality(f) = 2000 FROM kinds WHERE name = 'sparse';
SELECT bool_and(abs(bf_cardinality(pg_temp.build_filter(1, 10000, capacity, rate)) - 10000) <= 200)
FROM unnest(ARRAY[10, 10000, 30000]) capacity, unnest(ARRAY[0.3, 0.01, 1e-6]) rate;
