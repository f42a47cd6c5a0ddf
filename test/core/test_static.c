/*
 * The static layer: no false negatives, the false-positive rate, size, memory,
 * slice reads, fixed bytes, and input that has no solution.
 */
#include <math.h>

#include "core/bloom/sizing.h"
#include "core/exact/sort.h"
#include "core/hash/xxh3.h"
#include "core/static/build.h"
#include "support.h"

#define BATCH_SIZE 1000
#define MAX_KEY_COUNT 300000

typedef struct ArrayIterator
{
	size_t count;
	size_t position;
	int pass_count;
} ArrayIterator;

typedef struct StaticLayer
{
	RibbonLayout layout;
	uint8_t *data;
	int pass_count;
} StaticLayer;

static uint64_t seed = 1;
static uint64_t hashes[MAX_KEY_COUNT];
static const uint8_t *slice_data;
static int slice_count;
static bool slices_in_bounds = true;

static void
rewind_array(void *state)
{
	ArrayIterator *iterator = state;

	iterator->position = 0;
	iterator->pass_count++;
}

static size_t
read_array(void *state, const Word **prefixes)
{
	ArrayIterator *iterator = state;
	size_t count = min_size(BATCH_SIZE, iterator->count - iterator->position);

	*prefixes = hashes + iterator->position;
	iterator->position += count;
	return count;
}

static StaticLayer
build_layer(size_t count, int prefix_bits, double rate)
{
	ArrayIterator iterator = {.count = count};
	PrefixSource source = {count, prefix_bits, &iterator, rewind_array, read_array};
	StaticLayer layer;

	layer.data = build_ribbon(NULL, &source, rate, &layer.layout);
	layer.pass_count = iterator.pass_count;
	return layer;
}

static void
generate_sorted_hashes(size_t count)
{
	for (size_t i = 0; i < count; i++)
		hashes[i] = get_next_random(&seed);
	sort_hashes(hashes, count);
}

static size_t
count_found(StaticLayer layer, const uint64_t *probes, size_t count)
{
	size_t found_count = 0;

	for (size_t done = 0; done < count; done += BATCH_SIZE)
	{
		bool found[BATCH_SIZE] = {false};

		probe_ribbon_batch(layer.layout, layer.data, probes + done,
						   min_size(BATCH_SIZE, count - done), found);
		for (size_t i = 0; i < BATCH_SIZE; i++)
			found_count += found[i];
	}
	return found_count;
}

static bool
contains_all_hashes(StaticLayer layer, size_t count)
{
	return layer.data != NULL && count_found(layer, hashes, count) == count;
}

static double
measure_rate(StaticLayer layer, size_t probe_count)
{
	size_t found_count = 0;

	for (size_t done = 0; done < probe_count; done += BATCH_SIZE)
	{
		uint64_t probes[BATCH_SIZE];

		for (size_t i = 0; i < BATCH_SIZE; i++)
			probes[i] = get_next_random(&seed);
		found_count += count_found(layer, probes, BATCH_SIZE);
	}
	return (double) found_count / (double) probe_count;
}

static void
check_no_false_negatives(void)
{
	const size_t counts[] = {1, 2, 15, 16, 17, 127, 128, 129, 1000, 32768, 32769};
	const double rates[] = {0.5, 0.1, 0.01, 0.003, 0.001, 1e-5, 1e-7, 1e-9};
	bool passed = true;

	for (size_t i = 0; i < lengthof(counts); i++)
		for (size_t j = 0; j < lengthof(rates); j++)
		{
			generate_sorted_hashes(counts[i]);

			StaticLayer layer = build_layer(counts[i], j % 2 ? 64 : 50, rates[j]);

			passed &= contains_all_hashes(layer, counts[i]) &&
					  is_ribbon_layout_valid(layer.layout) &&
					  estimate_ribbon_rate(layer.layout) <= rates[j];
			free_all_allocations();
		}
	report_test(passed, "a layer has no false negatives, at each key count and rate");
}

static void
check_rate_and_size(size_t count, int prefix_bits, double rate, double max_bits_per_key)
{
	size_t probe_count = (size_t) fmin(20000 / rate, 2e6);

	generate_sorted_hashes(count);
	free_all_allocations();

	StaticLayer layer = build_layer(count, prefix_bits, get_static_budget(rate, 0));
	size_t size = get_ribbon_size(layer.layout);
	double bits_per_key = 8.0 * (double) size / (double) count;
	double expected = estimate_ribbon_rate(layer.layout);
	double measured = measure_rate(layer, probe_count);

	report_test(
		contains_all_hashes(layer, count) && measured <= rate &&
			fabs(measured - expected) < 4 * sqrt(expected / (double) probe_count) &&
			bits_per_key <= max_bits_per_key && get_peak_bytes() < size + (1 << 20),
		"%zu prefixes of %d bits at rate %g: measured %.5f, estimated %.5f, %.2f bits per key",
		count, prefix_bits, rate, measured, expected, bits_per_key);
}

/* The size and the rate follow from the layout, so this needs no build. */
static void
test_large_layout(void)
{
	RibbonLayout layout = {
		.key_count = 100000000, .prefix_bits = 36, .fingerprint_eighths = 56, .overhead = 41};
	double bits_per_key = 8.0 * (double) get_ribbon_size(layout) / layout.key_count;

	report_test(estimate_ribbon_rate(layout) <= get_static_budget(0.01, 0) && bits_per_key <= 7.6,
				"100 million keys fit the budget of a 1%% filter in %.2f bits per key",
				bits_per_key);
}

static const uint8_t *
fetch_slice(const ByteSource *source, size_t offset, size_t length)
{
	slice_count++;
	slices_in_bounds &= offset + length <= source->size;

	/* An exact-size copy lets AddressSanitizer detect a read past the slice. */
	return memcpy(host_alloc(NULL, length), slice_data + offset, length);
}

static bool
do_probe_functions_agree(RibbonLayout layout)
{
	size_t size = get_ribbon_size(layout);
	uint8_t *value = host_alloc(NULL, size + 1);
	ByteSource source = {.size = size + 1, .fetch = fetch_slice};
	uint64_t probes[100] = {0, UINT64_MAX};
	bool found[lengthof(probes)] = {false};
	bool agree = size % sizeof(Word) == 0;

	for (size_t i = 0; i <= size; i++)
		value[i] = (uint8_t) get_next_random(&seed);
	for (size_t i = 2; i < lengthof(probes); i++)
		probes[i] = get_next_random(&seed);
	slice_data = value;
	slice_count = 0;
	probe_ribbon_batch(layout, value + 1, probes, lengthof(probes), found);
	for (size_t i = 0; i < lengthof(probes); i++)
		agree &= found[i] == probe_ribbon_hash(layout, value + 1, probes[i]) &&
				 found[i] == probe_ribbon_slice(layout, &source, 1, probes[i]);
	free_all_allocations();
	return agree && slice_count == lengthof(probes);
}

static void
check_arbitrary_data(void)
{
	bool agree = true;

	for (int eighths = MIN_FINGERPRINT_EIGHTHS; eighths <= UINT8_MAX; eighths++)
		agree &= do_probe_functions_agree((RibbonLayout){
			.key_count = 1 + (uint32_t) (get_next_random(&seed) % (eighths < 32 ? 100000 : 1000)),
			.prefix_bits = (uint8_t) (17 + get_next_random(&seed) % 48),
			.fingerprint_eighths = (uint8_t) eighths,
			.overhead = (uint8_t) get_next_random(&seed),
		});
	report_test(agree && slices_in_bounds,
				"on random unaligned data, all probe functions agree and a probe reads one slice");
}

static void
check_layout_validation(void)
{
	const RibbonLayout invalid_layouts[] = {
		{0, 36, 56, 20}, {100, 0, 56, 20}, {100, 65, 56, 20}, {100, 36, 7, 20}, {256, 8, 56, 20},
	};
	bool rejected = true;

	for (size_t i = 0; i < lengthof(invalid_layouts); i++)
		rejected &= !is_ribbon_layout_valid(invalid_layouts[i]);
	report_test(rejected && is_ribbon_layout_valid((RibbonLayout){255, 8, 8, 0}) &&
					is_ribbon_layout_valid((RibbonLayout){UINT32_MAX, 64, 255, 255}),
				"validation rejects each field that is out of range");
	report_test(
		fabs(estimate_ribbon_key_count((RibbonLayout){1 << 19, 20, 56, 20}) - M_LN2 * 0x1p20) < 1,
		"the key count includes keys that share a prefix");
}

static void
check_fixed_bytes(void)
{
	size_t count = 100000;

	for (size_t i = 0; i < count; i++)
		hashes[i] = compute_integer_hash((int64_t) i);
	sort_hashes(hashes, count);

	StaticLayer layer = build_layer(count, 36, 0.00095);
	size_t size = get_ribbon_size(layer.layout);
	uint64_t checksum = compute_bytes_hash(layer.data, size);

	report_test(checksum == UINT64_C(0x8C3AE30D4134EFF7),
				"the bytes are the same on every CPU: checksum %016llx",
				(unsigned long long) checksum);
	for (size_t i = 0; i < count; i++)
		hashes[i] &= UINT64_MAX << (64 - 36);
	report_test(memcmp(build_layer(count, 36, 0.00095).data, layer.data, size) == 0,
				"the bits after the prefix do not affect the bytes");
}

static void
check_irregular_input(void)
{
	size_t count = 70000;

	generate_sorted_hashes(count);
	report_test(build_layer(count, 22, 0.01).data == NULL,
				"the build fails if prefix collisions exceed the rate");
	for (size_t i = 1; i < 1000; i += 2)
		hashes[i] = hashes[i - 1];
	report_test(contains_all_hashes(build_layer(count, 64, 0.01), count),
				"duplicates are accepted");

	/* Leaves a tenth of the range empty, so the first pass has too little overhead. */
	for (size_t i = 0; i < count; i++)
		hashes[i] = hashes[i] / 10 * 9;

	StaticLayer layer = build_layer(count, 64, 0.01);

	report_test(contains_all_hashes(layer, count) && layer.pass_count > 1,
				"skewed input is solved with more overhead, in pass %d", layer.pass_count);

	hashes[count - 1] = hashes[0] + 1;
	report_test(build_layer(count, 64, 0.01).data == NULL, "the build fails on unsorted input");

	for (size_t i = 0; i < count; i++)
		hashes[i] = i;
	layer = build_layer(count, 64, 0.01);
	report_test(layer.data == NULL && layer.pass_count <= 6,
				"the build fails on clustered input, after %d passes", layer.pass_count);
}

int
main(void)
{
	check_no_false_negatives();
	check_rate_and_size(100000, 36, 0.01, 7.6);
	check_rate_and_size(100000, 40, 0.001, 11.6);
	check_rate_and_size(MAX_KEY_COUNT, 64, 0.01, 7.3);
	check_rate_and_size(MAX_KEY_COUNT, 26, 0.01, 8.3);
	check_rate_and_size(MAX_KEY_COUNT, 30, 0.5, 1.3);
	check_arbitrary_data();
	check_layout_validation();
	check_fixed_bytes();
	check_irregular_input();
	test_large_layout();
	return finish_tests();
}
