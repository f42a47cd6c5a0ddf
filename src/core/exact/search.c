#include "core/exact/search.h"

#include <math.h>

/* The most hashes to fetch at once: past this, a second small read is cheaper. */
#define MAX_SLICE_HASHES 1536

/* Reads a window around the interpolated position, and again if the hash lies outside it. */
size_t
search_hashes(const ByteSource *source, size_t offset, size_t count, uint64_t hash)
{
	size_t low = 0;
	size_t high = count;
	uint64_t low_hash = 0;
	uint64_t high_hash = UINT64_MAX;

	for (int reads = 0; low < high; reads++)
	{
		double span = (double) (high - low);
		/* Crafted hashes can defeat interpolation, but not bisection. */
		double fraction =
			reads < 4 ? (double) (hash - low_hash) / ((double) (high_hash - low_hash) + 1) : 0.5;
		size_t guess = low + (size_t) (fraction * (span - 1));
		size_t radius = 16 + (size_t) (3 * sqrt(span * fraction * (1 - fraction)));

		radius = min_size(radius, MAX_SLICE_HASHES / 2);

		size_t first = guess - min_size(radius, guess - low);
		size_t length = min_size(high, guess + radius) - first;
		const Word *window = (const Word *) read_source(source, offset + first * sizeof(Word),
														length * sizeof(Word));

		if (hash < window[0])
		{
			high = first;
			high_hash = window[0];
		}
		else if (hash > window[length - 1])
		{
			low = first + length;
			low_hash = window[length - 1];
		}
		else
		{
			size_t index = find_floor_index(window, length, hash);

			return window[index] == hash ? first + index : NOT_FOUND;
		}
	}
	return NOT_FOUND;
}
