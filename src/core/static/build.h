/*
 * Builds a static layer from sorted hash prefixes, in one pass and with under
 * 1 MB of memory besides the result.
 */
#ifndef BLOOMFILTER_CORE_STATIC_BUILD_H
#define BLOOMFILTER_CORE_STATIC_BUILD_H

#include "core/host.h"
#include "core/static/ribbon.h"

/*
 * An iterator over hashes in ascending order of their first prefix_bits bits.
 * The other bits are ignored.  A duplicate prefix costs space and nothing else.
 */
typedef struct PrefixSource
{
	size_t count; /* 1 to UINT32_MAX */
	int prefix_bits;
	void *state;

	/* Called before each pass.  Few builds need a second pass. */
	void (*rewind)(void *state);

	/* Points *prefixes at the next batch and returns its length, or 0 at the end. */
	size_t (*read)(void *state, const Word **prefixes);
} PrefixSource;

/*
 * Returns the data of a layer whose false-positive rate is at most rate, and sets
 * *layout.  The result depends only on rate and on the prefixes.  Returns NULL
 * if rate is too low for the prefix collisions and a 32-bit fingerprint, or if
 * the prefixes are far from uniform, which hashes of real keys never are.
 */
extern uint8_t *build_ribbon(Arena *arena, const PrefixSource *source, double rate,
							 RibbonLayout *layout);

#endif
