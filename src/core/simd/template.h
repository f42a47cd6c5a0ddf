/*
 * The kernels' loops.  A file that includes this first defines the functions
 * of group.h, and:
 *
 *	KERNELS, KERNELS_NAME	the table to define, and its name
 *	TARGET					the attribute that enables its instructions
 *	SELECT_BIT				the function of select.h to use
 *	is_supported()			whether this CPU has them
 *	test_line()				whether a line has all of a pattern's bits
 *	set_line()				sets them, and returns how many were newly set
 */
#include <assert.h>

#include "core/exact/search.h"
#include "core/hash/xxh3.h"
#include "core/simd/group.h"
#include "core/simd/select.h"
#include "core/sparse/template.h"

/* The number of groups between a prefetch and its use, and the ring buffer that holds them. */
#define PREFETCH_GROUPS 6
#define RING_GROUPS 8

_Static_assert(PREFETCH_GROUPS + 2 <= RING_GROUPS, "a group is read before it is overwritten");

/* The cache lines that this many searches read fit in the L1 cache. */
#define SEARCH_BATCH_KEYS 64

static TARGET __attribute__((flatten)) void
hash_integers(const int64_t *values, size_t count, uint64_t *hashes)
{
	size_t done = 0;

	for (; done + GROUP_KEYS <= count; done += GROUP_KEYS)
	{
		/* In a long array the next batch follows, and can load while the caller uses this one. */
		__builtin_prefetch(values + done + count, 0, 0);
		hash_group(values + done, hashes + done);
	}
	for (; done < count; done++)
		hashes[done] = compute_integer_hash(values[done]);
}

/*
 * Processes line `line` of each key: sets its bits if `results` is NULL, and
 * otherwise clears the key's byte of `results` if a bit is missing.  Returns
 * how many bits were newly set.  Locating, prefetching and reading a group are
 * pipelined, so that cache misses overlap with the arithmetic.
 */
CORE_INLINE TARGET uint64_t
process_groups(BloomLayout layout, int line, const uint8_t *lines, const Word *hashes,
			   size_t group_count, uint64_t *results)
{
	LineGroup ring[RING_GROUPS];
	uint64_t counters[GROUP_KEYS] = {0};
	uint64_t newly_set = 0;

	for (size_t i = 0; i < min_size(PREFETCH_GROUPS + 1, group_count); i++)
	{
		locate_group(layout, line, lines, hashes + i * GROUP_KEYS, &ring[i]);
		for (int key = 0; key < GROUP_KEYS; key++)
			__builtin_prefetch(ring[i].lines[key]);
	}
	for (size_t i = 0; i < group_count; i++)
	{
		size_t next = i + PREFETCH_GROUPS + 1;
		const LineGroup *group = &ring[i % RING_GROUPS];
		const LineGroup *later = &ring[(min_size(next, group_count) - 1) % RING_GROUPS];

		if (next < group_count)
			locate_group(layout, line, lines, hashes + next * GROUP_KEYS,
						 &ring[next % RING_GROUPS]);
		if (results == NULL)
			set_group(group, later, layout.line_bits, counters);
		else
			results[i] &= test_group(group, later, layout.line_bits);
	}
	for (int i = 0; i < GROUP_KEYS; i++)
		newly_set += counters[i];
	return newly_set;
}

static TARGET uint64_t
add_to_array(BloomLayout layout, uint8_t *lines, const Word *hashes, size_t count)
{
	size_t group_count = count / GROUP_KEYS;
	uint64_t newly_set = 0;

	for (int line = 0; group_count > 0 && line < layout.key_lines; line++)
		newly_set += process_groups(layout, line, lines, hashes, group_count, NULL);
	for (size_t i = group_count * GROUP_KEYS; i < count; i++)
	{
		uint64_t pattern = hashes[i];

		for (int line = 0; line < layout.key_lines; line++)
		{
			pattern = derive_pattern(pattern);
			newly_set += set_line(lines + get_line_offset(layout, hashes[i], pattern), pattern,
								  layout.line_bits);
		}
	}
	return newly_set;
}

static TARGET bool
probe_array_hash(BloomLayout layout, const uint8_t *lines, uint64_t hash)
{
	uint64_t pattern = hash;
	bool in_all_lines = true;
	int remaining_lines = layout.key_lines;

	/* No early exit: a mispredicted branch costs more than the other lines, read at once. */
	do
	{
		pattern = derive_pattern(pattern);
		in_all_lines &=
			test_line(lines + get_line_offset(layout, hash, pattern), pattern, layout.line_bits);
	} while (--remaining_lines > 0);
	return in_all_lines;
}

/* Clears a key's byte of `results` if it lacks a bit in a line from `first` to before `end`. */
static TARGET __attribute__((noinline, nonnull)) void
test_lines(BloomLayout layout, int first, int end, const uint8_t *lines, const Word *hashes,
		   size_t group_count, uint64_t *results)
{
	for (int line = first; line < end; line++)
		process_groups(layout, line, lines, hashes, group_count, results);
}

/* Lists the keys whose byte of `results` is 1, or returns SIZE_MAX if they exceed an eighth. */
CORE_INLINE TARGET size_t
list_candidates(const uint64_t *results, size_t group_count, uint16_t *indexes)
{
	size_t count = 0;

	for (size_t first = 0; first < group_count; first += 8)
	{
		uint64_t mask = 0;

		/* The multiplication gathers the low bit of each byte in the top byte. */
		for (size_t i = first; i < min_size(first + 8, group_count); i++)
			mask |= (results[i] * UINT64_C(0x0102040810204080)) >> 56 << (i - first) * GROUP_KEYS;
		if (count + (size_t) __builtin_popcountll(mask) > group_count * GROUP_KEYS / 8)
			return SIZE_MAX;
		for (; mask != 0; mask &= mask - 1)
			indexes[count++] = (uint16_t) (first * GROUP_KEYS + (size_t) __builtin_ctzll(mask));
	}
	return count;
}

/* If few keys pass the first line, only they read the other lines, one key at a time. */
CORE_INLINE TARGET void
probe_groups(BloomLayout layout, const uint8_t *lines, const Word *hashes, size_t group_count,
			 bool *found)
{
	uint64_t results[BATCH_KEYS / GROUP_KEYS];
	uint16_t indexes[BATCH_KEYS / 8];
	size_t count = SIZE_MAX;

	assert(group_count <= BATCH_KEYS / GROUP_KEYS);
	for (size_t i = 0; i < group_count; i++)
		results[i] = REPEAT_BYTE(1);
	test_lines(layout, 0, 1, lines, hashes, group_count, results);
	if (layout.key_lines > 1)
		count = list_candidates(results, group_count, indexes);
	if (count == SIZE_MAX)
	{
		test_lines(layout, 1, layout.key_lines, lines, hashes, group_count, results);
		for (size_t i = 0; i < group_count; i++)
			((Word *) found)[i] |= results[i];
		return;
	}
	for (size_t i = 0; i < count; i++)
		prefetch_array_lines(layout, lines, hashes[indexes[i]]);
	for (size_t i = 0; i < count; i++)
		found[indexes[i]] |= probe_array_hash(layout, lines, hashes[indexes[i]]);
}

static TARGET void
probe_array_batch(BloomLayout layout, const uint8_t *lines, const Word *hashes, size_t count,
				  bool *found)
{
	size_t grouped_count = count - count % GROUP_KEYS;

	for (size_t done = 0; done < grouped_count; done += BATCH_KEYS)
		probe_groups(layout, lines, hashes + done,
					 min_size(BATCH_KEYS, grouped_count - done) / GROUP_KEYS, found + done);
	for (size_t i = grouped_count; i < count; i++)
		found[i] |= probe_array_hash(layout, lines, hashes[i]);
}

static TARGET bool
test_line_out_of_line(const uint8_t *line, uint64_t pattern, unsigned bits)
{
	return test_line(line, pattern, bits);
}

static bool
binary_search(const Word *sorted, size_t count, uint64_t hash)
{
	return count > 0 && sorted[find_floor_index(sorted, count, hash)] == hash;
}

CORE_INLINE int64_t
clamp_index(int64_t value, int64_t maximum)
{
	value = value < 0 ? 0 : value;
	return value > maximum ? maximum : value;
}

CORE_INLINE TARGET bool
search_window(const Word *sorted, size_t count, uint64_t hash, size_t start)
{
	const Word *window = sorted + start;
	bool is_below = (hash < window[0]) & (start > 0);
	bool is_above = (hash > window[SEARCH_WINDOW - 1]) & (start < count - SEARCH_WINDOW);
	uint64_t matches = 0;

	if (__builtin_expect(is_below | is_above, 0))
		return binary_search(sorted, count, hash);
#pragma GCC unroll 1
	for (int i = 0; i < SEARCH_WINDOW; i++)
		matches += window[i] == hash;
	return matches != 0;
}

/*
 * Hashes are uniform, so each interpolation leaves the square root of the
 * last error: three bring any valid size within a window, with no branch.
 */
#define INTERPOLATION_STEPS 3

CORE_INLINE int64_t
estimate_index(int64_t count, uint64_t hash)
{
	return ((int64_t) (hash >> 32) * count) >> 32;
}

CORE_INLINE int64_t
refine_index(const Word *sorted, int64_t count, uint64_t hash, int64_t index)
{
	int64_t error = (int64_t) (hash >> 32) - (int64_t) (sorted[index] >> 32);

	return clamp_index(index + ((error * count) >> 32), count - 1);
}

CORE_INLINE size_t
get_window_start(int64_t count, int64_t index)
{
	return (size_t) clamp_index(index - SEARCH_WINDOW / 2 + 1, count - SEARCH_WINDOW);
}

static TARGET bool
search_sorted_near(const Word *sorted, size_t sorted_count, uint64_t hash, size_t start)
{
	assert(start + SEARCH_WINDOW <= sorted_count);
	return search_window(sorted, sorted_count, hash, start);
}

static TARGET bool
search_sorted(const Word *sorted, size_t sorted_count, uint64_t hash)
{
	int64_t count = (int64_t) sorted_count;
	int64_t index = estimate_index(count, hash);

	if (sorted_count < SEARCH_WINDOW)
		return binary_search(sorted, sorted_count, hash);
	for (int step = 0; step < INTERPOLATION_STEPS; step++)
		index = refine_index(sorted, count, hash, index);
	return search_window(sorted, sorted_count, hash, get_window_start(count, index));
}

/* Each step is taken for a batch of hashes before the next, so that their loads overlap. */
static TARGET void
search_sorted_batch(const Word *sorted, size_t sorted_count, const Word *hashes, size_t count,
					bool *found)
{
	int64_t length = (int64_t) sorted_count;
	int64_t indexes[SEARCH_BATCH_KEYS];

	for (size_t i = 0; sorted_count < SEARCH_WINDOW && i < count; i++)
		found[i] |= binary_search(sorted, sorted_count, hashes[i]);
	for (size_t done = 0; sorted_count >= SEARCH_WINDOW && done < count; done += SEARCH_BATCH_KEYS)
	{
		size_t batch = min_size(SEARCH_BATCH_KEYS, count - done);

		for (size_t i = 0; i < batch; i++)
			indexes[i] = estimate_index(length, hashes[done + i]);
		for (int step = 0; step < INTERPOLATION_STEPS; step++)
			for (size_t i = 0; i < batch; i++)
				indexes[i] = refine_index(sorted, length, hashes[done + i], indexes[i]);
		for (size_t i = 0; i < batch; i++)
			found[done + i] |= search_window(sorted, sorted_count, hashes[done + i],
											 get_window_start(length, indexes[i]));
	}
}

static TARGET uint64_t
count_union_bits(const uint8_t *a, const uint8_t *b, size_t line_count)
{
	uint64_t count = 0;

	for (size_t i = 0; i < line_count * LINE_WORDS; i++)
		count += (uint64_t) __builtin_popcountll(((const Word *) a)[i] | ((const Word *) b)[i]);
	return count;
}

static TARGET void
union_lines(uint8_t *restrict target, const uint8_t *restrict source, size_t line_count)
{
	for (size_t i = 0; i < line_count * LINE_WORDS; i++)
		((Word *) target)[i] |= ((const Word *) source)[i];
}

static TARGET void
intersect(uint8_t *restrict target, const uint8_t *restrict source, size_t line_count)
{
	for (size_t i = 0; i < line_count * LINE_WORDS; i++)
		((Word *) target)[i] &= ((const Word *) source)[i];
}

static const SparseKernels sparse_kernels = {
	.probe_hash = probe_prefix,
	.probe_batch = probe_prefixes,
	.search_partition = search_partition,
};

const Kernels KERNELS = {
	.name = KERNELS_NAME,
	.is_supported = is_supported,
	.hash_integers = hash_integers,
	.add_to_array = add_to_array,
	.probe_array_hash = probe_array_hash,
	.test_line = test_line_out_of_line,
	.search_sorted = search_sorted,
	.search_sorted_near = search_sorted_near,
	.probe_array_batch = probe_array_batch,
	.search_sorted_batch = search_sorted_batch,
	.count_union_bits = count_union_bits,
	.union_lines = union_lines,
	.intersect = intersect,
	.sparse = &sparse_kernels,
};
