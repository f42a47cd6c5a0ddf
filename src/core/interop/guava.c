/*
 * The format of Guava's BloomFilter.writeTo.  Integers are big-endian.
 *
 *	 1 byte    strategy
 *	 1 byte    hash count
 *	 4 bytes   word count, followed by that many 64-bit words
 */
#include "core/interop/formats.h"

#include "core/hash/murmur.h"

#define HEADER_BYTES 6

void
parse_guava_header(HeaderReader *reader)
{
	InteropLayout *layout = reader->layout;

	reader->byte_order = BIG_ENDIAN_ORDER;
	if (!load_interop_header(reader, HEADER_BYTES, 1))
		return;
	layout->version =
		read_interop_field(reader, "strategy", 1, GUAVA_STRATEGY_32, GUAVA_STRATEGY_64);
	layout->addressing =
		layout->version == GUAVA_STRATEGY_64 ? ADDRESSING_CLEAR_SIGN : ADDRESSING_INT32;
	read_word_array(reader, read_interop_field(reader, "hash count", 1, 1, UINT8_MAX));
}

size_t
write_guava_header(uint8_t *output, uint32_t version, uint32_t hash_count, uint32_t word_count)
{
	assert(version <= GUAVA_STRATEGY_64 && hash_count <= UINT8_MAX);
	output[0] = (uint8_t) version;
	output[1] = (uint8_t) hash_count;
	return write_big_endian_32(output + 2, word_count) - output;
}

CORE_INLINE InteropHash
compute_hash(const InteropLayout *layout, const uint8_t *bytes, size_t length)
{
	Hash128 hash = compute_murmur3_128(bytes, length);

	if (layout->version == GUAVA_STRATEGY_64)
		return (InteropHash){hash.low, hash.high};
	return make_int32_hash((uint32_t) hash.low, (uint32_t) (hash.low >> 32));
}

InteropHash
hash_guava_bytes(const InteropLayout *layout, const uint8_t *bytes, size_t length)
{
	return compute_hash(layout, bytes, length);
}

/* Funnels.longFunnel() writes eight little-endian bytes. */
InteropHash
hash_guava_integer(const InteropLayout *layout, int64_t key)
{
	return compute_hash(layout, (const uint8_t *) &key, sizeof(key));
}
