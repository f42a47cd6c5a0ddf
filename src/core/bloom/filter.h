/*
 * A mutable Bloom filter.
 *
 * A new hash goes into the first bit array that is within its share of the
 * rate.  If there is none, it stays in the hash set, which is stored as the
 * exact layer while it is small.  With an explicit capacity, the hash set
 * becomes a further bit array once that is smaller.  With none, it becomes the
 * sparse layer past MAX_EXACT_KEYS.
 *
 * The bytes depend only on the keys and the options, unless the keys exceed an
 * explicit capacity.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_FILTER_H
#define BLOOMFILTER_CORE_BLOOM_FILTER_H

#include "core/bloom/state.h"

/* A filter with no explicit capacity stays exact up to this many keys. */
#define MAX_EXACT_KEYS 256

/* filter.c */
extern void init_bloom_filter(BloomFilter *filter, Arena *arena, FilterOptions options,
							  KeyType key_type);
extern void load_bloom_filter(BloomFilter *filter, Arena *arena, const FilterView *source);
extern void free_bloom_filter(BloomFilter *filter);
extern void set_bloom_key_type(BloomFilter *filter, KeyType key_type);

/* `hashes` must not be in hash order, which would fill one end of a bit array. */
extern void add_bloom_hashes(BloomFilter *filter, const Word *hashes, size_t count);

/* add_bloom_hashes() for hashes in any order, at the cost of a copy of them all. */
extern void add_sorted_bloom_hashes(BloomFilter *filter, const Word *hashes, size_t count);

/* Returns what a probe of the stored form would. */
extern bool probe_bloom_filter(BloomFilter *filter, uint64_t hash);

/*
 * Makes a filter one of several whose union must hold the rate.  It fills
 * `capacity_share` of its first bit array, adds no other, and keeps the
 * remaining hashes.  The shares must sum to at most 1.  The filter that the
 * parts are merged into takes a share of 0, and then complete_bloom_filter().
 */
extern void make_bloom_filter_partial(BloomFilter *filter, double capacity_share);
extern void complete_bloom_filter(BloomFilter *filter);

/* Adds are buffered.  This fails now if they have taken the filter past a limit. */
extern void check_bloom_limits(BloomFilter *filter);

/* Whether this many more layers, and bytes in all, would keep the filter within the limits. */
extern bool is_within_bloom_limits(const BloomFilter *filter, int layer_count, size_t size);

/* Brings the filter to its stored form. */
extern void normalize_bloom_filter(BloomFilter *filter);

/* Normalizes the filter and returns a view that is valid until the next change. */
extern void get_bloom_view(BloomFilter *filter, FilterView *view);

/* A view for merge_bloom_view() only: its exact layer is unsorted, and can be of any size. */
extern void get_partial_bloom_view(BloomFilter *filter, FilterView *view);

/* The size of the external form at an explicit capacity, with a short key type. */
extern size_t compute_full_bloom_size(FilterOptions options);

extern void flush_bloom_buffer(BloomFilter *filter);

/* Call after a change that can make space in a bit array for the hash set's hashes. */
extern void offer_hashes_again(BloomFilter *filter);

/* Empties the hash set, whose hashes a layer has taken. */
extern void clear_bloom_hashes(BloomFilter *filter);

/* add_bloom_hashes() for one hash, inlined. */
CORE_INLINE void
add_bloom_hash(BloomFilter *filter, uint64_t hash)
{
	if (__builtin_expect(filter->hash_set.count >= filter->flush_count, 0))
		flush_bloom_buffer(filter);
	filter->hash_set.hashes[filter->hash_set.count++] = hash;
}

/* union.c and intersect.c: the caller has checked that the key types are equal. */
extern void merge_bloom_view(BloomFilter *target, const FilterView *source);

/* The next two functions require this. */
extern bool can_intersect_views(const FilterView *a, const FilterView *b);
extern void intersect_bloom_views(BloomFilter *result, Arena *arena, const FilterView *a,
								  const FilterView *b);
extern double estimate_overlap(Arena *arena, const FilterView *a, const FilterView *b);

/* compact.c */
extern void compact_bloom_filter(BloomFilter *filter);

/* stats.c: the number of distinct keys and the false-positive rate, from the layers' data. */
extern double estimate_key_count(const FilterView *view);
extern double estimate_false_positive_rate(const FilterView *view);

/* An upper estimate of the rate that reads no layer's data. */
extern double estimate_rate_upper_bound(const BloomFilter *filter);

#endif
