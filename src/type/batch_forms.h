/*
 * The batch forms of the probes and transition functions of both types.  key/batch.h gives
 * their contract.
 */
#ifndef BLOOMFILTER_TYPE_BATCH_FORMS_H
#define BLOOMFILTER_TYPE_BATCH_FORMS_H

#include "key/batch.h"

extern bool try_bf_contains_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);
extern bool try_bf_contained_by_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);
extern bool try_bf_agg_step_batch(FunctionCallInfo fcinfo, const KeyVector *keys);

extern bool try_cf_contains_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);
extern bool try_cf_contained_by_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);
extern bool try_cf_agg_step_batch(FunctionCallInfo fcinfo, const KeyVector *keys);

#endif
