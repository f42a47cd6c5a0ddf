-- Reads key_lines (the keys) and text_lines (what to look up), which ./run has loaded.

\set VERBOSITY terse
\pset footer off
\pset tuples_only on
\pset format unaligned

-- One core for every query, so that times compare work.
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION trim_line(line text) RETURNS text IMMUTABLE
	RETURN nullif(btrim(line, E' \t'), '');

CREATE FUNCTION format_count(n bigint) RETURNS text STABLE
	RETURN to_char(n, 'FM999,999,999,990');

CREATE FUNCTION measure_ms(query text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
	started timestamptz;
	best numeric;
BEGIN
	FOR run IN 1..3 LOOP
		started := clock_timestamp();
		EXECUTE query;
		best := least(best, extract(epoch FROM clock_timestamp() - started) * 1000);
	END LOOP;
	RETURN round(best, 1);
END $$;

CREATE UNLOGGED TABLE keys AS
	SELECT DISTINCT trim_line(line) AS key FROM key_lines WHERE trim_line(line) IS NOT NULL;
SELECT count(*) AS keys FROM keys \gset

SELECT set_config('demo.problem', CASE
	WHEN count(*) = 0 THEN format('"%s" holds no keys. Write one key per line.', :'file')
	WHEN max(octet_length(key)) > 2000 THEN format(
		'"%s" has a line of %s bytes, too long for the B-tree in the comparison. Write one key per line.',
		:'file', max(octet_length(key)))
	ELSE '' END, false) AS problem FROM keys \gset
DO $$ BEGIN
	IF current_setting('demo.problem') <> '' THEN
		RAISE '%', current_setting('demo.problem');
	END IF;
END $$;

CREATE UNIQUE INDEX keys_index ON keys (key);
VACUUM (FREEZE, ANALYZE) keys;
SELECT format(E'\nLoaded %s distinct keys from %s.', format_count(:keys), :'file');


\echo
\echo '1. Build a filter for each first letter, store them, and take their union.'
\echo
\set build 'SELECT left(key, 1) AS letter, bf_agg(key) AS filter FROM keys GROUP BY 1'
\set merge 'SELECT bf_union_agg(filter) AS filter FROM by_letter'
CREATE TABLE by_letter AS :build;
CREATE TABLE all_letters AS :merge;

SELECT format(E'   CREATE TABLE by_letter AS\n     %s;\n   -- %s filters in %s ms',
	:'build', count(*), measure_ms(:'build')) FROM by_letter;
SELECT format(E'   CREATE TABLE all_letters AS\n     %s;\n   -- %s ms', :'merge', measure_ms(:'merge'));


-- A million lookups that mostly miss: the text's words, with two stray letters each.
CREATE UNLOGGED TABLE lookups AS
	SELECT trim_line(line) AS key FROM text_lines WHERE trim_line(line) IS NOT NULL;
SELECT setseed(0) \gset ignored_
CREATE UNLOGGED TABLE typos AS
	SELECT overlay(key PLACING chr(97 + floor(random() * 26)::int) || chr(97 + floor(random() * 26)::int)
		FROM 1 + floor(random() * (length(key) + 1))::int FOR 0) AS key
	FROM lookups, generate_series(1, (SELECT ceil(1e6 / count(*))::int FROM lookups))
	LIMIT 1000000;
VACUUM (FREEZE, ANALYZE) lookups, typos;

\echo
\echo '2. Its size, and its false-positive rate.'
\echo
SELECT format(E'   Filter           %s\n   Compacted        %s\n   B-tree index     %s',
	pg_size_pretty((bf_info(filter)).bytes::bigint),
	pg_size_pretty((bf_info(bf_compact(filter))).bytes::bigint),
	pg_size_pretty(pg_relation_size('keys_index')))
FROM all_letters;

SELECT format('   False negatives  %s of %s',
	count(*) FILTER (WHERE NOT bf_contains((SELECT filter FROM all_letters), key)), format_count(count(*)))
FROM keys;

SELECT format('   False positives  %s%% of %s absent keys (at most 1%% was requested)',
	round(100 * avg(bf_contains((SELECT filter FROM all_letters), key)::int), 2), format_count(count(*)))
FROM (SELECT key FROM typos EXCEPT SELECT key FROM keys) absent;


\echo
\echo '3. Find what is not among the keys: the same query, before and after one CREATE INDEX.'
\echo
\set anti_join 'SELECT count(*) FROM %s t WHERE NOT EXISTS (SELECT FROM keys k WHERE k.key = t.key)'
\set create_index 'CREATE INDEX ON keys USING bloomfilter (key)'
SELECT format(E'   %s;\n   %s;\n', format(:'anti_join', 'lookups'), :'create_index');

CREATE FUNCTION run_count(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	result bigint;
BEGIN
	EXECUTE query INTO result;
	RETURN result;
END $$;

CREATE VIEW measurements AS
	SELECT label, row_count, run_count(query) AS unknown_count, measure_ms(query) AS milliseconds
	FROM (VALUES (:'lookups', 'lookups', (SELECT count(*) FROM lookups)),
			('The same, mistyped', 'typos', (SELECT count(*) FROM typos))) inputs (label, name, row_count),
		format(:'anti_join', name) query;
CREATE TABLE before_index AS TABLE measurements;
:create_index;
CREATE TABLE after_index AS TABLE measurements;

\pset tuples_only off
\pset format aligned
SELECT label AS "Looking up", format_count(b.row_count) AS "Rows",
	format_count(b.unknown_count) AS "Unknown before", format_count(a.unknown_count) AS "Unknown after",
	b.milliseconds || ' ms' AS "Time before", a.milliseconds || ' ms' AS "Time after"
FROM before_index b JOIN after_index a USING (label) ORDER BY b.row_count;
\pset tuples_only on
\pset format unaligned

SELECT '   The most common unknown words: ' || string_agg(key, ', ' ORDER BY uses DESC, key) || E'\n'
FROM (SELECT key, count(*) AS uses FROM lookups t
	WHERE NOT EXISTS (SELECT FROM keys k WHERE k.key = t.key)
	GROUP BY key ORDER BY uses DESC, key LIMIT 8) most_common
HAVING count(*) > 0;

\echo 'Times are the best of three runs, on one core.'
\echo 'A filter gains most when the table is large and most lookups find nothing.'
\echo 'To try it yourself: make psql'
