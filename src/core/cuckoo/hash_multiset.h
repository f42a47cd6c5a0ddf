/*
 * A multiset of exact hashes that is cheap to add to: a sorted run with a
 * count for each hash, and then a tail in order of arrival.
 */
#ifndef BLOOMFILTER_CORE_CUCKOO_HASH_MULTISET_H
#define BLOOMFILTER_CORE_CUCKOO_HASH_MULTISET_H

#include "core/exact/hash_set.h"

/* Counts saturate here, so that they fit seven bytes. */
#define MAX_COUNT_BYTES 7
#define MAX_COUNT ((UINT64_C(1) << (8 * MAX_COUNT_BYTES)) - 1)

/* Sorted hashes and their counts, in bytes that the caller owns. */
typedef struct CountedRun
{
	const Word *hashes;
	size_t length;
	const uint8_t *counts;
	size_t count_bytes; /* of each; zero means that every count is one */
} CountedRun;

CORE_INLINE uint64_t
get_run_count(CountedRun run, size_t index)
{
	const uint8_t *bytes = run.counts;
	uint64_t count = 0;

	if (run.count_bytes == 0)
		return 1;
	if (run.count_bytes == sizeof(Word))
		return ((const Word *) bytes)[index];
	for (size_t i = 0; i < run.count_bytes; i++)
		count |= (uint64_t) bytes[index * run.count_bytes + i] << (8 * i);
	return count;
}

typedef struct HashMultiset
{
	HashSet hash_set;
	uint64_t *counts; /* of the sorted run, or NULL while all are one */
	bool has_zeros;	  /* removals have left counts of zero */
} HashMultiset;

CORE_INLINE CountedRun
get_multiset_run(const HashMultiset *multiset)
{
	return (CountedRun){multiset->hash_set.hashes, multiset->hash_set.sorted,
						(const uint8_t *) multiset->counts, multiset->counts ? sizeof(Word) : 0};
}

/* The caller has reserved space, with reserve_hash_set(). */
CORE_INLINE void
append_to_multiset(HashMultiset *multiset, uint64_t hash)
{
	assert(multiset->hash_set.count < multiset->hash_set.allocated);
	multiset->hash_set.hashes[multiset->hash_set.count++] = hash;
}

/* Adds a hash that is above all others, to a multiset that nothing but this call has added to. */
extern void extend_multiset(HashMultiset *multiset, Arena *arena, uint64_t hash, uint64_t count);

/* Normalizes the multiset, and adds a run that does not overlap its memory. */
extern void merge_into_multiset(HashMultiset *multiset, Arena *arena, CountedRun run);

/* Sorts the tail into the run, and drops counts of zero. */
extern void normalize_multiset(HashMultiset *multiset, Arena *arena);

/* These two may normalize the multiset. */
extern uint64_t count_in_multiset(HashMultiset *multiset, Arena *arena, uint64_t hash);
extern bool remove_from_multiset(HashMultiset *multiset, Arena *arena, uint64_t hash);

extern void free_multiset(HashMultiset *multiset);

#endif
