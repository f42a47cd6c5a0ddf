#include "core/bloom/sparse_runs.h"

#include "core/sparse/layer.h"
#include "core/sparse/merge.h"

/* Beside other layers, a sparse layer has a sixteenth of the rate at most. */
#define SECONDARY_PREFIX_BITS 4

/* Runs can be duplicates of each other, so past this size they are merged to bound memory. */
#define MAX_UNMERGED_BYTES ((size_t) 128 << 20)

/* A run is left out of a merge if the later runs are less than this many times its size. */
#define TIER_RATIO 4

static int
limit_to_shortest_prefix(const LayerList *runs, int prefix_bits)
{
	for (int i = 0; i < runs->count; i++)
		if (get_sparse_layout(runs->layers[i].descriptor).prefix_bits < prefix_bits)
			prefix_bits = get_sparse_layout(runs->layers[i].descriptor).prefix_bits;
	return prefix_bits;
}

bool
grows_sparse_layer(const BloomFilter *filter)
{
	if (filter->options.explicit_options & EXPLICIT_CAPACITY)
		return false;

	/* A run from a filter with a looser rate could not hold this one's. */
	int prefix_bits = choose_prefix_bits(filter->options.rate);

	return limit_to_shortest_prefix(&filter->sparse_runs, prefix_bits) == prefix_bits;
}

int
choose_run_prefix_bits(const BloomFilter *filter)
{
	int prefix_bits = choose_prefix_bits(filter->options.rate);

	if (filter->array_count > 0 || filter->static_layers.count > 0 || !grows_sparse_layer(filter))
		prefix_bits += SECONDARY_PREFIX_BITS;
	return limit_to_shortest_prefix(&filter->sparse_runs,
									prefix_bits < MAX_PREFIX_BITS ? prefix_bits : MAX_PREFIX_BITS);
}

bool
has_unmerged_runs(const BloomFilter *filter)
{
	const LayerList *runs = &filter->sparse_runs;

	return runs->count > 1 ||
		   (runs->count == 1 && get_sparse_layout(runs->layers[0].descriptor).prefix_bits !=
									choose_run_prefix_bits(filter));
}

static void
merge_last_runs(BloomFilter *filter, int first, const Word *sorted_hashes, size_t count)
{
	LayerList *runs = &filter->sparse_runs;
	SparseInputs inputs = {choose_run_prefix_bits(filter),
						   runs->count > 0 ? runs->layers + first : NULL, runs->count - first,
						   sorted_hashes, count};

	replace_last_layers(runs, filter->arena, first, merge_sparse_inputs(filter->arena, &inputs));
}

void
merge_sparse_runs(BloomFilter *filter, const Word *sorted_hashes, size_t count)
{
	if (count > 0 || has_unmerged_runs(filter))
		merge_last_runs(filter, 0, sorted_hashes, count);
}

/* Skipping the large runs of earlier merges keeps a union of n inputs at O(n log n). */
static int
count_large_runs(const LayerList *runs)
{
	size_t later_size = runs->data_size;
	int count = 0;

	for (; count < runs->count / 2; count++)
	{
		size_t size = get_layer_size(runs->layers[count].descriptor);

		later_size -= size;
		if (size * TIER_RATIO <= later_size)
			break;
	}
	return count;
}

void
add_sparse_run(BloomFilter *filter, Layer layer)
{
	LayerList *runs = &filter->sparse_runs;

	if (runs->data_size > MAX_UNMERGED_BYTES &&
		runs->data_size > 2 * get_layer_size(runs->layers[0].descriptor))
		merge_last_runs(filter, 0, NULL, 0);
	else if (runs->count == MAX_MERGED_LAYERS)
		merge_last_runs(filter, count_large_runs(runs), NULL, 0);
	append_layer_copy(runs, filter->arena, layer);
	filter->has_new_runs = true;
}
