/*
 * Every instruction set gives the bytes and results that the format specifies,
 * and the sort and the search are correct on hashes of any distribution.
 */
#include <stdlib.h>

#include "core/exact/directory.h"
#include "core/exact/search.h"
#include "core/exact/sort.h"
#include "core/hash/xxh3.h"
#include "core/sparse/kernels.h"
#include "core/sparse/merge.h"
#include "support.h"

#define MAX_KEY_COUNT 1100
#define MAX_SORTED_COUNT 70000
#define SKEW_COUNT 5

static uint64_t seed = 1;

/* Misaligned by one byte, as the lines of a stored value can be. */
static uint8_t *
allocate_lines(BloomLayout layout)
{
	size_t size = get_array_size(layout) + 1;

	return (uint8_t *) memset(host_alloc(NULL, size), 0, size) + 1;
}

/* The algorithm of docs/format.md.  Returns how many of the hash's bits were unset. */
static uint64_t
apply_reference(BloomLayout layout, uint8_t *lines, uint64_t hash, bool sets_bits)
{
	uint64_t pattern = hash;
	uint64_t unset_count = 0;

	for (int line = 0; line < layout.key_lines; line++)
	{
		pattern = derive_pattern(pattern);

		Word *words = (Word *) (lines + get_line_offset(layout, hash, pattern));

		for (unsigned i = 0; i < layout.line_bits; i++)
		{
			unsigned word = (get_first_word(pattern) + i) % LINE_WORDS;

			unset_count += (words[word] & get_pattern_bit(pattern, word)) == 0;
			words[word] |= sets_bits ? get_pattern_bit(pattern, word) : 0;
		}
	}
	return unset_count;
}

/* Adds the first `added_count` of `count` hashes, then probes them all. */
static bool
matches_reference(const Kernels *set, BloomLayout layout, size_t count, size_t added_count)
{
	uint8_t *expected_lines = allocate_lines(layout);
	uint8_t *lines = allocate_lines(layout);
	uint64_t *hashes = host_alloc(NULL, count * sizeof(uint64_t));
	bool *found = host_alloc(NULL, count + 1);
	uint64_t expected_bits = 0;

	for (size_t i = 0; i < count; i++)
	{
		hashes[i] = i % 10 == 9 ? hashes[i - 2] : get_next_random(&seed);
		found[i] = i % 7 == 6;
		expected_bits +=
			i < added_count ? apply_reference(layout, expected_lines, hashes[i], true) : 0;
	}
	found[count] = false;

	bool matches = set->add_to_array(layout, lines, hashes, added_count) == expected_bits &&
				   memcmp(lines, expected_lines, get_array_size(layout)) == 0 &&
				   set->count_union_bits(lines, lines, get_line_count(layout)) == expected_bits;

	set->probe_array_batch(layout, lines, hashes, count, found);
	for (size_t i = 0; i < count; i++)
	{
		bool expected = apply_reference(layout, expected_lines, hashes[i], false) == 0;

		matches &= found[i] == (expected || i % 7 == 6) &&
				   set->probe_array_hash(layout, lines, hashes[i]) == expected;
	}
	matches &= !found[count];
	free_all_allocations();
	return matches;
}

static void
check_bit_arrays(const Kernels *set)
{
	bool matches =
		matches_reference(set, (BloomLayout){1001, MAX_PAGE_LINES, 2, 5}, MAX_KEY_COUNT, 100);

	for (uint8_t key_lines = 1; key_lines <= MAX_KEY_LINES; key_lines++)
		for (uint8_t line_bits = 1; line_bits <= LINE_WORDS; line_bits++)
			matches &= matches_reference(
				set, (BloomLayout){key_lines, 2 * line_bits - 1, key_lines, line_bits},
				MAX_KEY_COUNT, get_next_random(&seed) % MAX_KEY_COUNT);
	report_test(matches, "%s sets and probes the specified bits, in every layout", set->name);

	matches = true;
	for (size_t count = 0; count < 150; count++)
		matches &= matches_reference(set, (BloomLayout){1, 2, 1 + count % 2, 3}, count, count / 2);
	report_test(matches, "%s handles every batch size", set->name);
}

/* Half of the probes differ from a stored hash in one bit, so they reach its bucket. */
static bool
matches_sorted_prefixes(const Kernels *set, int prefix_bits, size_t count, uint64_t hash_mask)
{
	uint64_t *sorted = host_alloc(NULL, count * sizeof(uint64_t));
	uint64_t prefix_mask = get_prefix_mask(prefix_bits);
	uint64_t probes[MAX_KEY_COUNT];
	bool found[MAX_KEY_COUNT] = {false};
	bool matches = true;

	for (size_t i = 0; i < count; i++)
		sorted[i] = get_next_random(&seed) & hash_mask;
	sort_hashes(sorted, count);
	for (size_t i = 0; i < MAX_KEY_COUNT; i++)
		probes[i] = i % 2 ? get_next_random(&seed)
						  : sorted[get_next_random(&seed) % count] ^ UINT64_C(1) << (i / 2 % 64);

	Layer layer = merge_sparse_inputs(
		NULL, &(SparseInputs){prefix_bits, .sorted_hashes = sorted, .hash_count = count});

	set->sparse->probe_batch(layer, probes, MAX_KEY_COUNT, found);
	for (size_t i = 0; i < MAX_KEY_COUNT; i++)
	{
		uint64_t nearest = sorted[find_floor_index(sorted, count, probes[i] | ~prefix_mask)];
		bool expected = ((nearest ^ probes[i]) & prefix_mask) == 0;

		matches &= found[i] == expected && set->sparse->probe_hash(layer, probes[i]) == expected;
	}
	free_all_allocations();
	return matches;
}

static void
check_sparse_layers(const Kernels *set)
{
	bool matches = true;

	for (int bits = BUCKET_BITS + MIN_REMAINDER_BITS; bits <= MAX_PREFIX_BITS; bits++)
		matches &= matches_sorted_prefixes(set, bits, 1 + (size_t) bits % 5, UINT64_MAX) &&
				   matches_sorted_prefixes(set, bits, 2000, UINT64_MAX) &&
				   matches_sorted_prefixes(set, bits, 2000, get_next_random(&seed));
	report_test(matches, "%s finds exactly the prefixes of a sparse layer, at every length",
				set->name);
}

static void
check_integer_hashes(const Kernels *set)
{
	int64_t values[MAX_KEY_COUNT] = {0, -1, INT64_MIN, INT64_MAX};
	uint64_t hashes[MAX_KEY_COUNT];
	bool matches = true;

	for (int i = 4; i < MAX_KEY_COUNT; i++)
		values[i] = (int64_t) get_next_random(&seed) >> (i % 64);
	memcpy(hashes, values, sizeof(hashes));
	set->hash_integers((const int64_t *) hashes, MAX_KEY_COUNT, hashes);
	for (int i = 0; i < MAX_KEY_COUNT; i++)
		matches &= hashes[i] == XXH3_64bits(&values[i], sizeof(values[i]));
	report_test(matches, "%s hashes integers in place, as XXH3 does", set->name);
}

/* An even hash: uniform, one of 50, with a shared prefix, log-uniform, or below 300. */
static uint64_t
generate_skewed_hash(int skew)
{
	uint64_t hash = get_next_random(&seed);
	uint64_t choices[SKEW_COUNT] = {hash, hash % 50 << 58, hash >> 40, hash >> (hash % 64),
									hash % 300};

	return choices[skew] & ~UINT64_C(1);
}

static int
compare_hashes(const void *a, const void *b)
{
	return (*(const uint64_t *) a > *(const uint64_t *) b) -
		   (*(const uint64_t *) a < *(const uint64_t *) b);
}

static void
check_sort_and_search(void)
{
	static uint64_t hashes[MAX_SORTED_COUNT];
	static uint64_t expected[MAX_SORTED_COUNT];
	static bool found[MAX_SORTED_COUNT];
	bool is_sorted = true;
	bool is_search_correct = true;

	for (int skew = 0; skew < SKEW_COUNT; skew++)
		for (size_t count = 0; count < MAX_SORTED_COUNT; count += count / 2 + 1)
		{
			for (size_t i = 0; i < count; i++)
				expected[i] = hashes[i] = generate_skewed_hash(skew);
			sort_hashes(hashes, count);
			qsort(expected, count, sizeof(uint64_t), compare_hashes);
			is_sorted &= memcmp(hashes, expected, count * sizeof(uint64_t)) == 0;
			for (size_t i = 0; i < count; i++)
				hashes[i] += i % 2;
			for (const Kernels *const *set = all_kernels; *set; set++)
			{
				if (!(*set)->is_supported())
					continue;
				memset(found, false, count);
				(*set)->search_sorted_batch(expected, count, hashes, count, found);
				for (size_t i = 0; i < count; i++)
					is_search_correct &= (*set)->search_sorted(expected, count, expected[i]) &&
										 !(*set)->search_sorted(expected, count, expected[i] + 1) &&
										 found[i] == (i % 2 == 0);
			}
		}
	report_test(is_sorted, "the radix sort agrees with qsort");
	report_test(is_search_correct, "the search finds each sorted hash, and not its neighbour");
}

static void
check_directory(void)
{
	static uint64_t sorted[5000];
	HashDirectory directory = {0};
	bool is_correct = true;

	/* Each later distribution replaces the hashes under the directory that the first one built. */
	for (int skew = 0; skew < SKEW_COUNT; skew++)
	{
		for (size_t i = 0; i < lengthof(sorted); i++)
			sorted[i] = generate_skewed_hash(skew);
		sort_hashes(sorted, lengthof(sorted));
		for (size_t i = 0; i < lengthof(sorted); i++)
			is_correct &=
				search_with_directory(&directory, sorted, lengthof(sorted), sorted[i]) &&
				!search_with_directory(&directory, sorted, lengthof(sorted), sorted[i] + 1);
	}
	report_test(is_correct && directory.buckets > 0,
				"a directory gives correct results, even when it is stale");
}

int
main(void)
{
	for (const Kernels *const *set = all_kernels; *set; set++)
		if ((*set)->is_supported())
		{
			check_bit_arrays(*set);
			check_sparse_layers(*set);
			check_integer_hashes(*set);
		}
	check_sort_and_search();
	check_directory();
	return finish_tests();
}
