#include "core/interop/sizing.h"

#include <math.h>

#include "core/format.h"

/* The order of operations and each rounding are Java's, since the bytes depend on them. */
InteropSize
choose_interop_size(uint64_t capacity, double rate)
{
	double bit_count = floor(-(double) capacity * log(rate) / (log(2) * log(2)));

	assert(capacity >= 1 && bit_count >= 1);
	return (InteropSize){
		.word_count = (uint64_t) ceil(bit_count / 64),
		.hash_count = (uint32_t) fmax(1, round(bit_count / (double) capacity * log(2))),
	};
}

double
get_max_rate_for_hash_count(uint32_t hash_count)
{
	return exp2(0.5 - hash_count);
}

/* A 32-bit position selects only the first 2^31 bits. */
static double
get_addressable_bit_count(InteropAddressing addressing, uint64_t bit_count)
{
	return fmin((double) bit_count, addressing == ADDRESSING_INT32 ? exp2(31) : INFINITY);
}

/*
 * The rate that double hashing adds to fill ^ hash_count, if positions are arithmetic
 * progressions modulo bit_count.  It is about 1 / bit_count, so it dominates a small filter.
 */
static double
estimate_correlated_rate(double bit_count, uint32_t hash_count, double fill)
{
	/* With probability 1 / bit_count each, a step repeats after 1 or 2 bits, and twice that, 4. */
	double short_cycle_rate = (fill + pow(fill, 2) + 2 * pow(fill, 4)) / bit_count;

	/* A key with the step of an added key, or its negative, shares a run of that key's bits. */
	double keys_per_bit = -log1p(-fill) / hash_count;
	double overlap_rate = 2 * keys_per_bit / bit_count * fmin((1 + fill) / (1 - fill), hash_count);

	return short_cycle_rate + overlap_rate;
}

double
estimate_interop_rate(const InteropLayout *layout, uint64_t set_bit_count)
{
	const InteropLayer *layer = layout->layers;
	double bit_count = get_addressable_bit_count(layout->addressing, layer->bit_count);
	double fill = fmin(1, (double) set_bit_count / bit_count);
	double correlated_rate = estimate_correlated_rate(bit_count, layer->hash_count, fill);

	assert(layout->layer_count == 1);

	/*
	 * Positions overflow in all but Spark's version 2.  That breaks a progression, unless bit_count
	 * divides the range of positions, and so does the inversion of a 32-bit position.  Both
	 * divisors are fitted to measured rates.
	 */
	if (layout->addressing != ADDRESSING_INVERT_NEGATIVE &&
		__builtin_popcountll(layer->bit_count) > 1)
		correlated_rate /= fmax(1, layer->hash_count / 6.0);
	if (layout->addressing == ADDRESSING_INT32)
		correlated_rate /= 2;
	return fmin(1, pow(fill, layer->hash_count) + correlated_rate);
}

uint64_t
estimate_max_key_count(const InteropLayout *layout, uint64_t set_bit_count, uint64_t row_count)
{
	const InteropLayer *layer = layout->layers;
	double bit_count = get_addressable_bit_count(layout->addressing, layer->bit_count);
	double clear_bit_count = bit_count - (double) set_bit_count;

	/* Subtract three standard deviations. */
	clear_bit_count -= 3 * sqrt(clear_bit_count * (double) set_bit_count / bit_count);
	if (clear_bit_count < 1)
		return row_count;
	return (uint64_t) fmin((double) row_count,
						   ceil(log(bit_count / clear_bit_count) * bit_count / layer->hash_count));
}

uint64_t
choose_interop_capacity(InteropAddressing addressing, uint64_t key_count, double rate)
{
	for (uint64_t capacity = max_size(key_count, 1);; capacity += capacity / 32 + 1)
	{
		InteropSize size = choose_interop_size(capacity, rate);

		if (size.word_count * sizeof(Word) >= MAX_VALUE_BYTES)
			return 0;

		double bit_count = get_addressable_bit_count(addressing, size.word_count * 64);
		double fill = -expm1(-(double) key_count * size.hash_count / bit_count);

		/* Add three standard deviations. */
		fill = fmin(1, fill + 3 * sqrt(fill * (1 - fill) / bit_count));

		/* Double it, because the estimate leaves out steps that are small multiples of others. */
		double correlated_rate = 2 * estimate_correlated_rate(bit_count, size.hash_count, fill);

		if (pow(fill, size.hash_count) + correlated_rate <= rate)
			return capacity;
	}
}
