"""Probes a bloomfilter in an application, as docs/format.md describes. It needs only xxhash."""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from datetime import date, datetime, timedelta, timezone
from typing import Any, Tuple, Union
from uuid import UUID

from xxhash import xxh3_64_intdigest as xxh3

# A tuple is a composite key. Its fields are keys or None.
Key = Union[int, str, bytes, UUID, date, datetime, Tuple[Any, ...]]

HEADER = struct.Struct("<4sBBHQdH6x")
DESCRIPTOR = struct.Struct("<BBBBI")
EPOCH = datetime(2000, 1, 1)
MICROSECOND = timedelta(microseconds=1)


def hash_integers(*numbers: int) -> int:
    return xxh3(b"".join((number % 2**64).to_bytes(8, "little") for number in numbers))


def hash_key(key: Key) -> tuple[str, int]:
    """Returns a regular expression for the key's type, and its hash."""
    if isinstance(key, int):
        if not -2**63 <= key < 2**63:
            raise TypeError("this reader does not hash integers outside the bigint range")
        return "boolean" if isinstance(key, bool) else "numeric", hash_integers(key)
    if isinstance(key, str):
        return "text", xxh3(key.rstrip(" ").encode())
    if isinstance(key, bytes):
        return "bytea", xxh3(key)
    if isinstance(key, UUID):
        return "uuid", xxh3(key.bytes)
    if isinstance(key, datetime):
        is_aware = key.tzinfo is not None
        elapsed = key - EPOCH.replace(tzinfo=timezone.utc if is_aware else None)
        return "timestamptz" if is_aware else "timestamp", hash_integers(elapsed // MICROSECOND)
    if isinstance(key, date):
        return "date", hash_integers((key - EPOCH.date()).days)
    if isinstance(key, tuple):
        field_types, chain = [], 0
        for field in key:
            if field is None:
                field_type, chain = "[^,()]+", hash_integers(chain)
            else:
                field_type, field_hash = hash_key(field)
                chain = hash_integers(chain, field_hash)
            field_types.append(field_type)
        return rf"\({','.join(field_types)}\)", chain
    raise TypeError(f"this reader does not hash a {type(key).__name__}")


def multiply_and_fold(a: int, b: int) -> int:
    high, low = divmod(a * b, 2**64)
    return high ^ low


# Each layer class takes the fields of its descriptor, and the bytes from its data on. It sets
# `size` to the length of its data. memoryview.cast needs a little-endian CPU, as x86 and ARM are.
class ExactLayer:
    def __init__(self, _1: int, _2: int, _3: int, count: int, data: memoryview) -> None:
        self.size = 8 * count
        self.hashes = data[:self.size].cast("Q")

    def contains_hash(self, key_hash: int) -> bool:
        index = bisect_left(self.hashes, key_hash)
        return index < len(self.hashes) and self.hashes[index] == key_hash


class BitArrayLayer:
    def __init__(self, page_lines: int, key_lines: int, line_bits: int, pages: int,
                 data: memoryview) -> None:
        self.pages, self.page_lines = pages, page_lines
        self.key_lines, self.line_bits = key_lines, line_bits
        self.size = 64 * page_lines * pages
        self.words = data[:self.size].cast("Q")

    def contains_hash(self, key_hash: int) -> bool:
        page = (key_hash >> 32) * self.pages >> 32
        pattern = key_hash
        for _ in range(self.key_lines):
            product = pattern * 0x9E3779B97F4A7C15 % 2**64
            pattern = product ^ product >> 32
            line = page * self.page_lines + ((pattern >> 51) * self.page_lines >> 13)
            for step in range(self.line_bits):
                word = ((pattern >> 48) + step) % 8
                if not self.words[8 * line + word] >> (pattern >> 6 * word) % 64 & 1:
                    return False
        return True


class SparseLayer:
    def __init__(self, prefix_bits: int, partition_bits: int, _3: int, words: int,
                 data: memoryview) -> None:
        self.prefix_bits = prefix_bits
        self.remainder_bits = prefix_bits - partition_bits - 5
        self.size = 8 * words
        self.data = data

    def contains_hash(self, key_hash: int) -> bool:
        high_bits, remainder = divmod(key_hash >> 64 - self.prefix_bits, 2**self.remainder_bits)
        partition, bucket = divmod(high_bits, 32)
        start, end = struct.unpack_from("<II", self.data, 4 + 4 * partition)
        bits = int.from_bytes(self.data[start:end], "little")
        position = zero_count = 0
        while zero_count <= bucket + 1:
            if not bits >> position & 1:
                zero_count += 1
            elif zero_count == bucket + 1:
                index = position - zero_count
                first_bit = 8 * (end - start) - (index + 1) * self.remainder_bits
                if (bits >> first_bit) % 2**self.remainder_bits == remainder:
                    return True
            position += 1
        return False


class StaticLayer:
    def __init__(self, prefix_bits: int, eighths: int, overhead: int, count: int,
                 data: memoryview) -> None:
        self.unused_bits = 64 - prefix_bits
        self.segments = -(-count // 32768)
        self.starts = -(-count * (512 + overhead) // (8192 * self.segments))
        self.columns = eighths // 8
        self.wide = -(-self.segments * (eighths % 8) // 8)
        word_count = (self.segments * self.columns + self.wide) * (self.starts + 7)
        self.size = -(-word_count // 4) * 8 + 16
        self.words = data[:self.size].cast("H")

    def contains_hash(self, key_hash: int) -> bool:
        prefix = key_hash >> self.unused_bits << self.unused_bits
        segment, fraction = divmod((prefix >> 32) * self.segments, 2**32)
        width = self.columns + (segment < self.wide)
        first = ((segment * self.columns + min(segment, self.wide)) * (self.starts + 7)
                 + (fraction * self.starts >> 32) * width)
        mixed = multiply_and_fold(prefix, 0x9E3779B185EBCA87)
        coefficients = (multiply_and_fold(mixed, 0xC2B2AE3D27D4EB4F)
                        | multiply_and_fold(mixed, 0x165667B19E3779F9) << 64)
        fingerprint = multiply_and_fold(mixed, 0x85EBCA77C2B2AE63)
        for column in range(width):
            rows = sum(self.words[first + i * width + column] << 16 * i for i in range(8))
            if bin(rows & coefficients).count("1") % 2 != fingerprint >> column & 1:
                return False
        return True


Layer = Union[ExactLayer, BitArrayLayer, SparseLayer, StaticLayer]
LAYER_CLASSES: dict[int, type[Layer]] = {
    1: ExactLayer, 2: BitArrayLayer, 3: SparseLayer, 4: StaticLayer}


class BloomFilter:
    """Parses the bytes of `filter::bytea`. `key in filter` returns what bf_contains does."""

    def __init__(self, external: bytes) -> None:
        body, checksum = memoryview(external)[:-8], int.from_bytes(external[-8:], "little")
        if body[:5] not in (b"BLMF\x01", b"BLMF\x02") or xxh3(body) != checksum:
            raise ValueError("not a complete bloomfilter of format version 1 or 2")
        _, _, _, layer_count, self.capacity, self.error_rate, name_size = HEADER.unpack_from(body)
        descriptors = HEADER.size + name_size
        name = bytes(body[HEADER.size:descriptors]).rstrip(b"\0").decode("ascii")
        self.key_type = name.partition(";labels ")[0]
        self.layers: list[Layer] = []
        offset = descriptors + layer_count * DESCRIPTOR.size
        for kind, byte_1, byte_2, byte_3, count in DESCRIPTOR.iter_unpack(body[descriptors:offset]):
            if kind not in LAYER_CLASSES:
                raise ValueError(f"a layer has the unknown kind {kind}")
            self.layers.append(LAYER_CLASSES[kind](byte_1, byte_2, byte_3, count, body[offset:]))
            offset += self.layers[-1].size
        if offset != len(body):
            raise ValueError(f"the layers end at byte {offset}, expected {len(body)}")

    def __contains__(self, key: Key) -> bool:
        type_pattern, key_hash = hash_key(key)
        if self.key_type and not re.fullmatch(type_pattern, self.key_type):
            raise TypeError(f"cannot probe a filter of {self.key_type} keys for {key!r}")
        return any(layer.contains_hash(key_hash) for layer in self.layers)
