#include "bloom_support.h"

#include <math.h>

#include "core/hash/xxh3.h"

uint64_t *
create_hashes(size_t first, size_t count)
{
	uint64_t *hashes = host_alloc(NULL, count * sizeof(uint64_t));

	for (size_t i = 0; i < count; i++)
		hashes[i] = compute_integer_hash((int64_t) (first + i));
	return hashes;
}

StoredFilter
store_filter(BloomFilter *filter)
{
	FilterView view;

	get_bloom_view(filter, &view);

	size_t size = get_view_size(&view);
	uint8_t *bytes = host_alloc(NULL, size + CHECKSUM_BYTES);

	write_view(&view, bytes);
	*(Word *) (bytes + size) = compute_checksum(bytes, size);
	free_bloom_filter(filter);
	return (StoredFilter){bytes, size};
}

void
load_filter(BloomFilter *filter, StoredFilter stored)
{
	FilterView view;

	open_view(&view, stored.bytes);
	load_bloom_filter(filter, NULL, &view);
}

StoredFilter
build_filter(FilterOptions options, const uint64_t *hashes, size_t count)
{
	BloomFilter filter;

	init_bloom_filter(&filter, NULL, options, TEST_KEY_TYPE);
	add_bloom_hashes(&filter, hashes, count);
	return store_filter(&filter);
}

StoredFilter
compute_union(StoredFilter a, StoredFilter b)
{
	FilterView view;
	BloomFilter filter;

	load_filter(&filter, a);
	open_view(&view, b.bytes);
	merge_bloom_view(&filter, &view);
	return store_filter(&filter);
}

StoredFilter
compact_filter(StoredFilter stored)
{
	BloomFilter filter;

	load_filter(&filter, stored);
	compact_bloom_filter(&filter);
	return store_filter(&filter);
}

bool
is_filter_valid(StoredFilter stored)
{
	return validate_external_value(&BLOOM_VALUE_FORMAT, stored.bytes, stored.size + CHECKSUM_BYTES)
			   .code == VALIDATION_OK;
}

bool
are_filters_equal(StoredFilter a, StoredFilter b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

size_t
count_found(StoredFilter stored, const uint64_t *hashes, size_t count)
{
	ByteSource source = make_memory_source(stored.bytes, stored.size);
	bool *found = host_alloc(NULL, count);
	size_t found_count = 0;

	probe_bloom_batch(&source, hashes, count, found);
	for (size_t i = 0; i < count; i++)
		found_count += found[i];
	host_free(found);
	return found_count;
}

double
measure_rate(StoredFilter stored, size_t probe_count)
{
	static uint64_t seed = 1;
	uint64_t *hashes = host_alloc(NULL, probe_count * sizeof(uint64_t));

	for (size_t i = 0; i < probe_count; i++)
		hashes[i] = get_next_random(&seed);

	size_t found_count = count_found(stored, hashes, probe_count);

	host_free(hashes);
	return (double) found_count / (double) probe_count;
}

double
get_rate_tolerance(double rate, size_t probe_count)
{
	return (5 * sqrt(rate * (double) probe_count) + 3) / (double) probe_count;
}
