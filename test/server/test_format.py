"""docs/format.md is true: code that follows it agrees with the server."""

import ipaddress
import json
import random
import re
import struct
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest

from cluster import REPO
from key_hashes import DAY, B, I, P, array, interval, jsonb, numeric, ranges, row, text
from peers import extract_code_blocks

sys.path.append(str(REPO / "docs/examples"))
from read_filter import (  # noqa: E402
    HEADER, BitArrayLayer, BloomFilter, ExactLayer, SparseLayer, StaticLayer)

PAGE = (REPO / "docs/format.md").read_text()


def read_filter(db, expression, parameters=None):
    return BloomFilter(db.execute(f"SELECT ({expression})::bytea", parameters).fetchone()[0])


def get_type_and_hash(db, key):
    """A filter of one key is exact, and so shows the key's hash."""
    reader = read_filter(db, f"bf_agg({key})")
    return reader.key_type, reader.layers[0].hashes[0]


def append_checksum(body):
    return body + struct.pack("<Q", B(body))


def test_python_example(db):
    exec(extract_code_blocks("docs/format.md", "python")[0], {"db": db})


def test_example_bytes(db):
    expression = re.search(r"This is `(.*)`:", PAGE)[1]
    lines = extract_code_blocks("docs/format.md", "text")[0].splitlines()
    documented = bytes.fromhex("".join(line.split("  ")[0] for line in lines))
    assert db.execute(f"SELECT {expression}::bytea").fetchone()[0] == documented


def test_example_hashes(db):
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \| `([0-9a-f]{16})` \|$", PAGE, re.M)
    assert len(rows) > 10
    for key, key_type, documented in rows:
        assert get_type_and_hash(db, key) == (key_type, int(documented, 16)), key


def test_example_bits_are_necessary_and_sufficient(db):
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \| (\d+) \| (\d+) \| (.*) \|$", PAGE, re.M)
    pattern = I(42)
    bits = []
    for documented_pattern, page, line, offset, positions in rows:
        pattern = pattern * 0x9E3779B97F4A7C15 % 2**64
        pattern ^= pattern >> 32
        assert int(documented_pattern, 16) == pattern
        assert int(offset) == (int(page) * 100 + int(line)) * 64
        bits += [8 * int(offset) + 64 * int(word) + int(bit)
                 for word, bit in re.findall(r"(\d+):(\d+)", positions)]

    def probe_key_42(set_bits):
        body = (HEADER.pack(b"BLMF", 1, 0, 1, 1000, 0.01, 8) + b"numeric\0"
                + struct.pack("<BBBBI", 2, 100, 2, 5, 4)
                + sum(1 << bit for bit in set_bits).to_bytes(4 * 100 * 64, "little"))
        return db.execute("SELECT %s::bloomfilter @> 42", [append_checksum(body)]).fetchone()[0]

    assert len(bits) == 10 and probe_key_42(bits)
    assert not any(probe_key_42(set(bits) - {bit}) for bit in bits)


def test_sparse_example_contains_its_keys(db):
    lines = extract_code_blocks("docs/format.md", "text")[1].splitlines()
    layer = bytes.fromhex("".join(line.split("  ")[0] for line in lines))
    data = append_checksum(HEADER.pack(b"BLMF", 2, 0, 1, 10**6, 0.01, 8) + b"numeric\0" + layer)
    assert db.execute("SELECT array_agg(k) FROM generate_series(1, 100) k"
                      " WHERE %s::bloomfilter @> k", [data]).fetchone()[0] == [7, 42]


# Each expression, and the classes of its layers.
LAYER_CASES = {
    "empty": ("bf_agg(NULL::int)", []),
    "exact": ("bf_agg(k, 1e6)", [ExactLayer]),
    "sparse": ("bf_agg(k)", [SparseLayer]),
    "short prefixes": ("bf_agg(k, NULL, 0.5)", [SparseLayer]),
    "long prefixes": ("bf_agg(k, NULL, 1e-9)", [SparseLayer]),
    "one array": ("bf_agg(k, 20000, 0.1)", [BitArrayLayer]),
    "several lines per key": ("bf_agg(k, 20000, 1e-6)", [BitArrayLayer]),
    "grown": ("bf_agg(k, 8000, 0.1)", [BitArrayLayer, BitArrayLayer]),
    "static from hashes": ("bf_compact(bf_agg(k, 1e6, 0.1))", [StaticLayer]),
    "static with several segments": (
        "(SELECT bf_compact(bf_agg(2 * n, NULL, 0.1)) FROM generate_series(1, 150000) n) | "
        "bf_agg(NULL::int)", [StaticLayer]),
    "every kind": (
        "bf_compact(bf_agg(k) FILTER (WHERE k <= 5000)) | bf_agg(k) FILTER (WHERE k % 5 = 0) | "
        "bf_agg(k, 9000, 0.1) FILTER (WHERE k > 11000) | bf_agg(k) FILTER (WHERE k % 100 = 1)",
        [ExactLayer, SparseLayer, StaticLayer, BitArrayLayer]),
}


@pytest.mark.parametrize("case", LAYER_CASES)
def test_reader_agrees_on_every_layer_kind(db, case):
    expression, layer_classes = LAYER_CASES[case]
    data, answers = db.execute(
        "SELECT f::bytea, bf_contains_each(f, ARRAY(SELECT generate_series(1, 40000, 7)))"
        f" FROM (SELECT {expression} AS f FROM generate_series(1, 20000) k) built").fetchone()
    reader = BloomFilter(data)
    assert [type(layer) for layer in reader.layers] == layer_classes
    assert data[4] == (2 if {SparseLayer, StaticLayer} & set(layer_classes) else 1)
    assert [key in reader for key in range(1, 40001, 7)] == answers


def test_reader_agrees_on_composite_keys(db):
    reader = read_filter(db, "SELECT bf_agg((nullif(k, 5), 'n' || k, date '2000-01-01' + k))"
                             " FROM generate_series(1, 1000) k")
    assert all((None if k == 5 else k, f"n{k}", date(2000, 1, 1) + timedelta(k)) in reader
               for k in range(1, 1001))
    assert (5, "n5", date(2000, 1, 6)) not in reader
    for key in [1, (1, "n1"), (1, None), ("n1", 1, date(2000, 1, 2))]:
        with pytest.raises(TypeError):
            key in reader


KEY_FACTORIES = {
    "bigint": lambda n: (n - 1000) * 2**50,
    "text": lambda n: f"Zoë {n}" + " " * (n % 3),
    "bytea": lambda n: random.Random(n).randbytes(4 + n % 300),
    "uuid": lambda n: UUID(int=n * 3**70),
    "date": lambda n: date(1999, 1, 1) + timedelta(n),
    "timestamp": lambda n: datetime(1999, 12, 31) + timedelta(hours=n, microseconds=n),
    "timestamptz": lambda n: datetime(1999, 12, 31, tzinfo=timezone(timedelta(hours=n % 9)))
    + timedelta(n),
}


@pytest.mark.parametrize("key_type", KEY_FACTORIES)
def test_reader_agrees_on_common_keys(db, key_type):
    keys = [KEY_FACTORIES[key_type](n) for n in range(2000)]
    data, answers = db.execute(
        f"SELECT f::bytea, bf_contains_each(f, keys) FROM CAST(%s AS {key_type}[]) keys,"
        " bf_add_all(bf_create(1000, 0.1), keys[:1000]) f", [keys]).fetchone()
    reader = BloomFilter(data)
    assert [key in reader for key in keys] == answers
    assert all(answers[:1000]) and not all(answers)


def test_reader_rejects_invalid_keys_and_bytes(db):
    data = db.execute("SELECT bf_agg(1)::bytea").fetchone()[0]
    for key in ["1", True, 1.5, 2**64 + 1]:
        with pytest.raises(TypeError):
            key in BloomFilter(data)
    for corrupted in [b"", data[:-1], data[:50] + b"!" + data[51:], append_checksum(data[:-16]),
                      append_checksum(data[:4] + b"\x03" + data[5:-8]),
                      append_checksum(data[:40] + b"\x05" + data[41:-8])]:
        with pytest.raises(ValueError):
            BloomFilter(corrupted)
        with pytest.raises(psycopg.errors.InvalidBinaryRepresentation):
            db.execute("SELECT %s::bloomfilter", [corrupted])


def hash_double(value):
    return B(struct.pack("<d", value))


def hash_inet(address, prefix):
    return P(B(ipaddress.ip_address(address).packed), prefix)


NUMBERS = ["0", "0.00", "-7", "10000", "1e18", "1e19", "1e400", "0.1", "-0.00001", "1e-300",
           "12345.678900", "100000000.5", "9223372036854775807", "9223372036854775808",
           "-9223372036854775808", "-9223372036854775809", "NaN", "Infinity", "-Infinity"]
DOCUMENTS = ["null", "true", "false", "1.50", '"é "', "[]", "{}", "[1]", "[[], null, [2, 3]]",
             '{"b": 1, "é": {"a ": [1e30, "x"]}, "": null}']
TYPES = """
    CREATE DOMAIN code AS varchar(9);
    CREATE TYPE "Mood, é" AS ENUM ('so so ', 'très');
    CREATE TYPE pair AS (id bigint, gone int, tags text[]);
    ALTER TYPE pair DROP ATTRIBUTE gone;
    CREATE TYPE span AS RANGE (subtype = float8, multirange_type_name = spans)
"""

# For each key type, keys in SQL and their hashes by the page.
KEYS = {
    "numeric": {"(-3)::smallint": I(-3), "-3": I(-3), "(-3)::bigint": I(-3),
                **{f"'{number}'::numeric": numeric(number) for number in NUMBERS}},
    "text": {"''::text": B(b""), "' é\t '::varchar": text(" é\t"), "'a'::char(4)": text("a"),
             "'a '::name": text("a"), "'a'::code": text("a"),
             "repeat('ab', 999)": text("ab" * 999)},
    "bytea": {r"'\x00ff20'::bytea": B(b"\0\xff ")},
    "uuid": {f"'{UUID(int=3**80)}'::uuid": B(UUID(int=3**80).bytes)},
    "double precision": {"1.5::real": hash_double(1.5), "0.1::float8": hash_double(0.1),
                         "'-0'::real": I(0),
                         "0.1::real": hash_double(0.10000000149011612),
                         "'-inf'::float8": hash_double(float("-inf")),
                         "-'NaN'::float8": I(0x7FF8000000000000)},
    "boolean": {"false": I(0), "true": I(1)},
    "date": {"date '1999-12-30'": I(-2), "date 'infinity'": I(2**31 - 1),
             "date '-infinity'": I(-2**31)},
    "timestamp": {"timestamp '1999-12-31 00:00:00.5'": I(500_000 - DAY),
                  "timestamp 'infinity'": I(2**63 - 1), "timestamp '-infinity'": I(-2**63)},
    "timestamptz": {"timestamptz '2000-01-02 02:00+02'": I(DAY)},
    "time": {"time '12:00'": I(DAY // 2)},
    "timetz": {"timetz '12:00+02'": P(DAY // 2, -7200)},
    "interval": {"interval '1 year 2 days 36 hours'": interval(12, 2, DAY * 3 // 2),
                 "interval '-1 microsecond'": interval(0, 0, -1)},
    "inet": {"inet '192.0.2.1/24'": hash_inet("192.0.2.1", 24),
             "cidr '2001:db8::/32'": hash_inet("2001:db8::", 32)},
    "macaddr": {"macaddr '01:02:03:04:05:06'": B(bytes(range(1, 7)))},
    "macaddr8": {"macaddr8 '01:02:03:04:05:06:07:08'": B(bytes(range(1, 9)))},
    "varbit": {"B'101'": P(B(b"\xa0"), 3), "B'000000011'::varbit": P(B(b"\x01\x80"), 9)},
    "money": {"(-1.25)::money": I(-125)},
    '"char"': {'(-1)::"char"': I(255)},
    "oid": {"'4000000000'::oid": I(4_000_000_000)},
    "xid": {"'4000000000'::xid": I(4_000_000_000)},
    "xid8": {"'40000000000'::xid8": I(40_000_000_000)},
    "cid": {"'7'::cid": I(7)},
    "pg_lsn": {"'F0000001/2'::pg_lsn": I(0xF0000001_00000002)},
    "tid": {"'(70000,3)'::tid": P(70000, 3)},
    "enum Mood%2C%20%C3%A9": {"""'so so '::"Mood, é" """: B(b"so so "),
                              """'très'::"Mood, é" """: B("très".encode())},
    "numeric[]": {"'{}'::int[]": array([], []),
                  "'[-1:0][1:1]={{5},{NULL}}'::int[]": array([(-1, 2), (1, 1)], [I(5), None])},
    "(numeric,text[])": {"(1, ARRAY['a'])": row(I(1), array([(1, 1)], [text("a")])),
                         "(1, NULL)::pair": row(I(1), None)},
    "int4range": {"int4range(1, 2, '[]')": ranges(("[)", I(1), I(3))),
                  "'empty'::int4range": ranges()},
    "numrange": {"numrange(NULL, 2.5, '(]')": ranges(("(]", None, numeric("2.5")))},
    "datemultirange": {"datemultirange()": ranges(),
                       "'{[2000-01-01,2000-01-02),[2000-01-05,)}'::datemultirange":
                       ranges(("[)", I(0), I(1)), ("[)", I(4), None))},
    "span(double precision)": {"span(1, 2, '[]')": ranges(("[]", hash_double(1), hash_double(2)))},
    "spans(double precision)": {
        "spans(span(1, 2))": ranges(("[)", hash_double(1), hash_double(2)))},
    "jsonb": {f"'{document}'::jsonb": jsonb(json.loads(document, parse_float=Decimal))
              for document in DOCUMENTS},
}


def test_every_built_in_hash(db):
    db.execute(TYPES)
    expected = {key: (key_type, key_hash)
                for key_type, keys in KEYS.items() for key, key_hash in keys.items()}
    if db.info.server_version >= 170000:
        expected["interval 'infinity'"] = ("interval", interval(2**31 - 1, 2**31 - 1, 2**63 - 1))
        expected["interval '-infinity'"] = ("interval", interval(-2**31, -2**31, -2**63))
    assert {key: get_type_and_hash(db, key) for key in expected} == expected


def test_every_built_in_key_type_is_covered(db):
    """Tries each base type of the catalog."""
    names = set()
    for (type_name,) in db.execute(
            "SELECT oid::regtype::text FROM pg_type WHERE typtype = 'b' AND typcategory <> 'A'"
            " AND typnamespace = 'pg_catalog'::regnamespace").fetchall():
        try:
            names.add(read_filter(db, "bf_create(key_type => %s::regtype)", [type_name]).key_type)
        except psycopg.errors.FeatureNotSupported:
            pass
    assert "numeric" in names and names - set(KEYS) == set()


def test_other_extensions_hashes(db):
    db.execute("CREATE EXTENSION citext; CREATE EXTENSION isn")
    for name, like in [("blob", "text"), ("small", "int4")]:
        db.execute(f"""
            CREATE TYPE {name};
            CREATE FUNCTION {name}_in(cstring) RETURNS {name} LANGUAGE internal AS '{like}in';
            CREATE FUNCTION {name}_out({name}) RETURNS cstring LANGUAGE internal AS '{like}out';
            CREATE TYPE {name} (INPUT = {name}_in, OUTPUT = {name}_out, LIKE = {like})""")
    isbn = "'978-0-393-04002-9'::isbn13"
    wide, narrow = db.execute(f"SELECT citext_hash_extended('a', 0), hashisbn13({isbn})").fetchone()
    assert get_type_and_hash(db, "'A'::citext") == ("citext;UTF8;c", I(wide))
    assert get_type_and_hash(db, isbn) == ("isbn13;32-bit;UTF8;c", I(narrow % 2**32))
    assert get_type_and_hash(db, "'a '::blob") == ("blob;bytes;UTF8;c", B(b"a "))
    assert get_type_and_hash(db, "'-1'::small") == ("small;bytes;UTF8;c", I(2**32 - 1))


@pytest.mark.parametrize("min_version, options, suffix", [
    (14, "LOCALE 'C.UTF-8'", "UTF8;c.utf8"),
    (14, "ENCODING 'LATIN1'", "LATIN1;c"),
    (15, "LOCALE_PROVIDER icu ICU_LOCALE 'de-AT'", "UTF8;provider i;deat"),
    (17, "LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'", "UTF8;provider b;c.utf8"),
])
def test_extension_key_types_name_the_locale(request, server, db, min_version, options, suffix):
    if db.info.server_version < min_version * 10000:
        pytest.skip(f"PostgreSQL {min_version} introduced this provider")
    if "icu" in options:
        request.getfixturevalue("icu")
    with server.connect(server.create_database(options)) as connection:
        connection.execute("CREATE EXTENSION citext")
        assert get_type_and_hash(connection, "'A'::citext")[0] == f"citext;{suffix}"
