/*
 * The variants of Austin Appleby's MurmurHash that the foreign formats use.  They are
 * inline, so that a constant length removes their loops.
 */
#ifndef BLOOMFILTER_CORE_HASH_MURMUR_H
#define BLOOMFILTER_CORE_HASH_MURMUR_H

#include "core/bytes.h"

#define MURMUR2_32_MULTIPLIER UINT32_C(0x5BD1E995)
#define MURMUR2_64_MULTIPLIER UINT64_C(0xC6A4A7935BD1E995)
#define MURMUR3_LOW_MULTIPLIER UINT64_C(0x87C37B91114253D5)
#define MURMUR3_HIGH_MULTIPLIER UINT64_C(0x4CF5AD432745937F)

typedef struct Hash128
{
	uint64_t low;
	uint64_t high;
} Hash128;

CORE_INLINE uint32_t
rotate_left_32(uint32_t value, int bit_count)
{
	return value << bit_count | value >> (32 - bit_count);
}

CORE_INLINE uint64_t
rotate_left_64(uint64_t value, int bit_count)
{
	return value << bit_count | value >> (64 - bit_count);
}

CORE_INLINE uint32_t
read_block_32(const uint8_t *bytes)
{
	uint32_t block;

	memcpy(&block, bytes, sizeof(block));
	return block;
}

/* The last tail_length bytes (1 to 8) of an input, as a little-endian integer. */
CORE_INLINE uint64_t
read_tail(const uint8_t *bytes, size_t length, size_t tail_length)
{
	const uint8_t *end = bytes + length;
	const uint8_t *tail = end - tail_length;

	if (length >= sizeof(Word))
		return *(const Word *) (end - sizeof(Word)) >> (64 - 8 * tail_length);

	/* These loads overlap, which avoids a loop. */
	if (tail_length >= 4)
		return read_block_32(tail) | (uint64_t) read_block_32(end - 4) << 8 * (tail_length - 4);
	return tail[0] | (uint64_t) tail[tail_length / 2] << 8 * (tail_length / 2) |
		   (uint64_t) end[-1] << 8 * (tail_length - 1);
}

/* MurmurHash2. */
CORE_INLINE uint32_t
compute_murmur2_32(const uint8_t *bytes, size_t length, uint32_t seed)
{
	uint32_t hash = seed ^ (uint32_t) length;

	for (size_t offset = 0; offset + 4 <= length; offset += 4)
	{
		uint32_t block = read_block_32(bytes + offset) * MURMUR2_32_MULTIPLIER;

		hash = hash * MURMUR2_32_MULTIPLIER ^ (block ^ block >> 24) * MURMUR2_32_MULTIPLIER;
	}
	if (length % 4 > 0)
		hash = (hash ^ (uint32_t) read_tail(bytes, length, length % 4)) * MURMUR2_32_MULTIPLIER;
	hash = (hash ^ hash >> 13) * MURMUR2_32_MULTIPLIER;
	return hash ^ hash >> 15;
}

/* MurmurHash64A. */
CORE_INLINE uint64_t
compute_murmur2_64(const uint8_t *bytes, size_t length, uint64_t seed)
{
	uint64_t hash = seed ^ length * MURMUR2_64_MULTIPLIER;

	for (size_t offset = 0; offset + 8 <= length; offset += 8)
	{
		uint64_t block = *(const Word *) (bytes + offset) * MURMUR2_64_MULTIPLIER;

		hash = (hash ^ (block ^ block >> 47) * MURMUR2_64_MULTIPLIER) * MURMUR2_64_MULTIPLIER;
	}
	if (length % 8 > 0)
		hash = (hash ^ read_tail(bytes, length, length % 8)) * MURMUR2_64_MULTIPLIER;
	hash = (hash ^ hash >> 47) * MURMUR2_64_MULTIPLIER;
	return hash ^ hash >> 47;
}

/* The three steps of MurmurHash3_x86_32.  Spark applies them in its own way. */
CORE_INLINE uint32_t
mix_murmur3_block_32(uint32_t block)
{
	return rotate_left_32(block * 0xCC9E2D51, 15) * 0x1B873593;
}

CORE_INLINE uint32_t
update_murmur3_32(uint32_t hash, uint32_t mixed_block)
{
	return rotate_left_32(hash ^ mixed_block, 13) * 5 + 0xE6546B64;
}

CORE_INLINE uint32_t
finalize_murmur3_32(uint32_t hash, size_t length)
{
	hash ^= (uint32_t) length;
	hash = (hash ^ hash >> 16) * 0x85EBCA6B;
	hash = (hash ^ hash >> 13) * 0xC2B2AE35;
	return hash ^ hash >> 16;
}

CORE_INLINE uint64_t
mix_murmur3_low_block(uint64_t block)
{
	return rotate_left_64(block * MURMUR3_LOW_MULTIPLIER, 31) * MURMUR3_HIGH_MULTIPLIER;
}

CORE_INLINE uint64_t
mix_murmur3_high_block(uint64_t block)
{
	return rotate_left_64(block * MURMUR3_HIGH_MULTIPLIER, 33) * MURMUR3_LOW_MULTIPLIER;
}

CORE_INLINE uint64_t
finalize_murmur3_word(uint64_t word)
{
	word = (word ^ word >> 33) * UINT64_C(0xFF51AFD7ED558CCD);
	word = (word ^ word >> 33) * UINT64_C(0xC4CEB9FE1A85EC53);
	return word ^ word >> 33;
}

CORE_INLINE Hash128
combine_murmur3_halves(uint64_t low, uint64_t high)
{
	return (Hash128){low + high, low + 2 * high};
}

/* MurmurHash3_x64_128 with seed 0. */
CORE_INLINE Hash128
compute_murmur3_128(const uint8_t *bytes, size_t length)
{
	Hash128 hash = {0, 0};
	size_t tail_length = length % sizeof(Hash128);

	for (size_t offset = 0; offset < length - tail_length; offset += sizeof(Hash128))
	{
		const Word *blocks = (const Word *) (bytes + offset);

		hash.low = rotate_left_64(hash.low ^ mix_murmur3_low_block(blocks[0]), 27) + hash.high;
		hash.low = hash.low * 5 + 0x52DCE729;
		hash.high = rotate_left_64(hash.high ^ mix_murmur3_high_block(blocks[1]), 31) + hash.low;
		hash.high = hash.high * 5 + 0x38495AB5;
	}
	if (tail_length > sizeof(Word))
	{
		hash.low ^= mix_murmur3_low_block(*(const Word *) (bytes + length - tail_length));
		hash.high ^= mix_murmur3_high_block(read_tail(bytes, length, tail_length - sizeof(Word)));
	}
	else if (tail_length > 0)
		hash.low ^= mix_murmur3_low_block(read_tail(bytes, length, tail_length));
	hash = combine_murmur3_halves(hash.low ^ length, hash.high ^ length);
	return combine_murmur3_halves(finalize_murmur3_word(hash.low),
								  finalize_murmur3_word(hash.high));
}

#endif
