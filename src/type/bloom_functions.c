/*
 * The functions that create, combine and measure bloomfilter values.
 */
#include "type/bloom.h"

#include "toast/result_cache.h"
#include "type/options.h"

PG_FUNCTION_INFO_V1(bf_create);
Datum
bf_create(PG_FUNCTION_ARGS)
{
	BloomFilter filter;

	init_bloom_filter(&filter, CurrentMemoryContext, parse_bloom_options(fcinfo, 0),
					  PG_ARGISNULL(2) ? NO_KEY_TYPE : get_key_type_by_oid(PG_GETARG_OID(2)));
	return convert_bloom_to_datum(&filter);
}

PG_FUNCTION_INFO_V1(bf_size);
Datum
bf_size(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) compute_full_bloom_size(parse_filter_options(fcinfo, 0)));
}

/* Whether a union with `other` could use more bits of a hash than filter's sparse layer stores. */
static bool
depends_on_hash_width(const BloomFilter *filter, const FilterView *other)
{
	return !(filter->options.explicit_options & EXPLICIT_CAPACITY) &&
		   ((other->options.explicit_options & EXPLICIT_CAPACITY) ||
			other->options.rate != filter->options.rate ||
			other->layer_count > has_exact_layer(other) + count_layers(other, LAYER_SPARSE));
}

static Datum
compute_union(PG_FUNCTION_ARGS)
{
	AnyFilterView other;

	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return PG_GETARG_DATUM(PG_ARGISNULL(0) ? 1 : 0);

	open_datum_view(&other, PG_GETARG_DATUM(1), &BLOOM_METHODS);

	ExpandedFilter *result = get_writable_filter(fcinfo, &BLOOM_METHODS, other.bloom.layer_count,
												 get_view_size(&other.bloom));

	/* In f := f | f, both arguments are the one object. */
	if (get_expanded_state(PG_GETARG_DATUM(1)) != &result->state)
	{
		/* Buffered hashes must not give another result than the prefixes that they are stored as.
		 */
		if (get_expanded_state(PG_GETARG_DATUM(0)) == &result->state &&
			depends_on_hash_width(&result->state.bloom, &other.bloom))
			normalize_bloom_filter(&result->state.bloom);
		merge_bloom_view_checked(&result->state.bloom, &other.bloom);
	}
	warn_if_rate_exceeded(&result->state.bloom, result->state.bloom.options.rate);
	return get_checked_bloom_datum(result);
}

static char *
describe_layers(const FilterView *view)
{
	LayerDescriptor descriptor = view->layers[0].descriptor;

	if (view->layer_count > 1)
		return psprintf("%d layers", view->layer_count);
	if (descriptor.kind == LAYER_BITS)
		return psprintf("a bit array of %zu bytes with %u bits per key", get_layer_size(descriptor),
						get_bits_per_key(get_descriptor_layout(descriptor)));
	return psprintf("a %s layer of %d-bit prefixes", get_layer_methods(descriptor)->name,
					get_layer_prefix_bits(descriptor));
}

static int
add_intersection_hint(const FilterView *a, const FilterView *b)
{
	const FilterView *sparse = is_single_layer(a, LAYER_SPARSE) ? a : b;
	const FilterView *other = sparse == a ? b : a;

	if (is_single_layer(sparse, LAYER_SPARSE) && is_single_layer(other, LAYER_BITS))
		return errhint("Build the sparse filter with the options of the bit array, as in "
					   "bf_agg(key, %llu, %.15g), or probe each: a @> key AND b @> key.",
					   (unsigned long long) other->options.capacity, other->options.rate);
	return errhint("Build both with no capacity, or both with one capacity that holds their keys "
				   "and one error rate, or probe each: a @> key AND b @> key.");
}

static void
check_can_intersect(const FilterView *a, const FilterView *b)
{
	check_key_types_match(a->key_type, b->key_type, "intersect");
	if (!can_intersect_views(a, b))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot intersect a filter of %s and a filter of %s", describe_layers(a),
				   describe_layers(b)),
			errdetail("One must be exact, or one sparse and the other sparse or compacted from a "
					  "sparse one, or both single bit arrays of one layout."),
			add_intersection_hint(a, b));
}

static Datum
compute_intersection(PG_FUNCTION_ARGS)
{
	AnyFilterView a_view;
	AnyFilterView b_view;
	const FilterView *a = open_bloom_datum(&a_view, PG_GETARG_DATUM(0));
	const FilterView *b = open_bloom_datum(&b_view, PG_GETARG_DATUM(1));
	BloomFilter result;

	check_can_intersect(a, b);
	intersect_bloom_views(&result, CurrentMemoryContext, a, b);
	return convert_bloom_to_datum(&result);
}

static Datum
compute_overlap(PG_FUNCTION_ARGS)
{
	AnyFilterView a_view;
	AnyFilterView b_view;
	const FilterView *a = open_bloom_datum(&a_view, PG_GETARG_DATUM(0));
	const FilterView *b = open_bloom_datum(&b_view, PG_GETARG_DATUM(1));

	check_can_intersect(a, b);
	PG_RETURN_INT64((int64) estimate_overlap(CurrentMemoryContext, a, b));
}

static Datum
compact_argument(PG_FUNCTION_ARGS)
{
	ExpandedFilter *result = get_writable_filter(fcinfo, &BLOOM_METHODS, 0, 0);

	compact_bloom_filter(&result->state.bloom);
	return get_checked_bloom_datum(result);
}

static Datum
count_keys(PG_FUNCTION_ARGS)
{
	AnyFilterView view;

	PG_RETURN_INT64((int64) estimate_key_count(open_bloom_datum(&view, PG_GETARG_DATUM(0))));
}

DEFINE_SQL_FUNCTION(bf_union, call_memoized(fcinfo, compute_union));
DEFINE_SQL_FUNCTION(bf_intersect, call_memoized(fcinfo, compute_intersection));
DEFINE_SQL_FUNCTION(bf_estimate_overlap, call_memoized(fcinfo, compute_overlap));
DEFINE_SQL_FUNCTION(bf_compact, call_memoized(fcinfo, compact_argument));
DEFINE_SQL_FUNCTION(bf_cardinality, call_memoized(fcinfo, count_keys));
