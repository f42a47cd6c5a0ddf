"""docs/cuckoo-format.md is true, and bytes that break it are rejected despite a valid checksum."""

import struct

import psycopg
import pytest

from key_hashes import B, I

LAYERS_OFFSET = 40
EXACT = 1
GROWN = """cf_add_all(cf_add_all((SELECT cf_agg(k, 9000, %s) FROM generate_series(1, 9000) k),
                                 ARRAY(SELECT generate_series(8000, 30000))),
                      array_fill(7, ARRAY[300]))::bytea"""


def count_table_matches(data, bucket_size, bits, window, rows, h):
    row, remainder = divmod(h * rows, 2**64)
    fingerprint = max(1, remainder >> (64 - bits))
    mixed = fingerprint * 0x9E3779B97F4A7C15 % 2**64 >> 32
    distance = (mixed * window >> 32) - window // 2
    starts = [(bucket * bucket_size + slot) * bits
              for bucket in (2 * row, 2 * ((row + distance) % rows) + 1)
              for slot in range(bucket_size)]
    return sum((struct.unpack_from("<Q", data, bit // 8)[0] >> bit % 8) % 2**bits == fingerprint
               for bit in starts)


def count_copies(value, h):
    layer_count, bucket_size = struct.unpack_from("<6xH18xH", value)
    data = memoryview(value)[LAYERS_OFFSET + 8 * layer_count:]
    total = 0
    for layer in range(layer_count):
        kind, width, window, length = struct.unpack_from("<BBHI", value, LAYERS_OFFSET + 8 * layer)
        if kind == EXACT:
            hashes = struct.unpack_from(f"<{length}Q", data)
            if h in hashes:
                offset = 8 * length + width * hashes.index(h)
                total += int.from_bytes(data[offset:offset + width], "little") if width else 1
            data = data[length * (8 + width):]
        else:
            total += count_table_matches(data, bucket_size, width, window, length, h)
            data = data[(2 * length * bucket_size * width + 7) // 8 + 7:]
    assert len(data) == 8
    return total


@pytest.mark.parametrize("rate", [0.2, 0.01, 1e-9])
def test_a_reader_counts_as_the_server_does(db, rate):
    value = db.execute(f"SELECT {GROWN}", [rate]).fetchone()[0]
    counts = db.execute("SELECT k, cf_count(%s::bytea::cuckoofilter, k) "
                        "FROM generate_series(7, 40000, 13) k", [value]).fetchall()
    assert value[6] == 3 and counts[0][1] > 300
    assert [(key, count_copies(value, I(key))) for key, _ in counts] == counts


def encode_filter(*layers, options=(4, 500, 2)):
    """A value of layers (kind, width, window, length, data)."""
    body = struct.pack("<4sBBHQdHHHH8s", b"CKOF", 1, 0, len(layers), 10, 0.01, 8, *options,
                       b"numeric")
    body += b"".join(struct.pack("<BBHI", *layer[:4]) for layer in layers)
    body += b"".join(layer[4] for layer in layers)
    return body + struct.pack("<Q", B(body))


def make_table_layer(rows, bits=8, window=1, slots=b"\1", padding=bytes(7)):
    return 2, bits, window, rows, slots * (rows * bits) + padding


def make_exact_layer(hashes, counts=b""):
    data = struct.pack(f"<{len(hashes)}Q", *hashes) + counts
    return EXACT, len(counts) // len(hashes), 0, len(hashes), data


@pytest.mark.parametrize("value, expected_detail", [
    (encode_filter(options=(0, 500, 2)), "Bucket size is 0, expected 1 to 255"),
    (encode_filter(options=(256, 500, 2)), "Bucket size is 256"),
    (encode_filter(options=(4, 0, 2)), "Iteration limit is 0"),
    (encode_filter(options=(4, 1, 32769)), "Expansion is 32769"),
    (encode_filter(make_table_layer(1, bits=6)), "Fingerprint width is 6, expected 7 to 56"),
    (encode_filter(make_table_layer(1, bits=57)), "Fingerprint width is 57"),
    (encode_filter(make_table_layer(0)), "Layer length is 0"),
    (encode_filter(make_table_layer(2, window=0)), "Table window is 0"),
    (encode_filter(make_table_layer(2, window=3)), "Table window is 3, expected 1 to 2"),
    (encode_filter(make_table_layer(1), make_exact_layer([1])), "Layer kind is 1, expected 2"),
    (encode_filter((2, 56, 1, 2**32 - 1, b"")), "Input is 56 bytes, expected 240518168583"),
    (encode_filter(make_table_layer(2), make_table_layer(3, bits=9)), "Nesting of tables"),
    (encode_filter(make_table_layer(1), make_table_layer(3)), "Nesting of tables"),
    (encode_filter(make_table_layer(1, bits=9), make_table_layer(2)), "Nesting of tables"),
    (encode_filter(make_table_layer(1, padding=b"\1" + bytes(6))), "Table padding"),
    (encode_filter(*[make_table_layer(1)] * 256), "Table count is 256"),
    (encode_filter(make_exact_layer([2, 1])), "Order of exact hashes is invalid at byte offset 56"),
    (encode_filter(make_exact_layer([1, 2], b"\2\0")), "Count of an exact hash is 0"),
    (encode_filter(make_exact_layer([1], b"\2\0")), "Count width is 2, expected 1"),
], ids=lambda parameter: parameter if isinstance(parameter, str) else "")
def test_malformed_bodies_are_rejected(db, value, expected_detail):
    with pytest.raises(psycopg.errors.InvalidBinaryRepresentation, match=expected_detail):
        db.execute("SELECT %s::bytea::cuckoofilter", [value])


def test_an_overfull_table_takes_more_keys(db):
    value = encode_filter(make_table_layer(50, slots=b"\xff"), options=(4, 65535, 1))
    assert db.execute("SELECT bool_and(f @> k) FROM generate_series(1, 2000) k, cf_add_all("
                      "%s::bytea::cuckoofilter, ARRAY(SELECT generate_series(1, 2000))) f",
                      [value]).fetchone()[0]
