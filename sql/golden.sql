-- Key types' names and hashes are part of the format: a stored filter needs each to stay as it is.
\pset format unaligned
\pset tuples_only on
CREATE TYPE golden_mood AS ENUM ('glad');

-- All bytes of one small filter.
SELECT bf_add(bf_create(1000, 0.01), 42);

-- A sparse and a static layer.
SELECT md5(bf_agg(k)::bytea), md5(bf_compact(bf_agg(k))::bytea) FROM generate_series(1, 1000) k;

-- The type and the hash, as stored, of one key of each type.
CREATE FUNCTION pg_temp.get_golden(key anyelement) RETURNS text LANGUAGE sql AS $$
    SELECT (bf_info(f)).key_type || ' ' || left(right(f::text, 32), 16) FROM bf_add(NULL, key) f
$$;
SELECT unnest(ARRAY[
    pg_temp.get_golden(42), pg_temp.get_golden(-12.5), pg_temp.get_golden(1e30), pg_temp.get_golden('NaN'::numeric),
    pg_temp.get_golden(0.5::float8), pg_temp.get_golden(U&'caf\00E9'::text), pg_temp.get_golden(repeat('long ', 100)),
    pg_temp.get_golden('\x00ff'::bytea), pg_temp.get_golden('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid),
    pg_temp.get_golden(date '2024-02-29'), pg_temp.get_golden(time '12:34:56.7'),
    pg_temp.get_golden(timetz '12:34+02'), pg_temp.get_golden(timestamp '2024-02-29 12:00'),
    pg_temp.get_golden(timestamptz '2024-02-29 12:00+02'), pg_temp.get_golden(interval '1 mon -1 s'),
    pg_temp.get_golden(inet '10.1.2.3/8'), pg_temp.get_golden(inet '::1'),
    pg_temp.get_golden(macaddr '08:00:2b:01:02:03'), pg_temp.get_golden(macaddr8 '08:00:2b:01:02:03:04:05'),
    pg_temp.get_golden(jsonb '{"a": [1.5, "x", true, null], "b": {}}'), pg_temp.get_golden(true),
    pg_temp.get_golden('a'::"char"), pg_temp.get_golden(B'101'), pg_temp.get_golden(7::money),
    pg_temp.get_golden(7::oid), pg_temp.get_golden(xid '7'), pg_temp.get_golden(xid8 '7'), pg_temp.get_golden(cid '7'),
    pg_temp.get_golden(tid '(1,2)'), pg_temp.get_golden(pg_lsn '1/2'), pg_temp.get_golden('glad'::golden_mood),
    pg_temp.get_golden(ARRAY[[1, NULL], [3, 4]]), pg_temp.get_golden((1, 'a'::text, NULL::date)),
    pg_temp.get_golden(int4range(1, NULL)), pg_temp.get_golden(nummultirange(numrange(1, 2), numrange(3, 4)))]);

DROP TYPE golden_mood;
