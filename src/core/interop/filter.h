/*
 * Opening and probing a filter in any foreign format, in memory or by slices.
 */
#ifndef BLOOMFILTER_CORE_INTEROP_FILTER_H
#define BLOOMFILTER_CORE_INTEROP_FILTER_H

#include "core/interop/formats.h"

/* Sets *layout and returns true, or sets *error.  Every probe of a valid layout is in bounds. */
extern bool parse_interop_filter(InteropFormat format, const ByteSource *source,
								 InteropLayout *layout, InteropError *error);

/* Compares the first and the last end_size of `size` bytes. */
CORE_INLINE bool
are_ends_equal(const uint8_t *a, const uint8_t *b, size_t size, size_t end_size)
{
	assert(end_size <= size);
	return memcmp(a, b, end_size) == 0 &&
		   memcmp(a + size - end_size, b + size - end_size, end_size) == 0;
}

/* Whether the source has the size and the header that the layout was parsed from. */
CORE_INLINE bool
matches_interop_layout(const InteropLayout *layout, const ByteSource *source)
{
	size_t header_size = layout->header_size;

	if (layout->size == 0 || layout->size != source->size)
		return false;

	const uint8_t *header = read_source(source, 0, header_size);

	/* Constant sizes avoid a call for a short header. */
	if (header_size <= 8)
		return are_ends_equal(layout->header, header, header_size, 4);
	if (header_size <= 16)
		return are_ends_equal(layout->header, header, header_size, 8);
	return memcmp(layout->header, header, header_size) == 0;
}

/* Whether some layer has all the bits of the hash. */
extern bool probe_interop_hash(const InteropLayout *layout, const ByteSource *source,
							   InteropHash hash);

/* Sets found[i] to probe_interop_hash of hashes[i], and overlaps the cache misses. */
extern void probe_interop_batch(const InteropLayout *layout, const ByteSource *source,
								const InteropHash *hashes, size_t count, bool *found);

#endif
