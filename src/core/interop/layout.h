/*
 * The parsed header of a filter in a foreign format, and the helpers of the parsers.
 *
 * Every format is one or more bit arrays with double hashing: position i of a key is
 * start + i * step modulo 2^64, and selects one bit of each array.  The formats differ in
 * the header, the hash function and InteropAddressing.
 */
#ifndef BLOOMFILTER_CORE_INTEROP_LAYOUT_H
#define BLOOMFILTER_CORE_INTEROP_LAYOUT_H

#include "core/bytes.h"
#include "core/host.h"

typedef struct InteropHash
{
	uint64_t start;
	uint64_t step;
} InteropHash;

/* How a position becomes the number that is taken modulo the bit count. */
typedef enum InteropAddressing
{
	/* Java's formats, whose bit arrays are big-endian 64-bit words. */
	ADDRESSING_CLEAR_SIGN,		/* the lower 63 bits */
	ADDRESSING_INVERT_NEGATIVE, /* inverted if negative */
	ADDRESSING_INT32,			/* the upper 32 bits, inverted if negative */

	ADDRESSING_UNSIGNED, /* all 64 bits, in an array of bytes */
} InteropAddressing;

/* Calls an inline function with the addressing as a constant first argument. */
#define CALL_WITH_ADDRESSING(function, addressing, ...)                                            \
	((addressing) == ADDRESSING_CLEAR_SIGN ? function(ADDRESSING_CLEAR_SIGN, __VA_ARGS__)          \
	 : (addressing) == ADDRESSING_INVERT_NEGATIVE                                                  \
		 ? function(ADDRESSING_INVERT_NEGATIVE, __VA_ARGS__)                                       \
	 : (addressing) == ADDRESSING_INT32 ? function(ADDRESSING_INT32, __VA_ARGS__)                  \
										: function(ADDRESSING_UNSIGNED, __VA_ARGS__))

typedef struct InteropLayer
{
	size_t offset; /* of the bit array in the filter */
	uint64_t bit_count;
	uint64_t reciprocal; /* UINT64_MAX / bit_count */
	uint32_t hash_count;
} InteropLayer;

/* Initialize it to {.arena = ...}.  One layout can be reused for any number of filters. */
typedef struct InteropLayout
{
	Arena *arena;
	size_t size;	  /* of the filter; 0 unless the layout is valid */
	uint32_t version; /* Guava's strategy, Spark's version or RedisBloom's options */
	uint32_t seed;
	InteropAddressing addressing;
	uint32_t layer_count;
	InteropLayer *layers;
	size_t header_size;
	uint8_t *header; /* a copy */
	size_t allocated_size;
} InteropLayout;

typedef enum InteropErrorCode
{
	INTEROP_TRUNCATED_HEADER, /* the input has `value` bytes, and the header has `minimum` */
	INTEROP_SIZE_MISMATCH,	  /* the input has `value` bytes, and its header describes `minimum` */
	INTEROP_INVALID_FIELD,	  /* `field` at `offset` is `value`, outside `minimum` to `maximum` */
} InteropErrorCode;

typedef struct InteropError
{
	InteropErrorCode code;
	const char *field;
	size_t offset;
	uint64_t value;
	uint64_t minimum;
	uint64_t maximum;
} InteropError;

typedef enum ByteOrder
{
	LITTLE_ENDIAN_ORDER,
	BIG_ENDIAN_ORDER,
} ByteOrder;

/* Reads the fields of a header in order.  After an error it keeps that error, and reads none. */
typedef struct HeaderReader
{
	const ByteSource *source;
	InteropLayout *layout;
	ByteOrder byte_order;
	size_t offset;
	bool has_error;
	InteropError error;
} HeaderReader;

/* Extends the header to header_size bytes, with layer_count layers.  False after any error. */
extern bool load_interop_header(HeaderReader *reader, size_t header_size, uint32_t layer_count);

/* The next unsigned field, of `width` bytes.  After any error, it returns `minimum`. */
extern uint64_t read_interop_field(HeaderReader *reader, const char *field, size_t width,
								   uint64_t minimum, uint64_t maximum);

/* Records an error unless the input has exactly `size` bytes. */
extern void check_interop_size(HeaderReader *reader, uint64_t size);

/* Reads what ends Guava's and Spark's headers: the number of big-endian words that follow. */
extern void read_word_array(HeaderReader *reader, uint32_t hash_count);

extern uint8_t *write_big_endian_32(uint8_t *output, uint32_t value);

CORE_INLINE InteropLayer
make_interop_layer(size_t offset, uint64_t bit_count, uint32_t hash_count)
{
	return (InteropLayer){offset, bit_count, UINT64_MAX / bit_count, hash_count};
}

/* Positions first + step, first + 2 * step, ... in 32-bit arithmetic, for ADDRESSING_INT32. */
CORE_INLINE InteropHash
make_int32_hash(uint32_t first, uint32_t step)
{
	return (InteropHash){(uint64_t) (first + step) << 32, (uint64_t) step << 32};
}

CORE_INLINE uint64_t
get_bit_index(InteropAddressing addressing, const InteropLayer *layer, uint64_t position)
{
	uint64_t dividend = position;

	if (addressing == ADDRESSING_CLEAR_SIGN)
		dividend &= INT64_MAX;
	else if (addressing != ADDRESSING_UNSIGNED)
		dividend ^= (uint64_t) ((int64_t) position >> 63);
	if (addressing == ADDRESSING_INT32)
		dividend >>= 32;

	/* Barrett reduction: the quotient is exact or too small by one. */
	uint64_t quotient = (uint64_t) ((__uint128_t) dividend * layer->reciprocal >> 64);
	uint64_t remainder = dividend - quotient * layer->bit_count;

	return min_size(remainder, remainder - layer->bit_count);
}

CORE_INLINE size_t
get_byte_index(InteropAddressing addressing, uint64_t bit_index)
{
	return bit_index / 8 ^ (addressing == ADDRESSING_UNSIGNED ? 0 : sizeof(Word) - 1);
}

#endif
