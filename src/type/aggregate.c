#include "type/aggregate.h"

void
report_changed_options(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a filter's capacity and error rate must be the same on every row of a group"),
			errhint("Pass constants, or columns of the GROUP BY."));
}

bool
try_add_aggregate_batch(FunctionCallInfo fcinfo, const FilterAggregateMethods *methods,
						const KeyVector *keys)
{
	Assert(!PG_ARGISNULL(0));

	AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);
	uint64 *hashes = palloc(keys->count * sizeof(uint64));
	bool is_hashed = try_hash_keys(&get_call_state(fcinfo, 1, ONE_KEY)->keys, keys,
								   *methods->get_key_type_field(state), hashes);

	if (is_hashed)
		methods->add_hashes(state, hashes, keys->count);
	pfree(hashes);
	return is_hashed;
}

bytea *
allocate_partial_state(const AggregateState *state, size_t body_size, uint8 **body)
{
	size_t size = VARHDRSZ + sizeof(OptionArguments) + body_size;
	bytea *serialized = host_alloc(CurrentMemoryContext, size);

	SET_VARSIZE(serialized, size);
	memcpy(VARDATA(serialized), &state->arguments, sizeof(OptionArguments));
	*body = (uint8 *) VARDATA(serialized) + sizeof(OptionArguments);
	return serialized;
}

/* Every combine function reads the serialized bytes in place, so this only detoasts them. */
PG_FUNCTION_INFO_V1(bf_agg_deserialize);
Datum
bf_agg_deserialize(PG_FUNCTION_ARGS)
{
	bytea *serialized = PG_GETARG_BYTEA_PP(0);

	PG_RETURN_POINTER(VARDATA_ANY(serialized));
}

Datum
combine_aggregate_states(FunctionCallInfo fcinfo, const FilterAggregateMethods *methods)
{
	AggregateState *state = PG_ARGISNULL(0) ? NULL : (AggregateState *) PG_GETARG_POINTER(0);

	if (!PG_ARGISNULL(1))
	{
		const uint8 *serialized = (const uint8 *) PG_GETARG_POINTER(1);
		OptionArguments arguments;

		memcpy(&arguments, serialized, sizeof(OptionArguments));
		if (state)
			check_options_unchanged(state->arguments, arguments);
		state = methods->merge_partial_state(state, get_aggregate_context(fcinfo),
											 serialized + sizeof(OptionArguments));
		state->arguments = arguments;
	}
	fcinfo->isnull = state == NULL;
	PG_RETURN_POINTER(state);
}
