/*
 * A directory of an exact layer that is probed repeatedly.  It gives the
 * position of a hash in one step, where interpolation takes three.
 *
 * A value in memory has no identity but its address, so the directory may be
 * that of an earlier value at the same address.  That only costs time: the
 * search checks that the hash lies within the window.
 */
#ifndef BLOOMFILTER_CORE_EXACT_DIRECTORY_H
#define BLOOMFILTER_CORE_EXACT_DIRECTORY_H

#include "core/host.h"
#include "core/simd/kernels.h"

typedef struct HashDirectory
{
	Arena *arena;
	const Word *sorted;
	size_t count;
	size_t probes;	  /* of this layer, so far */
	size_t buckets;	  /* zero until it is built */
	uint32_t *starts; /* for each bucket, the last hash before it */
} HashDirectory;

/* Counts a probe, and builds the directory once the probes have cost as much. */
extern void count_directory_probe(HashDirectory *directory, const Word *sorted, size_t count);

/* kernels->search_sorted(), faster over many calls.  The directory may be NULL. */
CORE_INLINE bool
search_with_directory(HashDirectory *directory, const Word *sorted, size_t count, uint64_t hash)
{
	if (directory == NULL || count < SEARCH_WINDOW)
		return kernels->search_sorted(sorted, count, hash);
	if (directory->sorted == sorted && directory->count == count && directory->buckets > 0)
		return kernels->search_sorted_near(
			sorted, count, hash, directory->starts[((hash >> 32) * directory->buckets) >> 32]);
	count_directory_probe(directory, sorted, count);
	return kernels->search_sorted(sorted, count, hash);
}

#endif
