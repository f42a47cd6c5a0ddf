/*
 * Any bloomfilter that passes validation can be probed, added to, combined and
 * compacted, and none of that loses a key that it contained.
 */
#include "harness.h"

#include "core/bloom/filter.h"
#include "core/bloom/prefix_reader.h"

#define SAMPLED_KEYS 24
#define MAX_KEYS (8 * SAMPLED_KEYS)

typedef struct Keys
{
	uint64_t hashes[MAX_KEYS];
	size_t count;
} Keys;

static Value
write_filter(BloomFilter *filter)
{
	FilterView view;

	get_bloom_view(filter, &view);

	uint8_t *bytes = host_alloc(NULL, get_view_size(&view));

	write_view(&view, bytes);
	return (Value){bytes, get_view_size(&view)};
}

/* Has layers of any kinds. */
static Value
create_example(uint64_t *random)
{
	BloomFilter filter;

	init_bloom_filter(&filter, NULL, get_random_options(random), NO_KEY_TYPE);
	do
	{
		size_t count = get_random_count(random, 13);

		set_bloom_key_type(&filter, count > 0 ? FUZZED_KEY_TYPE : NO_KEY_TYPE);
		add_bloom_hashes(&filter, create_random_hashes(random, count), count);
		if (get_random_below(random, 4) == 0)
			compact_bloom_filter(&filter);
	} while (get_random_below(random, 3) == 0);
	return write_filter(&filter);
}

static size_t
get_described_size(const FilterHeader *header, const uint8_t *bytes)
{
	LayerDescriptor descriptor = *(const LayerDescriptor *) bytes;
	bool is_valid = descriptor.kind >= LAYER_EXACT && descriptor.kind <= LAYER_STATIC &&
					descriptor.count > 0 &&
					get_layer_methods(descriptor)->is_descriptor_valid(descriptor);

	return is_valid ? get_layer_size(descriptor) : 0;
}

static size_t
get_declared_size(const uint8_t *bytes)
{
	return compute_layered_size(bytes, get_described_size);
}

static bool
is_valid(Value value)
{
	return is_valid_with_checksum(value, &BLOOM_VALUE_FORMAT);
}

/* Returns the keys that the value contains.  Every kind of probe must agree. */
static Keys
select_contained_keys(Value value, Keys keys)
{
	ByteSource in_memory = make_memory_source(value.bytes, value.size);
	const ByteSource *slices = create_sliced_source(value, sizeof(FilterHeader));
	bool in_batch[MAX_KEYS];
	bool in_slices[MAX_KEYS];
	Keys found = {0};

	probe_bloom_batch(&in_memory, keys.hashes, keys.count, in_batch);
	probe_bloom_batch(slices, keys.hashes, keys.count, in_slices);
	for (size_t i = 0; i < keys.count; i++)
	{
		require(in_batch[i] == in_slices[i]);
		require(in_batch[i] == probe_bloom_hash(&in_memory, keys.hashes[i], NULL));
		if (in_batch[i])
			found.hashes[found.count++] = keys.hashes[i];
	}
	return found;
}

static void
add_samples(Keys *keys, const Word *hashes, size_t count, uint64_t *random)
{
	for (size_t i = 0; i < min_size(count, SAMPLED_KEYS); i++)
		keys->hashes[keys->count++] = hashes[get_random_below(random, count)];
}

/* Samples the first batch of the exact layer and of the sparse one. */
static void
add_stored_samples(Keys *keys, const FilterView *view, uint64_t *random)
{
	for (int i = 0; i < has_exact_layer(view) + count_layers(view, LAYER_SPARSE); i++)
	{
		PrefixReader reader = {.layer = view->layers[i]};
		const Word *prefixes;
		size_t count = read_prefixes(&reader, &prefixes);

		add_samples(keys, prefixes, count, random);
	}
}

static void
require_keys(BloomFilter *filter, Keys keys)
{
	for (size_t i = 0; i < keys.count; i++)
		require(probe_bloom_filter(filter, keys.hashes[i]));

	Value value = write_filter(filter);

	require(is_valid(value));
	require(select_contained_keys(value, keys).count == keys.count);
}

static void
check_estimates(const FilterView *view)
{
	double rate = estimate_false_positive_rate(view);
	double cardinality = estimate_key_count(view);

	require(rate >= 0 && rate <= 1);
	require(cardinality >= (double) get_exact_count(view) && cardinality < 0x1p63);
}

static void
check_round_trip(const FilterView *view, Value value)
{
	uint8_t *bytes = host_alloc(NULL, value.size);

	require(get_view_size(view) == value.size);
	write_view(view, bytes);
	require(memcmp(bytes, value.bytes, value.size) == 0);
}

static void
add_random_keys(BloomFilter *filter, uint64_t *random)
{
	size_t count = get_random_count(random, 12);
	uint64_t *hashes = create_random_hashes(random, count);
	Keys added = {0};

	set_bloom_key_type(filter, FUZZED_KEY_TYPE);
	if (get_random_below(random, 2))
		add_bloom_hashes(filter, hashes, count);
	else
		for (size_t i = 0; i < count; i++)
			add_bloom_hash(filter, hashes[i]);
	add_samples(&added, hashes, count, random);
	require_keys(filter, added);
}

static void
exercise_values(Value a, Value b, uint64_t *random)
{
	FilterView a_view;
	FilterView b_view;
	Keys keys = {.hashes = {0, UINT64_MAX}, .count = 2};
	BloomFilter filter;

	open_view(&a_view, a.bytes);
	open_view(&b_view, b.bytes);
	check_estimates(&a_view);
	check_round_trip(&a_view, a);
	add_stored_samples(&keys, &a_view, random);
	require(select_contained_keys(a, keys).count >= keys.count - 2);
	add_stored_samples(&keys, &b_view, random);
	add_samples(&keys, create_random_hashes(random, SAMPLED_KEYS), SAMPLED_KEYS, random);

	Keys in_a = select_contained_keys(a, keys);
	Keys in_b = select_contained_keys(b, keys);

	if (can_intersect_views(&a_view, &b_view))
	{
		double overlap = estimate_overlap(NULL, &a_view, &b_view);

		require(overlap >= 0 && overlap < 0x1p63);
		intersect_bloom_views(&filter, NULL, &a_view, &b_view);
		require_keys(&filter, select_contained_keys(b, in_a));
	}

	load_bloom_filter(&filter, NULL, &a_view);
	for (int step = 0; step < 3; step++)
	{
		switch (get_random_below(random, 3))
		{
			case 0:
				add_random_keys(&filter, random);
				break;
			case 1:
				merge_bloom_view(&filter, &b_view);
				require_keys(&filter, in_b);
				break;
			default:
				compact_bloom_filter(&filter);
		}
		require_keys(&filter, in_a);
		require(estimate_rate_upper_bound(&filter) >= 0 && estimate_rate_upper_bound(&filter) <= 1);
	}
}

const FuzzTarget target = {create_example, get_declared_size, is_valid, exercise_values};
