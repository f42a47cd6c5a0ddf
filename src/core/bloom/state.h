/*
 * The in-memory state of a mutable Bloom filter.  bloom/filter.h has its operations.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_STATE_H
#define BLOOMFILTER_CORE_BLOOM_STATE_H

#include "core/exact/hash_set.h"
#include "core/layer_list.h"
#include "core/view.h"

typedef struct BitArray
{
	BloomLayout layout;
	uint8_t *lines; /* aligned to a cache line, within `allocation` */
	void *allocation;
	uint64_t set_bits;
} BitArray;

typedef struct BloomFilter
{
	HashSet hash_set;	  /* full hashes that no layer has taken */
	size_t flush_count;	  /* add_bloom_hash() flushes when hash_set.count reaches this */
	size_t offered_count; /* the hashes before this index were offered to the layers */
	HashSample sample;	  /* of hash_set */

	/* Past this many, hashes that no bit array can take move to the sparse layer. */
	size_t max_buffered_hashes;

	FilterOptions options;
	KeyType key_type;
	Arena *arena;

	/* See make_bloom_filter_partial(). */
	bool is_partial;
	double capacity_share;

	LayerList sparse_runs; /* merged into one layer when the filter is normalized */
	bool has_new_runs;	   /* whether one was added since the filter was last normalized */
	LayerList static_layers;
	int array_count;
	BitArray *arrays;

	/* Computed when first needed; invalidate_fill_limits() resets them. */
	int open_array;
	uint64_t open_bit_limit;
	size_t exact_limit;
} BloomFilter;

#endif
