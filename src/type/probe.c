#include "type/probe.h"

bool
try_probe_batch(FunctionCallInfo fcinfo, const FilterTypeMethods *methods, int filter_argument,
				const KeyVector *keys, bool *found)
{
	CallState *call_state = fcinfo->flinfo->fn_extra;
	Datum value = PG_GETARG_DATUM(filter_argument);

	Assert(call_state != NULL);
	if (get_expanded_state(value))
		return false;

	const ByteSource *source = open_value(&call_state->reader, value, keys->count);
	uint64 *hashes = palloc(keys->count * sizeof(uint64));
	bool is_hashed = try_hash_keys(&call_state->keys, keys, get_source_key_type(source), hashes);

	if (is_hashed)
		methods->probe_source_batch(source, hashes, keys->count, found);
	pfree(hashes);
	return is_hashed;
}

typedef struct ArrayProbeResult
{
	ArrayType *keys;
	bool *found; /* one for each key that is not NULL */
	size_t count;
} ArrayProbeResult;

static ArrayProbeResult
probe_key_array(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	CallState *call_state = get_call_state(fcinfo, 1, KEY_ARRAY);
	ArrayType *keys = PG_GETARG_ARRAYTYPE_P(1);
	size_t key_count = ArrayGetNItems(ARR_NDIM(keys), ARR_DIMS(keys));
	FilterState *state = get_expanded_state(PG_GETARG_DATUM(0));
	const ByteSource *source =
		state ? NULL : open_value(&call_state->reader, PG_GETARG_DATUM(0), key_count);
	HashedKeys batch =
		hash_array_elements(&call_state->keys, keys,
							state ? methods->get_key_type(state) : get_source_key_type(source));
	bool *found = palloc(batch.count);

	if (state)
		methods->probe_state_batch(state, batch.hashes, batch.count, found);
	else
		methods->probe_source_batch(source, batch.hashes, batch.count, found);
	pfree(batch.hashes);
	return (ArrayProbeResult){keys, found, batch.count};
}

/* As with = ANY and = ALL, a NULL key makes the result NULL unless a key gives deciding_result. */
static Datum
reduce_results(FunctionCallInfo fcinfo, ArrayProbeResult result, bool deciding_result)
{
	if (memchr(result.found, deciding_result, result.count))
		PG_RETURN_BOOL(deciding_result);
	if (array_contains_nulls(result.keys))
		PG_RETURN_NULL();
	PG_RETURN_BOOL(!deciding_result);
}

Datum
probe_all_keys(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	return reduce_results(fcinfo, probe_key_array(fcinfo, methods), false);
}

Datum
probe_any_key(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	return reduce_results(fcinfo, probe_key_array(fcinfo, methods), true);
}

Datum
probe_each_key(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	ArrayProbeResult result = probe_key_array(fcinfo, methods);

	PG_RETURN_ARRAYTYPE_P(build_result_array(result.keys, result.found));
}
