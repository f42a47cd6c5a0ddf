/*
 * A filter's false-positive rate and number of keys, estimated from its layers.
 */
#include <math.h>

#include "core/bloom/bit_arrays.h"
#include "core/bloom/filter.h"
#include "core/bloom/sparse_runs.h"
#include "core/sparse/layout.h"

static double
estimate_layer_rate(Layer layer)
{
	host_check_interrupts();
	return get_layer_methods(layer.descriptor)->estimate_rate(layer);
}

double
estimate_false_positive_rate(const FilterView *view)
{
	double rate = 0;

	for (int i = 0; i < view->layer_count; i++)
		rate += (1 - rate) * estimate_layer_rate(view->layers[i]);
	return rate;
}

double
estimate_key_count(const FilterView *view)
{
	double key_count = 0;
	double earlier_rate = 0;

	/* A false positive of an earlier layer is never added to a later one, or to the exact one. */
	for (int i = has_exact_layer(view); i < view->layer_count; i++)
	{
		Layer layer = view->layers[i];

		key_count +=
			get_layer_methods(layer.descriptor)->estimate_key_count(layer) / (1 - earlier_rate);
		if (earlier_rate < view->options.rate &&
			(i + 1 < view->layer_count || has_exact_layer(view)))
			earlier_rate = fmin(earlier_rate + (1 - earlier_rate) * estimate_layer_rate(layer),
								view->options.rate);
	}
	return round(key_count + (double) get_exact_count(view) / (1 - earlier_rate));
}

double
estimate_rate_upper_bound(const BloomFilter *filter)
{
	double prefix_count = 0;

	for (int i = 0; i < filter->sparse_runs.count; i++)
		prefix_count += (double) get_prefix_count(filter->sparse_runs.layers[i]);

	double rate = fmin(1, ldexp(prefix_count, -choose_run_prefix_bits(filter)) +
							  sum_layer_rates(&filter->static_layers));

	for (int i = 0; i < filter->array_count; i++)
		rate += (1 - rate) * get_array_rate(&filter->arrays[i]);
	return rate;
}
