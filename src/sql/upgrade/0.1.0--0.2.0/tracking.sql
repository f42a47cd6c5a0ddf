-- Replace each tracked column's trigger by a filter index.
--
-- This runs as a superuser. CREATE INDEX switches to the table's owner, and no other statement here
-- reads a table on which a user could have defined code.
DO $upgrade$
DECLARE
    script_search_path pg_catalog.text := pg_catalog.current_setting('search_path');
BEGIN
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL constraint_exclusion = off;
    DECLARE
        extension_schema regnamespace :=
            (SELECT extnamespace FROM pg_extension WHERE extname = 'bloomfilter');
        tracker_function oid := format('%s.bf_track_row()', extension_schema)::regprocedure;
        guard_function oid := format('%s.named_filter_guard()', extension_schema)::regprocedure;
        filter record;
        tracker record;
        dependents text;
        error_rate float8;
        old_name text;
        new_name text;
        index_oid regclass;
        old_indexes oid[];
        report text[] := '{}';
    BEGIN
        FOR filter IN
            SELECT c.oid::regclass, c.relname, c.relnamespace, count(*) AS tracker_count
            FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgconstrrelid
            WHERE t.tgfoid = tracker_function AND t.tgparentid = 0
                AND EXISTS (SELECT FROM pg_trigger
                            WHERE tgrelid = c.oid AND tgfoid = guard_function)
            GROUP BY c.oid, c.relname, c.relnamespace ORDER BY c.oid
        LOOP
            old_name := filter.oid;

            -- These hold the table's OID, and would probe it after it stops receiving keys.
            SELECT string_agg(DISTINCT pg_describe_object(d.classid, d.objid, 0), E'\n')
            INTO dependents FROM pg_depend d
            WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, filter.oid, 0)
                AND d.deptype = 'n'
                AND NOT EXISTS (
                    SELECT FROM pg_depend owned
                    WHERE (owned.classid, owned.objid, owned.refclassid, owned.refobjid)
                        = (d.classid, d.objid, d.refclassid, d.refobjid) AND owned.deptype = 'a');
            IF dependents IS NOT NULL THEN
                RAISE dependent_objects_still_exist USING
                    MESSAGE = format('cannot replace tracked filter %s by an index because other '
                                     'objects depend on it', old_name),
                    DETAIL = dependents,
                    HINT = 'In one transaction, drop those objects, update the extension, and '
                           'create them again.';
            END IF;

            -- The default of the column "filter" is an empty filter with the settings.
            EXECUTE format('SELECT error_rate FROM %1$s.bf_info($1::%1$s.bloomfilter)',
                           extension_schema)
            INTO error_rate USING (
                SELECT substring(pg_get_expr(adbin, adrelid) FROM '^''([^'']*)''::')
                FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                WHERE adrelid = filter.oid AND attname = 'filter');

            FOR attempt IN 0..2147483647 LOOP
                FOR prefix_length IN REVERSE length(filter.relname)..1 LOOP
                    new_name := concat(left(filter.relname, prefix_length), '_untracked',
                                       nullif(attempt, 0));
                    EXIT WHEN new_name::name::text = new_name;
                END LOOP;
                EXIT WHEN NOT EXISTS (SELECT FROM pg_class WHERE relname = new_name::name
                                          AND relnamespace = filter.relnamespace)
                    AND NOT EXISTS (SELECT FROM pg_type WHERE typname = new_name::name
                                        AND typnamespace = filter.relnamespace);
            END LOOP;
            EXECUTE format('ALTER TABLE %s RENAME TO %I', filter.oid, new_name);
            report := report || format('Renamed filter %s to %s.', old_name, filter.oid);

            -- A DELETE would run triggers and rules, and its planner would evaluate expressions.
            IF EXISTS (SELECT FROM pg_class JOIN pg_attribute ON attrelid = oid
                       WHERE oid = filter.oid AND relkind = 'r' AND NOT relhasrules
                           AND attname = 'shard' AND atttypid = 'integer'::regtype
                           AND attgenerated = '')
                AND NOT EXISTS (SELECT FROM pg_trigger
                                WHERE tgrelid = filter.oid AND tgtype & 8 <> 0 -- ON DELETE
                                    AND (tgfoid <> guard_function OR tgqual IS NOT NULL))
                AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = filter.oid
                                    AND (indexprs IS NOT NULL OR indpred IS NOT NULL))
                AND NOT EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = filter.oid)
            THEN
                EXECUTE format('DELETE FROM ONLY %s WHERE shard < -1', filter.oid);
            ELSE
                report := report || format(
                    'Filter %1$s has user-defined triggers, rules or expressions. To use it, run '
                    'as its owner: DELETE FROM %1$s WHERE shard < -1.', filter.oid);
            END IF;

            FOR tracker IN
                SELECT t.tgname, c.oid::regclass AS source, c.relnamespace, a.attname,
                       c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
                           AS has_inheritance_children
                FROM pg_trigger t
                JOIN pg_class c ON c.oid = t.tgrelid
                JOIN pg_depend d ON (d.classid, d.objid, d.refclassid, d.refobjid)
                    = ('pg_trigger'::regclass, t.oid, 'pg_class'::regclass, c.oid)
                JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, d.refobjsubid)
                WHERE t.tgfoid = tracker_function AND t.tgparentid = 0
                    AND t.tgconstrrelid = filter.oid
                ORDER BY t.oid
            LOOP
                EXECUTE format('DROP TRIGGER %I ON %s', tracker.tgname, tracker.source);
                old_indexes := ARRAY(SELECT indexrelid FROM pg_index
                                     WHERE indrelid = tracker.source);
                EXECUTE format(
                    'CREATE INDEX %s ON %s USING bloomfilter (%I) WITH (error_rate = %s)',
                    -- Only an index that has all the tracked rows may answer under the old name.
                    CASE WHEN filter.tracker_count = 1 AND NOT tracker.has_inheritance_children
                              AND NOT EXISTS (SELECT FROM pg_class WHERE relname = filter.relname
                                                  AND relnamespace = tracker.relnamespace)
                         THEN quote_ident(filter.relname) END,
                    tracker.source, tracker.attname, coalesce(error_rate, 0.01)::numeric);
                SELECT indexrelid INTO index_oid FROM pg_index
                WHERE indrelid = tracker.source AND indexrelid <> ALL (old_indexes);
                report := report || format('Created index %s on %s (%I).',
                                           index_oid, tracker.source, tracker.attname);
            END LOOP;
        END LOOP;

        IF report <> '{}' THEN
            -- PostgreSQL raises this setting to "warning" during the script.
            SET LOCAL client_min_messages = notice;
            RAISE NOTICE 'replaced tracked filters by filter indexes'
                USING DETAIL = array_to_string(report, E'\n');
            SET LOCAL client_min_messages = warning;
        END IF;
    END;
    PERFORM set_config('search_path', script_search_path, true);
END
$upgrade$;

DROP FUNCTION bf_track(regclass, regclass, text), bf_untrack(regclass, regclass),
    bf_untrack(regclass), bf_track_key(regclass, anyelement), bf_track_row(), bf_track_ddl();
