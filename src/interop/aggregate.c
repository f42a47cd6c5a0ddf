/*
 * The aggregates of the foreign formats: one that builds a filter from keys, and the union.
 */
#include "interop/batch.h"

#include <math.h>

#include "access/xact.h"

#include "core/interop/builder.h"
#include "interop/input.h"
#include "interop/key_encoding.h"
#include "type/aggregate.h"

/* The arguments after the key, which must be the same on every row of a group. */
typedef struct AggregateArguments
{
	OptionArguments options;
	KeyEncoding encoding;
	int32 version;
} AggregateArguments;

/* A serialized state is this struct, and then the filter. */
typedef struct AggregateMetadata
{
	InteropFormat format;
	AggregateArguments arguments; /* zero in a union */
	FilterOptions options;		  /* zero in a union */
	uint64 input_count;			  /* keys with duplicates, or filters */
	size_t filter_size;
} AggregateMetadata;

typedef struct InteropState
{
	AggregateMetadata metadata;
	KeyEncoder encoder;
	InteropBuilder builder;
} InteropState;

/* A statement warns once, and not for each group. */
static TimestampTz warned_statement_start;

static inline InteropState *
get_state(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(0) ? NULL : (InteropState *) PG_GETARG_POINTER(0);
}

/* The arguments are the state, the key, [funnel,] capacity, error_rate [, format_version]. */
static inline int
get_capacity_argument(InteropFormat format)
{
	return KEY_ARGUMENT + 1 + INTEROP_FORMATS[format].takes_funnel;
}

static pg_attribute_always_inline AggregateArguments
get_aggregate_arguments(FunctionCallInfo fcinfo, InteropFormat format)
{
	const InteropFormatMethods *methods = &INTEROP_FORMATS[format];
	int capacity_argument = get_capacity_argument(format);

	return (AggregateArguments){
		.options = get_option_arguments(fcinfo, capacity_argument),
		.encoding = methods->takes_funnel ? parse_funnel(fcinfo->args[FUNNEL_ARGUMENT])
										  : KEY_ENCODING_INVALID,
		.version = is_argument_given(fcinfo, capacity_argument + 2)
					   ? PG_GETARG_INT32(capacity_argument + 2)
					   : (int32) methods->default_version,
	};
}

static inline void
check_arguments_unchanged(AggregateArguments previous, AggregateArguments current)
{
	check_options_unchanged(previous.options, current.options);
	if (unlikely(previous.encoding != current.encoding || previous.version != current.version))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be the same on every row of a group",
					   previous.version != current.version ? "format_version" : "funnel"),
				errhint("Pass a constant, or a column of the GROUP BY."));
}

/* Creates an empty filter from the arguments of a transition function. */
static pg_noinline InteropState *
create_empty_state(FunctionCallInfo fcinfo, InteropFormat format)
{
	MemoryContext context = get_aggregate_context(fcinfo);
	const InteropFormatMethods *methods = &INTEROP_FORMATS[format];
	AggregateArguments arguments = get_aggregate_arguments(fcinfo, format);
	FilterOptions options = parse_filter_options(fcinfo, get_capacity_argument(format));

	if (arguments.version < 1 || arguments.version > (int32) methods->default_version)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("format_version %d is not between 1 and %u", arguments.version,
					   methods->default_version),
				errhint("Pass a version that the %s release that reads the filter supports.",
						methods->name));

	InteropState *state = MemoryContextAllocZero(context, sizeof(InteropState));

	state->encoder = make_key_encoder(format, fcinfo);
	init_interop_builder(&state->builder, context, format, arguments.version,
						 choose_interop_size(options.capacity, options.rate));
	state->metadata =
		(AggregateMetadata){format, arguments, options, 0, state->builder.layout.size};
	return state;
}

static pg_attribute_always_inline Datum
add_key(FunctionCallInfo fcinfo, InteropFormat format)
{
	InteropState *state = get_state(fcinfo);

	if (unlikely(state == NULL))
	{
		/* With no rows, get_final_state() passes NULL for a funnel that depends on the row. */
		if (INTEROP_FORMATS[format].takes_funnel && PG_ARGISNULL(KEY_ARGUMENT) &&
			PG_ARGISNULL(FUNNEL_ARGUMENT))
			PG_RETURN_NULL();
		state = create_empty_state(fcinfo, format);
	}
	check_arguments_unchanged(state->metadata.arguments, get_aggregate_arguments(fcinfo, format));
	if (likely(!PG_ARGISNULL(KEY_ARGUMENT)))
	{
		InteropHash hash = hash_interop_key(format, &state->builder.layout, state->encoder,
											PG_GETARG_DATUM(KEY_ARGUMENT));

		add_interop_hashes(&state->builder, &hash, 1);
		state->metadata.input_count++;
	}
	PG_RETURN_POINTER(state);
}

bool
try_interop_agg_step_batch(FunctionCallInfo fcinfo, const KeyVector *keys)
{
	InteropState *state = get_state(fcinfo);

	Assert(state != NULL);

	InteropFormat format = state->metadata.format;

	check_arguments_unchanged(state->metadata.arguments, get_aggregate_arguments(fcinfo, format));

	InteropHash *hashes =
		try_hash_interop_keys(format, &state->builder.layout, state->encoder, keys);

	if (hashes == NULL)
		return false;
	add_interop_hashes(&state->builder, hashes, keys->count);
	state->metadata.input_count += keys->count;
	pfree(hashes);
	return true;
}

static void
check_field_equal(InteropFormat format, const char *field, uint64 first, uint64 second)
{
	if (first != second)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot union incompatible %s filters", INTEROP_FORMATS[format].name),
				errdetail("Field \"%s\" is %llu in one filter and %llu in another.", field,
						  (unsigned long long) first, (unsigned long long) second),
				errhint("Build all the filters with the same arguments."));
}

/* Raises an error unless the filter is valid and has the state's layout. */
static void
check_filter_compatible(const InteropState *state, const ByteSource *filter)
{
	InteropFormat format = state->metadata.format;
	const InteropLayout *expected = &state->builder.layout;
	InteropLayout actual = {.arena = CurrentMemoryContext};

	if (matches_interop_layout(expected, filter))
		return;
	parse_interop_input(format, filter, &actual);
	check_field_equal(format, INTEROP_FORMATS[format].version_field, expected->version,
					  actual.version);
	check_field_equal(format, "word count", expected->layers->bit_count / 64,
					  actual.layers->bit_count / 64);
	check_field_equal(format, "hash count", expected->layers->hash_count,
					  actual.layers->hash_count);
	check_field_equal(format, "seed", expected->seed, actual.seed);
	elog(ERROR, "%s headers differ in an unknown field", INTEROP_FORMATS[format].name);
}

/* Merges a filter into the state in argument 0, which may be NULL, and returns that state. */
static InteropState *
merge_filter(FunctionCallInfo fcinfo, AggregateMetadata metadata, const uint8 *bytes)
{
	InteropState *state = get_state(fcinfo);
	ByteSource filter = make_memory_source(bytes, metadata.filter_size);

	if (state == NULL)
	{
		MemoryContext context = get_aggregate_context(fcinfo);

		parse_interop_input(metadata.format, &filter,
							&(InteropLayout){.arena = CurrentMemoryContext});
		state = MemoryContextAllocZero(context, sizeof(InteropState));
		state->metadata = metadata;
		init_interop_builder_from_filter(&state->builder, context, metadata.format, bytes,
										 filter.size);
		return state;
	}
	Assert(state->metadata.format == metadata.format);
	check_arguments_unchanged(state->metadata.arguments, metadata.arguments);
	check_filter_compatible(state, &filter);
	merge_interop_filter(&state->builder, bytes);
	state->metadata.input_count += metadata.input_count;
	return state;
}

static Datum
add_filter(FunctionCallInfo fcinfo, InteropFormat format)
{
	InteropState *state = get_state(fcinfo);

	if (!PG_ARGISNULL(1))
	{
		const bytea *filter = PG_GETARG_BYTEA_PP(1);
		AggregateMetadata metadata = {
			.format = format, .input_count = 1, .filter_size = VARSIZE_ANY_EXHDR(filter)};

		state = merge_filter(fcinfo, metadata, (const uint8 *) VARDATA_ANY(filter));
	}
	fcinfo->isnull = state == NULL;
	PG_RETURN_POINTER(state);
}

/* Returns the filter, after prefix_size bytes that the caller fills. */
static bytea *
copy_filter(InteropState *state, size_t prefix_size)
{
	size_t filter_size = state->builder.layout.size;
	bytea *result = host_alloc(CurrentMemoryContext, VARHDRSZ + prefix_size + filter_size);

	SET_VARSIZE(result, VARHDRSZ + prefix_size + filter_size);
	memcpy(VARDATA(result) + prefix_size, flush_interop_builder(&state->builder), filter_size);
	return result;
}

static inline bool
has_statement_warned(void)
{
	return warned_statement_start == GetCurrentStatementStartTimestamp();
}

/* The bytes are the library's, so neither too many keys nor too small a filter can be fixed. */
static void
warn_if_rate_exceeded(InteropState *state)
{
	const InteropLayout *layout = &state->builder.layout;
	FilterOptions options = state->metadata.options;
	uint64 row_count = state->metadata.input_count;

	/* The upper bound on the set bits avoids a pass over a nearly empty filter. */
	if (has_statement_warned() ||
		estimate_interop_rate(layout, row_count * layout->layers->hash_count) <= 2 * options.rate)
		return;

	uint64 set_bit_count = count_interop_set_bits(&state->builder);
	double rate = estimate_interop_rate(layout, set_bit_count);

	if (rate <= 2 * options.rate)
		return;

	uint64 key_count = estimate_max_key_count(layout, set_bit_count, row_count);
	uint64 capacity = choose_interop_capacity(layout->addressing, key_count, options.rate);

	warned_statement_start = GetCurrentStatementStartTimestamp();
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("estimated false-positive rate %.2g of the %s filter exceeds twice "
				   "error_rate %g",
				   rate, INTEROP_FORMATS[state->metadata.format].name, options.rate),
			errdetail("The filter has capacity %llu and up to %llu distinct keys.",
					  (unsigned long long) options.capacity, (unsigned long long) key_count),
			capacity > 0
				? errhint("Use a capacity of at least %llu.",
						  (unsigned long long) Max(capacity, options.capacity + 1))
				: errhint("No capacity holds that rate in this version of the format. Split the "
						  "keys among several filters."));
}

/* A header has no error rate, but its hash count gives an upper bound. */
static void
warn_if_union_overfull(InteropState *state)
{
	const InteropLayout *layout = &state->builder.layout;
	uint32 hash_count = layout->layers->hash_count;

	if (has_statement_warned() || state->metadata.input_count == 1)
		return;

	double fill =
		(double) count_interop_set_bits(&state->builder) / (double) layout->layers->bit_count;
	double rate = pow(fill, hash_count);

	if (rate <= RATE_WARNING_FACTOR * get_max_rate_for_hash_count(hash_count))
		return;
	warned_statement_start = GetCurrentStatementStartTimestamp();
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("estimated false-positive rate %.3g of the union exceeds the error rate "
				   "of its %s filters",
				   rate, INTEROP_FORMATS[state->metadata.format].name),
			errdetail("Their hash count %u implies an error rate of at most %.3g.", hash_count,
					  get_max_rate_for_hash_count(hash_count)),
			errhint("Build each filter with the capacity of the whole union."));
}

PG_FUNCTION_INFO_V1(bf_interop_agg_final);
Datum
bf_interop_agg_final(PG_FUNCTION_ARGS)
{
	InteropState *state = get_final_state(fcinfo);

	if (state == NULL)
		PG_RETURN_NULL();
	warn_if_rate_exceeded(state);
	PG_RETURN_BYTEA_P(copy_filter(state, 0));
}

PG_FUNCTION_INFO_V1(bf_interop_agg_serialize);
Datum
bf_interop_agg_serialize(PG_FUNCTION_ARGS)
{
	InteropState *state = get_state(fcinfo);
	bytea *serialized = copy_filter(state, sizeof(AggregateMetadata));

	memcpy(VARDATA(serialized), &state->metadata, sizeof(AggregateMetadata));
	PG_RETURN_BYTEA_P(serialized);
}

/* Argument 1 points to the serialized bytes, which may be unaligned. */
PG_FUNCTION_INFO_V1(bf_interop_agg_combine);
Datum
bf_interop_agg_combine(PG_FUNCTION_ARGS)
{
	InteropState *state = get_state(fcinfo);

	if (!PG_ARGISNULL(1))
	{
		const uint8 *serialized = (const uint8 *) PG_GETARG_POINTER(1);
		AggregateMetadata metadata;

		memcpy(&metadata, serialized, sizeof(metadata));
		state = merge_filter(fcinfo, metadata, serialized + sizeof(metadata));
	}
	fcinfo->isnull = state == NULL;
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(bf_interop_union_agg_final);
Datum
bf_interop_union_agg_final(PG_FUNCTION_ARGS)
{
	warn_if_union_overfull(get_state(fcinfo));
	PG_RETURN_BYTEA_P(copy_filter(get_state(fcinfo), 0));
}

PG_FUNCTION_INFO_V1(bf_guava_agg_step);
Datum
bf_guava_agg_step(PG_FUNCTION_ARGS)
{
	return add_key(fcinfo, INTEROP_GUAVA);
}

PG_FUNCTION_INFO_V1(bf_guava_union_agg_step);
Datum
bf_guava_union_agg_step(PG_FUNCTION_ARGS)
{
	return add_filter(fcinfo, INTEROP_GUAVA);
}

PG_FUNCTION_INFO_V1(bf_spark_agg_step);
Datum
bf_spark_agg_step(PG_FUNCTION_ARGS)
{
	return add_key(fcinfo, INTEROP_SPARK);
}

PG_FUNCTION_INFO_V1(bf_spark_union_agg_step);
Datum
bf_spark_union_agg_step(PG_FUNCTION_ARGS)
{
	return add_filter(fcinfo, INTEROP_SPARK);
}
