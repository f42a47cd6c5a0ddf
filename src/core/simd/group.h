/*
 * The batch kernels process keys in groups of eight.  Each instruction set
 * defines these functions, or includes scalar_group.h for them:
 *
 *	hash_group()	hashes 8 integers; `hashes` may be `values`
 *	locate_group()	fills a LineGroup with line number `line` of 8 hashes
 *	test_group()	returns 8 bytes: 1 if that key's line has all of its bits, else 0
 *	set_group()		sets the bits, and raises the sum of 8 counters by the number newly set
 *
 * The last two also prefetch the lines of a later group.
 */
#ifndef BLOOMFILTER_CORE_SIMD_GROUP_H
#define BLOOMFILTER_CORE_SIMD_GROUP_H

#include "core/simd/kernels.h"

#define GROUP_KEYS 8

/* XXH3's constants for 8 bytes, its default secret and no seed.  xxHash does not export them. */
#define XXH3_INTEGER_KEY UINT64_C(0xC73AB174C5ECD5A2)
#define XXH3_INTEGER_MULTIPLIER UINT64_C(0x9FB21C651E98DF25)

/* One line for each key of a group. */
typedef struct __attribute__((aligned(LINE_BYTES))) LineGroup
{
	uint8_t *lines[GROUP_KEYS];
	union
	{
		uint64_t patterns[GROUP_KEYS];

		/*
		 * Vector code decodes each pattern to one byte per word: the left shift
		 * that moves the key's bit to bit 63, or 255 if it has none in that word.
		 */
		uint8_t shifts[GROUP_KEYS][LINE_WORDS];
	};
} LineGroup;

/* Each byte is 1 if that byte of `counts` equals `maximum`, which none exceeds, and else 0. */
CORE_INLINE uint64_t
find_maximal_bytes(uint64_t counts, unsigned maximum)
{
	return ((counts + REPEAT_BYTE(128 - maximum)) >> 7) & REPEAT_BYTE(1);
}

#endif
