/*
 * The probe of a filter in any foreign format.
 */
#include "interop/batch.h"

#include "interop/input.h"
#include "interop/key_encoding.h"
#include "toast/reader.h"

typedef struct ProbeState
{
	InteropFormat format;
	KeyEncoder encoder;
	InteropLayout layout; /* of the last filter */
	ToastReader reader;
} ProbeState;

static pg_noinline ProbeState *
create_probe_state(FunctionCallInfo fcinfo, InteropFormat format)
{
	MemoryContext context = fcinfo->flinfo->fn_mcxt;
	KeyEncoder encoder = make_key_encoder(format, fcinfo);
	ProbeState *state = MemoryContextAlloc(context, sizeof(ProbeState));

	*state = (ProbeState){.format = format, .encoder = encoder, .layout = {.arena = context}};
	init_toast_reader(&state->reader, context);
	return fcinfo->flinfo->fn_extra = state;
}

static pg_attribute_always_inline bool
probe_key(FunctionCallInfo fcinfo, InteropFormat format)
{
	ProbeState *state = fcinfo->flinfo->fn_extra;

	if (unlikely(state == NULL))
		state = create_probe_state(fcinfo, format);

	KeyEncoder encoder = state->encoder;

	if (INTEROP_FORMATS[format].takes_funnel)
		encoder.encoding = parse_funnel(fcinfo->args[FUNNEL_ARGUMENT]);

	const ByteSource *filter = open_value(&state->reader, PG_GETARG_DATUM(0), 1);

	if (unlikely(!matches_interop_layout(&state->layout, filter)))
		parse_interop_input(format, filter, &state->layout);
	return probe_interop_hash(
		&state->layout, filter,
		hash_interop_key(format, &state->layout, encoder, PG_GETARG_DATUM(KEY_ARGUMENT)));
}

bool
try_interop_contains_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	ProbeState *state = fcinfo->flinfo->fn_extra;

	Assert(state != NULL);

	KeyEncoder encoder = state->encoder;

	if (INTEROP_FORMATS[state->format].takes_funnel)
		encoder.encoding = find_funnel(PG_GETARG_DATUM(FUNNEL_ARGUMENT));

	const ByteSource *filter = open_value(&state->reader, PG_GETARG_DATUM(0), keys->count);

	if (!matches_interop_layout(&state->layout, filter) &&
		!parse_interop_filter(state->format, filter, &state->layout, &(InteropError){0}))
		return false;

	InteropHash *hashes = try_hash_interop_keys(state->format, &state->layout, encoder, keys);

	if (hashes == NULL)
		return false;
	probe_interop_batch(&state->layout, filter, hashes, keys->count, found);
	pfree(hashes);
	return true;
}

PG_FUNCTION_INFO_V1(bf_guava_contains);
Datum
bf_guava_contains(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(probe_key(fcinfo, INTEROP_GUAVA));
}

PG_FUNCTION_INFO_V1(bf_spark_contains);
Datum
bf_spark_contains(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(probe_key(fcinfo, INTEROP_SPARK));
}

PG_FUNCTION_INFO_V1(bf_redis_contains);
Datum
bf_redis_contains(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(probe_key(fcinfo, INTEROP_REDIS));
}
