#include "core/bloom/filter.h"

#include <assert.h>

#include "core/bloom/bit_arrays.h"
#include "core/bloom/sizing.h"
#include "core/bloom/sparse_runs.h"
#include "core/sparse/layout.h"

#define MIN_ALLOCATED_HASHES 16

/* Below this, a sample is too imprecise, and a sort is fast anyway. */
#define MIN_KEYS_TO_ESTIMATE 32768

/* Bounds memory, and keeps a serialized partial filter under 1 GB. */
#define MAX_BUFFERED_HASHES 30000000

/* The rest of a batch, so that a new array can be sized for all of it. */
typedef struct RemainingInput
{
	const Word *hashes;
	size_t count;
} RemainingInput;

#define NO_REMAINING_INPUT ((RemainingInput){0})

void
init_bloom_filter(BloomFilter *filter, Arena *arena, FilterOptions options, KeyType key_type)
{
	*filter = (BloomFilter){.options = options,
							.key_type = NO_KEY_TYPE,
							.arena = arena,
							.max_buffered_hashes = MAX_BUFFERED_HASHES};
	set_bloom_key_type(filter, key_type);
	invalidate_fill_limits(filter);
}

void
set_bloom_key_type(BloomFilter *filter, KeyType key_type)
{
	if (!is_key_type_set(filter->key_type) && is_key_type_set(key_type))
		filter->key_type = copy_key_type(filter->arena, key_type);
}

void
load_bloom_filter(BloomFilter *filter, Arena *arena, const FilterView *source)
{
	size_t exact_count = get_exact_count(source);

	init_bloom_filter(filter, arena, source->options, source->key_type);
	for (int i = has_exact_layer(source); i < source->layer_count; i++)
	{
		Layer layer = source->layers[i];

		if (layer.descriptor.kind == LAYER_BITS)
			append_bit_array(filter, get_descriptor_layout(layer.descriptor), layer.data);
		else
			append_layer_copy(layer.descriptor.kind == LAYER_SPARSE ? &filter->sparse_runs
																	: &filter->static_layers,
							  arena, layer);
	}
	if (exact_count > 0)
	{
		resize_hash_set(&filter->hash_set, arena, exact_count + MIN_ALLOCATED_HASHES);
		append_to_hash_set(&filter->hash_set, arena, get_exact_hashes(source), exact_count);
		filter->hash_set.sorted = filter->offered_count = exact_count;
	}
}

static void
reset_sample(BloomFilter *filter)
{
	free_hash_set(&filter->sample.taken);
	filter->sample.read = 0;
}

void
clear_bloom_hashes(BloomFilter *filter)
{
	free_hash_set(&filter->hash_set);
	reset_sample(filter);
	filter->offered_count = filter->flush_count = 0;
}

void
free_bloom_filter(BloomFilter *filter)
{
	for (int i = 0; i < filter->array_count; i++)
		host_free(filter->arrays[i].allocation);
	if (filter->arrays)
		host_free(filter->arrays);
	if (is_key_type_set(filter->key_type))
		host_free((char *) filter->key_type);
	free_layer_list(&filter->sparse_runs);
	free_layer_list(&filter->static_layers);
	clear_bloom_hashes(filter);
}

/* Whether the hash set becomes a bit array once that is smaller. */
static bool
can_append_array(const BloomFilter *filter)
{
	if (filter->is_partial && (filter->array_count > 0 || filter->capacity_share == 0))
		return false;
	return !grows_sparse_layer(filter);
}

/* The most hashes that take no more space than the next array would. */
static size_t
get_exact_limit(BloomFilter *filter)
{
	if (filter->exact_limit == 0)
		filter->exact_limit = get_array_size(choose_next_layout(filter, 0)) / sizeof(Word);
	return filter->exact_limit;
}

static bool
needs_further_array(BloomFilter *filter, size_t key_count)
{
	/* A key takes at least a bit, so the many small groups of a GROUP BY skip the sizing. */
	if (filter->array_count == 0 &&
		key_count <= min_size(filter->options.capacity / 64, BATCH_KEYS))
		return false;
	return can_append_array(filter) && key_count > get_exact_limit(filter);
}

/* Offers the new hashes to the layers, and removes those that the sorted run already has. */
static void
offer_new_hashes(BloomFilter *filter)
{
	HashSet *hash_set = &filter->hash_set;
	size_t first = filter->offered_count;

	assert(first <= hash_set->count);
	if (first == hash_set->count)
		return;
	if (filter->array_count > 0 || filter->static_layers.count > 0 ||
		(filter->sparse_runs.count > 0 && !grows_sparse_layer(filter)))
	{
		hash_set->sorted = min_size(hash_set->sorted, first);
		hash_set->count =
			first + insert_into_layers(filter, hash_set->hashes + first, hash_set->count - first);
	}
	remove_duplicate_hashes(hash_set, first);
	filter->offered_count = hash_set->count;
}

/*
 * A hash's first bits select its page, so sorted hashes that reach an array's
 * fill limit would saturate its first pages and leave the others empty.
 */
static void
offer_hashes_in_any_order(BloomFilter *filter)
{
	HashSet *hash_set = &filter->hash_set;

	if (can_fill_array_unevenly(filter, hash_set->count - filter->offered_count))
		shuffle_hash_set(hash_set, filter->offered_count);
	offer_new_hashes(filter);
}

void
offer_hashes_again(BloomFilter *filter)
{
	reset_sample(filter);
	filter->offered_count = filter->flush_count = 0;
	offer_hashes_in_any_order(filter);
}

static void
sort_hash_set(BloomFilter *filter)
{
	normalize_hash_set(&filter->hash_set, filter->arena);
	filter->offered_count = filter->hash_set.count;
	filter->sample.read = 0;
}

/* Moves the hash set into a further array. */
static void
grow_filter(BloomFilter *filter, RemainingInput remaining)
{
	HashSet *hash_set = &filter->hash_set;

	if (filter->array_count > 0 && remaining.count >= MIN_KEYS_TO_ESTIMATE)
		remaining.count =
			min_size(remaining.count,
					 estimate_distinct(remaining.hashes, remaining.count, filter->arena).high);
	append_bit_array(filter, choose_next_layout(filter, hash_set->count + remaining.count), NULL);
	offer_hashes_again(filter);
	if (hash_set->allocated > max_size(hash_set->count, BATCH_KEYS))
		resize_hash_set(hash_set, filter->arena, max_size(hash_set->count, BATCH_KEYS));
}

static void
move_hashes_to_sparse_layer(BloomFilter *filter)
{
	sort_hash_set(filter);
	merge_sparse_runs(filter, filter->hash_set.hashes, filter->hash_set.count);
	clear_bloom_hashes(filter);
}

/*
 * Appends arrays while the hash set has too many distinct hashes, and returns
 * about how many remain.  Unless `needs_exact_count`, it skips the sort if a
 * sample shows few duplicates.
 */
static size_t
grow_as_needed(BloomFilter *filter, RemainingInput remaining, bool needs_exact_count)
{
	HashSet *hash_set = &filter->hash_set;

	for (;; grow_filter(filter, remaining))
	{
		if (hash_set->count - hash_set->sorted >= MIN_KEYS_TO_ESTIMATE)
		{
			DistinctEstimate distinct =
				extend_sample(&filter->sample, hash_set->hashes, hash_set->count, filter->arena);

			if (needs_further_array(filter, distinct.low))
				continue;
			if (!needs_exact_count && distinct.likely >= hash_set->count - hash_set->count / 5)
				return min_size(distinct.likely, hash_set->count);
		}
		sort_hash_set(filter);
		if (!needs_further_array(filter, hash_set->count))
			return hash_set->count;
	}
}

/*
 * A hash set that is bounded by its next array can grow in large steps.  Any
 * other takes at most 13 bytes per distinct hash, however many duplicates arrive.
 */
static void
reserve_buffer_space(BloomFilter *filter, RemainingInput remaining)
{
	HashSet *hash_set = &filter->hash_set;
	size_t distinct_count = hash_set->count > 0 ? grow_as_needed(filter, remaining, false) : 0;
	size_t allocated = 4 * distinct_count;

	/*
	 * Stop slightly past the exact limit, where a sample can tell that it is exceeded.  A large set
	 * takes longer steps, because each reallocation splits its huge pages.
	 */
	if (allocated > BATCH_KEYS && can_append_array(filter))
		allocated =
			min_size(distinct_count >= MIN_KEYS_TO_ESTIMATE ? 64 * distinct_count : allocated,
					 max_size(get_exact_limit(filter) + get_exact_limit(filter) / 6, BATCH_KEYS));
	else if (distinct_count > filter->max_buffered_hashes)
	{
		move_hashes_to_sparse_layer(filter);
		allocated = distinct_count;
	}
	else if (allocated > BATCH_KEYS)
		allocated = distinct_count + distinct_count / 5 * 3;
	allocated =
		max_size(allocated, hash_set->count + max_size(hash_set->count / 8, MIN_ALLOCATED_HASHES));
	if (allocated > hash_set->allocated)
		resize_hash_set(hash_set, filter->arena, allocated);
}

static void
flush_buffer(BloomFilter *filter, RemainingInput remaining)
{
	HashSet *hash_set = &filter->hash_set;

	offer_new_hashes(filter);
	if (hash_set->allocated - hash_set->count <= min_size(hash_set->allocated / 16, BATCH_KEYS))
		reserve_buffer_space(filter, remaining);
	filter->flush_count = min_size(hash_set->allocated, hash_set->count + BATCH_KEYS);
}

void
flush_bloom_buffer(BloomFilter *filter)
{
	flush_buffer(filter, NO_REMAINING_INPUT);
}

/* After this the bit arrays are those of the stored form. */
static void
finish_arrays(BloomFilter *filter)
{
	offer_new_hashes(filter);
	if (needs_further_array(filter, filter->hash_set.count))
		grow_as_needed(filter, NO_REMAINING_INPUT, true);
}

void
add_bloom_hashes(BloomFilter *filter, const Word *hashes, size_t count)
{
	HashSet *hash_set = &filter->hash_set;

	for (size_t done = 0, batch; done < count; done += batch)
	{
		host_check_interrupts();
		flush_buffer(filter, (RemainingInput){hashes + done, count - done});
		batch = min_size(count - done, filter->flush_count - hash_set->count);
		memcpy(hash_set->hashes + hash_set->count, hashes + done, batch * sizeof(Word));
		hash_set->count += batch;
	}
}

void
add_sorted_bloom_hashes(BloomFilter *filter, const Word *hashes, size_t count)
{
	if (count == 0)
		return;
	offer_new_hashes(filter);
	if (filter->hash_set.allocated - filter->hash_set.count < count)
		reserve_buffer_space(filter, NO_REMAINING_INPUT);
	append_to_hash_set(&filter->hash_set, filter->arena, hashes, count);
	filter->flush_count = 0;
	offer_hashes_in_any_order(filter);
	finish_arrays(filter);
}

/* Whether the stored form has the hash set in its sparse layer, not in an exact one. */
static bool
stores_hashes_as_prefixes(BloomFilter *filter)
{
	if (!grows_sparse_layer(filter))
		return false;
	if (filter->sparse_runs.count > 0 || filter->hash_set.sorted > MAX_EXACT_KEYS)
		return true;
	if (filter->hash_set.count > MAX_EXACT_KEYS)
		sort_hash_set(filter);
	return filter->hash_set.count > MAX_EXACT_KEYS;
}

bool
probe_bloom_filter(BloomFilter *filter, uint64_t hash)
{
	bool found = false;

	finish_arrays(filter);
	merge_sparse_runs(filter, NULL, 0);
	if (filter->hash_set.count > 0)
	{
		int prefix_bits = stores_hashes_as_prefixes(filter) ? choose_run_prefix_bits(filter) : 64;

		if (should_sort_before_search(&filter->hash_set))
			sort_hash_set(filter);
		found = search_hash_prefix(&filter->hash_set, hash, get_prefix_mask(prefix_bits));
	}
	probe_layer_list(&filter->sparse_runs, &hash, 1, &found);
	probe_layer_list(&filter->static_layers, &hash, 1, &found);
	for (int i = 0; i < filter->array_count; i++)
		found |= kernels->probe_array_hash(filter->arrays[i].layout, filter->arrays[i].lines, hash);
	return found;
}

void
make_bloom_filter_partial(BloomFilter *filter, double capacity_share)
{
	assert(filter->array_count == 0 && capacity_share >= 0 && capacity_share <= 1);
	filter->is_partial = true;
	filter->capacity_share = capacity_share;
}

void
complete_bloom_filter(BloomFilter *filter)
{
	if (!filter->is_partial)
		return;
	filter->is_partial = false;
	invalidate_fill_limits(filter);
	offer_hashes_again(filter);
}

static void
append_layers(FilterView *view, const LayerList *list)
{
	for (int i = 0; i < list->count; i++)
		view->layers[view->layer_count++] = list->layers[i];
}

void
get_partial_bloom_view(BloomFilter *filter, FilterView *view)
{
	finish_arrays(filter);
	merge_sparse_runs(filter, NULL, 0);
	view->options = filter->options;
	view->key_type = filter->key_type;
	view->layer_count = 0;
	append_exact_layer(view, filter->hash_set.hashes, filter->hash_set.count);
	append_layers(view, &filter->sparse_runs);
	append_layers(view, &filter->static_layers);
	for (int i = 0; i < filter->array_count; i++)
		append_array_layer(view, filter->arrays[i].layout, filter->arrays[i].lines);
}

bool
is_within_bloom_limits(const BloomFilter *filter, int layer_count, size_t size)
{
	size += filter->hash_set.count * sizeof(Word);
	return count_filter_layers(filter) + layer_count + (size > 0) <= MAX_LAYERS &&
		   size + get_used_size(filter) <= MAX_VALUE_BYTES;
}

void
normalize_bloom_filter(BloomFilter *filter)
{
	/* Remove the hashes that the new runs contain, as if the runs had been added first. */
	if (filter->has_new_runs && !grows_sparse_layer(filter))
		offer_hashes_again(filter);
	filter->has_new_runs = false;
	finish_arrays(filter);
	sort_hash_set(filter);
	if (stores_hashes_as_prefixes(filter))
		move_hashes_to_sparse_layer(filter);
	else
		merge_sparse_runs(filter, NULL, 0);
	if (!is_within_bloom_limits(filter, 0, 0))
		host_fail(count_filter_layers(filter) >= MAX_LAYERS ? FAILURE_TOO_MANY_LAYERS
															: FAILURE_TOO_LARGE);
}

void
check_bloom_limits(BloomFilter *filter)
{
	finish_arrays(filter);
	if (!is_within_bloom_limits(filter, 0, 0))
		normalize_bloom_filter(filter);
}

void
get_bloom_view(BloomFilter *filter, FilterView *view)
{
	normalize_bloom_filter(filter);
	get_partial_bloom_view(filter, view);
}

size_t
compute_full_bloom_size(FilterOptions options)
{
	BloomLayout layout =
		choose_layout((double) options.capacity, get_layer_budget(options.rate, 0));

	return MIN_VALUE_BYTES + sizeof(LayerDescriptor) + get_array_size(layout);
}
