/*
 * A merge splits the hash space into ranges that fit the L2 cache, and
 * decodes, sorts and encodes one range at a time.  Its cost per key does not
 * depend on the number of inputs.
 */
#include "core/sparse/merge.h"

#include <assert.h>

#include "core/exact/search.h"
#include "core/exact/sort.h"
#include "core/sparse/codec.h"

/* A partition averages at most 2^6 prefixes, and a range at most 2^12. */
#define PARTITION_COUNT_BITS 6
#define RANGE_COUNT_BITS 12

/* One range in this many is read in advance, to estimate the share of duplicates. */
#define SAMPLE_DIVISOR 64

/* A layer this many times larger than the other inputs has few partitions that change. */
#define SPLICE_RATIO 32

#define CURSOR_COUNT 2

typedef struct SortedCursor
{
	const Word *hashes;
	size_t count;
	size_t position;
} SortedCursor;

typedef struct RangeReader
{
	Arena *arena;
	int prefix_bits;
	int range_bits;
	Layer layers[MAX_MERGED_LAYERS];
	int layer_count;
	HashSet decoded;					/* the layers whose partitions are wider than a range */
	SortedCursor cursors[CURSOR_COUNT]; /* over the input hashes, and over `decoded` */
	HashSet range;
	HashSet scratch;
} RangeReader;

static int
clamp_bits(int bits, int maximum)
{
	return bits < 0 ? 0 : (bits < maximum ? bits : maximum);
}

static int
compute_ceil_log2(size_t count)
{
	return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

static SparseLayout
choose_sparse_layout(int prefix_bits, size_t prefix_count)
{
	int max_bits = clamp_bits(prefix_bits - BUCKET_BITS - MIN_REMAINDER_BITS, MAX_PARTITION_BITS);

	return (SparseLayout){
		prefix_bits, clamp_bits(compute_ceil_log2(prefix_count) - PARTITION_COUNT_BITS, max_bits)};
}

static bool
has_layout(Layer layer, SparseLayout layout)
{
	SparseLayout actual = get_sparse_layout(layer.descriptor);

	return actual.prefix_bits == layout.prefix_bits &&
		   actual.partition_bits == layout.partition_bits;
}

static size_t
count_input_prefixes(const SparseInputs *inputs)
{
	size_t count = inputs->hash_count;

	for (int i = 0; i < inputs->layer_count; i++)
		count += get_prefix_count(inputs->layers[i]);
	return count;
}

/* `excluded` is the index of a layer to leave out, or -1. */
static void
open_range_reader(RangeReader *reader, Arena *arena, const SparseInputs *inputs, int range_bits,
				  int excluded)
{
	*reader =
		(RangeReader){.arena = arena, .prefix_bits = inputs->prefix_bits, .range_bits = range_bits};
	for (int i = 0; i < inputs->layer_count; i++)
	{
		SparseLayout layout = get_sparse_layout(inputs->layers[i].descriptor);

		assert(layout.prefix_bits >= inputs->prefix_bits);
		if (i == excluded)
			continue;
		if (layout.partition_bits >= range_bits)
			reader->layers[reader->layer_count++] = inputs->layers[i];
		else
			decode_partitions(inputs->layers[i], 0, get_partition_count(layout), &reader->decoded,
							  arena);
	}
	sort_hashes(reader->decoded.hashes, reader->decoded.count);
	reader->cursors[0] = (SortedCursor){inputs->sorted_hashes, inputs->hash_count, 0};
	reader->cursors[1] = (SortedCursor){reader->decoded.hashes, reader->decoded.count, 0};
}

static void
close_range_reader(RangeReader *reader)
{
	free_hash_set(&reader->decoded);
	free_hash_set(&reader->range);
	free_hash_set(&reader->scratch);
}

/* Appends the cursor's hashes whose first `bits` bits are `range`. */
static void
read_cursor(SortedCursor *cursor, int bits, size_t range, HashSet *out, Arena *arena)
{
	size_t remaining = cursor->count - cursor->position;

	if (remaining == 0 || get_leading_bits(cursor->hashes[cursor->position], bits) > range)
		return;

	const Word *next = cursor->hashes + cursor->position;
	uint64_t last_hash = next[0] | UINT64_MAX >> bits;
	size_t bound = 1;

	while (bound < remaining && next[bound] <= last_hash)
		bound *= 2;

	size_t count = find_floor_index(next, min_size(bound, remaining), last_hash) + 1;

	append_to_hash_set(out, arena, next, count);
	cursor->position += count;
}

/* Merges from both ends at once, since each end is one chain of dependent loads. */
static void
merge_sorted_pair(const uint64_t *a, size_t a_count, const uint64_t *b, size_t b_count,
				  uint64_t *restrict out)
{
	const uint64_t *a_end = a + a_count;
	const uint64_t *b_end = b + b_count;
	uint64_t *out_end = out + a_count + b_count;

	for (size_t steps = min_size(a_count, b_count); steps > 0; steps--)
	{
		size_t b_is_first = *b < *a;
		size_t a_is_last = b_end[-1] < a_end[-1];

		*out++ = b_is_first ? *b : *a;
		a += 1 - b_is_first;
		b += b_is_first;
		*--out_end = a_is_last ? a_end[-1] : b_end[-1];
		a_end -= a_is_last;
		b_end -= 1 - a_is_last;
	}
	while (a < a_end && b < b_end)
	{
		size_t b_is_first = *b < *a;

		*out++ = b_is_first ? *b : *a;
		a += 1 - b_is_first;
		b += b_is_first;
	}
	memcpy(out, a < a_end ? a : b, (size_t) (out_end - out) * sizeof(uint64_t));
}

/* Sorts reader->range, which is `run_count` sorted runs.  The last starts at `last_start`. */
static void
sort_range(RangeReader *reader, int run_count, size_t last_start)
{
	HashSet unsorted = reader->range;

	if (run_count > 2)
		sort_hashes(unsorted.hashes, unsorted.count);
	else if (run_count == 2)
	{
		reader->scratch.count = 0;
		reserve_hash_set(&reader->scratch, reader->arena, unsorted.count);
		merge_sorted_pair(unsorted.hashes, last_start, unsorted.hashes + last_start,
						  unsorted.count - last_start, reader->scratch.hashes);
		reader->range = reader->scratch;
		reader->range.count = unsorted.count;
		reader->scratch = unsorted;
	}
}

/*
 * Leaves the distinct prefixes of a range in reader->range, and returns their
 * number with duplicates.  Ranges must be read in order.
 */
static size_t
read_range(RangeReader *reader, size_t index)
{
	HashSet *range = &reader->range;
	size_t last_start = 0;
	int run_count = 0;

	host_check_interrupts();
	range->count = 0;
	for (int i = 0; i < reader->layer_count + CURSOR_COUNT; i++)
	{
		size_t start = range->count;

		if (i < CURSOR_COUNT)
			read_cursor(&reader->cursors[i], reader->range_bits, index, range, reader->arena);
		else
		{
			Layer layer = reader->layers[i - CURSOR_COUNT];
			int shift = get_sparse_layout(layer.descriptor).partition_bits - reader->range_bits;

			decode_partitions(layer, index << shift, (index + 1) << shift, range, reader->arena);
		}
		if (range->count > start)
		{
			last_start = start;
			run_count++;
		}
	}
	sort_range(reader, run_count, last_start);

	size_t input_count = range->count;

	range->count =
		deduplicate_prefixes(range->hashes, range->count, get_prefix_mask(reader->prefix_bits));
	return input_count;
}

static int
choose_range_bits(size_t input_count, int max_bits)
{
	return clamp_bits(compute_ceil_log2(input_count) - RANGE_COUNT_BITS, max_bits);
}

static size_t
estimate_merged_count(Arena *arena, const SparseInputs *inputs, size_t input_count)
{
	int range_bits = choose_range_bits(input_count, MAX_PARTITION_BITS);
	size_t sampled_count = 0;
	size_t distinct_count = 0;
	RangeReader reader;

	if (inputs->layer_count + (inputs->hash_count > 0) == 1 || range_bits == 0)
		return input_count;
	open_range_reader(&reader, arena, inputs, range_bits, -1);
	for (size_t range = 0; range * SAMPLE_DIVISOR < (size_t) 1 << range_bits; range++)
	{
		sampled_count += read_range(&reader, range);
		distinct_count += reader.range.count;
	}
	close_range_reader(&reader);
	return sampled_count > 0
			   ? (size_t) ((double) input_count * (double) distinct_count / (double) sampled_count)
			   : input_count;
}

static Layer
merge_ranges(Arena *arena, const SparseInputs *inputs, size_t input_count, size_t expected_count)
{
	SparseLayout layout = choose_sparse_layout(inputs->prefix_bits, expected_count);
	SparseWriter writer = begin_sparse_layer(arena, layout, input_count);
	int range_bits = choose_range_bits(input_count, layout.partition_bits);
	size_t prefix_count = 0;
	RangeReader reader;

	open_range_reader(&reader, arena, inputs, range_bits, -1);
	for (size_t range = 0; range < (size_t) 1 << range_bits; range++)
	{
		read_range(&reader, range);
		encode_partitions(&writer, (range + 1) << (layout.partition_bits - range_bits),
						  reader.range.hashes, reader.range.count);
		prefix_count += reader.range.count;
	}
	close_range_reader(&reader);
	return finish_sparse_layer(&writer, prefix_count);
}

/* Recodes only the partitions of the layer at `base_index` that the other inputs fall in. */
static Layer
splice_partitions(Arena *arena, const SparseInputs *inputs, size_t input_count, int base_index)
{
	Layer base = inputs->layers[base_index];
	SparseLayout layout = get_sparse_layout(base.descriptor);
	SparseWriter writer = begin_sparse_layer(arena, layout, input_count);
	size_t prefix_count = get_prefix_count(base);
	HashSet merged = {0};
	RangeReader reader;

	open_range_reader(&reader, arena, inputs, 0, base_index);
	read_range(&reader, 0);
	assert(reader.range.count == 0 || reader.range.hashes != NULL);
	for (SortedCursor added = {reader.range.hashes, reader.range.count, 0};
		 added.position < added.count;)
	{
		size_t partition = get_leading_bits(added.hashes[added.position], layout.partition_bits);

		host_check_interrupts();
		copy_partitions(&writer, partition, base);
		merged.count = 0;
		decode_partitions(base, partition, partition + 1, &merged, arena);
		prefix_count -= merged.count;
		read_cursor(&added, layout.partition_bits, partition, &merged, arena);
		sort_hashes(merged.hashes, merged.count);
		merged.count = deduplicate_prefixes(merged.hashes, merged.count, UINT64_MAX);
		prefix_count += merged.count;
		encode_partitions(&writer, partition + 1, merged.hashes, merged.count);
	}
	copy_partitions(&writer, get_partition_count(layout), base);
	free_hash_set(&merged);
	close_range_reader(&reader);
	return finish_sparse_layer(&writer, prefix_count);
}

/* The index of a layer that has nearly all the prefixes and the result's length, or -1. */
static int
find_splice_base(const SparseInputs *inputs, size_t input_count)
{
	for (int i = 0; i < inputs->layer_count; i++)
	{
		size_t count = get_prefix_count(inputs->layers[i]);

		if ((input_count - count) * SPLICE_RATIO <= count &&
			get_sparse_layout(inputs->layers[i].descriptor).prefix_bits == inputs->prefix_bits)
			return i;
	}
	return -1;
}

Layer
merge_sparse_inputs(Arena *arena, const SparseInputs *inputs)
{
	size_t input_count = count_input_prefixes(inputs);
	int base_index = find_splice_base(inputs, input_count);

	assert(input_count > 0 && inputs->layer_count <= MAX_MERGED_LAYERS);

	Layer merged = base_index >= 0
					   ? splice_partitions(arena, inputs, input_count, base_index)
					   : merge_ranges(arena, inputs, input_count,
									  estimate_merged_count(arena, inputs, input_count));
	size_t prefix_count = get_prefix_count(merged);

	/* The layout follows from the number of distinct prefixes, which is only known now. */
	if (has_layout(merged, choose_sparse_layout(inputs->prefix_bits, prefix_count)))
		return merged;

	SparseInputs recoded = {inputs->prefix_bits, &merged, .layer_count = 1};
	Layer canonical = merge_ranges(arena, &recoded, prefix_count, prefix_count);

	host_free((uint8_t *) merged.data);
	return canonical;
}
