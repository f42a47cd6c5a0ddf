"""Limits raise errors before allocation, long calls can be cancelled, and memory stays flat.

LIMITS_SCALE=200 makes that ten million calls in a statement, and a million statements.
"""

import os
import re
import statistics
import time
from pathlib import Path

import pytest
from psycopg import errors

from cluster import TOOLS, run_command

SCALE = int(os.environ.get("LIMITS_SCALE", 1))
CALLS = 50000 * SCALE
STATEMENTS = 5000 * SCALE

SPARE_MEMORY = 32 << 20
MAX_GROWTH_BYTES = 32 << 10


def build_layers(first, last):
    """Full bit arrays stay separate layers in a union."""
    return f"""(SELECT bf_union_agg(f) FROM generate_series({first}, {last}) n, LATERAL
        (SELECT bf_agg(n * 1000 + k, 300, 1e-9) AS f FROM generate_series(1, 300) k) part)"""


@pytest.fixture(scope="module")
def database(server):
    name = server.create_database()
    with server.connect(name) as db:
        db.execute(f"""
            CREATE TYPE color AS ENUM ('red', 'green');
            CREATE FUNCTION used_bytes() RETURNS numeric LANGUAGE sql
                AS 'SELECT sum(used_bytes) FROM pg_backend_memory_contexts';
            CREATE TABLE layered AS SELECT {build_layers(1, 250)} AS f;
            CREATE TABLE numbers AS SELECT ARRAY(SELECT -generate_series(1, 1500000)) AS keys;
            CREATE TABLE exact AS SELECT bf_add_all(bf_create(2e7), keys) AS f FROM numbers;
            CREATE TABLE stored AS SELECT id, bf_agg(k, 1e4) AS f, cf_agg(k, 1e4) AS c,
                bf_guava_agg(k, 'long', 1e4, 0.01) AS g
            FROM generate_series(0, 19) id, generate_series(1, 3000) k GROUP BY id;
            CREATE TABLE small AS SELECT bf_agg(k, 20) AS f, cf_agg(k, 20) AS c,
                (SELECT bf_agg(n) FROM generate_series(1, 257) n) AS s
            FROM generate_series(1, 20) k;
            ANALYZE layered, numbers, exact, stored, small""")
    return name


@pytest.fixture
def db(server, database):
    """These tests change nothing, so they share a database."""
    with server.connect(database) as connection:
        connection.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")
        yield connection


@pytest.fixture
def memory_limited_db(db):
    """A session that can allocate little more memory than it has."""
    pid = db.info.backend_pid
    kilobytes = re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    run_command(TOOLS / "unprivileged", "prlimit", f"--pid={pid}",
                f"--data={int(kilobytes) * 1024 + SPARE_MEMORY}")
    with pytest.raises(errors.OutOfMemory):
        db.execute("SELECT length(repeat('x', %s))", [2 * SPARE_MEMORY])
    db.execute("SET statement_timeout = '5s'")
    return db


CONSTRUCTORS = ["bf_create({})", "bf_agg(1, {})", "cf_create({})", "cf_agg(1, {})",
                "bf_guava_agg(1, 'long', {})"]


@pytest.mark.parametrize("constructor", CONSTRUCTORS)
def test_options_past_a_limit_fail_before_allocation(memory_limited_db, constructor):
    for options, error, message in [
        ("5e8, 0.01", errors.ProgramLimitExceeded, "larger than 500 MB"),
        ("2e8, 1e-9", errors.ProgramLimitExceeded, "larger than 500 MB"),
        ("1e12, 0.5", errors.ProgramLimitExceeded, "larger than 500 MB"),
        ("1e300, 0.01", errors.ProgramLimitExceeded, "more than any filter holds"),
        ("'Infinity', 0.01", errors.ProgramLimitExceeded, "more than any filter holds"),
        ("'NaN', 0.01", errors.InvalidParameterValue, "not a number of keys"),
        ("-1, 0.01", errors.InvalidParameterValue, "not a number of keys"),
        *((f"1e8, {rate}", errors.InvalidParameterValue, "not between 1e-9 and 0.5")
          for rate in ("0.51", "0.9e-9", "0", "'NaN'")),
    ]:
        with pytest.raises(error, match=message) as raised:
            memory_limited_db.execute("SELECT " + constructor.format(options))
        assert raised.value.diag.message_hint


@pytest.mark.parametrize("call, message", [
    (build_layers(1, 300), "more than 256 layers"),
    (f"(TABLE layered) | {build_layers(251, 300)}", "more than 256 layers"),
    ("cf_add_all(cf_create(2, expansion => 0), ARRAY[1, 2, 3])", "filter is full"),
    (f"bf_agg(({', '.join(['now()'] * 100)}))", "too many parts"),
    (f"cf_agg(({', '.join(['now()'] * 100)}))", "too many parts"),
], ids=["bf_union_agg", "union", "cuckoo", "bloom key", "cuckoo key"])
def test_contents_past_a_limit_fail(memory_limited_db, call, message):
    with pytest.raises(errors.ProgramLimitExceeded, match=message):
        memory_limited_db.execute(f"SELECT {call}")


@pytest.mark.parametrize("expression", [
    "bf_add(bf_create(4e8), 1)", "bf_agg(1, 4e8)", "bf_create(4e8) | bf_agg(1, 1, 1e-9)",
    "cf_add(cf_create(2e8), 1)", "cf_agg(1, 2e8)",
])
def test_the_largest_capacity_takes_no_memory_until_it_has_keys(memory_limited_db, expression):
    assert memory_limited_db.execute(f"SELECT ({expression}) @> 1").fetchone() == (True,)


def test_a_guava_header_cannot_cause_an_allocation(memory_limited_db):
    with pytest.raises(errors.InvalidBinaryRepresentation):
        memory_limited_db.execute(
            r"SELECT bf_guava_contains('\x01077fffffff0000000000000000', 1, 'long')")


@pytest.mark.parametrize("call", [
    "bf_contains_each((TABLE layered), (TABLE numbers))",
    "bf_contains_all(bf_add((TABLE layered), 0), (TABLE numbers))",
    "bf_add_all((TABLE layered), (TABLE numbers))",
    "(TABLE layered) | (TABLE exact)",
    "(TABLE exact) | (TABLE layered)",
    "(TABLE layered) & (TABLE exact)",
    "cf_add_all(cf_create(1.5e6, 1e-9, bucket_size => 255), (TABLE numbers))",
])
def test_a_long_call_obeys_statement_timeout(db, call):
    db.execute("SET statement_timeout = '200ms'")
    started = time.monotonic()
    with pytest.raises(errors.QueryCanceled):
        db.execute(f"SELECT ({call}) IS NULL")
    assert time.monotonic() - started < 1.2


def select_stored(column):
    """Alternates among twenty stored filters."""
    return f"(SELECT {column} FROM stored WHERE id = k % 20)"


# Each depends on k, the row's number. The columns f, c and s are small filters.
EXPRESSIONS = {
    "probes": [f"{select_stored('f')} @> k", f"k::text <@ {select_stored('c')}",
               f"bf_guava_contains({select_stored('g')}, k, 'long')"],
    "arrays": ["bf_contains_each(f, ARRAY[k, NULL])", "bf_contains_any(f, ARRAY[k::text])",
               "bf_add_all(f, ARRAY[k])", "cf_remove_all(cf_add_all(c, ARRAY[k]), ARRAY[k])"],
    "changes": ["bf_compact(bf_add(f, k) | f)", "bf_add(NULL, k) & f",
                "cf_remove(cf_add(c, k), k)", "bf_create(k % 1000, key_type => 'color')"],
    "sparse": ["bf_add(s, k) = s"],
    "descriptions": ["bf_info(bf_add(f, k))", "cf_info(cf_add(c, k))",
                     "bf_cardinality((SELECT f FROM stored WHERE id = k / 3 % 20))"],
    "forms": ["bf_add(NULL, k)::text::bloomfilter = f", "bf_add(NULL, k)::bytea::bloomfilter",
              "cf_add(NULL, k)::text::cuckoofilter", "cf_add(NULL, k)::bytea::cuckoofilter"],
    "keys": ["bf_add(NULL, (k, ARRAY['red'::color], int4range(0, k), to_jsonb(ARRAY[k])))"],
    "small aggregates": [
        "(SELECT (bf_agg(n + k), cf_agg(n), bf_guava_agg(n, 'long', 10, 0.01), "
        "bf_union_agg(bf_add(f, n))) FROM generate_series(1, 2) n)"],
}
OUTPUTS = {name: ", ".join(f"count({each})" for each in calls)
           for name, calls in EXPRESSIONS.items()}
OUTPUTS["long aggregates"] = """bf_agg((k % 10, 'a')), bf_agg(k % 10 * 1.5, 100), cf_agg(k % 10),
    bf_guava_agg((k % 10)::text, 'string', 100, 0.01), bf_union_agg(bf_add(f, k % 10))"""


@pytest.mark.parametrize("outputs", OUTPUTS.values(), ids=OUTPUTS)
def test_memory_is_flat_over_the_calls_of_a_statement(db, outputs):
    db.execute("SET work_mem = '64kB'")
    _, early, late = db.execute(f"""
        SELECT array_agg(used_bytes()) FILTER (WHERE k IN (1, 6000, {CALLS})), {outputs}
        FROM (SELECT generate_series(1, {CALLS}) AS k, f, c, s FROM small) calls""").fetchone()[0]
    assert late - early < MAX_GROWTH_BYTES


def test_memory_is_flat_over_a_loop_with_errors(db):
    db.execute(f"""
        CREATE FUNCTION pg_temp.growth() RETURNS numeric LANGUAGE plpgsql AS $$
        DECLARE
            bloom bloomfilter;
            cuckoo cuckoofilter;
            readings numeric[];
        BEGIN
            FOR k IN 1..{CALLS} LOOP
                bloom := bf_add(bloom, k % 10) | bf_add(NULL, 0);
                cuckoo := cf_remove(cf_add(cuckoo, k), k);
                BEGIN
                    bloom := bf_add_all(bloom, ARRAY['1', CASE WHEN k % 10 = 0 THEN 'x' END]);
                EXCEPTION WHEN invalid_text_representation THEN
                    ASSERT bloom @> 1;
                END;
                IF k IN (1, 100, {CALLS}) THEN
                    readings := readings || used_bytes();
                END IF;
            END LOOP;
            RETURN readings[3] - readings[2];
        END $$""")
    assert db.execute("SELECT pg_temp.growth()").fetchone()[0] < MAX_GROWTH_BYTES


def test_memory_is_flat_over_the_statements_of_a_connection(db):
    calls = ", ".join(f"({each}) IS NULL" for calls in EXPRESSIONS.values() for each in calls)
    valid_query = f"SELECT {calls.replace('%', '%%')} FROM (SELECT %s::int AS k OFFSET 0) p, small"
    invalid_query = "SELECT f @> %s::text::uuid FROM stored"

    def measure_memory_after(count):
        for k in range(count):
            if k % 10:
                db.execute(valid_query, [k])
            else:
                with pytest.raises(errors.DatatypeMismatch):
                    db.execute(invalid_query, [f"{k:032}"], prepare=False)
        return db.execute("SELECT used_bytes()").fetchone()[0]

    # Autovacuum empties catalog caches now and then, but a leak shows in every round.
    readings = [measure_memory_after(count) for count in [100] + 5 * [STATEMENTS // 5]]
    growth = [late - early for early, late in zip(readings, readings[1:])]
    assert statistics.median(growth) < 1000, readings
