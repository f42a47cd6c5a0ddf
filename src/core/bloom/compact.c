/*
 * Compaction: folds bit arrays, and turns hashes and prefixes into a static layer.
 */
#include "core/bloom/bit_arrays.h"
#include "core/bloom/filter.h"
#include "core/bloom/prefix_reader.h"
#include "core/bloom/sizing.h"
#include "core/static/build.h"
#include "core/static/layer.h"

/* ORs each `factor` adjacent pages, or lines of a single page, into one. */
static BitArray
fold_array(Arena *arena, const BitArray *array, uint32_t factor)
{
	BloomLayout layout = array->layout;
	size_t unit_lines = layout.pages > 1 ? layout.page_lines : 1;
	size_t unit_bytes = unit_lines * LINE_BYTES;

	if (layout.pages > 1)
		layout.pages /= factor;
	else
		layout.page_lines /= factor;

	BitArray folded = create_bit_array(arena, layout, NULL);

	for (size_t unit = 0; unit < get_line_count(array->layout) / unit_lines; unit++)
		kernels->union_lines(folded.lines + unit / factor * unit_bytes,
							 array->lines + unit * unit_bytes, unit_lines);
	folded.set_bits = count_bits(folded.lines, get_line_count(layout));
	return folded;
}

static bool
try_fold_array(BloomFilter *filter, int index, double budget)
{
	BitArray *array = &filter->arrays[index];
	uint32_t units = array->layout.pages > 1 ? array->layout.pages : array->layout.page_lines;
	uint32_t factor = 2;

	if (units == 1)
		return false;
	while (units % factor != 0)
		factor++;
	host_check_interrupts();

	BitArray folded = fold_array(filter->arena, array, factor);
	bool fits = get_array_rate(&folded) <= budget;

	host_free(fits ? array->allocation : folded.allocation);
	if (fits)
		*array = folded;
	return fits;
}

static void
rewind_reader(void *reader)
{
	((PrefixReader *) reader)->position = 0;
}

static size_t
read_from_reader(void *reader, const Word **prefixes)
{
	return read_prefixes(reader, prefixes);
}

/* Appends a static layer with the keys of an exact or sparse one, if that is smaller. */
static bool
try_append_static_layer(BloomFilter *filter, Layer source, double rate)
{
	PrefixReader reader = {.layer = source, .arena = filter->arena};
	PrefixSource prefixes = {count_layer_prefixes(source), get_layer_prefix_bits(source.descriptor),
							 &reader, rewind_reader, read_from_reader};
	RibbonLayout layout;
	uint8_t *data = build_ribbon(filter->arena, &prefixes, rate, &layout);

	close_prefix_reader(&reader);
	if (data == NULL)
		return false;
	if (get_ribbon_size(layout) >= get_layer_size(source.descriptor))
	{
		host_free(data);
		return false;
	}
	append_owned_layer(&filter->static_layers, filter->arena,
					   (Layer){make_static_descriptor(layout), data});
	return true;
}

void
compact_bloom_filter(BloomFilter *filter)
{
	FilterOptions *options = &filter->options;
	FilterView view;

	get_bloom_view(filter, &view);

	uint64_t capacity = options->capacity;

	for (int i = 0; i < filter->array_count; i++)
		while (try_fold_array(filter, i, get_array_budget(filter, i)))
			if (i == 0)
			{
				capacity = compute_layout_capacity(filter->arrays[0].layout,
												   get_layer_budget(options->rate, 0));
				options->explicit_options |= EXPLICIT_CAPACITY;
			}

	/* The sparse layer's prefixes and the exact hashes take one budget each. */
	for (int i = (filter->sparse_runs.count > 0) + has_exact_layer(&view) - 1; i >= 0; i--)
	{
		int budget_index = filter->static_layers.count + filter->array_count;
		size_t key_count = count_layer_prefixes(view.layers[i]);

		if (!try_append_static_layer(filter, view.layers[i],
									 get_static_budget(options->rate, budget_index)))
			continue;
		if (view.layers[i].descriptor.kind == LAYER_EXACT)
			clear_bloom_hashes(filter);
		else
			free_layer_list(&filter->sparse_runs);
		if (budget_index == 0 && (options->explicit_options & EXPLICIT_CAPACITY))
			capacity = key_count;
	}

	/* The capacity decreases with the first layer, since it sizes the layers that follow. */
	options->capacity = min_size(options->capacity, capacity);
	invalidate_fill_limits(filter);
}
