/*
 * Reads the hashes of an exact layer, or the prefixes of a sparse one, in
 * ascending order.  Private to the core.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_PREFIX_READER_H
#define BLOOMFILTER_CORE_BLOOM_PREFIX_READER_H

#include "core/exact/hash_set.h"
#include "core/layer.h"

/* The other fields start as zeros.  Setting `position` to zero rewinds. */
typedef struct PrefixReader
{
	Layer layer;
	Arena *arena;
	size_t position;
	HashSet buffer;
} PrefixReader;

/* How many prefixes the reader returns in all. */
extern size_t count_layer_prefixes(Layer layer);

/* Points *prefixes at the next batch and returns its length, or 0 at the end. */
extern size_t read_prefixes(PrefixReader *reader, const Word **prefixes);

extern void close_prefix_reader(PrefixReader *reader);

#endif
