-- Equal values are one key. Where that cannot be known, the answer is an error, never false.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA keys;
SET search_path = keys, public;
CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE EXTENSION isn;
CREATE EXTENSION cube;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE weather AS ENUM ('sad', 'glad');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE pair AS (id int, name text);
CREATE TYPE floatrange AS RANGE (subtype = float8);
CREATE TYPE patternrange AS RANGE (subtype = text, subtype_opclass = text_pattern_ops);

-- A type with no = at all.
CREATE TYPE opaque;
CREATE FUNCTION opaque_in(cstring) RETURNS opaque LANGUAGE internal IMMUTABLE STRICT AS 'int4in';
CREATE FUNCTION opaque_out(opaque) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'int4out';
CREATE TYPE opaque (INPUT = opaque_in, OUTPUT = opaque_out, LIKE = int4);

CREATE FUNCTION probe_added_key(added text, probed text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    found boolean;
BEGIN
    EXECUTE format('SELECT bf_contains(bf_add(bf_create(), %s), %s)', added, probed) INTO found;
    RETURN found;
EXCEPTION WHEN datatype_mismatch OR feature_not_supported OR invalid_text_representation THEN
    RETURN 'error';
END $$;

-- Prints each pair whose answer is not the one given, and then the number of pairs.
CREATE TABLE cases (added text, probed text, expected text);
INSERT INTO cases VALUES
    ('7::int2', '7::int8', 'true'), ('-1', '-1::int8', 'true'), ('5.00', '5', 'true'),
    ('5.10', '5.1', 'true'), ('5.1', '-5.1', 'false'), ('5.1', '51000.0', 'false'),
    ('0.0001', '0.00000001', 'false'), ('10000', '1e4', 'true'), ('0', '-0.000', 'true'),
    ('-9223372036854775808::numeric', '''-9223372036854775808''::int8', 'true'),
    ('9223372036854775807.0', '9223372036854775807', 'true'),
    ('9223372036854775808', '''-9223372036854775808''::int8', 'false'),
    ('1.5::numeric(500, 400)', '1.5', 'true'), ('1e300', '1e300::numeric(500, 1)', 'true'),
    ('''NaN''::numeric', '''Infinity''::numeric', 'false'),
    ('''-Infinity''::numeric', '''Infinity''::numeric', 'false'),
    ('''-0''::float8', '0::float4', 'true'), ('''NaN''::float8', '-''NaN''::float4', 'true'),
    ('0.5::real', '0.5::float8', 'true'), ('2::float8', '2', 'error'), ('0.1::real', '''0.1''', 'error'),
    ('''ab''::char(5)', '''ab''::text', 'true'), ('''ab''::char(5)', '''ab   ''', 'true'),
    ('''ab''::name', '''ab''::varchar', 'true'), ('''A''', '''a''', 'false'), ('''''', '''''', 'true'),
    ('''a''', ''' a''', 'false'), ('''42''', '42', 'error'), ('''a''::bytea', '''a''', 'error'),
    ('42', '''42''', 'true'), ('42', ''' +4.20e1 ''', 'true'), ('42', '''042''::varchar', 'true'),
    ('42', '''43''', 'false'), ('42', '''forty''', 'error'), ('0', '''''', 'error'),
    ('12345678901234567890', '''12345678901234567890''', 'true'),
    ('md5('''')::uuid', 'upper(md5(''''))', 'true'), ('md5('''')::uuid', '''x''', 'error'),
    ('date ''2024-02-29''', 'timestamp ''2024-02-29''', 'error'),
    ('date ''2024-02-29''', '''2024-02-29''', 'error'),
    ('timestamptz ''2024-01-01 12:00+00''', 'timestamptz ''2024-01-01 13:00+01''', 'true'),
    ('interval ''1 month -1 s''', 'interval ''29 days 23:59:59''', 'true'),
    ('inet ''10.0.0.0/8''', 'cidr ''10/8''', 'true'), ('inet ''10.0.0.0/8''', 'inet ''10.0.0.0''', 'false'),
    ('B''101''', 'B''101''::varbit', 'true'), ('B''101''', 'B''1010''', 'false'),
    ('jsonb ''{"a": 1.0, "b": [null]}''', 'jsonb ''{"b": [null], "a": 1}''', 'true'),
    ('jsonb ''{"a": 1, "b": 2}''', 'jsonb ''{"a": 2, "b": 1}''', 'false'),
    ('jsonb ''1''', 'jsonb ''[1]''', 'false'), ('jsonb ''[]''', 'jsonb ''{}''', 'false'),
    ('jsonb ''[[1], 2]''', 'jsonb ''[[1, 2]]''', 'false'), ('json ''1''', 'json ''1''', 'error'),
    ('int4range(1, 2, ''[]'')', 'int4range(1, 3)', 'true'), ('int4range(1, 3)', 'numrange(1, 3)', 'error'),
    ('numrange(1, 3)', 'numrange(1, 3, ''[]'')', 'false'),
    ('floatrange(''-0'', 1)', 'floatrange(0, 1)', 'true'),
    ('patternrange(''a'', ''b'')', 'patternrange(''a'', ''b'')', 'error'),
    ('ARRAY[1, NULL]', 'ARRAY[1.0, NULL]', 'true'), ('ARRAY[1, NULL]', 'ARRAY[NULL, 1]', 'false'),
    ('ARRAY[1, 2]', '''[0:1]={1,2}''::int[]', 'false'), ('ARRAY[1]', '1', 'error'),
    ('(1::int8, ''a''::text)', '(1, ''a''::varchar)', 'true'), ('(1, ''a'')', '(1, ''a'')::pair', 'true'),
    ('(''ab'', ''c'')', '(''a'', ''bc'')', 'false'), ('(1, 2)', '(2, 1)', 'false'),
    ('(1, NULL::int)', '(1, 0)', 'false'), ('(1, 2)', '(1, ''2'')', 'error'), ('(1, 2)', '(1, 2, 3)', 'error'),
    ('(1, (2, ''a'')::pair)', '(1.0, (2, ''a '')::pair)', 'true'), ('(1, (2, 3))', '(1, (2, 3))', 'error'),
    ('ARRAY[(1, ''a'')::pair]', 'ARRAY[(1, ''a'')::pair]', 'true'),
    ('5::positive', '5.0', 'true'), ('ARRAY[5::positive]', 'ARRAY[5]', 'true'),
    ('''sad''::mood', '''sad''::mood', 'true'), ('''sad''::mood', '''glad''::mood', 'false'),
    ('''sad''::mood', '''sad''::weather', 'error'), ('''sad''::mood', '''sad''', 'error'),
    ('''Ann''::citext', '''ANN''::citext', 'true'), ('''Ann''::citext', '''Bob''::citext', 'false'),
    ('''Ann''::citext', '''ANN''', 'error'), ('(1, ''Ann''::citext)', '(1, ''ANN''::citext)', 'true'),
    ('hstore ''a=>1, b=>2''', 'hstore ''b=>2, a=>1''', 'true'),
    ('isbn ''0-393-04002-X''', 'isbn ''978-0-393-04002-9''', 'true'),
    ('opaque ''-1''', 'opaque '' -1''', 'true'), ('opaque ''1''', 'opaque ''2''', 'false'),
    ('cube(0)', 'cube(0)', 'error'), ('''pg_class''::regclass', '''pg_class''::regclass', 'error'),
    ('bf_create()', 'bf_create()', 'error');
SELECT *, probe_added_key(added, probed) FROM cases WHERE probe_added_key(added, probed) <> expected;
SELECT count(*) FROM cases;

-- Every built-in type, with every literal here that it reads: the filter answers as = does.
CREATE TABLE literals AS SELECT unnest(ARRAY[
    '0', '-0', '0.0', '1', '01', '1.00', '1e0', '101', 'NaN', 'Infinity', 't', 'yes', 'f', 'a', 'A', '\x61', '1 2',
    '2024-02-29', '2024-02-29 00:00', '2024-02-29 01:00+01', '2024-02-29 00:00+00', '12:00', '12:00:00.0',
    '13:00+01', '12:00+00', '1 day', '24 hours', '1 mon', '30 days', '10.0.0.0/8', '10/8', '::1', '0::1',
    '08:00:2b:01:02:03', '0800.2b01.0203', '0/1', '00/01', '(1,2)', '(01,2)', '(0,0),(1,1)', '(1,1),(2,2)',
    '[1,3)', '[1,2]', '[1.0,3)', 'empty', '[1,1)', '(,)', '[2024-02-29,2024-03-01)', '[2024-02-29,2024-02-29]',
    '{}', '{1}', '{1.0}', '{a}', '{NULL}', '{[1,2),[2,3)}', '{[1,3)}', '{"a":1}', '{"a":1.0}', '1:2:', '{1,2,3}',
    '{[2024-02-29,2024-03-02)}', '{[2024-02-29,2024-03-01),[2024-03-01,2024-03-02)}',
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'A0EEBC999C0B4EF8BB6D6BB9BD380A11']) AS literal;
CREATE FUNCTION compare_with_equality(type_name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    literal text;
    valid_literals text[];
    is_consistent boolean;
BEGIN
    BEGIN
        PERFORM bf_create(key_type => type_name::regtype);
    EXCEPTION WHEN feature_not_supported THEN
        RETURN 'unsupported';
    END;
    FOR literal IN TABLE literals LOOP
        BEGIN
            EXECUTE format('SELECT %L::%s', literal, type_name);
            valid_literals := valid_literals || format('(%L::%s)', literal, type_name);
        EXCEPTION WHEN data_exception OR syntax_error THEN
        END;
    END LOOP;
    EXECUTE format('WITH v (k) AS (VALUES %s)
                    SELECT bool_and((bf_add(NULL, a.k) @> b.k) = (a.k = b.k)) FROM v a, v b',
                   array_to_string(valid_literals, ',')) INTO is_consistent;
    RETURN CASE WHEN is_consistent AND cardinality(valid_literals) > 1 THEN 'as =' ELSE 'WRONG' END;
END $$;
CREATE TABLE comparisons AS
SELECT typname, compare_with_equality(format('pg_catalog.%I', typname)) AS of_scalar,
       compare_with_equality(format('pg_catalog.%I[]', typname)) AS of_array
FROM pg_type
WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typarray <> 0;
SELECT of_scalar, of_array, string_agg(typname, ' ' ORDER BY typname) FROM comparisons GROUP BY 1, 2 ORDER BY 1, 2;

-- Errors name both types, and say what to do.
SELECT bf_add(NULL, 'a') @> 1;
SELECT bf_add(NULL, 1) @> ARRAY[1];
SELECT bf_add(NULL, 1) | bf_add(NULL, 'a');
SELECT bf_add(NULL, 1) @> 'forty';
SELECT bf_add_all(NULL, ARRAY[(1, 2), (1, 'a'::text)]);

-- An empty filter with no key type accepts any. One with a type keeps it.
SELECT NOT bf_create() @> 1 AND NOT bf_create() @> 'a' AND (bf_create() | bf_add(NULL, 'a')) @> 'a';
SELECT bf_add(bf_create(key_type => 'bigint'), '42') @> 42;
PREPARE untyped AS SELECT bf_add(NULL, 7) @> $1;
EXECUTE untyped('7');

-- A key that was compressed or stored out of line is the same key.
CREATE TABLE long_keys AS
SELECT repeat('ab', 50000) AS compressed, string_agg(md5(k::text), '') AS external
FROM generate_series(1, 3000) k;
SELECT bf_add(NULL, compressed) @> (compressed || '') AND bf_add(NULL, external) @> (external || '')
FROM long_keys;

-- An enum is hashed by its label, not its OID, also inside arrays and rows.
CREATE TABLE moods AS SELECT bf_add(NULL, (1, ARRAY['glad'::mood])) AS f;
DROP TYPE mood;
CREATE TYPE mood AS ENUM ('new', 'glad');
SELECT f @> (1, ARRAY['glad'::mood]) FROM moods;

-- A composite type is read as it is now, also by a call that saw it before it changed.
CREATE FUNCTION get_key_type(key pair) RETURNS text LANGUAGE plpgsql
    AS 'BEGIN RETURN (bf_info(bf_add(NULL, key))).key_type; END';
BEGIN;
SELECT get_key_type((1, 'a'));
ALTER TYPE pair DROP ATTRIBUTE id, ADD ATTRIBUTE born date;
SELECT get_key_type(('a', '2024-02-29'));
COMMIT;

-- Another extension's hash may follow the encoding and locale, so the key type records them.
SELECT (bf_info(bf_add(NULL, 'a'::citext))).key_type;

-- A 32-bit hash cannot give a low rate for many keys, and raises an error.
SELECT bf_agg(make_valid(format('978%s?', 100000000 + k)::ean13), 1000, 1e-6) FROM generate_series(1, 1000) k;

DROP SCHEMA keys CASCADE;
