/*
 * A set of exact hashes that is cheap to add to: a sorted run without
 * duplicates, and then a tail in order of arrival.
 */
#ifndef BLOOMFILTER_CORE_EXACT_HASH_SET_H
#define BLOOMFILTER_CORE_EXACT_HASH_SET_H

#include "core/bytes.h"
#include "core/host.h"

typedef struct HashSet
{
	uint64_t *hashes;
	size_t count;
	size_t sorted;
	size_t allocated;
	size_t scanned; /* tail hashes that probes have read since the last sort */
} HashSet;

/* Bounds on a number of distinct hashes.  They depend on the set alone, not on its order. */
typedef struct DistinctEstimate
{
	size_t low;
	size_t likely;
	size_t high;
} DistinctEstimate;

/* A fixed share of the first `read` hashes of an array, chosen by value.  Starts as zeros. */
typedef struct HashSample
{
	HashSet taken;
	size_t read;
} HashSample;

/* Sets the allocation, which must hold the hashes that are there. */
extern void resize_hash_set(HashSet *hash_set, Arena *arena, size_t allocated);

/* Allocates space for `extra_count` more hashes. */
extern void reserve_hash_set(HashSet *hash_set, Arena *arena, size_t extra_count);

/* Adds to the tail, and allocates as needed. */
extern void append_to_hash_set(HashSet *hash_set, Arena *arena, const Word *hashes, size_t count);

/* Sorts the tail into the run, and removes duplicates. */
extern void normalize_hash_set(HashSet *hash_set, Arena *arena);

/* Removes the hashes from `first` on that the sorted run has, if the first few suggest any. */
extern void remove_duplicate_hashes(HashSet *hash_set, size_t first);

/* Counts the cost of one search, and returns whether normalize_hash_set() is now cheaper. */
extern bool should_sort_before_search(HashSet *hash_set);

/* Whether the set has a hash that equals `hash` in the leading bits of `prefix_mask`. */
extern bool search_hash_prefix(const HashSet *hash_set, uint64_t hash, uint64_t prefix_mask);

/* Puts the hashes from `first` on in a deterministic order that is independent of their first bits.
 */
extern void shuffle_hash_set(HashSet *hash_set, size_t first);

/* Masks sorted hashes in place, removes duplicates, and returns how many remain. */
extern size_t deduplicate_prefixes(uint64_t *sorted, size_t count, uint64_t prefix_mask);

extern void free_hash_set(HashSet *hash_set);

/* Moves the hashes that are not marked to the front, and returns how many those are. */
extern size_t remove_marked_hashes(uint64_t *hashes, size_t count, const bool *marked);

/* Estimates from a sample, at a tenth of the cost of a sort. */
extern DistinctEstimate estimate_distinct(const Word *hashes, size_t count, Arena *arena);

/* The same for an array that has only grown since the last call: it reads just the new part. */
extern DistinctEstimate extend_sample(HashSample *sample, const Word *hashes, size_t count,
									  Arena *arena);

#endif
