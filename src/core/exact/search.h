/*
 * Finding a hash among sorted ones.
 */
#ifndef BLOOMFILTER_CORE_EXACT_SEARCH_H
#define BLOOMFILTER_CORE_EXACT_SEARCH_H

#include "core/bytes.h"

#define NOT_FOUND SIZE_MAX

/* The index of `hash` among the `count` at `offset`, or NOT_FOUND.  Normally reads one slice. */
extern size_t search_hashes(const ByteSource *source, size_t offset, size_t count, uint64_t hash);

/* The index of the last hash that is not above `hash`, or zero if all are. */
CORE_INLINE size_t
find_floor_index(const Word *sorted, size_t count, uint64_t hash)
{
	size_t index = 0;

	while (count > 1)
	{
		size_t half = count / 2;

		index += sorted[index + half] <= hash ? half : 0;
		count -= half;
	}
	return index;
}

#endif
