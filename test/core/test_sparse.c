/*
 * The sparse layer: sizes, memory, unions of many inputs, and skewed hashes.
 */
#include <math.h>

#include "bloom_support.h"
#include "core/exact/search.h"
#include "core/exact/sort.h"
#include "core/hash/xxh3.h"
#include "core/sparse/layer.h"
#include "core/sparse/layout.h"

#define DAY_COUNT 400

static uint64_t seed = 3;

static void
test_bits_per_key(void)
{
	static const struct
	{
		size_t key_count;
		double max_bits;
	} LIMITS[] = {{1000, 34}, {100000, 26}, {1000000, 21}};

	for (size_t i = 0; i < lengthof(LIMITS); i++, free_all_allocations())
	{
		size_t count = LIMITS[i].key_count;
		StoredFilter stored = build_filter(DEFAULT_OPTIONS, create_hashes(0, count), count);
		double bits = 8.0 * (double) stored.size / (double) count;

		report_test(bits <= LIMITS[i].max_bits, "%zu keys take %.1f bits each", count, bits);
	}
}

static void
test_memory(void)
{
	const size_t distinct_count = 1000000;
	BloomFilter filter;

	init_bloom_filter(&filter, NULL, DEFAULT_OPTIONS, TEST_KEY_TYPE);
	for (size_t row = 0; row < 3 * distinct_count; row++)
		add_bloom_hash(
			&filter,
			compute_integer_hash(
				(int64_t) (row < distinct_count ? row : get_next_random(&seed) % distinct_count)));
	store_filter(&filter);
	report_test(get_peak_bytes() <= 16 * distinct_count,
				"duplicates take no memory: %.1f bytes per distinct key",
				(double) get_peak_bytes() / (double) distinct_count);
	free_all_allocations();
}

/* Sizes from 1,000 to 400,000 keys, mostly small.  Each day repeats half of the previous one. */
static void
test_daily_unions(void)
{
	BloomFilter aggregated;
	BloomFilter from_keys;
	FilterView view;
	size_t first = 0;
	size_t end = 0;

	init_bloom_filter(&aggregated, NULL, DEFAULT_OPTIONS, TEST_KEY_TYPE);
	init_bloom_filter(&from_keys, NULL, DEFAULT_OPTIONS, TEST_KEY_TYPE);
	for (int day = 0; day < DAY_COUNT; day++)
	{
		size_t count =
			(size_t) (1000 * pow(400, pow((double) (day * 37 % DAY_COUNT) / (DAY_COUNT - 1), 3)));
		uint64_t *hashes = create_hashes(first, count);
		StoredFilter daily = build_filter(DEFAULT_OPTIONS, hashes, count);

		open_view(&view, daily.bytes);
		merge_bloom_view(&aggregated, &view);
		add_bloom_hashes(&from_keys, hashes, count);
		host_free(hashes);
		host_free(daily.bytes);
		end = max_size(end, first + count);
		first += count / 2;
	}

	StoredFilter stored = store_filter(&aggregated);

	open_view(&view, stored.bytes);
	report_test(view.layer_count == 1 && measure_rate(stored, 100000) <= DEFAULT_RATE,
				"a union of %d days holds the rate in one layer", DAY_COUNT);
	report_test(are_filters_equal(stored, store_filter(&from_keys)),
				"it has the bytes of a filter of all the keys");
	report_test(fabs(estimate_key_count(&view) / (double) end - 1) < 1e-4,
				"it estimates its %zu keys to 0.01%%", end);
	free_all_allocations();
}

/* Crosses MAX_EXACT_KEYS and several changes of the partition count. */
static void
test_single_adds(void)
{
	const size_t count = 2100;
	uint64_t *hashes = create_hashes(0, count);
	StoredFilter stored = build_filter(DEFAULT_OPTIONS, hashes, 0);
	bool is_canonical = true;
	bool has_version = true;

	for (size_t i = 0; i < count; i++)
	{
		stored = compute_union(stored, build_filter(DEFAULT_OPTIONS, hashes + i, 1));
		is_canonical &= are_filters_equal(stored, build_filter(DEFAULT_OPTIONS, hashes, i + 1));
		has_version &= ((FilterHeader *) stored.bytes)->version == (i < MAX_EXACT_KEYS ? 1 : 2);
	}
	report_test(is_canonical, "adding one key at a time gives the bytes of one build");
	report_test(has_version, "the format version is 1 up to %d keys, and then 2", MAX_EXACT_KEYS);
	free_all_allocations();
}

/* Fixes the bits outside `mask`, so that buckets and partitions are crowded or empty. */
static uint64_t *
create_skewed_hashes(size_t count, uint64_t mask, uint64_t constant)
{
	uint64_t *hashes = host_alloc(NULL, count * sizeof(uint64_t));

	for (size_t i = 0; i < count; i++)
		hashes[i] = (get_next_random(&seed) & mask) ^ constant;
	return hashes;
}

static void
test_skewed_hashes(void)
{
	bool is_exact = true;
	bool is_canonical = true;

	for (int round = 0; round < 200; round++, free_all_allocations())
	{
		FilterOptions options = {DEFAULT_CAPACITY,
								 round % 3 == 0 ? MIN_RATE : (round % 3 == 1 ? 0.01 : MAX_RATE),
								 EXPLICIT_RATE};
		uint64_t prefix_mask = get_prefix_mask(choose_prefix_bits(options.rate));
		uint64_t mask =
			round % 2 ? UINT64_MAX >> get_next_random(&seed) % 40 : get_next_random(&seed);
		uint64_t constant = round % 5 < 2 ? -(uint64_t) (round % 5) : get_next_random(&seed);
		size_t count = 600 + get_next_random(&seed) % 8000;
		size_t split = get_next_random(&seed) % count;
		uint64_t *hashes = create_skewed_hashes(2 * count, mask, constant);
		StoredFilter stored = build_filter(options, hashes, count);
		ByteSource source = make_memory_source(stored.bytes, stored.size);
		BloomFilter buffered;

		is_canonical &=
			is_filter_valid(stored) &&
			are_filters_equal(stored,
							  compute_union(build_filter(options, hashes, split),
											build_filter(options, hashes + split, count - split)));
		init_bloom_filter(&buffered, NULL, options, TEST_KEY_TYPE);
		add_bloom_hashes(&buffered, hashes, count);
		sort_hashes(hashes, count);
		for (size_t i = 0; i < 2 * count; i += 3)
		{
			uint64_t nearest = hashes[find_floor_index(hashes, count, hashes[i] | ~prefix_mask)];
			bool expected = ((nearest ^ hashes[i]) & prefix_mask) == 0;

			is_exact &= probe_bloom_hash(&source, hashes[i], NULL) == expected &&
						probe_bloom_slices(&source, hashes[i]) == expected &&
						count_found(stored, hashes + i, 1) == expected &&
						probe_bloom_filter(&buffered, hashes[i]) == expected;
		}
	}
	report_test(is_exact, "with skewed hashes, every probe finds exactly the stored prefixes");
	report_test(is_canonical, "with skewed hashes, a union has the bytes of one build");
}

/* A sparse layer has no redundancy, so a change is either rejected or another valid set. */
static void
test_validation(void)
{
	StoredFilter stored = build_filter(DEFAULT_OPTIONS, create_hashes(0, 300), 300);
	StoredFilter empty = build_filter(DEFAULT_OPTIONS, NULL, 0);
	size_t rejected_count = 0;
	bool is_consistent = true;

	for (size_t bit = 8 * empty.size; bit < 8 * stored.size; bit++)
	{
		stored.bytes[bit / 8] ^= 1 << bit % 8;
		*(Word *) (stored.bytes + stored.size) = compute_checksum(stored.bytes, stored.size);
		if (is_filter_valid(stored))
			is_consistent &= are_filters_equal(stored, compute_union(stored, stored));
		else
			rejected_count++;
		stored.bytes[bit / 8] ^= 1 << bit % 8;
	}
	report_test(is_consistent && rejected_count > 0,
				"a layer with a flipped bit is rejected, or recodes to the same bytes");
	free_all_allocations();
}

/* The 36-bit prefixes of the default rate cannot hold a much lower one. */
static void
test_add_after_stricter_rate(void)
{
	const size_t count = 300000;
	const double rate = 1e-6;
	uint64_t *hashes = create_hashes(0, count);
	BloomFilter filter;
	FilterView view;

	load_filter(&filter,
				compute_union(
					build_filter(DEFAULT_OPTIONS, hashes, 1000),
					build_filter((FilterOptions){DEFAULT_CAPACITY, rate, EXPLICIT_RATE}, NULL, 0)));
	add_bloom_hashes(&filter, hashes, count);

	StoredFilter stored = store_filter(&filter);

	open_view(&view, stored.bytes);
	report_test(estimate_false_positive_rate(&view) <= rate &&
					count_found(stored, hashes, count) == count,
				"adds hold a rate that is stricter than the sparse layer's");
	free_all_allocations();
}

static StoredFilter
build_with_small_buffer(FilterOptions options, const uint64_t *hashes, size_t count)
{
	BloomFilter filter;

	init_bloom_filter(&filter, NULL, options, TEST_KEY_TYPE);
	filter.max_buffered_hashes = count / 10;
	make_bloom_filter_partial(&filter, 0.5);
	add_bloom_hashes(&filter, hashes, count);
	add_bloom_hashes(&filter, hashes, count);
	complete_bloom_filter(&filter);
	return store_filter(&filter);
}

static void
test_buffer_limit(void)
{
	const size_t count = 400000;
	uint64_t *hashes = create_hashes(0, count);
	StoredFilter stored = build_with_small_buffer(
		(FilterOptions){count / 4, DEFAULT_RATE, EXPLICIT_CAPACITY}, hashes, count);
	FilterView view;

	open_view(&view, stored.bytes);
	report_test(count_layers(&view, LAYER_SPARSE) == 1 &&
					count_found(stored, hashes, count) == count &&
					estimate_false_positive_rate(&view) <= DEFAULT_RATE,
				"a partial filter past its buffer limit keeps its keys and its rate");
	report_test(are_filters_equal(build_with_small_buffer(DEFAULT_OPTIONS, hashes, count),
								  build_filter(DEFAULT_OPTIONS, hashes, count)),
				"with no capacity, the buffer limit does not change the bytes");
	free_all_allocations();
}

int
main(void)
{
	choose_kernels();
	test_memory();
	test_bits_per_key();
	test_daily_unions();
	test_single_adds();
	test_skewed_hashes();
	test_validation();
	test_add_after_stricter_rate();
	test_buffer_limit();
	return finish_tests();
}
