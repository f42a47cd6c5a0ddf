#include "core/bloom/sizing.h"

#include <math.h>

#define LN2 0.6931471805599453

/* The shares of the declared rate for the first array, and for all later ones together. */
#define FIRST_SHARE 0.90
#define GROWTH_SHARE 0.06

/* A key takes one more line per this many bits of log2(1 / rate). */
#define RATE_BITS_PER_LINE 8.0

double
get_layer_budget(double declared_rate, int index)
{
	if (index == 0)
		return declared_rate * FIRST_SHARE;
	/* Sums to one like a halving series, but the 255th array still has a usable rate. */
	return declared_rate * GROWTH_SHARE / ((double) index * (index + 1));
}

double
get_spare_budget(double declared_rate)
{
	return declared_rate * (1 - FIRST_SHARE - GROWTH_SHARE);
}

double
get_static_budget(double declared_rate, int index)
{
	return get_layer_budget(declared_rate, index) +
		   (index == 0 ? get_spare_budget(declared_rate) : 0);
}

double
compute_optimal_size(double keys, double rate)
{
	return keys * -log(rate) / (LN2 * LN2 * 8);
}

/*
 * The probability that `bits` given bits are set in a line that holds a Poisson
 * number of patterns with mean `load`, by inclusion and exclusion.
 */
static double
compute_line_rate(int bits, double load)
{
	double one_missed = 1 - (double) bits / LINE_BITS;
	double all_missed = 1;
	double signed_choices = 1;
	double rate = 1;

	for (int unset = 1; unset <= bits; unset++)
	{
		all_missed *= one_missed;
		signed_choices *= -(double) (bits - unset + 1) / unset;
		rate += signed_choices * exp(-load * (1 - all_missed));
	}
	return fmax(rate, 0);
}

static double
compute_layout_rate(BloomLayout layout, double keys)
{
	/* In a small array, a few crowded lines can lift the rate well above the average. */
	double keys_with_margin = keys + 2.5 * sqrt(keys);
	double load = keys_with_margin * layout.key_lines / (double) get_line_count(layout);
	double rate = pow(compute_line_rate(layout.line_bits, load), layout.key_lines);

	/*
	 * Pages differ in their numbers of keys too, and a key's lines share one, so
	 * they tend to be full together.  The rate goes as that number to the power
	 * of `exponent`; this is the mean of the resulting log-normal.
	 */
	if (layout.pages > 1 && layout.key_lines > 1)
	{
		double exponent = get_bits_per_key(layout) * LN2;
		double page_keys = layout.page_lines * LINE_BITS * LN2 / get_bits_per_key(layout);

		rate *= exp(exponent * exponent / page_keys / 2);
	}
	return fmin(rate, 1);
}

/*
 * The bits that a number of keys sets vary, and must not close an array before
 * its capacity: the margin is six standard deviations, and space for the last key.
 */
static double
compute_rate_at_capacity(BloomLayout layout, uint64_t capacity)
{
	double keys = (double) capacity;

	return compute_layout_rate(layout, keys + 4 * sqrt(keys / get_bits_per_key(layout)) + 2);
}

static uint8_t
choose_line_bits(double load)
{
	uint8_t best = 1;

	for (uint8_t bits = 2; bits <= LINE_WORDS; bits++)
		if (compute_line_rate(bits, load) < compute_line_rate(best, load))
			best = bits;
	return best;
}

/* Rounds up to a power of two of pages, which fold, and wastes at most one line in 64. */
static BloomLayout
resize_layout(BloomLayout layout, size_t lines)
{
	layout.pages = 1;
	while ((size_t) layout.pages * MAX_PAGE_LINES < lines)
		layout.pages *= 2;
	layout.page_lines = (uint8_t) ((lines + layout.pages - 1) / layout.pages);
	return layout;
}

BloomLayout
choose_layout(double keys, double rate)
{
	double key_lines = fmin(ceil(-log2(rate) / RATE_BITS_PER_LINE), MAX_KEY_LINES);
	double expected_load = key_lines * LINE_BYTES / (1.05 * compute_optimal_size(1, rate));
	BloomLayout layout = {.key_lines = (uint8_t) key_lines,
						  .line_bits = choose_line_bits(expected_load)};

	layout = resize_layout(layout, (size_t) ceil(compute_optimal_size(keys, rate) / LINE_BYTES));
	while (compute_rate_at_capacity(layout, (uint64_t) keys) > rate)
		layout = resize_layout(layout, get_line_count(layout) + 1);
	return layout;
}

double
estimate_array_key_count(BloomLayout layout, uint64_t set_bits)
{
	double bits = (double) get_line_count(layout) * LINE_BITS;

	return -log1p(-fmin((double) set_bits, bits - 0.5) / bits) * bits / get_bits_per_key(layout);
}

uint64_t
estimate_set_bits(BloomLayout layout, double keys)
{
	double bits = (double) get_line_count(layout) * LINE_BITS;

	return (uint64_t) (-expm1(-keys * get_bits_per_key(layout) / bits) * bits);
}

double
estimate_array_rate(BloomLayout layout, uint64_t set_bits)
{
	return compute_layout_rate(layout, estimate_array_key_count(layout, set_bits));
}

/* The largest count below the array's bits for which a rising rate stays within `rate`. */
static uint64_t
find_max_count(BloomLayout layout, double rate,
			   double (*compute_rate)(BloomLayout layout, uint64_t count))
{
	uint64_t within = 0;
	uint64_t over = get_line_count(layout) * LINE_BITS;

	while (over - within > 1)
	{
		uint64_t middle = within + (over - within) / 2;

		if (compute_rate(layout, middle) <= rate)
			within = middle;
		else
			over = middle;
	}
	return within;
}

uint64_t
compute_set_bit_limit(BloomLayout layout, double rate)
{
	return find_max_count(layout, rate, estimate_array_rate);
}

uint64_t
compute_layout_capacity(BloomLayout layout, double rate)
{
	return max_size(1, find_max_count(layout, rate, compute_rate_at_capacity));
}
