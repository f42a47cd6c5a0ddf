-- The status of all named filters and filter indexes.

CREATE FUNCTION filter_relation_status(
    name regclass, is_cuckoo boolean,
    OUT key_type text, OUT capacity bigint, OUT error_rate float8, OUT current_error_rate float8,
    OUT cardinality bigint, OUT is_exact boolean, OUT layers integer, OUT bytes bigint,
    OUT status text)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION filter_relation_status(regclass, boolean)
    IS 'a row of bloomfilter_status: bf_stats, with any error as the status';

-- A named filter is recognized by its trigger or, if that has been dropped, by its columns.
CREATE VIEW bloomfilter_status AS
SELECT c.oid::pg_catalog.regclass AS name, k.kind, i.indrelid::pg_catalog.regclass AS table_name,
       s.status, s.key_type, s.capacity, s.error_rate, s.current_error_rate, s.cardinality,
       s.is_exact, s.layers, s.bytes
FROM (
    SELECT r.oid, ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute
                        WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped
                        ORDER BY attnum) AS types
    FROM pg_catalog.pg_class r
    WHERE NOT pg_catalog.pg_is_other_temp_schema(r.relnamespace)
        AND r.oid IN (
            SELECT x.oid FROM pg_catalog.pg_class x JOIN pg_catalog.pg_am m ON m.oid = x.relam
            WHERE m.amname = 'bloomfilter'
            UNION ALL
            SELECT tgrelid FROM pg_catalog.pg_trigger
            WHERE tgfoid = 'named_filter_guard'::pg_catalog.regproc
            UNION ALL
            SELECT f.attrelid
            FROM pg_catalog.pg_attribute f
            JOIN pg_catalog.pg_attribute p ON p.attrelid = f.attrelid
            WHERE f.attnum = 3 AND f.atthasdef
                AND f.atttypid IN ('bloomfilter'::pg_catalog.regtype,
                                   'cuckoofilter'::pg_catalog.regtype)
                AND p.attnum = 2 AND p.attname = 'part')
) c
LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
CROSS JOIN LATERAL (
    SELECT CASE WHEN i.indrelid IS NOT NULL THEN 'index'
                WHEN c.types[3] = 'cuckoofilter'::pg_catalog.regtype THEN 'cuckoo'
                WHEN c.types[8] = 'interval'::pg_catalog.regtype THEN 'window'
                ELSE 'bloom' END AS kind
) k
CROSS JOIN LATERAL filter_relation_status(c.oid, k.kind = 'cuckoo') s
WHERE s.status IS NOT NULL;
COMMENT ON VIEW bloomfilter_status
    IS 'each named filter and filter index that the current user may read';
GRANT SELECT ON bloomfilter_status TO PUBLIC;
