/*
 * Probes of a filter value of either type: one key, a batch of keys, or an array of keys.
 */
#ifndef BLOOMFILTER_TYPE_PROBE_H
#define BLOOMFILTER_TYPE_PROBE_H

#include "key/batch.h"
#include "type/expanded.h"

/* Probes the filter in filter_argument, which is 0 or 1, for the key in the other argument. */
static pg_attribute_always_inline Datum
probe_key(FunctionCallInfo fcinfo, const FilterTypeMethods *methods, int filter_argument)
{
	CallState *call_state = get_call_state(fcinfo, 1 - filter_argument, ONE_KEY);
	Datum value = PG_GETARG_DATUM(filter_argument);
	Datum key = PG_GETARG_DATUM(1 - filter_argument);
	FilterState *state = get_expanded_state(value);

	if (unlikely(state))
		PG_RETURN_BOOL(methods->probe_state_hash(
			state, hash_key(&call_state->keys, key, methods->get_key_type(state))));

	const ByteSource *source = open_value(&call_state->reader, value, 1);
	uint64 hash = hash_key(&call_state->keys, key, get_source_key_type(source));

	PG_RETURN_BOOL(methods->probe_source_hash(source, hash, &call_state->directory));
}

/* The batch form of probe_key(), under the rules of BatchProbeFunction. */
extern bool try_probe_batch(FunctionCallInfo fcinfo, const FilterTypeMethods *methods,
							int filter_argument, const KeyVector *keys, bool *found);

/* These probe the filter in argument 0 for the elements of the array in argument 1. */
extern Datum probe_all_keys(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);
extern Datum probe_any_key(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);
extern Datum probe_each_key(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);

#endif
