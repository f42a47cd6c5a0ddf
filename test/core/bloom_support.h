/*
 * Stored Bloom filters for the core's tests.  Their memory lasts until free_all_allocations().
 */
#ifndef TEST_BLOOM_SUPPORT_H
#define TEST_BLOOM_SUPPORT_H

#include "core/bloom/filter.h"
#include "support.h"

#define TEST_KEY_TYPE "numeric"

/* A stored form, followed in memory by its checksum. */
typedef struct StoredFilter
{
	uint8_t *bytes;
	size_t size;
} StoredFilter;

/* The hashes of the integers from `first` on. */
extern uint64_t *create_hashes(size_t first, size_t count);

/* Frees `filter`. */
extern StoredFilter store_filter(BloomFilter *filter);
extern void load_filter(BloomFilter *filter, StoredFilter stored);

extern StoredFilter build_filter(FilterOptions options, const uint64_t *hashes, size_t count);
extern StoredFilter compute_union(StoredFilter a, StoredFilter b);
extern StoredFilter compact_filter(StoredFilter stored);

extern bool is_filter_valid(StoredFilter stored);
extern bool are_filters_equal(StoredFilter a, StoredFilter b);
extern size_t count_found(StoredFilter stored, const uint64_t *hashes, size_t count);

/* The share of `probe_count` random hashes that the filter contains. */
extern double measure_rate(StoredFilter stored, size_t probe_count);

/* How far measure_rate() can be from a true `rate`: five standard deviations. */
extern double get_rate_tolerance(double rate, size_t probe_count);

#endif
