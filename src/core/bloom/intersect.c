/*
 * The intersection of two filters, and an estimate of its size.
 *
 * Two bit arrays of one layout are ANDed.  Otherwise one filter must be a list
 * of hashes or prefixes that are long enough to probe the other with.
 */
#include <assert.h>
#include <math.h>

#include "core/bloom/bit_arrays.h"
#include "core/bloom/filter.h"
#include "core/bloom/prefix_reader.h"
#include "core/bloom/sizing.h"
#include "core/sparse/merge.h"

static bool
can_enumerate_and_probe(const FilterView *enumerated, const FilterView *probed)
{
	if (is_single_layer(enumerated, LAYER_EXACT))
		return true;
	if (!is_single_layer(enumerated, LAYER_SPARSE))
		return false;
	for (int i = 0; i < probed->layer_count; i++)
		if (get_layer_prefix_bits(probed->layers[i].descriptor) >
			get_layer_prefix_bits(enumerated->layers[0].descriptor))
			return false;
	return true;
}

/* Returns the filter to enumerate, the smaller if both can be, or NULL. */
static const FilterView *
choose_enumerated_view(const FilterView *a, const FilterView *b)
{
	if (!can_enumerate_and_probe(b, a))
		return can_enumerate_and_probe(a, b) ? a : NULL;
	return can_enumerate_and_probe(a, b) &&
				   count_layer_prefixes(a->layers[0]) < count_layer_prefixes(b->layers[0])
			   ? a
			   : b;
}

bool
can_intersect_views(const FilterView *a, const FilterView *b)
{
	return a->layer_count == 0 || b->layer_count == 0 || choose_enumerated_view(a, b) != NULL ||
		   (is_single_layer(a, LAYER_BITS) && is_single_layer(b, LAYER_BITS) &&
			are_layouts_equal(get_bit_array(a, 0).layout, get_bit_array(b, 0).layout));
}

/* Counts the prefixes of `layer` that `probed` has.  Appends them to `matches` unless it is NULL.
 */
static size_t
find_matching_prefixes(Arena *arena, Layer layer, const FilterView *probed, HashSet *matches)
{
	PrefixReader reader = {.layer = layer, .arena = arena};
	const Word *prefixes;
	size_t match_count = 0;

	for (size_t count; (count = read_prefixes(&reader, &prefixes)) > 0;)
		for (size_t done = 0; done < count; done += BATCH_KEYS)
		{
			size_t batch = min_size(BATCH_KEYS, count - done);
			uint64_t kept[BATCH_KEYS];
			bool found[BATCH_KEYS];
			size_t kept_count = 0;

			probe_view(probed, prefixes + done, batch, found);
			for (size_t i = 0; i < batch; i++)
			{
				kept[kept_count] = prefixes[done + i];
				kept_count += found[i];
			}
			if (matches)
				append_to_hash_set(matches, arena, kept, kept_count);
			match_count += kept_count;
		}
	close_prefix_reader(&reader);
	return match_count;
}

static void
intersect_arrays(BloomFilter *result, BitArrayView a, BitArrayView b)
{
	size_t line_count = get_line_count(a.layout);

	append_bit_array(result, a.layout, a.lines);
	kernels->intersect(result->arrays[0].lines, b.lines, line_count);
	result->arrays[0].set_bits = count_bits(result->arrays[0].lines, line_count);
}

void
intersect_bloom_views(BloomFilter *result, Arena *arena, const FilterView *a, const FilterView *b)
{
	assert(can_intersect_views(a, b));
	init_bloom_filter(result, arena, merge_options(a->options, b->options), a->key_type);
	set_bloom_key_type(result, b->key_type);
	if (a->layer_count == 0 || b->layer_count == 0)
		return;

	const FilterView *enumerated = choose_enumerated_view(a, b);

	if (enumerated == NULL)
	{
		intersect_arrays(result, get_bit_array(a, 0), get_bit_array(b, 0));
		return;
	}

	Layer layer = enumerated->layers[0];
	HashSet matches = {0};

	find_matching_prefixes(arena, layer, enumerated == a ? b : a, &matches);
	if (layer.descriptor.kind == LAYER_EXACT)
		add_sorted_bloom_hashes(result, matches.hashes, matches.count);
	else if (matches.count > 0)
	{
		SparseInputs inputs = {get_layer_prefix_bits(layer.descriptor),
							   .sorted_hashes = matches.hashes, .hash_count = matches.count};

		append_owned_layer(&result->sparse_runs, arena, merge_sparse_inputs(arena, &inputs));
	}
	free_hash_set(&matches);
}

/* By inclusion and exclusion.  The AND of two arrays also has bits that no common key set. */
static double
estimate_array_overlap(BitArrayView a, BitArrayView b)
{
	size_t line_count = get_line_count(a.layout);

	return estimate_array_key_count(a.layout, count_bits(a.lines, line_count)) +
		   estimate_array_key_count(a.layout, count_bits(b.lines, line_count)) -
		   estimate_array_key_count(a.layout,
									kernels->count_union_bits(a.lines, b.lines, line_count));
}

/* Subtracts the expected false positives from the matches. */
static double
estimate_probed_overlap(Arena *arena, const FilterView *enumerated, const FilterView *probed)
{
	Layer layer = enumerated->layers[0];
	double match_share = (double) find_matching_prefixes(arena, layer, probed, NULL) /
						 (double) count_layer_prefixes(layer);
	double rate = estimate_false_positive_rate(probed);

	if (rate < 1)
		match_share = (match_share - rate) / (1 - rate);
	return match_share * estimate_key_count(enumerated);
}

double
estimate_overlap(Arena *arena, const FilterView *a, const FilterView *b)
{
	assert(can_intersect_views(a, b));
	if (a->layer_count == 0 || b->layer_count == 0)
		return 0;

	const FilterView *enumerated = choose_enumerated_view(a, b);
	double overlap = enumerated
						 ? estimate_probed_overlap(arena, enumerated, enumerated == a ? b : a)
						 : estimate_array_overlap(get_bit_array(a, 0), get_bit_array(b, 0));

	return round(fmax(overlap, 0));
}
