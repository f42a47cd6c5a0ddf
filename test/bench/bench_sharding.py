"""The bytes that postgres_fdw moves between a coordinator and three shards, with and without
filters. The shards are databases of the one server, behind a byte-counting relay."""

from __future__ import annotations

import os
import select
import socket
import socketserver
import threading
from pathlib import Path

import psycopg

from harness import Bench

SHARDS = range(3)
RELAY_PORT = 5433


def get_socket_path(port: object) -> Path:
    return Path(os.environ["PGHOST"], f".s.PGSQL.{port}")


class Relay(socketserver.BaseRequestHandler):
    chunk_sizes: list[int] = []

    def handle(self) -> None:
        with socket.socket(socket.AF_UNIX) as shard:
            shard.connect(str(get_socket_path(os.environ["PGPORT"])))
            while True:
                ready = select.select([shard, self.request], [], [])[0][0]
                if not (data := ready.recv(1 << 20)):
                    return
                self.chunk_sizes.append(len(data))
                (self.request if ready is shard else shard).sendall(data)


def create_shards(bench: Bench, orders: int) -> None:
    """Each customer has three orders, one on each shard."""
    bench.execute("CREATE EXTENSION postgres_fdw; CREATE TABLE orders (id bigint, customer_id"
                  " bigint) PARTITION BY LIST ((id % 3))")
    for n in SHARDS:
        bench.execute(f"CREATE DATABASE shard_{n}")
        with psycopg.connect(dbname=f"shard_{n}") as shard:
            shard.execute("CREATE EXTENSION bloomfilter;"
                          "CREATE UNLOGGED TABLE orders AS SELECT id, id / 3 AS customer_id"
                          f" FROM generate_series({n}::bigint, {orders - 1}, 3) id")
        bench.execute(f"""
            CREATE SERVER shard_{n} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host '{os.environ["PGHOST"]}', port '{RELAY_PORT}', dbname 'shard_{n}',
                extensions 'bloomfilter', fetch_size '10000');
            CREATE USER MAPPING FOR CURRENT_USER SERVER shard_{n} OPTIONS (user 'postgres');
            CREATE FOREIGN TABLE orders_{n} PARTITION OF orders FOR VALUES IN ({n})
                SERVER shard_{n} OPTIONS (schema_name 'public', table_name 'orders')""")
    bench.execute("CREATE TABLE flagged AS"
                  f" SELECT generate_series(0::bigint, {orders // 3}, 100) AS customer_id;"
                  "ANALYZE orders, flagged")


def compare_queries(bench: Bench, name: str, query: str, plain_name: str, plain: str,
                    target: float) -> None:
    answers, kilobytes = [], []
    for statement in (query, plain):
        Relay.chunk_sizes.clear()
        answers.append(bench.execute(statement))
        kilobytes.append(sum(Relay.chunk_sizes) / 1000)
    assert answers[0] == answers[1], name
    bench.report(f"{name}, bytes moved", kilobytes[0], plain_name, kilobytes[1], unit="kB",
                 target=target)
    bench.compare(f"{name}, time", query, plain_name, plain, runs=2)


def measure_queries(bench: Bench) -> None:
    orders = bench.scale_count(3_000_000)
    create_shards(bench, orders)
    build = f"bf_agg(customer_id, {orders // 3 + 1}, 0.01)"
    parts = " UNION ALL ".join(f"SELECT {build} FROM orders_{n}" for n in SHARDS)
    compare_queries(bench, f"A filter of {orders:,} rows on three shards",
                    f"SELECT md5(bf_union_agg(part)::bytea) FROM ({parts}) parts(part)",
                    "fetching the keys", f"SELECT md5({build}::bytea) FROM orders", target=0.2)
    join = "SELECT sum(id) FROM orders JOIN flagged USING (customer_id)"
    compare_queries(bench, "A join that 1% of those rows match",
                    f"{join} WHERE orders.customer_id <@ (SELECT bf_compact(bf_agg(customer_id))"
                    " FROM flagged)", "the plain join", join, target=0.05)


def run(bench: Bench) -> None:
    path = get_socket_path(RELAY_PORT)
    with socketserver.ThreadingUnixStreamServer(str(path), Relay) as relay:
        path.chmod(0o777)  # Only the server's user can enter the directory.
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            measure_queries(bench)
        finally:
            bench.execute("SELECT postgres_fdw_disconnect_all()")
            relay.shutdown()
    for n in SHARDS:
        bench.execute(f"DROP DATABASE shard_{n} (FORCE)")
