DROP EVENT TRIGGER bloomfilter_before_ddl;
DROP EVENT TRIGGER bloomfilter_after_ddl;

DROP FUNCTION bf_reserve(text, float8, float8, regtype, boolean);
@include named_reserve.sql
@include named_status.sql

-- Give each named filter the columns and triggers of a new one. This rewrites no table, and runs
-- no user-defined code.
DO $upgrade$
DECLARE
    filter record;
BEGIN
    FOR filter IN
        SELECT c.oid::pg_catalog.regclass AS name, a.attname, t.tgfoid::pg_catalog.regproc AS guard
        FROM pg_catalog.pg_class c
        JOIN pg_catalog.pg_trigger t ON t.tgrelid = c.oid AND t.tgname = 'record_guard'
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = 3
        WHERE t.tgfoid = 'named_filter_guard'::pg_catalog.regproc::pg_catalog.oid
            AND c.relkind = 'r' AND c.relpersistence <> 't' AND c.relnatts = 4
            AND NOT a.attisdropped AND NOT c.relhassubclass AND NOT c.relispartition
    LOOP
        EXECUTE pg_catalog.format(
            'ALTER TABLE %1$s ALTER %2$I DROP NOT NULL, ADD last_key bigint, ADD copies bigint; '
            'DROP TRIGGER record_guard ON %1$s; '
            'CREATE TRIGGER insert_guard BEFORE INSERT ON %1$s EXECUTE FUNCTION %3$s()'::pg_catalog.text,
            filter.name, filter.attname, filter.guard);
    END LOOP;
END
$upgrade$;
