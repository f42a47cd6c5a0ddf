/*
 * The hashes of arrays, rows and ranges: a chain over the hashes of their parts.
 */
#include "key/method.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/typcache.h"

typedef struct ArrayDetails
{
	KeyHashMethod element;
	ArrayMetaState layout;
} ArrayDetails;

typedef struct RowDetails
{
	TupleDesc descriptor;
	Datum *values;
	bool *nulls;
	KeyHashMethod fields[FLEXIBLE_ARRAY_MEMBER]; /* a dropped column has no hash function */
} RowDetails;

typedef struct RangeDetails
{
	KeyHashMethod bound;
	TypeCacheEntry *range;
} RangeDetails;

/* A NULL part hashes eight bytes and any other sixteen, so it equals no value. */
static inline uint64
chain_component(uint64 chain, const KeyHashMethod *method, Datum value, bool is_null)
{
	return is_null ? compute_integer_hash((int64) chain)
				   : compute_pair_hash(chain, method->hash(method, value));
}

static uint64
hash_key_array(const KeyHashMethod *method, Datum value)
{
	ArrayDetails *details = method->details;
	ArrayType *array = DatumGetArrayTypeP(value);
	bool is_empty = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) == 0;
	ArrayIterator elements = array_create_iterator(array, 0, &details->layout);
	uint64 chain = 0;
	Datum element;
	bool is_null;

	/* Arrays with other bounds are not equal. */
	for (int i = 0; !is_empty && i < ARR_NDIM(array); i++)
		chain =
			compute_pair_hash(compute_pair_hash(chain, ARR_LBOUND(array)[i]), ARR_DIMS(array)[i]);
	while (array_iterate(elements, &element, &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		chain = chain_component(chain, &details->element, element, is_null);
	}
	array_free_iterator(elements);
	return compute_integer_hash((int64) chain);
}

void
build_array_method(KeyHashMethod *method, Oid element_type, Oid collation,
				   KeyHasherBuildState *build_state)
{
	ArrayDetails *details = palloc0(sizeof(ArrayDetails));
	ArrayMetaState *layout = &details->layout;

	layout->element_type = element_type;
	get_typlenbyvalalign(element_type, &layout->typlen, &layout->typbyval, &layout->typalign);
	build_hash_method(&details->element, element_type, collation, build_state);
	appendStringInfoString(&build_state->name, "[]");
	*method = (KeyHashMethod){
		.hash = hash_key_array, .details = details, .never_fails = details->element.never_fails};
}

static uint64
hash_key_row(const KeyHashMethod *method, Datum value)
{
	RowDetails *details = method->details;
	HeapTupleHeader row = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
	uint64 chain = 0;

	heap_deform_tuple(&tuple, details->descriptor, details->values, details->nulls);
	for (int i = 0; i < details->descriptor->natts; i++)
		if (details->fields[i].hash)
			chain =
				chain_component(chain, &details->fields[i], details->values[i], details->nulls[i]);
	return chain;
}

void
build_row_method(KeyHashMethod *method, Oid type, int32 typmod, KeyHasherBuildState *build_state)
{
	TupleDesc descriptor = lookup_rowtype_tupdesc_copy(type, typmod);
	RowDetails *details =
		palloc0(offsetof(RowDetails, fields) + descriptor->natts * sizeof(KeyHashMethod));
	const char *separator = "";
	bool never_fails = true;

	details->descriptor = descriptor;
	details->values = palloc(descriptor->natts * sizeof(Datum));
	details->nulls = palloc(descriptor->natts * sizeof(bool));
	build_state->depends_on_catalog = true;
	appendStringInfoChar(&build_state->name, '(');
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(descriptor, i);

		if (field->attisdropped)
			continue;
		appendStringInfoString(&build_state->name, separator);
		build_hash_method(&details->fields[i], field->atttypid, field->attcollation, build_state);
		never_fails &= details->fields[i].never_fails;
		separator = ",";
	}
	appendStringInfoChar(&build_state->name, ')');
	*method = (KeyHashMethod){.hash = hash_key_row, .details = details, .never_fails = never_fails};
}

const KeyHashMethod *
get_row_field_methods(const KeyHashMethod *method, int *field_count)
{
	const RowDetails *details = method->details;

	if (method->hash != hash_key_row)
		return NULL;
	*field_count = details->descriptor->natts;
	return details->fields;
}

static uint64
chain_bounds(uint64 chain, const RangeDetails *details, RangeBound lower, RangeBound upper)
{
	chain = compute_pair_hash(chain, lower.inclusive + 2 * upper.inclusive);
	chain = chain_component(chain, &details->bound, lower.val, lower.infinite);
	return chain_component(chain, &details->bound, upper.val, upper.infinite);
}

static uint64
hash_key_range(const KeyHashMethod *method, Datum value)
{
	const RangeDetails *details = method->details;
	RangeBound lower;
	RangeBound upper;
	bool is_empty;

	range_deserialize(details->range, DatumGetRangeTypeP(value), &lower, &upper, &is_empty);
	return compute_integer_hash(is_empty ? 0 : (int64) chain_bounds(0, details, lower, upper));
}

static uint64
hash_key_multirange(const KeyHashMethod *method, Datum value)
{
	const RangeDetails *details = method->details;
	const MultirangeType *ranges = DatumGetMultirangeTypeP(value);
	uint64 chain = 0;

	for (uint32 i = 0; i < ranges->rangeCount; i++)
	{
		RangeBound lower;
		RangeBound upper;

		CHECK_FOR_INTERRUPTS();
		multirange_get_bounds(details->range, ranges, i, &lower, &upper);
		chain = chain_bounds(chain, details, lower, upper);
	}
	return compute_integer_hash((int64) chain);
}

void
build_range_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state)
{
	RangeDetails *details = palloc0(sizeof(RangeDetails));
	bool is_multirange = type_is_multirange(type);
	TypeCacheEntry *range =
		lookup_type_cache(is_multirange ? get_multirange_range(type) : type, TYPECACHE_RANGE_INFO);
	Oid bound_type = range->rngelemtype->type_id;
	int name_length;

	if (range->rng_cmp_proc_finfo.fn_oid !=
		lookup_type_cache(bound_type, TYPECACHE_CMP_PROC)->cmp_proc)
		report_unsupported_key_type(type,
									"It compares its bounds with an operator class of its own.",
									"Use a row of its bounds, as in (lower(key), upper(key)).");
	details->range = range;

	/* By its own name: int4range and numrange read '[1,2]' differently. */
	append_type_name(&build_state->name, type);
	name_length = build_state->name.len;
	appendStringInfoChar(&build_state->name, '(');
	build_hash_method(&details->bound, bound_type, range->rng_collation, build_state);
	appendStringInfoChar(&build_state->name, ')');
	if (type < FirstNormalObjectId)
		build_state->name.data[build_state->name.len = name_length] = '\0';
	*method = (KeyHashMethod){.hash = is_multirange ? hash_key_multirange : hash_key_range,
							  .details = details,
							  .never_fails = details->bound.never_fails};
}
