/*
 * The functions of group.h, one key at a time.  The including file first
 * defines test_line() and set_line().
 */
#ifndef BLOOMFILTER_CORE_SIMD_SCALAR_GROUP_H
#define BLOOMFILTER_CORE_SIMD_SCALAR_GROUP_H

#include "core/hash/xxh3.h"
#include "core/simd/group.h"

CORE_INLINE void
hash_group(const int64_t *values, uint64_t *hashes)
{
	for (int key = 0; key < GROUP_KEYS; key++)
		hashes[key] = compute_integer_hash(values[key]);
}

CORE_INLINE void
locate_group(BloomLayout layout, int line, const uint8_t *lines, const Word *hashes,
			 LineGroup *group)
{
	for (int key = 0; key < GROUP_KEYS; key++)
	{
		uint64_t pattern = derive_pattern(hashes[key]);

		for (int step = line; step > 0; step--)
			pattern = derive_pattern(pattern);
		group->patterns[key] = pattern;
		group->lines[key] = (uint8_t *) lines + get_line_offset(layout, hashes[key], pattern);
	}
}

CORE_INLINE uint64_t
test_group(const LineGroup *group, const LineGroup *later, unsigned bits)
{
	uint64_t found = 0;

	for (int key = 0; key < GROUP_KEYS; key++)
	{
		__builtin_prefetch(later->lines[key]);
		found |= (uint64_t) test_line(group->lines[key], group->patterns[key], bits) << (8 * key);
	}
	return found;
}

CORE_INLINE void
set_group(const LineGroup *group, const LineGroup *later, unsigned bits, uint64_t *counters)
{
	for (int key = 0; key < GROUP_KEYS; key++)
	{
		__builtin_prefetch(later->lines[key]);
		counters[0] += set_line(group->lines[key], group->patterns[key], bits);
	}
}

#endif
