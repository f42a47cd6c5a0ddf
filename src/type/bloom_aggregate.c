/*
 * bf_agg and bf_union_agg.  Both build a BloomFilter, so they share all but their transition
 * functions.
 */
#include "type/bloom.h"

#include "type/aggregate.h"
#include "type/batch_forms.h"
#include "type/partial_aggregate.h"

typedef struct BloomAggregateState
{
	AggregateState base;
	BloomFilter filter;
	bool has_filter_inputs;

	/* Of bf_union_agg's result, or zero.  Serialized, it precedes the filter's bytes. */
	double declared_rate;
} BloomAggregateState;

static inline BloomFilter *
get_state_filter(AggregateState *state)
{
	return &((BloomAggregateState *) state)->filter;
}

static BloomAggregateState *
create_state(MemoryContext context, FilterOptions options, double declared_rate)
{
	BloomAggregateState *state = MemoryContextAllocZero(context, sizeof(BloomAggregateState));

	init_bloom_filter(&state->filter, context, options, NO_KEY_TYPE);
	state->declared_rate = declared_rate;
	return state;
}

static AggregateState *
create_key_state(FunctionCallInfo fcinfo, MemoryContext context)
{
	FilterOptions options = parse_bloom_options(fcinfo, FIRST_OPTION_ARGUMENT);
	BloomAggregateState *state = create_state(context, options, 0);

	if ((options.explicit_options & EXPLICIT_CAPACITY) && is_partial_aggregate(fcinfo))
		make_bloom_filter_partial(&state->filter, get_partial_capacity_share(fcinfo));
	return &state->base;
}

static inline KeyType *
get_key_type_field(AggregateState *state)
{
	return &get_state_filter(state)->key_type;
}

static pg_attribute_always_inline void
add_hash(AggregateState *state, uint64 hash)
{
	add_bloom_hash(get_state_filter(state), hash);
}

static void
add_hashes(AggregateState *state, const uint64 *hashes, size_t count)
{
	add_bloom_hashes(get_state_filter(state), hashes, count);
}

static AggregateState *
merge_partial_state(AggregateState *state, MemoryContext context, const uint8 *serialized)
{
	double declared_rate;
	FilterView view;

	memcpy(&declared_rate, serialized, sizeof(declared_rate));
	open_view(&view, serialized + sizeof(declared_rate));
	if (state == NULL)
	{
		state = &create_state(context, view.options, declared_rate)->base;
		make_bloom_filter_partial(get_state_filter(state), 0);
	}
	merge_bloom_view_checked(get_state_filter(state), &view);
	return state;
}

static const FilterAggregateMethods AGGREGATE_METHODS = {
	.create_state = create_key_state,
	.get_key_type_field = get_key_type_field,
	.add_hash = add_hash,
	.add_hashes = add_hashes,
	.merge_partial_state = merge_partial_state,
};

DEFINE_SQL_FUNCTION(bf_agg_step, add_aggregate_key(fcinfo, &AGGREGATE_METHODS));
DEFINE_SQL_FUNCTION(bf_agg_combine, combine_aggregate_states(fcinfo, &AGGREGATE_METHODS));

bool
try_bf_agg_step_batch(FunctionCallInfo fcinfo, const KeyVector *keys)
{
	return try_add_aggregate_batch(fcinfo, &AGGREGATE_METHODS, keys);
}

static AggregateState *
create_union_state(FunctionCallInfo fcinfo, MemoryContext context)
{
	FilterOptions options = DEFAULT_OPTIONS;
	double declared_rate = 0;

	if (is_argument_given(fcinfo, FIRST_OPTION_ARGUMENT))
	{
		options.rate = declared_rate = check_error_rate(PG_GETARG_FLOAT8(FIRST_OPTION_ARGUMENT));
		options.explicit_options = EXPLICIT_RATE;
	}

	BloomAggregateState *state = create_state(context, options, declared_rate);

	state->has_filter_inputs = true;
	if (is_partial_aggregate(fcinfo))
		make_bloom_filter_partial(&state->filter, 0);
	return &state->base;
}

PG_FUNCTION_INFO_V1(bf_union_agg_step);
Datum
bf_union_agg_step(PG_FUNCTION_ARGS)
{
	BloomAggregateState *state =
		(BloomAggregateState *) get_transition_state(fcinfo, create_union_state);
	AnyFilterView input;

	if (!PG_ARGISNULL(1))
	{
		open_bloom_datum(&input, PG_GETARG_DATUM(1));

		/*
		 * Merge at the stricter of the two rates, and set declared_rate in the final function.
		 * The first inputs would otherwise use up the rate that later ones need.
		 */
		if (state->declared_rate > 0)
			input.bloom.options.explicit_options |= EXPLICIT_RATE;
		merge_bloom_view_checked(&state->filter, &input.bloom);
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(bf_agg_serialize);
Datum
bf_agg_serialize(PG_FUNCTION_ARGS)
{
	BloomAggregateState *state = (BloomAggregateState *) PG_GETARG_POINTER(0);
	FilterView view;
	uint8 *output;

	/* Sort and encode in the worker, unless another input could turn out to have a bit array. */
	if (!state->has_filter_inputs && !state->filter.is_partial)
		normalize_bloom_filter(&state->filter);
	get_partial_bloom_view(&state->filter, &view);

	bytea *serialized = allocate_partial_state(
		&state->base, sizeof(state->declared_rate) + get_view_size(&view), &output);

	memcpy(output, &state->declared_rate, sizeof(state->declared_rate));
	write_view(&view, output + sizeof(state->declared_rate));
	PG_RETURN_BYTEA_P(serialized);
}

/* A window, or a second aggregate, may continue with the state, so it must keep its keys. */
PG_FUNCTION_INFO_V1(bf_agg_final);
Datum
bf_agg_final(PG_FUNCTION_ARGS)
{
	BloomAggregateState *state = get_final_state(fcinfo);
	FilterView view;

	if (state == NULL)
		state = create_state(CurrentMemoryContext, DEFAULT_OPTIONS, 0);
	complete_bloom_filter(&state->filter);
	get_bloom_view(&state->filter, &view);
	if (state->declared_rate > 0)
		view.options.rate = state->declared_rate;
	warn_if_rate_exceeded(&state->filter, view.options.rate);
	return convert_view_to_datum(&view);
}
