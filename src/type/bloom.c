#include "type/bloom.h"

#include "access/xact.h"

#include "toast/result_cache.h"
#include "type/batch_forms.h"
#include "type/options.h"
#include "type/probe.h"
#include "type/type_io.h"

/* Upper bounds on what growth adds to the layers and bytes of a modification's own input. */
#define SPARE_LAYERS 32
#define SPARE_BYTES ((size_t) 1 << 20)

static void
check_hash_width(const FilterView *view)
{
	if (has_narrow_hash(view->key_type))
		check_narrow_hash_limit(view->key_type, estimate_key_count(view), view->options.rate);
}

static void
check_modified_filter(BloomFilter *filter)
{
	check_bloom_limits(filter);
	if (has_narrow_hash(filter->key_type))
	{
		FilterView view;

		get_bloom_view(filter, &view);
		check_hash_width(&view);
	}
}

Datum
get_checked_bloom_datum(ExpandedFilter *expanded)
{
	check_modified_filter(&expanded->state.bloom);
	return EOHPGetRWDatum(&expanded->header);
}

Datum
convert_view_to_datum(const FilterView *view)
{
	check_hash_width(view);

	size_t size = VARHDRSZ + get_view_size(view);
	bytea *value = host_alloc(CurrentMemoryContext, size);

	SET_VARSIZE(value, size);
	write_view(view, (uint8 *) VARDATA(value));
	return PointerGetDatum(value);
}

Datum
convert_bloom_to_datum(BloomFilter *filter)
{
	FilterView view;

	get_bloom_view(filter, &view);
	return convert_view_to_datum(&view);
}

FilterOptions
parse_bloom_options(FunctionCallInfo fcinfo, int capacity_argument)
{
	FilterOptions options = parse_filter_options(fcinfo, capacity_argument);

	/* No key takes eight bytes, so the many small groups of a GROUP BY skip the sizing. */
	if (options.capacity > MAX_VALUE_BYTES / sizeof(Word) &&
		compute_full_bloom_size(options) + MAX_KEY_TYPE_NAME_BYTES > MAX_VALUE_BYTES)
		host_fail(FAILURE_TOO_LARGE);
	return options;
}

void
merge_bloom_view_checked(BloomFilter *target, const FilterView *source)
{
	assign_key_type(&target->key_type, target->arena,
					merge_key_types(target->key_type, source->key_type, "merge"));
	merge_bloom_view(target, source);
}

static LayerKind
find_kind_with_highest_rate(const FilterView *view)
{
	LayerKind kind = view->layers[0].descriptor.kind;
	double highest_rate = 0;
	bool has_several_kinds = false;

	Assert(view->layer_count > 0);
	for (int i = 1; i < view->layer_count; i++)
		has_several_kinds |= view->layers[i].descriptor.kind != kind;
	for (int i = 0; has_several_kinds && i < view->layer_count; i++)
	{
		double rate = get_layer_methods(view->layers[i].descriptor)->estimate_rate(view->layers[i]);

		if (rate > highest_rate)
		{
			highest_rate = rate;
			kind = view->layers[i].descriptor.kind;
		}
	}
	return kind;
}

static int
add_union_hint(const FilterView *view, double declared_rate)
{
	LayerKind kind = find_kind_with_highest_rate(view);

	if (kind == LAYER_SPARSE)
		return errhint("An input was built for a higher error rate. Build it with "
					   "bf_agg(key, NULL, %g).",
					   declared_rate);
	if (kind == LAYER_STATIC)
		return errhint(
			"Compacted filters cannot be merged. Apply bf_compact to the union, not to its inputs.");
	return errhint("Build each input with no capacity, as in bf_agg(key, NULL, %g), or with a "
				   "capacity for all their keys (about %.0f).",
				   declared_rate, 1.02 * estimate_key_count(view));
}

void
warn_if_rate_exceeded(BloomFilter *filter, double declared_rate)
{
	static TimestampTz warned_statement;
	double max_rate = RATE_WARNING_FACTOR * declared_rate;

	check_bloom_limits(filter);
	if (warned_statement == GetCurrentStatementStartTimestamp() ||
		estimate_rate_upper_bound(filter) <= max_rate)
		return;

	FilterView view;

	get_bloom_view(filter, &view);

	double rate = estimate_false_positive_rate(&view);

	if (rate <= max_rate)
		return;
	warned_statement = GetCurrentStatementStartTimestamp();
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("estimated false-positive rate %.3g of the union exceeds error_rate %g", rate,
				   declared_rate),
			errdetail("The union has every key of its inputs."),
			add_union_hint(&view, declared_rate));
}

FilterInfo
describe_bloom_view(const FilterView *view)
{
	return (FilterInfo){
		.key_type = view->key_type,
		.options = view->options,
		.current_rate = estimate_false_positive_rate(view),
		.cardinality = (int64) estimate_key_count(view),
		.is_exact = view->layer_count == has_exact_layer(view),
		.layers = Max(1, view->layer_count),
		.bytes = (int64) get_view_size(view) + CHECKSUM_BYTES,
	};
}

static void
open_stored_view(AnyFilterView *view, const uint8 *stored)
{
	open_view(&view->bloom, stored);
}

static size_t
get_stored_size(const AnyFilterView *view)
{
	return get_view_size(&view->bloom);
}

static void
write_stored_form(const AnyFilterView *view, uint8 *output)
{
	write_view(&view->bloom, output);
}

static FilterInfo
describe_view(const AnyFilterView *view)
{
	return describe_bloom_view(&view->bloom);
}

static void
load_state(FilterState *state, MemoryContext context, const AnyFilterView *view)
{
	if (view)
		load_bloom_filter(&state->bloom, context, &view->bloom);
	else
		init_bloom_filter(&state->bloom, context, DEFAULT_OPTIONS, NO_KEY_TYPE);
}

static void
get_state_view(FilterState *state, AnyFilterView *view)
{
	get_bloom_view(&state->bloom, &view->bloom);
}

static KeyType
get_state_key_type(const FilterState *state)
{
	return state->bloom.key_type;
}

static bool
can_grow_in_place(const FilterState *state, int layer_count, size_t byte_count)
{
	return is_within_bloom_limits(&state->bloom, layer_count + SPARE_LAYERS,
								  byte_count + SPARE_BYTES);
}

static void
add_hashes(FilterState *state, KeyType key_type, const uint64 *hashes, size_t count)
{
	assign_key_type(&state->bloom.key_type, state->bloom.arena, key_type);
	add_bloom_hashes(&state->bloom, hashes, count);
	check_modified_filter(&state->bloom);
}

static bool
probe_state_hash(FilterState *state, uint64 hash)
{
	return probe_bloom_filter(&state->bloom, hash);
}

static void
probe_state_batch(FilterState *state, const uint64 *hashes, size_t count, bool *found)
{
	FilterView view;

	get_bloom_view(&state->bloom, &view);
	probe_view(&view, hashes, count, found);
}

const FilterTypeMethods BLOOM_METHODS = {
	.type_name = "bloomfilter",
	.format = &BLOOM_VALUE_FORMAT,
	.open_view = open_stored_view,
	.get_view_size = get_stored_size,
	.write_view = write_stored_form,
	.describe_view = describe_view,
	.load_state = load_state,
	.get_view = get_state_view,
	.get_key_type = get_state_key_type,
	.can_grow_in_place = can_grow_in_place,
	.add_hashes = add_hashes,
	.probe_state_hash = probe_state_hash,
	.probe_state_batch = probe_state_batch,
	.probe_source_hash = probe_bloom_hash,
	.probe_source_batch = probe_bloom_batch,
};

static Datum
convert_from_bytea(PG_FUNCTION_ARGS)
{
	return read_bytea_input(fcinfo, &BLOOM_METHODS);
}

static Datum
describe_filter(PG_FUNCTION_ARGS)
{
	return describe_filter_argument(fcinfo, &BLOOM_METHODS);
}

DEFINE_SQL_FUNCTION(bloomfilter_in, read_text_input(fcinfo, &BLOOM_METHODS));
DEFINE_SQL_FUNCTION(bloomfilter_recv, read_binary_input(fcinfo, &BLOOM_METHODS));
DEFINE_SQL_FUNCTION(bloomfilter_from_bytea, call_memoized(fcinfo, convert_from_bytea));
DEFINE_SQL_FUNCTION(bf_info, call_memoized(fcinfo, describe_filter));
DEFINE_SQL_FUNCTION(bf_add, add_keys(fcinfo, &BLOOM_METHODS, ONE_KEY));
DEFINE_SQL_FUNCTION(bf_add_all, add_keys(fcinfo, &BLOOM_METHODS, KEY_ARRAY));
DEFINE_SQL_FUNCTION(bf_contains, probe_key(fcinfo, &BLOOM_METHODS, 0));
DEFINE_SQL_FUNCTION(bf_contained_by, probe_key(fcinfo, &BLOOM_METHODS, 1));
DEFINE_SQL_FUNCTION(bf_contains_all, probe_all_keys(fcinfo, &BLOOM_METHODS));
DEFINE_SQL_FUNCTION(bf_contains_any, probe_any_key(fcinfo, &BLOOM_METHODS));
DEFINE_SQL_FUNCTION(bf_contains_each, probe_each_key(fcinfo, &BLOOM_METHODS));

bool
try_bf_contains_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	return try_probe_batch(fcinfo, &BLOOM_METHODS, 0, keys, found);
}

bool
try_bf_contained_by_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	return try_probe_batch(fcinfo, &BLOOM_METHODS, 1, keys, found);
}
