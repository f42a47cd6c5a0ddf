/*
 * The format of Spark's BloomFilter.writeTo.  Integers are big-endian.
 *
 *	 4 bytes   version
 *	 4 bytes   hash count
 *	 4 bytes   seed, in version 2 only
 *	 4 bytes   word count, followed by that many 64-bit words
 */
#include "core/interop/formats.h"

#include "core/hash/murmur.h"

#define VERSION_1_HEADER_BYTES 12
#define VERSION_2_HEADER_BYTES 16
#define DEFAULT_SEED 0

/* Up to this many blocks, the second hash of a key reuses the mixed blocks of the first. */
#define MAX_REUSED_BLOCKS 64

void
parse_spark_header(HeaderReader *reader)
{
	InteropLayout *layout = reader->layout;

	reader->byte_order = BIG_ENDIAN_ORDER;
	if (!load_interop_header(reader, VERSION_1_HEADER_BYTES, 1))
		return;
	layout->version = read_interop_field(reader, "version", 4, SPARK_VERSION_1, SPARK_VERSION_2);

	uint32_t hash_count = read_interop_field(reader, "hash count", 4, 1, INT32_MAX);

	layout->seed = DEFAULT_SEED;
	layout->addressing = ADDRESSING_INT32;
	if (layout->version == SPARK_VERSION_2 &&
		load_interop_header(reader, VERSION_2_HEADER_BYTES, 1))
	{
		layout->seed = read_interop_field(reader, "seed", 4, 0, UINT32_MAX);
		layout->addressing = ADDRESSING_INVERT_NEGATIVE;
	}
	read_word_array(reader, hash_count);
}

size_t
write_spark_header(uint8_t *output, uint32_t version, uint32_t hash_count, uint32_t word_count)
{
	uint8_t *next = write_big_endian_32(write_big_endian_32(output, version), hash_count);

	assert(version == SPARK_VERSION_1 || version == SPARK_VERSION_2);
	if (version == SPARK_VERSION_2)
		next = write_big_endian_32(next, DEFAULT_SEED);
	return write_big_endian_32(next, word_count) - output;
}

/*
 * MurmurHash3_x86_32, except that each trailing byte is sign-extended and mixed as a whole
 * block.  If mixed_blocks is not NULL, it receives the mixed blocks, which no seed affects.
 */
CORE_INLINE uint32_t
compute_murmur(const uint8_t *bytes, size_t length, uint32_t seed, uint32_t *mixed_blocks)
{
	size_t whole_count = length / 4;
	uint32_t hash = seed;

	for (size_t i = 0; i < whole_count + length % 4; i++)
	{
		uint32_t mixed =
			mix_murmur3_block_32(i < whole_count ? read_block_32(bytes + 4 * i)
												 : (uint32_t) (int8_t) bytes[3 * whole_count + i]);

		if (mixed_blocks)
			mixed_blocks[i] = mixed;
		hash = update_murmur3_32(hash, mixed);
	}
	return finalize_murmur3_32(hash, length);
}

CORE_INLINE InteropHash
compute_hash(const InteropLayout *layout, const uint8_t *bytes, size_t length)
{
	size_t block_count = length / 4 + length % 4;
	uint32_t mixed_blocks[MAX_REUSED_BLOCKS];
	uint32_t first;
	uint32_t second;

	/* The first hash is the seed of the second. */
	if (block_count <= MAX_REUSED_BLOCKS)
	{
		second = first = compute_murmur(bytes, length, layout->seed, mixed_blocks);
		for (size_t i = 0; i < block_count; i++)
			second = update_murmur3_32(second, mixed_blocks[i]);
		second = finalize_murmur3_32(second, length);
	}
	else
	{
		first = compute_murmur(bytes, length, layout->seed, NULL);
		second = compute_murmur(bytes, length, first, NULL);
	}

	int64_t step = (int32_t) second;

	if (layout->version == SPARK_VERSION_1)
		return make_int32_hash(first, second);
	return (InteropHash){(int64_t) (int32_t) first * INT32_MAX + step, step};
}

InteropHash
hash_spark_bytes(const InteropLayout *layout, const uint8_t *bytes, size_t length)
{
	return compute_hash(layout, bytes, length);
}

/* Spark widens every integer type to a long, and hashes its eight little-endian bytes. */
InteropHash
hash_spark_integer(const InteropLayout *layout, int64_t key)
{
	return compute_hash(layout, (const uint8_t *) &key, sizeof(key));
}
