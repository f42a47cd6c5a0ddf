/*
 * The SQL functions that accept either a named Bloom filter or a filter index.
 */
#ifndef BLOOMFILTER_EXECUTOR_RELATION_FILTER_H
#define BLOOMFILTER_EXECUTOR_RELATION_FILTER_H

#include "key/batch.h"

/* The BatchProbeFunction of bf_exists. */
extern bool try_bf_exists_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);

#endif
