/*
 * Reading stored bytes, which may be unaligned and need not all be in memory.
 */
#ifndef BLOOMFILTER_CORE_BYTES_H
#define BLOOMFILTER_CORE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "bloomfilter probes its little-endian format in place, and needs a little-endian CPU"
#endif

#define CORE_INLINE static inline __attribute__((always_inline))

/* A 64-bit word at any address. */
typedef uint64_t __attribute__((aligned(1), may_alias)) Word;

/* A value of which the first `present` bytes are in memory, and the rest can be fetched. */
typedef struct ByteSource
{
	const uint8_t *bytes;
	size_t present;
	size_t size;
	const uint8_t *(*fetch)(const struct ByteSource *source, size_t offset, size_t length);
} ByteSource;

CORE_INLINE ByteSource
make_memory_source(const void *bytes, size_t size)
{
	return (ByteSource){.bytes = (const uint8_t *) bytes, .present = size, .size = size};
}

CORE_INLINE bool
is_source_in_memory(const ByteSource *source)
{
	return source->present == source->size;
}

/* The range must lie within the value.  Fetched bytes are valid until the next read. */
CORE_INLINE const uint8_t *
read_source(const ByteSource *source, size_t offset, size_t length)
{
	if (__builtin_expect(offset + length <= source->present, 1))
		return source->bytes + offset;
	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a whole source never gets here. */
	return source->fetch(source, offset, length);
}

CORE_INLINE size_t
min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

CORE_INLINE size_t
max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

#endif
