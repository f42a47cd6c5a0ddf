/*
 * The hash of a key's canonical bytes: XXH3, inlined.  Part of the format.
 */
#ifndef BLOOMFILTER_CORE_HASH_XXH3_H
#define BLOOMFILTER_CORE_HASH_XXH3_H

#include "core/bytes.h"

#ifndef XXH_INLINE_ALL
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#if XXH_VERSION_NUMBER < 800
#error "xxHash 0.8.0 or later is required: earlier versions of XXH3 compute different hashes"
#endif

/* Flattened, so that a constant length picks XXH3's short path at compile time. */
#define HASH_INLINE static inline __attribute__((flatten))

static inline uint64_t
compute_bytes_hash(const void *bytes, size_t length)
{
	return XXH3_64bits(bytes, length);
}

HASH_INLINE uint64_t
compute_integer_hash(int64_t value)
{
	/* XXH3 reads eight bytes as two halves; in this form GCC can vectorize a loop of calls. */
	uint32_t halves[2] = {(uint32_t) value, (uint32_t) ((uint64_t) value >> 32)};

	return XXH3_64bits(halves, sizeof(halves));
}

HASH_INLINE uint64_t
compute_pair_hash(uint64_t first, uint64_t second)
{
	uint64_t pair[2] = {first, second};

	return XXH3_64bits(pair, sizeof(pair));
}

#endif
