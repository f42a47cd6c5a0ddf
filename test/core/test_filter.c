/*
 * Properties of Bloom filters under random operations, against exact sets.
 */
#include <math.h>

#include "bloom_support.h"

/* Enough for bit arrays of several pages, which sorted hashes can fill unevenly. */
#define KEY_COUNT 40000
#define MODEL_COUNT 5
#define ROUND_COUNT 40
#define STEP_COUNT 30
#define PROBE_COUNT 20000

#define EXPLICIT_OPTIONS(capacity, rate)                                                           \
	((FilterOptions){capacity, rate, EXPLICIT_CAPACITY | EXPLICIT_RATE})

/* A filter and what must be true of it. */
typedef struct Model
{
	StoredFilter filter;
	bool holds_rate; /* false after a union that may overflow its options */
	bool has_key[KEY_COUNT];
} Model;

typedef enum Operation
{
	OPERATION_BUILD,
	OPERATION_UNION,
	OPERATION_INTERSECT,
	OPERATION_COMPACT,
	OPERATION_ADD_BATCH,
	OPERATION_ADD_EACH,
	OPERATION_ADD_IF_ABSENT,
	OPERATION_COUNT,
} Operation;

typedef struct Verdicts
{
	bool has_all_keys;
	bool is_valid;
	bool holds_rate;
	bool estimates_rate;
} Verdicts;

static uint64_t seed = 2;
static uint64_t hashes[KEY_COUNT];

static size_t
get_random_below(size_t limit)
{
	return get_next_random(&seed) % limit;
}

static size_t
get_random_count(void)
{
	return get_random_below(KEY_COUNT >> get_random_below(4) * get_random_below(5));
}

static FilterOptions
get_random_options(void)
{
	static const double RATES[] = {0.5, 0.05, 0.01, 1e-4, 1e-9};
	double rate = RATES[get_random_below(lengthof(RATES))];

	if (get_random_below(3) == 0)
		return (FilterOptions){DEFAULT_CAPACITY, rate, EXPLICIT_RATE};
	return EXPLICIT_OPTIONS(1 + get_random_count() * (get_random_below(4) == 0 ? 10 : 1), rate);
}

static void
build_model(Model *model, FilterOptions options, size_t first, size_t count)
{
	*model = (Model){build_filter(options, hashes + first, count), .holds_rate = true};
	memset(model->has_key + first, true, count);
}

static bool
is_exact(const FilterView *view)
{
	return view->layer_count == has_exact_layer(view);
}

static bool
is_sparse(const FilterView *view)
{
	return view->layer_count == 1 && count_layers(view, LAYER_SPARSE) == 1;
}

static bool
holds_given_rate(const Model *model, const FilterView *view, double rate)
{
	return is_exact(view) || (model->holds_rate && view->options.rate <= rate);
}

static void
merge_models(Model *result, const Model *a, const Model *b)
{
	FilterView a_view;
	FilterView b_view;

	open_view(&a_view, a->filter.bytes);
	open_view(&b_view, b->filter.bytes);

	double rate = merge_options(a_view.options, b_view.options).rate;

	result->filter = compute_union(a->filter, b->filter);
	result->holds_rate =
		holds_given_rate(a, &a_view, rate) && holds_given_rate(b, &b_view, rate) &&
		(is_exact(&a_view) || is_exact(&b_view) || is_sparse(&a_view) || is_sparse(&b_view));
	for (int key = 0; key < KEY_COUNT; key++)
		result->has_key[key] = a->has_key[key] || b->has_key[key];
}

static bool
try_intersect_models(Model *result, const Model *a, const Model *b)
{
	FilterView a_view;
	FilterView b_view;
	BloomFilter filter;

	open_view(&a_view, a->filter.bytes);
	open_view(&b_view, b->filter.bytes);
	if (!can_intersect_views(&a_view, &b_view))
		return false;
	intersect_bloom_views(&filter, NULL, &a_view, &b_view);
	result->holds_rate = holds_given_rate(a, &a_view, filter.options.rate) ||
						 holds_given_rate(b, &b_view, filter.options.rate);
	result->filter = store_filter(&filter);
	for (int key = 0; key < KEY_COUNT; key++)
		result->has_key[key] = a->has_key[key] && b->has_key[key];
	return true;
}

static void
add_keys(Model *model, Operation operation, size_t first, size_t count)
{
	BloomFilter filter;

	load_filter(&filter, model->filter);
	if (operation == OPERATION_ADD_BATCH)
		add_bloom_hashes(&filter, hashes + first, count);
	else
		for (size_t key = first; key < first + count; key++)
			if (operation == OPERATION_ADD_EACH || !probe_bloom_filter(&filter, hashes[key]))
				add_bloom_hash(&filter, hashes[key]);
	memset(model->has_key + first, true, count);
	model->filter = store_filter(&filter);
}

static void
apply_random_operation(Model *result, const Model *a, const Model *b)
{
	const FilterHeader *a_header = (const FilterHeader *) a->filter.bytes;
	const FilterHeader *b_header = (const FilterHeader *) b->filter.bytes;
	size_t count = get_random_count();
	size_t first = get_random_below(KEY_COUNT - count);
	Operation operation = (Operation) get_random_below(OPERATION_COUNT);

	*result = *a;
	if (operation == OPERATION_BUILD)
		build_model(result,
					get_random_below(2) ? get_header_options(b_header) : get_random_options(),
					first, count);
	else if (operation == OPERATION_UNION && a_header->layer_count + b_header->layer_count < 100)
		merge_models(result, a, b);
	else if (operation == OPERATION_INTERSECT)
		try_intersect_models(result, a, b);
	else if (operation == OPERATION_COMPACT)
		result->filter = compact_filter(a->filter);
	else
		add_keys(result, operation, first, operation == OPERATION_ADD_BATCH ? count : count / 8);
}

static bool
has_all_keys(const Model *model)
{
	static bool found[KEY_COUNT];
	ByteSource source = make_memory_source(model->filter.bytes, model->filter.size);
	BloomFilter filter;
	bool passed = true;

	probe_bloom_batch(&source, hashes, KEY_COUNT, found);
	for (int key = 0; key < KEY_COUNT; key++)
		passed &= found[key] || !model->has_key[key];
	load_filter(&filter, model->filter);
	for (int i = 0; i < 100; i++)
	{
		size_t key = get_random_below(KEY_COUNT);

		passed &= found[key] == probe_bloom_hash(&source, hashes[key], NULL) &&
				  found[key] == probe_bloom_slices(&source, hashes[key]) &&
				  found[key] <= probe_bloom_filter(&filter, hashes[key]);
	}
	free_bloom_filter(&filter);
	return passed;
}

static void
verify_model(Verdicts *verdicts, const Model *model)
{
	FilterView view;

	open_view(&view, model->filter.bytes);

	double declared = view.options.rate;
	double estimated = estimate_false_positive_rate(&view);
	double measured = measure_rate(model->filter, PROBE_COUNT);

	verdicts->is_valid &= is_filter_valid(model->filter);
	verdicts->has_all_keys &= has_all_keys(model);
	verdicts->holds_rate &=
		!model->holds_rate ||
		(estimated <= declared && measured <= declared + get_rate_tolerance(declared, PROBE_COUNT));
	verdicts->estimates_rate &=
		fabs(measured - estimated) <= get_rate_tolerance(estimated, PROBE_COUNT) + 0.05 * estimated;
}

static void
report_verdicts(Verdicts verdicts, const char *subject)
{
	report_test(verdicts.has_all_keys, "%s: no false negative, by any kind of probe", subject);
	report_test(verdicts.is_valid, "%s: every result passes validation", subject);
	report_test(verdicts.holds_rate, "%s: the measured rate is within the declared one", subject);
	report_test(verdicts.estimates_rate, "%s: the estimated rate is the measured one", subject);
}

static void
test_random_operations(void)
{
	static Model models[MODEL_COUNT];
	static Model result;
	Verdicts verdicts = {true, true, true, true};
	bool keeps_inputs = true;

	for (int round = 0; round < ROUND_COUNT; round++, free_all_allocations())
	{
		for (int i = 0; i < MODEL_COUNT; i++)
			build_model(&models[i], get_random_options(), 0,
						get_random_below(2) * get_random_count());
		for (int step = 0; step < STEP_COUNT; step++)
		{
			const Model *a = &models[get_random_below(MODEL_COUNT)];
			const Model *b = &models[get_random_below(MODEL_COUNT)];

			apply_random_operation(&result, a, b);
			keeps_inputs &= is_filter_valid(a->filter) && is_filter_valid(b->filter);
			verify_model(&verdicts, &result);
			models[get_random_below(MODEL_COUNT)] = result;
		}
	}
	report_verdicts(verdicts, "random adds, unions, intersections and compactions");
	report_test(keeps_inputs, "no operation modifies its inputs");
}

/* Returns whether the filter is one layer of that kind. */
static bool
build_model_of_kind(Model *model, LayerKind kind, size_t first)
{
	FilterView view;

	build_model(model, kind == LAYER_BITS ? EXPLICIT_OPTIONS(20000, DEFAULT_RATE) : DEFAULT_OPTIONS,
				first, kind == LAYER_EXACT ? 200 : 12000);
	if (kind == LAYER_STATIC)
		model->filter = compact_filter(model->filter);
	open_view(&view, model->filter.bytes);
	return view.layer_count == 1 && count_layers(&view, kind) == 1;
}

static double
estimate_model_overlap(const Model *a, const Model *b)
{
	FilterView a_view;
	FilterView b_view;

	open_view(&a_view, a->filter.bytes);
	open_view(&b_view, b->filter.bytes);
	return estimate_overlap(NULL, &a_view, &b_view);
}

static void
test_every_pair_of_kinds(void)
{
	static const bool CAN_INTERSECT[4][4] = {
		{1, 1, 1, 1}, {1, 1, 0, 0}, {1, 0, 1, 1}, {1, 0, 1, 0}};
	static Model a, b, result, reversed;
	Verdicts verdicts = {true, true, true, true};
	bool has_kinds = true;
	bool is_commutative = true;
	bool estimates_overlap = true;

	for (int pair = 0; pair < 16; pair++, free_all_allocations())
	{
		has_kinds &= build_model_of_kind(&a, (LayerKind) (pair / 4 + 1), 0) &&
					 build_model_of_kind(&b, (LayerKind) (pair % 4 + 1), 100);
		merge_models(&result, &a, &b);
		merge_models(&reversed, &b, &a);
		is_commutative &= are_filters_equal(result.filter, reversed.filter);
		verify_model(&verdicts, &result);
		add_keys(&result, OPERATION_ADD_BATCH, 15000, 25000);
		verify_model(&verdicts, &result);

		bool is_intersected =
			try_intersect_models(&result, &a, &b) && try_intersect_models(&reversed, &b, &a);
		double common_count = 0;

		has_kinds &= is_intersected == CAN_INTERSECT[pair / 4][pair % 4];
		if (!is_intersected)
			continue;
		is_commutative &= are_filters_equal(result.filter, reversed.filter);
		verify_model(&verdicts, &result);
		for (int key = 0; key < KEY_COUNT; key++)
			common_count += result.has_key[key];
		estimates_overlap &=
			fabs(estimate_model_overlap(&a, &b) - common_count) <= 5 + 0.02 * common_count;
	}
	report_verdicts(verdicts, "every pair of layer kinds");
	report_test(has_kinds, "the documented pairs of kinds can be intersected, and no others");
	report_test(is_commutative, "a union or intersection has the same bytes in either order");
	report_test(estimates_overlap, "the estimated overlap is within 2%% of the common keys");
}

static void
test_canonical_bytes(void)
{
	bool is_union_canonical = true;
	bool is_order_independent = true;
	bool is_idempotent = true;

	for (int round = 0; round < 300; round++, free_all_allocations())
	{
		FilterOptions options = get_random_options();
		size_t count = min_size(options.capacity, get_random_count());
		size_t a_end = get_random_below(count + 1);
		size_t b_start = get_random_below(a_end + 1);
		StoredFilter expected = build_filter(options, hashes, count);
		BloomFilter filter;

		is_union_canonical &= are_filters_equal(
			expected, compute_union(build_filter(options, hashes + b_start, count - b_start),
									build_filter(options, hashes, a_end)));

		init_bloom_filter(&filter, NULL, options, TEST_KEY_TYPE);
		for (size_t remaining = count; remaining > 0; remaining--)
		{
			add_bloom_hash(&filter, hashes[get_random_below(count)]);
			add_bloom_hash(&filter, hashes[remaining - 1]);
		}
		is_order_independent &= are_filters_equal(expected, store_filter(&filter));

		StoredFilter grown = build_filter(options, hashes, get_random_count());

		if (round % 2 == 0)
			grown = compact_filter(grown);
		is_idempotent &= are_filters_equal(grown, compute_union(grown, grown));
	}
	report_test(is_union_canonical,
				"within the capacity, a union has the bytes of a filter of all the keys");
	report_test(is_order_independent,
				"within the capacity, order and duplicates do not change the bytes");
	report_test(is_idempotent,
				"the union of a filter with itself is unchanged, also if grown or compacted");
}

/* What a parallel bf_agg does with `part_count` partial states. */
static StoredFilter
build_from_parts(FilterOptions options, const uint64_t *keys, size_t count, size_t part_count,
				 double capacity_share)
{
	BloomFilter combined;

	init_bloom_filter(&combined, NULL, options, TEST_KEY_TYPE);
	make_bloom_filter_partial(&combined, 0);
	for (size_t part = 0; part < part_count; part++)
	{
		size_t first = count * part / part_count;
		BloomFilter filter;
		FilterView view;

		init_bloom_filter(&filter, NULL, options, TEST_KEY_TYPE);
		make_bloom_filter_partial(&filter, capacity_share);
		add_bloom_hashes(&filter, keys + first, count * (part + 1) / part_count - first);
		get_partial_bloom_view(&filter, &view);
		merge_bloom_view(&combined, &view);
		free_bloom_filter(&filter);
	}
	complete_bloom_filter(&combined);
	return store_filter(&combined);
}

static void
test_partial_filters(void)
{
	static Model model;
	Verdicts verdicts = {true, true, true, true};
	bool is_canonical = true;

	for (int round = 0; round < 150; round++, free_all_allocations())
	{
		FilterOptions options = get_random_options();
		size_t count = round % 3 == 0 ? min_size(options.capacity, KEY_COUNT) : get_random_count();
		size_t part_count = 1 + get_random_below(8);
		double share = round % 4 == 0 ? 0 : 1.0 / (double) (part_count + get_random_below(2));

		build_model(&model, options, 0, count);

		StoredFilter serial = model.filter;

		model.filter = build_from_parts(options, hashes, count, part_count, share);
		verify_model(&verdicts, &model);
		is_canonical &= count > options.capacity || are_filters_equal(serial, model.filter);
	}
	report_verdicts(verdicts, "combined partial filters");
	report_test(is_canonical,
				"within the capacity, combined partial filters have the serial bytes");
}

/* An exact layer is sorted, and the first bits of a hash select its page. */
static void
test_sorted_hashes(void)
{
	static Model array, exact, result;
	Verdicts verdicts = {true, true, true, true};

	for (size_t array_keys = 0; array_keys <= 12000; array_keys += 4000, free_all_allocations())
	{
		build_model(&array, EXPLICIT_OPTIONS(14000, 0.01), 0, array_keys);
		build_model(&exact, EXPLICIT_OPTIONS(300000, 0.01), 5000, 35000);

		/* As 0.1.0 stored a filter with no capacity. */
		((FilterHeader *) exact.filter.bytes)->explicit_options = 0;
		merge_models(&result, &array, &exact);
		verify_model(&verdicts, &result);
		merge_models(&result, &exact, &array);
		verify_model(&verdicts, &result);
		build_model(&array, EXPLICIT_OPTIONS(14000, 0.01), 0, KEY_COUNT);
		verdicts.is_valid &= try_intersect_models(&result, &exact, &array);
		verify_model(&verdicts, &result);
	}
	report_verdicts(verdicts, "an exact layer that overflows a bit array");
}

static void
test_corrupted_input(void)
{
	StoredFilter stored = build_filter(EXPLICIT_OPTIONS(40, 0.01), hashes, 100);
	bool is_rejected = true;

	for (size_t bit = 0; bit < 8 * (stored.size + CHECKSUM_BYTES); bit++)
	{
		stored.bytes[bit / 8] ^= 1 << bit % 8;
		is_rejected &= !is_filter_valid(stored);
		stored.bytes[bit / 8] ^= 1 << bit % 8;
	}
	report_test(is_rejected && is_filter_valid(stored), "input with any bit flipped is rejected");
	for (size_t size = 0; size < stored.size + CHECKSUM_BYTES; size++)
		is_rejected &=
			validate_external_value(&BLOOM_VALUE_FORMAT, stored.bytes, size).code != VALIDATION_OK;
	report_test(is_rejected, "truncated input is rejected");
}

/* These must be the same on every CPU, and in every release. */
static void
test_golden_bytes(void)
{
	static const struct
	{
		FilterOptions options;
		size_t key_count;
		bool is_compacted;
		uint64_t checksum;
	} GOLDEN[] = {
		{{1000, 0.01, 3}, 20, false, 0x71CC7BA12EA3AB59},
		{{1000, 0.5, 3}, 1000, false, 0xDB39B168C7B23A92},
		{{5000, 0.01, 3}, 5000, false, 0x99374BE5B8F11E7D},
		{{6000, 1e-4, 3}, 6000, false, 0x675152E5F20159C3},
		{{6000, 1e-9, 3}, 6000, false, 0x31F3CE020472EE83},
		{{100, 0.01, 1}, 6000, false, 0xDE35E9DBD7D12C48},
		{{DEFAULT_CAPACITY, 0.01, 0}, 257, false, 0xAAD4893FBD9B3FFA},
		{{DEFAULT_CAPACITY, 0.5, 2}, 40000, false, 0xBF32AB04F4037886},
		{{DEFAULT_CAPACITY, 1e-9, 2}, 6000, false, 0xE6046BBBB5EB56F8},
		{{DEFAULT_CAPACITY, 0.01, 0}, 40000, true, 0x83D08DE07141F5E8},
		{{DEFAULT_CAPACITY, 1e-4, 3}, 6000, true, 0xA5D234F2CC3FD861},
	};

	for (size_t i = 0; i < lengthof(GOLDEN); i++)
	{
		StoredFilter stored = build_filter(GOLDEN[i].options, hashes, GOLDEN[i].key_count);

		if (GOLDEN[i].is_compacted)
			stored = compact_filter(stored);

		uint64_t checksum = *(Word *) (stored.bytes + stored.size);

		report_test(checksum == GOLDEN[i].checksum,
					"%zu keys at a rate of %g have golden bytes (0x%016llX)", GOLDEN[i].key_count,
					GOLDEN[i].options.rate, (unsigned long long) checksum);
	}
}

int
main(void)
{
	choose_kernels();
	memcpy(hashes, create_hashes(0, KEY_COUNT), sizeof(hashes));
	test_random_operations();
	test_every_pair_of_kinds();
	test_canonical_bytes();
	test_partial_filters();
	test_sorted_hashes();
	test_corrupted_input();
	test_golden_bytes();
	return finish_tests();
}
