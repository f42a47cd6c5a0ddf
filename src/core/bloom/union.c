/*
 * The union of two filters.
 */
#include <math.h>
#include <stdlib.h>

#include "core/bloom/bit_arrays.h"
#include "core/bloom/filter.h"
#include "core/bloom/sizing.h"
#include "core/bloom/sparse_runs.h"

/* The fill of this many lines is within about 1% of the whole array's. */
#define SAMPLED_LINES 256

#define NOT_MERGEABLE UINT64_MAX

/* The rate of the union of two arrays, from their first lines, with the fill times `margin`. */
static double
sample_union_rate(BloomLayout layout, const uint8_t *a, const uint8_t *b, double margin)
{
	double fill = margin * (double) kernels->count_union_bits(a, b, SAMPLED_LINES) / SAMPLED_LINES;

	return estimate_array_rate(
		layout, (uint64_t) (fmin(fill, LINE_BITS) * (double) get_line_count(layout)));
}

/*
 * The bits that `source` would add to the array at `index`, or NOT_MERGEABLE.  One array
 * is better than two if it is within its budget, or its rate is at most the sum of theirs.
 */
static uint64_t
count_merge_bits(const BloomFilter *filter, int index, BitArrayView source,
				 double source_rate_bound)
{
	const BitArray *target = &filter->arrays[index];
	BloomLayout layout = source.layout;
	size_t lines = get_line_count(layout);

	if (!are_layouts_equal(target->layout, layout))
		return NOT_MERGEABLE;

	double budget = get_array_budget(filter, index);

	host_check_interrupts();
	/* Sample first, or each of many full arrays would be compared in full with every other. */
	if (lines > SAMPLED_LINES && sample_union_rate(layout, target->lines, source.lines, 0.9) >
									 fmax(budget, get_array_rate(target) + source_rate_bound))
		return NOT_MERGEABLE;

	uint64_t merged_bits = kernels->count_union_bits(target->lines, source.lines, lines);
	double rate = estimate_array_rate(layout, merged_bits);

	if (rate > budget && rate > get_array_rate(target) +
									estimate_array_rate(layout, count_bits(source.lines, lines)))
		return NOT_MERGEABLE;
	return merged_bits - target->set_bits;
}

/* ORs `source` into the array, among the first `candidate_count`, that it adds fewest bits to. */
static bool
merge_array(BloomFilter *filter, int candidate_count, BitArrayView source)
{
	size_t lines = get_line_count(source.layout);
	double source_rate_bound =
		lines > SAMPLED_LINES ? sample_union_rate(source.layout, source.lines, source.lines, 1.05)
							  : 1;
	BitArray *best = NULL;
	uint64_t min_new_bits = NOT_MERGEABLE;

	for (int i = 0; i < candidate_count; i++)
	{
		uint64_t new_bits = count_merge_bits(filter, i, source, source_rate_bound);

		if (new_bits < min_new_bits)
		{
			min_new_bits = new_bits;
			best = &filter->arrays[i];
		}
	}
	if (best == NULL)
		return false;
	kernels->union_lines(best->lines, source.lines, lines);
	best->set_bits += min_new_bits;
	invalidate_fill_limits(filter);
	return true;
}

/* The highest rate first, where the budget is largest; ties by contents, so a | b equals b | a. */
static int
compare_arrays(const void *left, const void *right)
{
	const BitArray *a = left;
	const BitArray *b = right;
	double a_rate = get_array_rate(a);
	double b_rate = get_array_rate(b);

	if (a_rate != b_rate)
		return a_rate > b_rate ? -1 : 1;
	return are_layouts_equal(a->layout, b->layout)
			   ? memcmp(a->lines, b->lines, get_array_size(a->layout))
			   : 0;
}

/* Any total order on the contents makes a | b equal b | a. */
static int
compare_static_layers(const void *left, const void *right)
{
	const Layer *a = left;
	const Layer *b = right;
	int order = memcmp(&a->descriptor, &b->descriptor, sizeof(LayerDescriptor));

	return order != 0 ? order : memcmp(a->data, b->data, get_layer_size(a->descriptor));
}

static void
merge_static_layer(BloomFilter *filter, Layer layer)
{
	LayerList *list = &filter->static_layers;

	for (int i = 0; i < list->count; i++)
		if (compare_static_layers(&list->layers[i], &layer) == 0)
			return;
	check_space_for_layer(filter, get_layer_size(layer.descriptor));
	append_layer_copy(list, filter->arena, layer);
}

void
merge_bloom_view(BloomFilter *target, const FilterView *source)
{
	FilterOptions merged = merge_options(target->options, source->options);
	int own_array_count = target->array_count;
	int own_static_count = target->static_layers.count;

	if (merged.rate != target->options.rate || merged.capacity != target->options.capacity ||
		source->layer_count > has_exact_layer(source))
		invalidate_fill_limits(target);
	target->options = merged;
	set_bloom_key_type(target, source->key_type);

	for (int i = has_exact_layer(source); i < source->layer_count; i++)
	{
		Layer layer = source->layers[i];
		BitArrayView array = {get_descriptor_layout(layer.descriptor), layer.data};

		if (layer.descriptor.kind == LAYER_SPARSE)
			add_sparse_run(target, layer);
		else if (layer.descriptor.kind == LAYER_STATIC)
			merge_static_layer(target, layer);
		else if (!merge_array(target, own_array_count, array))
			append_bit_array(target, array.layout, array.lines);
	}
	if (own_array_count > 0 && target->array_count > own_array_count)
		qsort(target->arrays, (size_t) target->array_count, sizeof(BitArray), compare_arrays);
	if (own_static_count > 0 && target->static_layers.count > own_static_count)
		qsort(target->static_layers.layers, (size_t) target->static_layers.count, sizeof(Layer),
			  compare_static_layers);

	/* The new layers may have space for the target's hashes, or contain them already. */
	if (!target->is_partial &&
		(count_bit_arrays(source) > 0 || target->static_layers.count > own_static_count))
		offer_hashes_again(target);
	add_sorted_bloom_hashes(target, get_exact_hashes(source), get_exact_count(source));
}
