"""The foreign formats against Guava and Spark themselves, and the manual's Redis script.

Spark's tests need the path of its spark-sketch jar in SPARK_SKETCH_JAR.
"""

import os
import random
import re
import socketserver
import subprocess
import sys
import threading
from dataclasses import dataclass

import psycopg
import pytest

import manual
from cluster import REPO, run_command
from peers import JAVA, JAVA_SOURCES, extract_code_blocks

SQL_TYPES = {"integer": "integer", "long": "bigint", "string": "text", "bytes": "bytea"}


@dataclass(frozen=True)
class Format:
    library: str
    version: int

    def format_aggregate(self, encoding, capacity, rate):
        if self.library == "guava":
            return f"bf_guava_agg(k, '{encoding}', {capacity}, {rate!r})"
        return f"bf_spark_agg(k, {capacity}, {rate!r}, {self.version})"

    def format_probe(self, encoding, filter_expression):
        funnel = f", '{encoding}'" if self.library == "guava" else ""
        return f"bf_{self.library}_contains({filter_expression}, k{funnel})"


GUAVA, SPARK = Format("guava", 1), Format("spark", 2)
WRITTEN_FORMATS = [GUAVA, Format("spark", 1), SPARK]

each_written_format = pytest.mark.parametrize("filter_format", WRITTEN_FORMATS, ids=str)
each_format = pytest.mark.parametrize("filter_format", [Format("guava", 0), *WRITTEN_FORMATS],
                                      ids=str)


class JavaPeer:
    """A JVM that answers each line of tab-separated fields with one line:

        ENCODING create VERSION CAPACITY RATE   an empty filter
        ENCODING add FILTER KEY...              the filter with the keys
        ENCODING union FILTER FILTER...         the union
        ENCODING probe FILTER KEY...            a 0 or 1 for each key

    Numbers are decimal. Filters, bytes and the UTF-8 of strings are hex.
    """

    def __init__(self, process):
        self.process = process

    def run_command(self, encoding, command, *arguments):
        encoded = [each.encode() if isinstance(each, str) else each for each in arguments]
        fields = [each.hex() if isinstance(each, bytes) else each for each in encoded]
        print(encoding, command, *fields, sep="\t", file=self.process.stdin, flush=True)
        response = self.process.stdout.readline().strip()
        assert response, f"the peer failed on the command {command}"
        return [each == "1" for each in response] if command == "probe" else bytes.fromhex(response)

    def build_filter(self, version, encoding, keys, capacity, rate):
        empty_filter = self.run_command(encoding, "create", version, capacity, rate)
        return self.run_command(encoding, "add", empty_filter, *keys)


@pytest.fixture(scope="module")
def get_peer():
    """Returns a function from a format to its library's JavaPeer."""
    peers = {}

    def start_peer_once(filter_format):
        library = filter_format.library
        if library not in peers:
            command = list(JAVA)
            if library == "spark":
                command += ["-cp", os.environ.get("SPARK_SKETCH_JAR")
                            or pytest.skip("SPARK_SKETCH_JAR is not set")]
            peers[library] = JavaPeer(subprocess.Popen(
                [*command, JAVA_SOURCES / f"{library.title()}Peer.java"], text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        return peers[library]

    yield start_peer_once
    for peer in peers.values():
        peer.process.communicate()


def generate_keys(encoding, count, seed=1):
    """The edge cases, and then random keys. Strings and bytes have every tail length."""
    generator = random.Random(seed)
    if encoding == "string":
        keys = ["", " ", "padded  ", "a\tb\n", "é", "日本語", "😀"]
        keys += ["".join(generator.choices("abc é€😀", k=i % 50)) + str(i) for i in range(count)]
    elif encoding == "bytes":
        keys = [b"", b"\0", b"\0\0", b"\xff" * 15, generator.randbytes(20003)]
        keys += [generator.randbytes(length) for length in range(250, 260)]
        keys += [generator.randbytes(1 + i % 50) for i in range(count)]
    else:
        limit = 2 ** (31 if encoding == "integer" else 63)
        keys = [0, 1, -1, -limit, limit - 1]
        keys += [generator.randrange(-limit, limit) for _ in range(count)]
    return keys[:count]


def build_filter(db, filter_format, encoding, keys, capacity, rate, key_type=None):
    return db.execute(
        f"SELECT {filter_format.format_aggregate(encoding, capacity, rate)}"
        f" FROM unnest(%s::{key_type or SQL_TYPES[encoding]}[]) k", [keys]).fetchone()[0]


def probe_filter(db, filter_format, encoding, filter_bytes, keys):
    return db.execute(
        f"SELECT array_agg({filter_format.format_probe(encoding, '%s')} ORDER BY n)"
        f" FROM unnest(%s::{SQL_TYPES[encoding]}[]) WITH ORDINALITY AS keys(k, n)",
        [filter_bytes, keys]).fetchone()[0]


@each_written_format
def test_aggregate_writes_the_bytes_of_the_library(db, get_peer, filter_format):
    peer = get_peer(filter_format)
    for encoding in SQL_TYPES:
        for capacity, rate in [(1, 0.01), (7, 0.5), (100, 1e-9), (3000, 0.03)]:
            arguments = (encoding, generate_keys(encoding, capacity), capacity, rate)
            assert (build_filter(db, filter_format, *arguments)
                    == peer.build_filter(filter_format.version, *arguments))


@pytest.mark.parametrize("filter_format", [GUAVA, SPARK], ids=str)
def test_aggregate_chooses_the_size_of_the_library(db, get_peer, filter_format):
    peer, generator = get_peer(filter_format), random.Random(1)
    rates = [0.5, 0.35, 0.25, 0.1, 0.05, 0.03, 0.02, 0.01, 0.001, 1e-4, 1e-6, 1e-9]
    options = [(capacity, rate) for capacity in range(1, 30) for rate in rates]
    options += [(int(10 ** generator.uniform(1, 4.5)), 10 ** generator.uniform(-9, -0.31))
                for _ in range(200)]
    options += [(0, 0.01)] * (filter_format == GUAVA)
    assert [each for each in options
            if build_filter(db, filter_format, "long", [1], *each)
            != peer.build_filter(filter_format.version, "long", [1], *each)] == []


@each_format
def test_probe_returns_the_result_of_the_library(db, get_peer, filter_format):
    peer = get_peer(filter_format)
    for encoding in SQL_TYPES:
        added_keys = generate_keys(encoding, 500)
        probed_keys = added_keys + generate_keys(encoding, 1000, seed=2)
        for rate in [0.3, 0.1, 0.001]:
            filter_bytes = peer.build_filter(filter_format.version, encoding, added_keys, 500, rate)
            results = probe_filter(db, filter_format, encoding, filter_bytes, probed_keys)
            assert results == peer.run_command(encoding, "probe", filter_bytes, *probed_keys)
            assert all(results[:500]) and not all(results)


@each_format
def test_union_has_the_bytes_of_the_library(db, get_peer, filter_format):
    peer = get_peer(filter_format)
    filters = [peer.build_filter(filter_format.version, "long", range(first, 900, 3), 900, 0.01)
               for first in range(3)]
    union = db.execute(f"SELECT bf_{filter_format.library}_union_agg(f) FROM unnest(%s::bytea[]) f",
                       [[None, *filters]]).fetchone()[0]
    assert union == peer.run_command("long", "union", *filters)


@pytest.mark.parametrize("funnel", ["integer", "long"])
def test_guava_key_width_follows_the_funnel(db, get_peer, funnel):
    arguments = (funnel, list(range(-300, 300)), 600, 0.01)
    expected = get_peer(GUAVA).build_filter(GUAVA.version, *arguments)
    for key_type in ["smallint", "integer", "bigint", "numeric(9, 2)", "text"]:
        assert build_filter(db, GUAVA, *arguments, key_type) == expected


@pytest.mark.parametrize("database_encoding, keys", [
    ("LATIN1", ["plain", "Zoë ", "Ångström"]),
    ("EUC_JP", ["plain", "日本語 "]),
    ("SQL_ASCII", ["plain", "日本語 "]),
])
def test_strings_are_utf8_in_any_database(server, database_encoding, keys):
    with server.connect(server.create_database(f"ENCODING '{database_encoding}'")) as db:
        for filter_format in [GUAVA, SPARK]:
            utf8_keys = [key.encode() for key in keys]
            expected = build_filter(db, filter_format, "bytes", utf8_keys, 100, 0.001)
            for key_type in ["text", "varchar", "name"]:
                assert build_filter(db, filter_format, "string", keys, 100, 0.001,
                                    key_type) == expected
            assert all(probe_filter(db, filter_format, "string", expected, keys))


@pytest.mark.parametrize("storage", ["EXTERNAL", "EXTENDED"])
@pytest.mark.parametrize("filter_format", [GUAVA, SPARK], ids=str)
def test_stored_filters_return_the_same_results(db, filter_format, storage):
    """A single probe reads slices, and a statement with many probes loads the filters."""
    db.execute("CREATE TABLE stored (id int, f bytea);"
               f"ALTER TABLE stored ALTER f SET STORAGE {storage}")
    keys = list(range(0, 4000, 20))
    expected = []
    for row_id, capacity in enumerate([10, 2000, 20_000, 500_000]):
        added_keys = list(range(min(capacity, 2000)))
        filter_bytes = build_filter(db, filter_format, "long", added_keys, capacity, 0.01)
        db.execute("INSERT INTO stored VALUES (%s, %s)", [row_id, filter_bytes])
        expected.append(probe_filter(db, filter_format, "long", filter_bytes, keys))
    query = (f"SELECT array_agg({filter_format.format_probe('long', 'f')} ORDER BY k)"
             " FROM stored, unnest(%s::bigint[]) k GROUP BY id ORDER BY id")
    assert [row[0] for row in db.execute(query, [keys])] == expected
    for index in range(0, len(keys), 13):
        assert [row[0][0] for row in db.execute(query, [[keys[index]]])] == [
            results[index] for results in expected]


def test_one_probe_reads_few_pages_of_a_stored_filter(db):
    # The RedisBloom dump has one layer of 2^23 bytes and 7 hash functions, with no bit set.
    db.execute(r"""
        CREATE TABLE stored (guava bytea, spark bytea, redis bytea);
        ALTER TABLE stored ALTER guava SET STORAGE EXTERNAL, ALTER spark SET STORAGE EXTERNAL,
                           ALTER redis SET STORAGE EXTERNAL;
        INSERT INTO stored SELECT bf_guava_agg(1, 'long', 7e6, 0.01), bf_spark_agg(1, 7e6, 0.01),
            decode('0000000000000000 01000000 05000000 02000000 0000800000000000 0000000400000000'
                   || repeat('00', 24) || '07000000' || repeat('00', 9 + (1 << 23)), 'hex')""")

    def count_pages(expression):
        query = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT {expression} FROM stored"
        plan = db.execute(query).fetchone()[0][0]["Plan"]
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]

    filter_page_count = count_pages("get_byte(guava, 0)")
    for probe in ["bf_guava_contains(guava, 1, 'long')", "bf_spark_contains(spark, 1)",
                  "bf_redis_contains(redis, 1)"]:
        assert count_pages(probe) < filter_page_count / 15


def test_nondeterministic_collation_is_an_error(db, icu):
    db.execute("CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2',"
               " deterministic = false)")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="nondeterministic"):
        db.execute("SELECT bf_guava_agg('a' COLLATE any_case, 'string', 10, 0.01)")


def test_probe_with_a_huge_hash_count_can_be_cancelled(db):
    db.execute("SET statement_timeout = '50ms'")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(r"SELECT bf_spark_contains('\x00000001 7fffffff 00000001 ffffffffffffffff', 1)")


@each_written_format
def test_warning_names_a_capacity_that_holds_the_rate(db, filter_format):
    hints = []
    db.add_notice_handler(lambda notice: hints.append(notice.message_hint))

    def measure_rate(capacity):
        filter_bytes = build_filter(db, filter_format, "long", list(range(10)), capacity, 1e-4)
        return db.execute(f"SELECT avg({filter_format.format_probe('long', '%s')}::int)"
                          " FROM (SELECT generate_series(10, 400009) AS k) absent",
                          [filter_bytes]).fetchone()[0]

    assert measure_rate(10) > 5e-4
    assert measure_rate(int(re.findall(r"capacity of at least (\d+)", hints.pop())[0])) <= 1e-4
    assert hints == []


# The replies of RedisBloom 2.2.18 to BF.SCANDUMP, by iterator, after BF.RESERVE with 0.01 and 2,
# and BF.MADD of ann, bob and eve. No packaged Redis has the module, so the test replays them.
SCANDUMP_REPLIES = {
    b"0": (1, "0300000000000000020000000500000002000000"
              "0800000000000000400000000000000002000000000000007b14ae47e17a743fe9862fb2350e2640"
              "08000000020000000000000000"
              "0800000000000000400000000000000001000000000000007b14ae47e17a643f4af7d49edef02840"
              "09000000040000000000000000"),
    b"1": (9, "3804402700c28110"),
    b"9": (17, "2020202020202020"),
    b"17": (0, ""),
}


class ScandumpHandler(socketserver.StreamRequestHandler):
    def handle(self):
        for array_header in self.rfile:
            lines = [self.rfile.readline().strip() for _ in range(2 * int(array_header[1:]))]
            *command, last_argument = lines[1::2]
            if command == [b"BF.SCANDUMP", b"visitors"]:
                iterator, hex_data = SCANDUMP_REPLIES[last_argument]
                data = bytes.fromhex(hex_data)
                self.wfile.write(b"*2\r\n:%d\r\n$%d\r\n%b\r\n" % (iterator, len(data), data))
            else:
                self.wfile.write(b"-ERR unknown command\r\n")


def test_manual_script_saves_a_redis_dump(server, db, tmp_path):
    for example in manual.parse_examples(REPO / "docs/redis.md"):
        manual.check_example(db, example)
    expected = db.execute("DELETE FROM redis_dumps RETURNING *").fetchall()
    [script] = extract_code_blocks("docs/redis.md", "python")
    socket_path = tmp_path / "redis"
    with socketserver.UnixStreamServer(str(socket_path), ScandumpHandler) as redis_server:
        threading.Thread(target=redis_server.handle_request, daemon=True).start()
        run_command(sys.executable, "-c", script, f"unix://{socket_path}",
                    server.get_conninfo(db.info.dbname), "visitors")
    assert db.execute("TABLE redis_dumps").fetchall() == expected
