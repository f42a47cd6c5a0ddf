-- Named cuckoo filters.

SELECT cf_reserve('sessions', 1e5, 0.001), cf_reserve('sessions', if_not_exists => true);
SELECT cf_exists('sessions', 1) AS found_when_empty, cf_delete('sessions', 1) AS deleted_when_empty;

-- An insert always adds, and says whether the key is new.  A key goes with its last copy.
SELECT cf_insert('sessions', 1) AS first, cf_insert('sessions', 1) AS second;
SELECT cf_delete('sessions', 1);
SELECT cf_exists('sessions', 1);
SELECT cf_delete('sessions', 1) AS last_copy, cf_delete('sessions', 1) AS none_left;
SELECT cf_exists('sessions', 1);

-- With if_absent, it adds only a new key.
SELECT cf_insert('sessions', 2, if_absent => true) AS first,
       cf_insert('sessions', 2, if_absent => true) AS second,
       cf_insert_each('sessions', ARRAY[2, 3, NULL, 3], if_absent => true) AS batch;
SELECT cf_delete_each('sessions', ARRAY[2, 2, 3, NULL, 3]);
SELECT cf_insert('sessions', NULL::int) IS NULL AND cf_delete('sessions', NULL::int) IS NULL AS nulls;

-- A rollback undoes a delete.
SELECT cf_insert('sessions', 4);
BEGIN;
SELECT cf_delete('sessions', 4);
ROLLBACK;
SELECT cf_exists_each('sessions', ARRAY[4, 5, NULL]);

-- At its capacity it holds its rate, in under 17 bits per key.
TRUNCATE sessions;
SELECT cardinality(cf_insert_each('sessions', ARRAY(SELECT generate_series(1, 100000))));
SELECT key_type, capacity, cardinality, current_error_rate <= error_rate AS holds_rate,
       bytes * 8 / capacity < 17 AS is_small
FROM cf_stats('sessions');

-- Far past its capacity too, where deleting half of the keys loses none of the rest.
SELECT cf_reserve('grown', 1000, 0.05);
SELECT sum(cardinality(cf_insert_each('grown', ARRAY(SELECT generate_series(i, 50000, 10)))))
FROM generate_series(1, 10) i;
SELECT layers > 3 AS has_grown,
       (SELECT avg(cf_exists('grown', -k)::int) FROM generate_series(1, 100000) k) <= 0.05 AS holds_rate
FROM cf_stats('grown');
SELECT true = ALL (cf_delete_each('grown', ARRAY(SELECT generate_series(1, 50000, 2)))) AS deleted;
SELECT bool_and(cf_exists('grown', k)) AS keeps_the_rest FROM generate_series(2, 50000, 2) k;

-- A hot key takes one count.
SELECT cf_reserve('hot', key_type => 'text');
SELECT cardinality(cf_insert_each('hot', array_fill('a'::text, ARRAY[50000])));
SELECT cardinality, bytes < 1000 AS is_small FROM cf_stats('hot');

-- With no expansion it takes its capacity, and later raises an error.
SELECT cf_reserve('fixed', 20000, expansion => 0);
SELECT cardinality(cf_insert_each('fixed', ARRAY(SELECT generate_series(1, 20000))));
SELECT cardinality(cf_insert_each('fixed', ARRAY(SELECT generate_series(20001, 40000))));
SELECT cardinality FROM cf_stats('fixed');

-- A delete frees space for the next insert, also while both are only key rows.
SELECT cf_reserve('tiny', 1, 1e-6, expansion => 0);
DO $$
BEGIN
    FOR key IN 1..3000 LOOP
        ASSERT cf_insert('tiny', key) AND cf_delete('tiny', key);
    END LOOP;
END $$;
SELECT cardinality FROM cf_stats('tiny');
SELECT count(cf_insert('tiny', key)) FROM generate_series(1, 3000) key;

-- The extreme settings work, and a capacity may be past a value's limit.
SELECT cf_reserve('wide', 5e9, 1e-9, bucket_size => 255), cf_reserve('narrow', 1, 0.5, bucket_size => 1);
SELECT name, cardinality(cf_insert_each(name, ARRAY(SELECT generate_series(1, 3000))))
FROM unnest('{wide, narrow}'::regclass[]) name;
SELECT bool_and(cf_exists('wide', k) AND cf_exists('narrow', k)) FROM generate_series(1, 3000) k;

-- The wrong key type, and the wrong kind of filter, are errors.
SELECT cf_delete('hot', 1);
SELECT bf_exists('sessions', 1);
SELECT bf_reserve('bloom');
SELECT cf_delete('bloom', 1);

DROP TABLE sessions, grown, hot, fixed, tiny, wide, narrow, bloom;
