/*
 * A mutable filter's sparse layer.  Unions collect their sparse inputs as
 * runs, and merge many at once.  Private to the core.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_SPARSE_RUNS_H
#define BLOOMFILTER_CORE_BLOOM_SPARSE_RUNS_H

#include "core/bloom/state.h"

/* Whether hashes that fit no existing bit array go into the sparse layer, not a new array. */
extern bool grows_sparse_layer(const BloomFilter *filter);

/* The prefix length of the sparse layer, once the runs are merged. */
extern int choose_run_prefix_bits(const BloomFilter *filter);

/* Whether merge_sparse_runs() would change the runs if it took no hashes. */
extern bool has_unmerged_runs(const BloomFilter *filter);

/* Adds a copy of a sparse layer. */
extern void add_sparse_run(BloomFilter *filter, Layer layer);

/* Replaces the runs with one that also has `sorted_hashes`. */
extern void merge_sparse_runs(BloomFilter *filter, const Word *sorted_hashes, size_t count);

#endif
