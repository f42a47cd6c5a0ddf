/*
 * Sizes, and measured false-positive rates.
 */
#include <math.h>

#include "core/bloom/filter.h"
#include "core/bloom/sizing.h"
#include "support.h"

#define MAX_PROBES 3000000

typedef enum KeyDistribution
{
	SEQUENTIAL,
	CLUSTERED,
	RANDOM,
} KeyDistribution;

static const char *const DISTRIBUTION_NAMES[] = {"sequential", "clustered", "random"};

/* The absent keys continue the sequence of the present ones, so they resemble them. */
static void
hash_keys(KeyDistribution distribution, size_t first, size_t count, uint64_t *hashes)
{
	for (size_t i = 0; i < count; i++)
	{
		uint64_t index = first + i;

		hashes[i] = distribution == SEQUENTIAL	? index
					: distribution == CLUSTERED ? (index / 16) << 32 | index % 16
												: get_next_random(&index);
	}
	kernels->hash_integers((const int64_t *) hashes, count, hashes);
}

static size_t
count_found_keys(const FilterView *view, KeyDistribution distribution, size_t first, size_t count)
{
	uint64_t hashes[BATCH_KEYS];
	bool found[BATCH_KEYS];
	size_t found_count = 0;

	for (size_t done = 0; done < count; done += BATCH_KEYS)
	{
		size_t batch = min_size(BATCH_KEYS, count - done);

		hash_keys(distribution, first + done, batch, hashes);
		probe_view(view, hashes, batch, found);
		for (size_t i = 0; i < batch; i++)
			found_count += found[i];
	}
	return found_count;
}

/* A count of false positives lies this close to its mean in all but one run in 30,000. */
static double
get_tolerance(double mean)
{
	return 4 * sqrt(mean) + 1;
}

static bool
verify_rate(FilterOptions options, size_t keys, KeyDistribution distribution)
{
	uint64_t hashes[BATCH_KEYS];
	size_t probes = (size_t) fmin(2000 / options.rate, MAX_PROBES);
	FilterView view;
	BloomFilter filter;

	init_bloom_filter(&filter, NULL, options, "numeric");
	for (size_t done = 0; done < keys; done += BATCH_KEYS)
	{
		hash_keys(distribution, done, min_size(BATCH_KEYS, keys - done), hashes);
		add_bloom_hashes(&filter, hashes, min_size(BATCH_KEYS, keys - done));
	}
	get_bloom_view(&filter, &view);

	double found_count = (double) count_found_keys(&view, distribution, keys, probes);
	double allowed_count = options.rate * (double) probes;
	double estimated_count = estimate_false_positive_rate(&view) * (double) probes;
	bool passed = count_found_keys(&view, distribution, 0, keys) == keys &&
				  found_count <= allowed_count + get_tolerance(allowed_count) &&
				  estimated_count <= allowed_count &&
				  fabs(found_count - estimated_count) <=
					  get_tolerance(estimated_count) + 0.02 * estimated_count;

	if (keys <= options.capacity)
		passed &= view.layer_count == 1;
	if (keys >= 10000)
		passed &= fabs(estimate_key_count(&view) / (double) keys - 1) <= 0.02;
	free_all_allocations();
	return passed;
}

static void
test_sizes(void)
{
	double worst = 0;

	for (int step = 0; step <= 200; step++)
		for (uint64_t keys = 1000000; keys < 2000000; keys += 7001)
		{
			double rate = 0.03 * pow(1e-6 / 0.03, step / 200.0);

			worst = fmax(worst, (double) compute_full_bloom_size(
									(FilterOptions){keys, rate, EXPLICIT_CAPACITY}) /
									compute_optimal_size((double) keys, rate));
		}
	report_test(worst <= 1.10, "from 3%% to 1e-6, a size is at most 1.10x the optimum (%.3fx)",
				worst);
}

int
main(void)
{
	static const double RATES[] = {0.5, 0.03, 0.01, 1e-3, 1e-5, 1e-9};

	choose_kernels();
	test_sizes();
	for (size_t i = 0; i < lengthof(RATES); i++)
	{
		bool at_capacity = true;
		bool grown = true;

		for (size_t keys = 1, iteration = i; keys <= 1000000; keys *= 10, iteration++)
			at_capacity &= verify_rate((FilterOptions){keys, RATES[i], EXPLICIT_CAPACITY}, keys,
									   iteration % 3);
		for (size_t capacity = 1; capacity <= 10000; capacity *= 100)
			grown &=
				verify_rate((FilterOptions){capacity, RATES[i], EXPLICIT_CAPACITY}, 100000, i % 3);
		report_test(at_capacity, "a rate of %g holds at capacities from 1 to a million", RATES[i]);
		report_test(grown, "a rate of %g holds far past the capacity", RATES[i]);
	}
	for (KeyDistribution distribution = SEQUENTIAL; distribution <= RANDOM; distribution++)
		report_test(
			verify_rate((FilterOptions){10000000, 0.01, EXPLICIT_CAPACITY}, 10000000, distribution),
			"the rate holds for 10 million %s keys", DISTRIBUTION_NAMES[distribution]);
	return finish_tests();
}
