"""The filter index: its size, and the cost of building, maintaining and probing it by function."""

from harness import Bench

CREATE_TABLES = """
    DROP TABLE IF EXISTS plain, filtered;
    CREATE TABLE plain (id bigint PRIMARY KEY);
    CREATE TABLE filtered (id bigint PRIMARY KEY);
    CREATE INDEX ON filtered USING bloomfilter (id)"""


def measure_builds(bench: Bench) -> None:
    for table, key_name, target in ("ints", "`bigint`", 0.25), ("urls", "URLs", None):
        bench.ensure_table(table)
        bench.compare(f"`CREATE INDEX` on {key_name}",
                      f"CREATE INDEX built ON {table} USING bloomfilter (k)",
                      "a B-tree", f"CREATE INDEX built ON {table} (k)",
                      before="DROP INDEX IF EXISTS built", runs=2 if target else 1, target=target)
        bench.execute("DROP INDEX built")


def measure_probes(bench: Bench) -> None:
    probe_count = bench.row_count // 10
    probes = bench.ensure_table(
        "index_probes", f"SELECT -i::bigint AS k FROM generate_series(1, {probe_count}) i")
    bench.execute("CREATE INDEX built ON ints USING bloomfilter (k)")
    bench.report("Size at the default rate",
                 bench.execute("SELECT pg_relation_size('built')") * 8 / bench.row_count,
                 "the limit", 17, unit="bits per key", target=1)
    bench.compare(f"`bf_exists` on an index, {probe_count:,} rows",
                  f"SELECT count(*) FROM {probes} WHERE bf_exists('built', k)",
                  "`k > 0`", f"SELECT count(*) FROM {probes} WHERE k > 0")
    bench.execute("DROP INDEX built")


def measure_inserts(bench: Bench) -> None:
    row_count = bench.row_count // 10
    for order, key in ("ascending", "i"), ("random", "hashint8extended(i, 0)"):
        insert = f"INSERT INTO {{}} SELECT {key} FROM generate_series(1, {row_count}::bigint) i"
        bench.compare(f"Insert {row_count:,} rows, {order} keys", insert.format("filtered"),
                      "the primary key alone", insert.format("plain"),
                      before=CREATE_TABLES, runs=3, target=1.3)

    bench.execute(CREATE_TABLES + "; CREATE SEQUENCE ids")
    rates = {"filtered": 0.0, "plain": 0.0}
    for table in 3 * list(rates):
        script = f"INSERT INTO {table} VALUES (nextval('ids'))"
        rates[table] = max(rates[table], bench.run_pgbench(script, seconds=1))
    bench.report("Insert single rows", rates["filtered"], "the primary key alone", rates["plain"],
                 unit="rows/s", target=0.85, at_least=True)


def run(bench: Bench) -> None:
    measure_builds(bench)
    measure_probes(bench)
    measure_inserts(bench)
