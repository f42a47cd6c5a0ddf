"""Probes of filters that are stored in tables, or computed in the query, in every form."""

from __future__ import annotations

from harness import Bench

MILLION = 1_000_000


def build_filter_query(keys: int, capacity: int) -> str:
    return (f"(SELECT bf_agg(k, {capacity}, 0.01) "
            f"FROM (SELECT generate_series(1, {keys}::bigint) AS k) keys)")


def time_single_probe(bench: Bench) -> None:
    bench.execute("CREATE UNLOGGED TABLE sized (id int PRIMARY KEY, f bloomfilter)")
    bench.execute("INSERT INTO sized SELECT generate_series(10, 10000)")
    for number, capacity in enumerate((800, bench.row_count, 32 * bench.row_count)):
        # A fifth of the capacity is enough keys to get the whole bit array.
        filter_query = build_filter_query(capacity // 5, capacity)
        bench.execute(f"INSERT INTO sized VALUES ({number}, {filter_query})")
        bench.execute("VACUUM ANALYZE sized")
        size = bench.execute(f"SELECT pg_column_size(f) FROM sized WHERE id = {number}")
        rates = [0.0, 0.0]
        for _ in range(3):
            for index, output in enumerate(("f @> :k::bigint", "id > :k::bigint")):
                script = (f"\\set k random(1, {capacity})\n"
                          f"SELECT {output} FROM sized WHERE id = {number}")
                rates[index] = max(rates[index], bench.run_pgbench(script, seconds=1))
        label = f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
        bench.report(f"One prepared probe of a stored filter of {label}", 1e6 / rates[0],
                     "primary-key lookup", 1e6 / rates[1], unit="µs", target=1.5,
                     headline=number == 2)
    bench.execute("DROP TABLE sized")


def store_filters(bench: Bench, count: int, keys: int, capacity: int) -> None:
    """`raw` has the same bytes, for PostgreSQL's own slice reads."""
    bench.execute(f"""
        DROP TABLE IF EXISTS many;
        CREATE UNLOGGED TABLE many (id int PRIMARY KEY, f bloomfilter, raw bytea);
        ALTER TABLE many ALTER raw SET STORAGE external;
        INSERT INTO many SELECT id, f, f
        FROM {build_filter_query(keys, capacity)} one (f), generate_series(0, {count - 1}) id""")
    bench.execute("VACUUM ANALYZE many")


def build_slice_test(key: str) -> str:
    return f"substr(raw, 1, 64) = substr(raw, 65 + {key} % (length(raw) - 128), 64)"


def time_alternating_filters(bench: Bench) -> None:
    def build_join(test: str, filters: str = "many", rows: str = "probes") -> str:
        return f"SELECT count(*) FILTER (WHERE {test}) FROM {rows} JOIN {filters} USING (id)"

    computed = "(SELECT id, bf_add(f, 0) AS f FROM many OFFSET 0) many"
    for kind, keys, capacity, work_mem in (("12 kB", 10_000, 10_000, "4MB"),
                                           ("8 kB, exact", 1_000, 10_000, "4MB"),
                                           ("120 kB", 100_000, 100_000, "64MB")):
        store_filters(bench, 200, keys, capacity)
        bench.execute(f"SET work_mem = '{work_mem}'")
        for origin, filters in (("stored", "many"), ("computed", computed)):
            bench.compare(f"Rows that alternate among 200 {origin} filters of {kind}",
                          build_join("f @> k", filters), "a trivial test", build_join("id > k"),
                          target=1.7 if origin == "stored" else 2)

    bench.execute("RESET work_mem")
    bench.compare("The same, with six times as many as fit in `work_mem`", build_join("f @> k"),
                  "slice reads", build_join(build_slice_test("k::int")), target=1, runs=2)
    bench.report("Its peak memory", bench.measure_memory(build_join("f @> k")), "`work_mem`", 4,
                 unit="MB", target=2)

    few = f"(SELECT k FROM probes LIMIT {bench.scale_count(MILLION) // 200}) few"
    bench.compare("Each key against each of those filters",
                  f"SELECT count(*) FROM {few} JOIN many ON f @> k", "a trivial test",
                  f"SELECT count(*) FROM {few} JOIN many ON id + k < 0")


def time_one_key(bench: Bench) -> None:
    count = bench.scale_count(10_000)
    store_filters(bench, count, 20_000, 20_000)
    probe, slices = (f"SELECT count(*) FROM many WHERE {test}"
                     for test in ("f @> 0", build_slice_test("9000")))

    def count_buffers(query: str) -> float:
        plan = bench.execute(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")[0]["Plan"]
        return float(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]) / count

    name = f"One key against {count:,} stored filters of 24 kB"
    bench.compare(name, probe, "two slice reads of each", slices)
    bench.report(f"{name}, for each", count_buffers(probe), "two slice reads",
                 count_buffers(slices), unit="buffers", target=1.1)
    bench.execute("DROP TABLE many")


def build_query_forms(source: str) -> dict[str, str]:
    """`source` is a query for one row with the column f."""
    hits = "SELECT count(*) FILTER (WHERE f @> k) FROM probes"
    where = "SELECT count(*) FROM probes WHERE"
    cte = f"WITH c AS MATERIALIZED ({source})"
    return {
        "subquery": f"{where} ({source}) @> k",
        "CTE": f"{cte} {hits}, c",
        "join": f"SELECT count(*) FROM probes JOIN ({source}) c ON f @> k",
        "`LEFT JOIN ... ON true`": f"{hits} LEFT JOIN ({source}) c ON true",
        "`LEFT JOIN` of a CTE": f"{cte} {hits} LEFT JOIN c ON true",
        "lateral": f"{cte} SELECT count(*) FILTER (WHERE hit) FROM probes "
                   f"LEFT JOIN LATERAL (SELECT f @> k AS hit FROM c) l ON true",
        "parameter": f"SELECT with_parameter(({source}))",
        "PL/pgSQL variable": f"DO $$ DECLARE f bloomfilter := ({source}); "
                             f"BEGIN PERFORM count(*) FROM probes WHERE f @> k; END $$",
        "parallel workers": f"SET LOCAL max_parallel_workers_per_gather = 2; "
                            f"{where} ({source}) @> k",
    }


def compare_forms(bench: Bench, kind: str, forms: dict[str, str]) -> None:
    times = dict(zip(forms, bench.measure_times(*forms.values())))
    # How much the workers gain depends on the cores, so they are not the baseline.
    fastest = min((form for form in forms if form != "parallel workers"), key=times.__getitem__)
    for form, time in times.items():
        bench.report(f"{kind}: {form}", time, fastest, times[fastest], target=2)


def time_query_forms(bench: Bench) -> None:
    bench.execute("""
        CREATE FUNCTION with_parameter(bloomfilter) RETURNS bigint LANGUAGE sql
            AS 'SELECT count(*) FROM probes WHERE $1 @> k'""")
    for layout, keys in (("exact", bench.row_count // 10), ("bit array", bench.row_count)):
        bench.execute(f"""
            DROP TABLE IF EXISTS one CASCADE;
            CREATE TABLE one AS SELECT {build_filter_query(keys, bench.row_count)} AS f;
            CREATE MATERIALIZED VIEW kept AS TABLE one;
            ANALYZE one, kept""")
        view = {"materialized view": "SELECT count(*) FROM probes, kept WHERE f @> k"}
        compare_forms(bench, f"Stored, {layout}", build_query_forms("SELECT f FROM one") | view)
        compare_forms(bench, f"Computed, {layout}",
                      build_query_forms("SELECT bf_union_agg(f) AS f FROM one"))


def time_functions(bench: Bench) -> None:
    bench.execute("""
        CREATE FUNCTION seen(key bigint) RETURNS boolean LANGUAGE sql STABLE
            AS 'SELECT f @> key FROM one';
        CREATE FUNCTION unseen(key bigint) RETURNS boolean LANGUAGE sql STABLE
            AS 'SELECT f IS NULL OR key < 0 FROM one'""")
    where = "SELECT count(*) FROM probes WHERE"
    bench.compare("An SQL function that probes a stored filter", f"{where} seen(k)",
                  "one with a trivial test", f"{where} unseen(k)", runs=2)

    loop = (f"DO $$ DECLARE f bloomfilter := (TABLE one); b boolean; BEGIN "
            f"FOR k IN 1..{bench.scale_count(MILLION)} LOOP b := {{}}; END LOOP; END $$")
    bench.compare("A PL/pgSQL loop of probes", loop.format("f @> k"), "a trivial test",
                  loop.format("k > 0"))

    pairs = "SELECT count(*) FROM probes, one a, kept b WHERE"
    bench.compare("`(a.f | b.f) @> k` on each row", f"{pairs} (a.f | b.f) @> k",
                  "`a.f @> k OR b.f @> k`", f"{pairs} a.f @> k OR b.f @> k", target=2)


def run(bench: Bench) -> None:
    bench.execute(f"""
        CREATE UNLOGGED TABLE probes AS
        SELECT n % 200 AS id, abs(hashint4(n) % 1000000000)::bigint AS k
        FROM generate_series(1, {bench.scale_count(MILLION)}) n""")
    bench.execute("VACUUM (FREEZE, ANALYZE) probes")
    time_single_probe(bench)
    time_alternating_filters(bench)
    time_one_key(bench)
    time_query_forms(bench)
    time_functions(bench)
