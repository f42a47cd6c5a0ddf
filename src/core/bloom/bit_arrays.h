/*
 * A filter's list of bit arrays, and how they share its rate.  Private to the core.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_BIT_ARRAYS_H
#define BLOOMFILTER_CORE_BLOOM_BIT_ARRAYS_H

#include "core/bloom/state.h"

#define NO_OPEN_ARRAY (-1)
#define OPEN_ARRAY_UNKNOWN (-2)

/* Must follow any change to the options or the layers, other than adding a key. */
extern void invalidate_fill_limits(BloomFilter *filter);

/* An array with a copy of `lines`, or with no bit set if that is NULL. */
extern BitArray create_bit_array(Arena *arena, BloomLayout layout, const uint8_t *lines);

/* Adds such an array to the filter, or fails if the value would pass a limit. */
extern void append_bit_array(BloomFilter *filter, BloomLayout layout, const uint8_t *lines);

/* These two leave out the hash set, except for its descriptor's size. */
extern int count_filter_layers(const BloomFilter *filter);
extern size_t get_used_size(const BloomFilter *filter);

/* Fails if one more layer of `size` bytes would take the value past a limit. */
extern void check_space_for_layer(const BloomFilter *filter, size_t size);

extern double get_array_rate(const BitArray *array);

/* The rate up to which the array at `index` may be filled. */
extern double get_array_budget(const BloomFilter *filter, int index);

/* The layout of the next array.  Unless it is the first, it holds at least `key_count` keys. */
extern BloomLayout choose_next_layout(const BloomFilter *filter, size_t key_count);

/* Whether `count` sorted hashes could reach an array's fill limit before its last page. */
extern bool can_fill_array_unevenly(BloomFilter *filter, size_t count);

/* Adds the hashes that fit an array, moves the other new ones to the front, and counts those. */
extern size_t insert_into_layers(BloomFilter *filter, uint64_t *hashes, size_t count);

#endif
