#include "core/bloom/bit_arrays.h"

#include <math.h>

#include "core/bloom/sizing.h"

/* A new array holds this many times the keys so far: few layers keep probes fast. */
#define GROWTH_FACTOR 2

void
invalidate_fill_limits(BloomFilter *filter)
{
	filter->open_array = OPEN_ARRAY_UNKNOWN;
	filter->exact_limit = 0;
}

BitArray
create_bit_array(Arena *arena, BloomLayout layout, const uint8_t *lines)
{
	uint8_t *allocation = host_alloc(arena, get_array_size(layout) + LINE_BYTES - sizeof(Word));
	BitArray array = {
		.layout = layout,
		.lines = allocation + -(uintptr_t) allocation % LINE_BYTES,
		.allocation = allocation,
	};

	if (lines == NULL)
		memset(array.lines, 0, get_array_size(layout));
	else
	{
		memcpy(array.lines, lines, get_array_size(layout));
		array.set_bits = count_bits(array.lines, get_line_count(layout));
	}
	return array;
}

int
count_filter_layers(const BloomFilter *filter)
{
	return (filter->sparse_runs.count > 0) + filter->static_layers.count + filter->array_count;
}

size_t
get_used_size(const BloomFilter *filter)
{
	size_t size = sizeof(FilterHeader) + get_key_type_size(filter->key_type) +
				  (size_t) (count_filter_layers(filter) + 1) * sizeof(LayerDescriptor) +
				  filter->sparse_runs.data_size + filter->static_layers.data_size + CHECKSUM_BYTES;

	for (int i = 0; i < filter->array_count; i++)
		size += get_array_size(filter->arrays[i].layout);
	return size;
}

/* The bytes that one more layer's data may take. */
static size_t
get_remaining_size(const BloomFilter *filter)
{
	return MAX_VALUE_BYTES - min_size(get_used_size(filter), MAX_VALUE_BYTES);
}

void
check_space_for_layer(const BloomFilter *filter, size_t size)
{
	if (count_filter_layers(filter) >= MAX_LAYERS)
		host_fail(FAILURE_TOO_MANY_LAYERS);
	if (size > get_remaining_size(filter))
		host_fail(FAILURE_TOO_LARGE);
}

void
append_bit_array(BloomFilter *filter, BloomLayout layout, const uint8_t *lines)
{
	size_t list_size = (size_t) (filter->array_count + 1) * sizeof(BitArray);

	check_space_for_layer(filter, get_array_size(layout));
	filter->arrays = filter->arrays ? host_realloc(filter->arrays, list_size)
									: host_alloc(filter->arena, list_size);
	filter->arrays[filter->array_count] = create_bit_array(filter->arena, layout, lines);
	filter->array_count++;
	invalidate_fill_limits(filter);
}

double
get_array_rate(const BitArray *array)
{
	return estimate_array_rate(array->layout, array->set_bits);
}

/* Static layers take the first budgets. */
static double
get_nominal_budget(const BloomFilter *filter, int index)
{
	return get_layer_budget(filter->options.rate, filter->static_layers.count + index);
}

double
get_array_budget(const BloomFilter *filter, int index)
{
	double budget = get_nominal_budget(filter, index);

	if (index > 0)
		return budget;

	double sparse_budget =
		filter->static_layers.count == 0 ? get_spare_budget(filter->options.rate) : 0;

	/* Subtract the excess rates of the layers that came from unions from the largest budget. */
	budget -= fmax(0, sum_layer_rates(&filter->sparse_runs) - sparse_budget);
	for (int i = 1; i < filter->array_count; i++)
		budget -= fmax(0, get_array_rate(&filter->arrays[i]) - get_nominal_budget(filter, i));
	return budget;
}

BloomLayout
choose_next_layout(const BloomFilter *filter, size_t key_count)
{
	double rate = get_nominal_budget(filter, filter->array_count);
	double stored_count = 0;

	for (int i = 0; i < filter->array_count; i++)
		stored_count +=
			estimate_array_key_count(filter->arrays[i].layout, filter->arrays[i].set_bits);

	double capacity = (double) filter->options.capacity;

	if (filter->array_count > 0)
		capacity = fmax(capacity, fmax(GROWTH_FACTOR * stored_count, (double) key_count));

	BloomLayout layout = choose_layout(capacity, rate);

	/* Near the limit on a value's size, take the remaining space. */
	while (get_array_size(layout) > get_remaining_size(filter) && capacity > 1)
	{
		capacity = floor(0.99 * capacity * (double) get_remaining_size(filter) /
						 (double) get_array_size(layout));
		layout = choose_layout(fmax(capacity, 1), rate);
	}
	return layout;
}

/* The number of set bits up to which the array at `index` may be filled. */
static uint64_t
compute_fill_limit(const BloomFilter *filter, int index)
{
	const BitArray *array = &filter->arrays[index];
	double budget = get_array_budget(filter, index);

	if (estimate_array_rate(array->layout, array->set_bits + get_bits_per_key(array->layout)) >
		budget)
		return 0;

	uint64_t limit = compute_set_bit_limit(array->layout, budget);

	if (!filter->is_partial)
		return limit;
	return min_size(limit, estimate_set_bits(array->layout, filter->capacity_share *
																(double) filter->options.capacity));
}

/* An array is full by its set bits, not by a count of adds, so duplicates cause no growth. */
static size_t
count_free_slots(const BitArray *array, uint64_t bit_limit)
{
	return array->set_bits < bit_limit
			   ? (bit_limit - array->set_bits) / get_bits_per_key(array->layout)
			   : 0;
}

/* Finds the first array that is not full, and returns a lower bound on the keys that it takes. */
static size_t
find_open_array(BloomFilter *filter)
{
	if (filter->open_array == NO_OPEN_ARRAY)
		return 0;
	if (filter->open_array != OPEN_ARRAY_UNKNOWN)
	{
		size_t free_slots =
			count_free_slots(&filter->arrays[filter->open_array], filter->open_bit_limit);

		if (free_slots > 0)
			return free_slots;
	}
	for (int i = 0; i < filter->array_count; i++)
	{
		uint64_t bit_limit = compute_fill_limit(filter, i);
		size_t free_slots = count_free_slots(&filter->arrays[i], bit_limit);

		if (free_slots > 0)
		{
			filter->open_array = i;
			filter->open_bit_limit = bit_limit;
			return free_slots;
		}
	}
	filter->open_array = NO_OPEN_ARRAY;
	filter->exact_limit = 0;
	return 0;
}

bool
can_fill_array_unevenly(BloomFilter *filter, size_t count)
{
	bool has_several_pages = false;

	for (int i = 0; i < filter->array_count; i++)
		has_several_pages |= filter->arrays[i].layout.pages > 1;
	if (count == 0 || !has_several_pages || find_open_array(filter) == 0)
		return false;

	const BitArray *array = &filter->arrays[filter->open_array];

	return (double) count > estimate_array_key_count(array->layout, filter->open_bit_limit) -
								estimate_array_key_count(array->layout, array->set_bits);
}

/* Removes the hashes that a layer other than the open array contains. */
static size_t
remove_contained_hashes(const BloomFilter *filter, uint64_t *hashes, size_t count)
{
	bool found[BATCH_KEYS];

	if (count_filter_layers(filter) == 1 && filter->open_array == 0)
		return count;
	memset(found, false, count);
	probe_layer_list(&filter->sparse_runs, hashes, count, found);
	probe_layer_list(&filter->static_layers, hashes, count, found);
	for (int i = 0; i < filter->array_count; i++)
		if (i != filter->open_array)
			kernels->probe_array_batch(filter->arrays[i].layout, filter->arrays[i].lines, hashes,
									   count, found);
	return remove_marked_hashes(hashes, count, found);
}

size_t
insert_into_layers(BloomFilter *filter, uint64_t *hashes, size_t count)
{
	size_t remaining_count = 0;

	for (size_t done = 0, batch; done < count; done += batch)
	{
		size_t free_slots = find_open_array(filter);

		host_check_interrupts();
		batch =
			min_size(count - done, free_slots > 0 ? min_size(free_slots, BATCH_KEYS) : BATCH_KEYS);

		size_t new_count = remove_contained_hashes(filter, hashes + done, batch);

		if (free_slots > 0)
		{
			BitArray *array = &filter->arrays[filter->open_array];

			array->set_bits +=
				kernels->add_to_array(array->layout, array->lines, hashes + done, new_count);
		}
		else
		{
			memmove(hashes + remaining_count, hashes + done, new_count * sizeof(uint64_t));
			remaining_count += new_count;
		}
	}
	return remaining_count;
}
