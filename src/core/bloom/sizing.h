/*
 * The arithmetic of rates and sizes for blocked bit arrays.
 *
 * The classic formula assumes that bits are spread evenly.  Lines get unequal
 * numbers of keys, which raises the rate, so all of this works from the
 * blocked layout's own model.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_SIZING_H
#define BLOOMFILTER_CORE_BLOOM_SIZING_H

#include "core/bloom/layout.h"

/* The part of a declared rate that the layer at `index` may use.  The parts sum to less. */
extern double get_layer_budget(double declared_rate, int index);

/* The part of a declared rate that no get_layer_budget() uses. */
extern double get_spare_budget(double declared_rate);

/* get_layer_budget() for a static layer.  The first also takes the spare budget. */
extern double get_static_budget(double declared_rate, int index);

/* The size in bytes of an optimal classic Bloom filter, a lower bound for any layout. */
extern double compute_optimal_size(double keys, double rate);

/* The smallest layout in which `keys` keys stay under compute_set_bit_limit(layout, rate). */
extern BloomLayout choose_layout(double keys, double rate);

/* The inverse of choose_layout(). */
extern uint64_t compute_layout_capacity(BloomLayout layout, double rate);

/* The number of distinct keys that sets this many bits, on average. */
extern double estimate_array_key_count(BloomLayout layout, uint64_t set_bits);

/* The inverse of estimate_array_key_count(). */
extern uint64_t estimate_set_bits(BloomLayout layout, double keys);

/* An upper estimate of the rate with this many bits set. */
extern double estimate_array_rate(BloomLayout layout, uint64_t set_bits);

/* The most bits that may be set while estimate_array_rate() stays within `rate`. */
extern uint64_t compute_set_bit_limit(BloomLayout layout, double rate);

#endif
