/*
 * Any cuckoofilter that passes validation can be probed and modified.  Adding
 * keys, and removing them again, loses no key that was present.
 */
#include "harness.h"

#include "core/cuckoo/filter.h"

#define SAMPLED_KEYS 32

static Value
serialize_filter(CuckooFilter *filter)
{
	CuckooView view;

	get_cuckoo_view(filter, &view);

	uint8_t *bytes = host_alloc(NULL, get_cuckoo_view_size(&view));

	write_cuckoo_view(&view, bytes);
	return (Value){bytes, get_cuckoo_view_size(&view)};
}

/* Small tables of arbitrary layouts, which growth would not create and validation may reject. */
static void
assemble_tables(CuckooFilter *filter, uint64_t *random)
{
	set_cuckoo_key_type(filter, FUZZED_KEY_TYPE);
	filter->table_count = 1 + (int) get_random_below(random, 3);
	filter->tables = host_alloc(NULL, filter->table_count * sizeof(CuckooTable));
	for (int i = 0; i < filter->table_count; i++)
	{
		uint64_t rows = 1 + get_random_count(random, 5);
		CuckooLayout layout = {rows, (uint16_t) (1 + get_random_below(random, rows)),
							   (uint8_t) filter->cuckoo_options.bucket_size,
							   (uint8_t) (MIN_FINGERPRINT_BITS + get_random_count(random, 5))};
		CuckooTable *table = &filter->tables[i];

		*table = (CuckooTable){layout, host_alloc(NULL, get_table_size(layout)),
							   .limit = get_max_occupancy(layout)};
		memset(table->slots, 0, get_table_size(layout));
		for (size_t entries = get_random_below(random, get_slot_count(layout)); entries > 0;
			 entries--)
			insert_into_table(table, &filter->search, get_next_random(random));
	}
}

static Value
example(uint64_t *random)
{
	FilterOptions options = get_random_options(random);
	CuckooOptions cuckoo_options = DEFAULT_CUCKOO_OPTIONS;
	size_t count = get_random_count(random, 12);
	uint64_t *hashes = create_random_hashes(random, count);
	CuckooFilter filter;

	cuckoo_options.bucket_size = (uint16_t) (1 + get_random_count(random, 5));
	cuckoo_options.expansion = (uint16_t) get_random_below(random, 4);
	init_cuckoo_filter(&filter, NULL, options, cuckoo_options,
					   count > 0 ? FUZZED_KEY_TYPE : NO_KEY_TYPE);
	if (get_random_below(random, 2))
	{
		assemble_tables(&filter, random);
		return serialize_filter(&filter);
	}
	for (size_t done = 0; done < count; done += 100)
		add_cuckoo_hashes(&filter, hashes + done, min_size(count - done, 100));
	for (size_t repeats = get_random_count(random, 9); repeats > 0 && count > 0; repeats--)
		add_cuckoo_hashes(&filter, hashes, 1);
	return serialize_filter(&filter);
}

static size_t
get_described_size(const FilterHeader *header, const uint8_t *descriptor)
{
	return get_cuckoo_layer_size(header, *(const CuckooLayer *) descriptor);
}

static size_t
get_declared_size(const uint8_t *bytes)
{
	return compute_layered_size(bytes, get_described_size);
}

static bool
accepts(Value value)
{
	return is_valid_with_checksum(value, &CUCKOO_VALUE_FORMAT);
}

/* Counts from memory and from slices, which must agree. */
static uint64_t
count_copies(Value value, uint64_t hash)
{
	ByteSource whole = make_memory_source(value.bytes, value.size);
	const ByteSource *slices = create_sliced_source(value, sizeof(FilterHeader));
	uint64_t count = count_stored_copies(&whole, hash);

	require(count == count_stored_copies(slices, hash));
	require((count > 0) == probe_cuckoo_hash(&whole, hash));
	return count;
}

/* The lowest hash that the first slot of a random row stands for. */
static uint64_t
pick_table_hash(CuckooTableView table, uint64_t *random)
{
	CuckooLayout layout = table.layout;
	size_t row = get_random_below(random, layout.rows);
	uint64_t fraction = load_bits(table.slots, 2 * row * get_bucket_bits(layout))
						<< (64 - layout.bits);

	return (uint64_t) ((((__uint128_t) row << 64) + fraction + layout.rows - 1) / layout.rows);
}

static uint64_t
pick_present_hash(const CuckooView *view, uint64_t *random)
{
	size_t layer = get_random_below(random, (size_t) view->table_count + 1);

	if (layer < (size_t) view->table_count)
		return pick_table_hash(view->tables[layer], random);
	if (view->exact.length > 0)
		return view->exact.hashes[get_random_below(random, view->exact.length)];
	return get_next_random(random);
}

static void
require_present(CuckooFilter *filter, const Word *hashes, size_t count)
{
	size_t step = 1 + count / SAMPLED_KEYS;

	for (size_t i = 0; i < count; i += step)
		require(count_cuckoo_hash(filter, hashes[i]) > 0);

	Value value = serialize_filter(filter);

	require(accepts(value));
	for (size_t i = 0; i < count; i += step)
		require(count_copies(value, hashes[i]) == count_cuckoo_hash(filter, hashes[i]) &&
				count_copies(value, hashes[i]) > 0);
}

/* Some are duplicates of present keys, or collide with them. */
static uint64_t *
generate_hashes_to_add(const CuckooView *view, size_t count, uint64_t *random)
{
	uint64_t *hashes = create_random_hashes(random, count);

	for (size_t i = 0; i < count; i += 1 + get_random_count(random, 6))
		hashes[i] = pick_present_hash(view, random) + get_random_count(random, 60);
	return hashes;
}

static void
add_and_remove(CuckooFilter *filter, const Word *hashes, size_t count, uint64_t *random)
{
	size_t kept = get_random_below(random, count + 1);
	Value before = serialize_filter(filter);

	set_cuckoo_key_type(filter, FUZZED_KEY_TYPE);
	if (!add_cuckoo_hashes(filter, hashes, count))
	{
		require(filter->cuckoo_options.expansion == 0);
		require(serialize_filter(filter).size == before.size);
		return;
	}
	if (get_random_below(random, 2))
		require_present(filter, hashes, count);
	require(remove_cuckoo_hashes(filter, hashes + kept, count - kept) == count - kept);
	require_present(filter, hashes, kept);
}

static void
exercise(Value a, Value b, uint64_t *random)
{
	CuckooView view;
	CuckooView other;
	uint64_t present_hashes[SAMPLED_KEYS];
	size_t present_count = 0;
	CuckooFilter filter;

	open_cuckoo_view(&view, a.bytes);
	open_cuckoo_view(&other, b.bytes);

	CuckooStats stats = estimate_cuckoo_stats(&view);

	require(stats.rate >= 0 && stats.rate <= 1 && stats.copies <= INT64_MAX);
	for (int i = 0; i < SAMPLED_KEYS; i++)
	{
		present_hashes[present_count] = pick_present_hash(&view, random);
		present_count += count_copies(a, present_hashes[present_count]) > 0;
	}

	load_cuckoo_filter(&filter, NULL, &view);

	Value reserialized = serialize_filter(&filter);

	require(reserialized.size == a.size && memcmp(reserialized.bytes, a.bytes, a.size) == 0);
	for (int step = 0; step < 2; step++)
	{
		size_t count = get_random_count(random, 10);

		add_and_remove(&filter, generate_hashes_to_add(&view, count, random), count, random);
		require_present(&filter, present_hashes, present_count);
	}
	if (view.cuckoo_options.expansion > 0)
	{
		add_cuckoo_run(&filter, other.exact);
		require_present(&filter, other.exact.hashes, other.exact.length);
		require_present(&filter, present_hashes, present_count);
	}

	/* Removing keys that were never added may lose others, but must leave a valid value. */
	remove_cuckoo_hashes(&filter, generate_hashes_to_add(&view, SAMPLED_KEYS, random),
						 SAMPLED_KEYS);
	remove_cuckoo_hashes(&filter, present_hashes, present_count);
	require(accepts(serialize_filter(&filter)));
}

const FuzzTarget target = {example, get_declared_size, accepts, exercise};
