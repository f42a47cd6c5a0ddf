#include "type/cuckoo.h"

#include "miscadmin.h"

#include "toast/result_cache.h"
#include "type/batch_forms.h"
#include "type/options.h"
#include "type/probe.h"
#include "type/type_io.h"

Datum
convert_cuckoo_to_datum(CuckooFilter *filter)
{
	CuckooView view;

	get_cuckoo_view(filter, &view);

	size_t size = VARHDRSZ + get_cuckoo_view_size(&view);
	bytea *value = host_alloc(CurrentMemoryContext, size);

	SET_VARSIZE(value, size);
	write_cuckoo_view(&view, (uint8 *) VARDATA(value));
	return PointerGetDatum(value);
}

static uint16
parse_bounded_argument(FunctionCallInfo fcinfo, int argument, const char *name, int minimum,
					   int maximum, uint16 default_value)
{
	int32 value = is_argument_given(fcinfo, argument) ? PG_GETARG_INT32(argument) : default_value;

	if (value < minimum || value > maximum)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s %d is not between %d and %d", name, value, minimum, maximum),
				errhint("Omit it for the default, which is %d.", default_value));
	return (uint16) value;
}

CuckooOptions
parse_cuckoo_options(FunctionCallInfo fcinfo, int first_argument)
{
	CuckooOptions cuckoo_options = DEFAULT_CUCKOO_OPTIONS;

	cuckoo_options.bucket_size = parse_bounded_argument(
		fcinfo, first_argument, "bucket_size", 1, MAX_BUCKET_SIZE, cuckoo_options.bucket_size);
	cuckoo_options.max_iterations =
		parse_bounded_argument(fcinfo, first_argument + 1, "max_iterations", 1, MAX_MAX_ITERATIONS,
							   cuckoo_options.max_iterations);
	cuckoo_options.expansion = parse_bounded_argument(fcinfo, first_argument + 2, "expansion", 0,
													  MAX_EXPANSION, cuckoo_options.expansion);
	return cuckoo_options;
}

void
check_cuckoo_size(FilterOptions options, CuckooOptions cuckoo_options)
{
	if (compute_full_cuckoo_size(options, cuckoo_options) + MAX_KEY_TYPE_NAME_BYTES >
		MAX_VALUE_BYTES)
		host_fail(FAILURE_TOO_LARGE);
}

void
check_cuckoo_hash_width(CuckooFilter *filter)
{
	if (has_narrow_hash(filter->key_type))
		check_narrow_hash_limit(filter->key_type, (double) count_cuckoo_entries(filter),
								filter->options.rate);
}

void
report_full_cuckoo_filter(uint64 capacity)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("the cuckoo filter is full"),
			errdetail("Its capacity is %llu, and with an expansion of 0 it does not grow.",
					  (unsigned long long) capacity),
			errhint("Remove keys, or create it with a larger capacity or expansion."));
}

FilterInfo
describe_cuckoo_view(const CuckooView *view)
{
	CuckooStats stats = estimate_cuckoo_stats(view);

	return (FilterInfo){
		.key_type = view->key_type,
		.options = view->options,
		.current_rate = stats.rate,
		.cardinality = (int64) stats.copies,
		.is_exact = view->table_count == 0,
		.layers = Max(1, view->table_count + (view->exact.length > 0)),
		.bytes = (int64) get_cuckoo_view_size(view) + CHECKSUM_BYTES,
	};
}

static void
open_stored_view(AnyFilterView *view, const uint8 *stored)
{
	open_cuckoo_view(&view->cuckoo, stored);
}

static size_t
get_stored_size(const AnyFilterView *view)
{
	return get_cuckoo_view_size(&view->cuckoo);
}

static void
write_stored_form(const AnyFilterView *view, uint8 *output)
{
	write_cuckoo_view(&view->cuckoo, output);
}

static FilterInfo
describe_view(const AnyFilterView *view)
{
	return describe_cuckoo_view(&view->cuckoo);
}

static void
load_state(FilterState *state, MemoryContext context, const AnyFilterView *view)
{
	if (view)
		load_cuckoo_filter(&state->cuckoo, context, &view->cuckoo);
	else
		init_cuckoo_filter(&state->cuckoo, context, DEFAULT_OPTIONS, DEFAULT_CUCKOO_OPTIONS,
						   NO_KEY_TYPE);
}

static void
get_state_view(FilterState *state, AnyFilterView *view)
{
	get_cuckoo_view(&state->cuckoo, &view->cuckoo);
}

static KeyType
get_state_key_type(const FilterState *state)
{
	return state->cuckoo.key_type;
}

static void
add_hashes(FilterState *state, KeyType key_type, const uint64 *hashes, size_t count)
{
	CuckooFilter *filter = &state->cuckoo;
	KeyType old_key_type = filter->key_type;

	assign_key_type(&filter->key_type, filter->arena, key_type);
	if (!add_cuckoo_hashes(filter, hashes, count))
	{
		filter->key_type = old_key_type;
		report_full_cuckoo_filter(filter->options.capacity);
	}
	check_cuckoo_hash_width(filter);
}

static void
remove_hashes(FilterState *state, KeyType key_type, const uint64 *hashes, size_t count)
{
	remove_cuckoo_hashes(&state->cuckoo, hashes, count);
}

static bool
probe_state_hash(FilterState *state, uint64 hash)
{
	return count_cuckoo_hash(&state->cuckoo, hash) > 0;
}

static void
probe_state_batch(FilterState *state, const uint64 *hashes, size_t count, bool *found)
{
	for (size_t i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		found[i] = probe_state_hash(state, hashes[i]);
	}
}

static pg_attribute_always_inline bool
probe_source_hash(const ByteSource *source, uint64_t hash, HashDirectory *directory)
{
	return probe_cuckoo_hash(source, hash);
}

static const FilterTypeMethods CUCKOO_METHODS = {
	.type_name = "cuckoofilter",
	.format = &CUCKOO_VALUE_FORMAT,
	.open_view = open_stored_view,
	.get_view_size = get_stored_size,
	.write_view = write_stored_form,
	.describe_view = describe_view,
	.load_state = load_state,
	.get_view = get_state_view,
	.get_key_type = get_state_key_type,
	.add_hashes = add_hashes,
	.remove_hashes = remove_hashes,
	.probe_state_hash = probe_state_hash,
	.probe_state_batch = probe_state_batch,
	.probe_source_hash = probe_source_hash,
	.probe_source_batch = probe_cuckoo_batch,
};

static Datum
convert_from_bytea(PG_FUNCTION_ARGS)
{
	return read_bytea_input(fcinfo, &CUCKOO_METHODS);
}

static Datum
describe_filter(PG_FUNCTION_ARGS)
{
	return describe_filter_argument(fcinfo, &CUCKOO_METHODS);
}

DEFINE_SQL_FUNCTION(cuckoofilter_in, read_text_input(fcinfo, &CUCKOO_METHODS));
DEFINE_SQL_FUNCTION(cuckoofilter_recv, read_binary_input(fcinfo, &CUCKOO_METHODS));
DEFINE_SQL_FUNCTION(cuckoofilter_from_bytea, call_memoized(fcinfo, convert_from_bytea));
DEFINE_SQL_FUNCTION(cf_info, call_memoized(fcinfo, describe_filter));
DEFINE_SQL_FUNCTION(cf_add, add_keys(fcinfo, &CUCKOO_METHODS, ONE_KEY));
DEFINE_SQL_FUNCTION(cf_add_all, add_keys(fcinfo, &CUCKOO_METHODS, KEY_ARRAY));
DEFINE_SQL_FUNCTION(cf_remove, remove_keys(fcinfo, &CUCKOO_METHODS, ONE_KEY));
DEFINE_SQL_FUNCTION(cf_remove_all, remove_keys(fcinfo, &CUCKOO_METHODS, KEY_ARRAY));
DEFINE_SQL_FUNCTION(cf_contains, probe_key(fcinfo, &CUCKOO_METHODS, 0));
DEFINE_SQL_FUNCTION(cf_contained_by, probe_key(fcinfo, &CUCKOO_METHODS, 1));
DEFINE_SQL_FUNCTION(cf_contains_all, probe_all_keys(fcinfo, &CUCKOO_METHODS));
DEFINE_SQL_FUNCTION(cf_contains_any, probe_any_key(fcinfo, &CUCKOO_METHODS));
DEFINE_SQL_FUNCTION(cf_contains_each, probe_each_key(fcinfo, &CUCKOO_METHODS));

bool
try_cf_contains_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	return try_probe_batch(fcinfo, &CUCKOO_METHODS, 0, keys, found);
}

bool
try_cf_contained_by_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	return try_probe_batch(fcinfo, &CUCKOO_METHODS, 1, keys, found);
}

PG_FUNCTION_INFO_V1(cf_create);
Datum
cf_create(PG_FUNCTION_ARGS)
{
	FilterOptions options = parse_filter_options(fcinfo, 0);
	CuckooOptions cuckoo_options = parse_cuckoo_options(fcinfo, 2);
	CuckooFilter filter;

	check_cuckoo_size(options, cuckoo_options);
	init_cuckoo_filter(&filter, CurrentMemoryContext, options, cuckoo_options,
					   PG_ARGISNULL(5) ? NO_KEY_TYPE : get_key_type_by_oid(PG_GETARG_OID(5)));
	return convert_cuckoo_to_datum(&filter);
}

PG_FUNCTION_INFO_V1(cf_count);
Datum
cf_count(PG_FUNCTION_ARGS)
{
	CallState *call_state = get_call_state(fcinfo, 1, ONE_KEY);
	FilterState *state = get_expanded_state(PG_GETARG_DATUM(0));
	const ByteSource *source =
		state ? NULL : open_value(&call_state->reader, PG_GETARG_DATUM(0), 1);
	uint64 hash = hash_key(&call_state->keys, PG_GETARG_DATUM(1),
						   state ? state->cuckoo.key_type : get_source_key_type(source));

	PG_RETURN_INT64((int64) (state ? count_cuckoo_hash(&state->cuckoo, hash)
								   : count_stored_copies(source, hash)));
}
