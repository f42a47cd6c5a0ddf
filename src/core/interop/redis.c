/*
 * The format of RedisBloom's BF.SCANDUMP, from release 2.2.1: the data of all replies,
 * concatenated.  Integers are little-endian.
 *
 *	 8 bytes   item count
 *	 4 bytes   layer count
 *	 4 bytes   options
 *	 4 bytes   expansion
 *
 * A descriptor for each layer follows, and then each layer's bit array.
 *
 *	 8 bytes   byte count
 *	 8 bytes   bit count
 *	24 bytes   item count, error rate and bits per item
 *	 4 bytes   hash count
 *	 8 bytes   capacity
 *	 1 byte    size exponent: if not 0, the bit count is 2 to this power
 */
#include "core/interop/formats.h"

#include "core/hash/murmur.h"

#define FIXED_HEADER_BYTES 20
#define DESCRIPTOR_BYTES 53

#define OPTION_64_BIT_HASH 4
#define ALL_OPTIONS 15

#define SEED_32 UINT32_C(0x9747B28C)
#define SEED_64 UINT64_C(0xC6A4A7935BD1E995)

/* Each layer has half the error rate of the one before, so a double underflows before this. */
#define MAX_LAYER_COUNT 2048

/* With MAX_LAYER_COUNT, this keeps the total size from overflowing. */
#define MAX_LAYER_BYTES (UINT64_C(1) << 48)

/* Appends the next descriptor's bit array at *size, and advances *size. */
static InteropLayer
read_descriptor(HeaderReader *reader, uint64_t *size)
{
	uint64_t offset = *size;
	uint64_t byte_count = read_interop_field(reader, "byte count", 8, 1, MAX_LAYER_BYTES);
	bool has_exponent =
		!reader->has_error && reader->layout->header[reader->offset + DESCRIPTOR_BYTES - 9] != 0;

	/* Before 2.2, a layer with a size exponent had a bit count of 0. */
	uint64_t bit_count = read_interop_field(reader, "bit count", 8, !has_exponent, byte_count * 8);

	reader->offset += 24;

	uint32_t hash_count = read_interop_field(reader, "hash count", 4, 1, INT32_MAX);

	reader->offset += 8;

	uint64_t exponent =
		read_interop_field(reader, "size exponent", 1, 0, 63 - __builtin_clzll(byte_count * 8));

	*size += byte_count;
	return make_interop_layer(offset, has_exponent ? UINT64_C(1) << exponent : bit_count,
							  hash_count);
}

void
parse_redis_header(HeaderReader *reader)
{
	InteropLayout *layout = reader->layout;

	reader->byte_order = LITTLE_ENDIAN_ORDER;
	if (!load_interop_header(reader, FIXED_HEADER_BYTES, 0))
		return;
	reader->offset = 8;

	uint32_t layer_count = read_interop_field(reader, "layer count", 4, 1, MAX_LAYER_COUNT);
	uint64_t size = FIXED_HEADER_BYTES + (uint64_t) layer_count * DESCRIPTOR_BYTES;

	layout->version = read_interop_field(reader, "options", 4, 0, ALL_OPTIONS);
	layout->addressing = ADDRESSING_UNSIGNED;
	if (!load_interop_header(reader, size, layer_count))
		return;
	reader->offset = FIXED_HEADER_BYTES;
	for (uint32_t i = 0; i < layer_count; i++)
		layout->layers[i] = read_descriptor(reader, &size);
	check_interop_size(reader, size);
}

InteropHash
hash_redis_bytes(const InteropLayout *layout, const uint8_t *bytes, size_t length)
{
	if (layout->version & OPTION_64_BIT_HASH)
	{
		uint64_t start = compute_murmur2_64(bytes, length, SEED_64);

		return (InteropHash){start, compute_murmur2_64(bytes, length, start)};
	}

	uint32_t start = compute_murmur2_32(bytes, length, SEED_32);

	return (InteropHash){start, compute_murmur2_32(bytes, length, start)};
}

/* The eight decimal digits of a value below 10^8, one in each byte, most significant first. */
CORE_INLINE uint64_t
split_digits(uint64_t value)
{
	/* Each step divides all lanes at once, by 10^4, 100 and 10, and doubles their number. */
	uint64_t quads = value / 10000 | value % 10000 << 32;
	uint64_t hundreds = quads * 10486 >> 20 & UINT64_C(0x0000007F0000007F);
	uint64_t pairs = hundreds | (quads - hundreds * 100) << 16;
	uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000F000F000F000F);

	return tens | (pairs - tens * 10) << 8;
}

/* Redis clients send an integer as decimal text. */
InteropHash
hash_redis_integer(const InteropLayout *layout, int64_t key)
{
	uint64_t magnitude = key < 0 ? -(uint64_t) key : (uint64_t) key;
	Word text[3];
	Word *word = text + 3;
	uint64_t digits;

	do
	{
		digits = split_digits(magnitude % 100000000);
		*--word = digits | UINT64_C(0x3030303030303030);
	} while ((magnitude /= 100000000) > 0);

	/* Skip the leading zeros, but not the last digit. */
	uint8_t *start = (uint8_t *) word + __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	if (key < 0)
		*--start = '-';
	return hash_redis_bytes(layout, start, (uint8_t *) (text + 3) - start);
}
