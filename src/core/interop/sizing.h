/*
 * The size that Guava and Spark choose for a capacity and a rate, and the false-positive
 * rate that such a filter really has.
 */
#ifndef BLOOMFILTER_CORE_INTEROP_SIZING_H
#define BLOOMFILTER_CORE_INTEROP_SIZING_H

#include "core/interop/layout.h"

typedef struct InteropSize
{
	uint64_t word_count;
	uint32_t hash_count;
} InteropSize;

/* The size of BloomFilter.create, in both libraries. */
extern InteropSize choose_interop_size(uint64_t capacity, double rate);

/* The highest rate for which choose_interop_size chooses this hash count. */
extern double get_max_rate_for_hash_count(uint32_t hash_count);

/* For a layout with one layer.  It is within a factor of about 2 of the measured rate. */
extern double estimate_interop_rate(const InteropLayout *layout, uint64_t set_bit_count);

/* An upper bound on the distinct keys among row_count keys that set this many bits. */
extern uint64_t estimate_max_key_count(const InteropLayout *layout, uint64_t set_bit_count,
									   uint64_t row_count);

/* A capacity from which on key_count keys hold the rate, or 0 if none fits a value. */
extern uint64_t choose_interop_capacity(InteropAddressing addressing, uint64_t key_count,
										double rate);

#endif
