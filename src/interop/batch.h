/*
 * The batch forms of the foreign formats' probes and transition functions.  See key/batch.h.
 */
#ifndef BLOOMFILTER_INTEROP_BATCH_H
#define BLOOMFILTER_INTEROP_BATCH_H

#include "key/batch.h"

/* Of bf_guava_contains, bf_spark_contains and bf_redis_contains. */
extern bool try_interop_contains_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);

/* Of bf_guava_agg_step and bf_spark_agg_step. */
extern bool try_interop_agg_step_batch(FunctionCallInfo fcinfo, const KeyVector *keys);

#endif
