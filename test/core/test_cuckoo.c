/*
 * The cuckoo filter against an exact multiset, and its rate, load and size.
 */
#include "support.h"

#include <math.h>

#include "core/cuckoo/filter.h"

#define KEY_TYPE "numeric"
#define KEY_COUNT 3000
#define MAX_BATCH 40
#define HEAD_BYTES 64

static uint64_t random_state = 6;

static size_t
get_random_below(size_t limit)
{
	return get_next_random(&random_state) % limit;
}

static uint64_t *
generate_hashes(size_t count)
{
	uint64_t *hashes = host_alloc(NULL, count * sizeof(uint64_t));

	for (size_t i = 0; i < count; i++)
		hashes[i] = get_next_random(&random_state);
	return hashes;
}

static CuckooFilter
create_filter(uint64_t capacity, double rate, CuckooOptions cuckoo_options)
{
	CuckooFilter filter;

	init_cuckoo_filter(&filter, NULL,
					   (FilterOptions){capacity, rate, EXPLICIT_CAPACITY | EXPLICIT_RATE},
					   cuckoo_options, KEY_TYPE);
	return filter;
}

static ByteSource
serialize_filter(CuckooFilter *filter)
{
	CuckooView view;

	get_cuckoo_view(filter, &view);

	uint8_t *bytes = host_alloc(NULL, get_cuckoo_view_size(&view));

	write_cuckoo_view(&view, bytes);
	return make_memory_source(bytes, get_cuckoo_view_size(&view));
}

static bool
are_bytes_equal(ByteSource a, ByteSource b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static size_t slices_read;
static size_t longest_slice;

static const uint8_t *
count_slice(const ByteSource *source, size_t offset, size_t length)
{
	slices_read++;
	longest_slice = max_size(longest_slice, length);
	return source->bytes + offset;
}

static ByteSource
make_sliced_source(ByteSource whole)
{
	return (ByteSource){whole.bytes, min_size(whole.size, HEAD_BYTES), whole.size, count_slice};
}

typedef struct Model
{
	uint64_t *hashes;
	uint64_t counts[KEY_COUNT];
	uint64_t total;
} Model;

/* Every count and probe function finds every copy.  The filter is then reloaded from its bytes. */
static bool
matches_model(CuckooFilter *filter, const Model *model)
{
	bool is_correct = true;
	CuckooView view;

	for (size_t key = 0; key < KEY_COUNT; key++)
		is_correct &= count_cuckoo_hash(filter, model->hashes[key]) >= model->counts[key];

	ByteSource whole = serialize_filter(filter);
	ByteSource slices = make_sliced_source(whole);
	bool found[KEY_COUNT];

	probe_cuckoo_batch(&whole, model->hashes, KEY_COUNT, found);
	for (size_t key = 0; key < KEY_COUNT; key++)
	{
		uint64_t count = count_stored_copies(&whole, model->hashes[key]);

		is_correct &= count >= model->counts[key] &&
					  count == count_stored_copies(&slices, model->hashes[key]) &&
					  (count > 0) == found[key] &&
					  (count > 0) == probe_cuckoo_hash(&whole, model->hashes[key]);
	}
	open_cuckoo_view(&view, whole.bytes);
	is_correct &=
		CUCKOO_VALUE_FORMAT.validate_body(whole.bytes, whole.size).code == VALIDATION_OK &&
		estimate_cuckoo_stats(&view).copies == model->total &&
		estimate_cuckoo_stats(&view).rate <= filter->options.rate;
	free_cuckoo_filter(filter);
	load_cuckoo_filter(filter, NULL, &view);
	return is_correct;
}

static void
add_random_batch(CuckooFilter *filter, Model *model)
{
	size_t keys[MAX_BATCH];
	uint64_t batch[MAX_BATCH];
	size_t count = 1 + get_random_below(MAX_BATCH);

	for (size_t i = 0; i < count; i++)
	{
		keys[i] = get_random_below(get_random_below(5) == 0 ? 10 : KEY_COUNT);
		batch[i] = model->hashes[keys[i]];
	}
	if (filter->cuckoo_options.expansion > 0 && get_random_below(4) == 0)
	{
		HashMultiset multiset = {0};

		append_to_hash_set(&multiset.hash_set, NULL, batch, count);
		normalize_multiset(&multiset, NULL);
		add_cuckoo_run(filter, get_multiset_run(&multiset));
	}
	else if (!add_cuckoo_hashes(filter, batch, count))
		return;
	for (size_t i = 0; i < count; i++)
		model->counts[keys[i]]++;
	model->total += count;
}

static bool
remove_random_batch(CuckooFilter *filter, Model *model)
{
	uint64_t batch[MAX_BATCH];
	size_t count = 0;

	for (size_t tries = 0; tries < MAX_BATCH; tries++)
	{
		size_t key = get_random_below(get_random_below(5) == 0 ? 10 : KEY_COUNT);

		if (model->counts[key] > 0)
		{
			model->counts[key]--;
			batch[count++] = model->hashes[key];
		}
	}
	model->total -= count;
	return remove_cuckoo_hashes(filter, batch, count) == count;
}

/* Fills and drains a filter twice.  Records its maximum number of tables. */
static bool
run_fill_drain_cycles(CuckooFilter filter, int *max_table_count)
{
	Model model = {.hashes = generate_hashes(KEY_COUNT)};
	bool is_correct = true;

	for (int step = 0; step < 1200; step++)
	{
		bool is_filling = step / 300 % 2 == 0;

		if (get_random_below(10) < (is_filling ? 8 : 2))
			add_random_batch(&filter, &model);
		else
			is_correct &= remove_random_batch(&filter, &model);
		if (step % 150 == 149)
			is_correct &= matches_model(&filter, &model);
		*max_table_count = (int) max_size(*max_table_count, filter.table_count);
	}
	for (size_t key = 0; key < KEY_COUNT; key++)
		for (; model.counts[key] > 0; model.counts[key]--)
			is_correct &= remove_cuckoo_hashes(&filter, &model.hashes[key], 1) == 1;
	return is_correct && ((const FilterHeader *) serialize_filter(&filter).bytes)->layer_count == 0;
}

static void
test_random_operations(void)
{
	static const double RATES[] = {MAX_RATE, 0.01, 1e-4, MIN_RATE};
	static const CuckooOptions CUCKOO_OPTIONS[] = {
		{4, 500, 2}, {4, 1, 1}, {1, 65535, 2}, {2, 20, 3}, {3, 500, 0}, {7, 20, 4}, {255, 500, 1}};

	for (size_t r = 0; r < sizeof(RATES) / sizeof(RATES[0]); r++)
		for (size_t t = 0; t < sizeof(CUCKOO_OPTIONS) / sizeof(CUCKOO_OPTIONS[0]); t++)
		{
			CuckooOptions cuckoo_options = CUCKOO_OPTIONS[t];
			uint64_t capacity = cuckoo_options.expansion == 0 ? 1500 : 20 + get_random_below(60);
			int max_table_count = 0;
			bool is_correct = run_fill_drain_cycles(
				create_filter(capacity, RATES[r], cuckoo_options), &max_table_count);
			/* Such a table would be larger than exact hashes. */
			bool stays_exact = cuckoo_options.bucket_size == 1 && RATES[r] == MIN_RATE;

			report_test(
				is_correct &&
					(max_table_count > 1) == (cuckoo_options.expansion > 0 && !stays_exact),
				"random operations lose no copy, and end empty: rate %g, buckets of %d, %d iterations, "
				"expansion %d, up to %d tables",
				RATES[r], cuckoo_options.bucket_size, cuckoo_options.max_iterations,
				cuckoo_options.expansion, max_table_count);
			free_all_allocations();
		}
}

static void
test_rate(double rate, uint16_t expansion)
{
	enum
	{
		CAPACITY = 2000,
		PROBES = 200000
	};
	CuckooFilter filter = create_filter(CAPACITY, rate, (CuckooOptions){4, 500, expansion});
	double max_rate = 0;

	for (int round = 1; round <= 31; round++)
	{
		add_cuckoo_hashes(&filter, generate_hashes(CAPACITY), CAPACITY);
		if ((round & (round + 1)) != 0 || round == 3 || round == 15)
			continue;

		ByteSource value = serialize_filter(&filter);
		size_t false_positive_count = 0;

		for (int i = 0; i < PROBES; i++)
			false_positive_count += probe_cuckoo_hash(&value, get_next_random(&random_state));
		max_rate = fmax(max_rate, (double) false_positive_count / PROBES);
	}
	report_test(max_rate <= rate && filter.table_count >= 4,
				"a rate of %g holds up to 31 times the capacity, with expansion %d: %g", rate,
				expansion, max_rate);
	free_all_allocations();
}

static void
test_full_filter(void)
{
	enum
	{
		CAPACITY = 400000,
		PROBES = 10000
	};
	uint64_t *hashes = generate_hashes(CAPACITY);
	CuckooFilter filter = create_filter(CAPACITY, 1e-4, DEFAULT_CUCKOO_OPTIONS);

	for (size_t i = 0; i < CAPACITY; i += 1000)
		add_cuckoo_hashes(&filter, hashes + i, 1000);

	ByteSource value = serialize_filter(&filter);
	ByteSource slices = make_sliced_source(value);
	double load = CAPACITY / (double) get_slot_count(filter.tables[0].layout);
	bool all_found = true;

	report_test(get_source_header(&value)->layer_count == 1 && load >= 0.94,
				"one table takes the whole capacity, at a load of %.3f", load);
	report_test((double) value.size * 8 / CAPACITY < -log(1e-4) / (M_LN2 * M_LN2),
				"at 1e-4 it is smaller than the best Bloom filter");
	report_test(value.size + CHECKSUM_BYTES ==
					compute_full_cuckoo_size(filter.options, filter.cuckoo_options),
				"its size equals compute_full_cuckoo_size()");

	slices_read = longest_slice = 0;
	for (size_t i = 0; i < PROBES; i++)
		all_found &= probe_cuckoo_hash(&slices, hashes[i]);
	report_test(all_found && slices_read < PROBES * 1.02 && longest_slice < 9000,
				"a probe reads one short slice");
	free_all_allocations();
}

static void
test_fixed_capacity(CuckooOptions cuckoo_options)
{
	bool takes_capacity = true;
	bool rejects_excess = true;

	for (uint64_t capacity = 1; capacity < 3000; capacity += 1 + capacity / 2)
	{
		uint64_t *hashes = generate_hashes(capacity + 1);
		CuckooFilter filter = create_filter(capacity, 0.01, cuckoo_options);

		for (size_t i = 0; i + 1 < capacity; i++)
			takes_capacity &= add_cuckoo_hashes(&filter, &hashes[i], 1);

		ByteSource before = serialize_filter(&filter);

		rejects_excess &= !add_cuckoo_hashes(&filter, &hashes[capacity - 1], 2) &&
						  are_bytes_equal(before, serialize_filter(&filter));
		takes_capacity &= add_cuckoo_hashes(&filter, &hashes[capacity], 1);
	}
	report_test(
		takes_capacity && rejects_excess,
		"with no expansion, buckets of %d and %d iterations, it takes its capacity, and rejects all of a "
		"batch that exceeds it",
		cuckoo_options.bucket_size, cuckoo_options.max_iterations);
	free_all_allocations();
}

static void
test_duplicates(void)
{
	enum
	{
		KEYS = 1000,
		ROUNDS = 300
	};
	uint64_t *hashes = generate_hashes(KEYS);
	CuckooFilter filter = create_filter(KEYS, 0.01, (CuckooOptions){4, 500, 1});
	bool all_counted = true;

	for (int round = 0; round < ROUNDS; round++)
		add_cuckoo_hashes(&filter, hashes, KEYS);
	for (size_t i = 0; i < KEYS; i++)
		all_counted &= count_cuckoo_hash(&filter, hashes[i]) >= ROUNDS;
	report_test(all_counted && serialize_filter(&filter).size < 20 * KEYS,
				"a key added %d times takes under 20 bytes", ROUNDS);

	ByteSource before = serialize_filter(&filter);
	size_t removed = 0;

	for (int i = 0; i < 1000; i++)
	{
		uint64_t hash = get_next_random(&random_state);

		if (!probe_cuckoo_hash(&before, hash))
			removed += remove_cuckoo_hashes(&filter, &hash, 1);
	}
	report_test(removed == 0 && are_bytes_equal(before, serialize_filter(&filter)),
				"removing keys that are reported absent changes nothing");
	free_all_allocations();
}

static void
test_layer_limit(void)
{
	enum
	{
		MAX_KEYS = 100000
	};
	static CuckooFilter filter;
	static uint64_t *hashes;
	static size_t added;
	jmp_buf failure;

	filter = create_filter(10, 0.01, (CuckooOptions){4, 500, 1});
	hashes = generate_hashes(MAX_KEYS);
	failure_jump_buffer = &failure;

	int failed = setjmp(failure);

	for (; !failed && added < MAX_KEYS; added++)
		add_cuckoo_hashes(&filter, &hashes[added], 1);
	failure_jump_buffer = NULL;

	ByteSource value = serialize_filter(&filter);
	bool all_found = true;

	for (size_t i = 0; i < added; i++)
		all_found &= probe_cuckoo_hash(&value, hashes[i]);
	report_test(failed == FAILURE_TOO_MANY_LAYERS + 1 && filter.table_count == MAX_TABLES &&
					all_found,
				"an add past MAX_TABLES fails, and leaves a filter that can be stored");
	free_all_allocations();
}

int
main(void)
{
	choose_kernels();
	test_random_operations();
	test_rate(MAX_RATE, 1);
	test_rate(0.07, 2);
	test_rate(0.01, 1);
	test_rate(0.01, 3);
	test_rate(0.0025, 2);
	test_full_filter();
	test_fixed_capacity((CuckooOptions){4, 500, 0});
	test_fixed_capacity((CuckooOptions){1, 1, 0});
	test_fixed_capacity((CuckooOptions){255, 20, 0});
	test_duplicates();
	test_layer_limit();
	return finish_tests();
}
