/*
 * Filter Datums, flat and expanded, and the functions that modify them.
 *
 * A function that modifies a filter returns it expanded.  The next such call
 * modifies it in place, if PostgreSQL passes a read-write pointer.
 */
#ifndef BLOOMFILTER_TYPE_EXPANDED_H
#define BLOOMFILTER_TYPE_EXPANDED_H

#include "type/filter_type.h"

#include "utils/expandeddatum.h"

#include "type/call_state.h"

typedef struct ExpandedFilter
{
	ExpandedObjectHeader header;
	const FilterTypeMethods *methods;
	FilterState state;
} ExpandedFilter;

/* Returns the state of an expanded value, or NULL for a flat one. */
static inline FilterState *
get_expanded_state(Datum value)
{
	if (likely(!VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value))))
		return NULL;
	return &((ExpandedFilter *) DatumGetEOHP(value))->state;
}

/* Opens a value of any form.  A toasted one is read whole, into the current memory context. */
extern void open_datum_view(AnyFilterView *view, Datum value, const FilterTypeMethods *methods);

/* The body of bf_info and cf_info. */
extern Datum describe_filter_argument(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);

/* The caller initializes the state, in header.eoh_context. */
extern ExpandedFilter *create_expanded_filter(const FilterTypeMethods *methods,
											  MemoryContext parent);

/*
 * Returns the filter in argument 0 if it may be modified in place, and otherwise a copy, or
 * a default filter for NULL.  The modification adds at most layer_count and byte_count.
 */
extern ExpandedFilter *get_writable_filter(FunctionCallInfo fcinfo,
										   const FilterTypeMethods *methods, int layer_count,
										   size_t byte_count);

/*
 * Applies `modify` to the filter in argument 0 with the keys in argument 1.  All keys are
 * hashed first, so an invalid key leaves a PL/pgSQL variable unchanged.
 */
static pg_attribute_always_inline Datum
modify_filter(FunctionCallInfo fcinfo, const FilterTypeMethods *methods, KeyForm form,
			  ModifyFunction modify)
{
	ArrayType *keys = form == KEY_ARRAY && !PG_ARGISNULL(1) ? PG_GETARG_ARRAYTYPE_P(1) : NULL;
	size_t key_count = keys ? ArrayGetNItems(ARR_NDIM(keys), ARR_DIMS(keys)) : 1;
	ExpandedFilter *result = get_writable_filter(fcinfo, methods, 0, key_count * sizeof(Word));

	if (PG_ARGISNULL(1))
		return EOHPGetRWDatum(&result->header);

	KeyHasher *hasher = &get_call_state(fcinfo, 1, form)->keys;
	KeyType filter_type = methods->get_key_type(&result->state);

	if (form == ONE_KEY)
	{
		uint64 hash = hash_key(hasher, PG_GETARG_DATUM(1), filter_type);

		modify(&result->state, get_key_type_after_add(hasher, filter_type), &hash, 1);
	}
	else
	{
		HashedKeys batch = hash_array_elements(hasher, keys, filter_type);

		if (batch.count > 0)
			modify(&result->state, get_key_type_after_add(hasher, filter_type), batch.hashes,
				   batch.count);
		pfree(batch.hashes);
	}
	return EOHPGetRWDatum(&result->header);
}

static pg_attribute_always_inline Datum
add_keys(FunctionCallInfo fcinfo, const FilterTypeMethods *methods, KeyForm form)
{
	return modify_filter(fcinfo, methods, form, methods->add_hashes);
}

/* Unlike an add, a removal does not create a filter: a missing one must not pass for empty. */
static pg_attribute_always_inline Datum
remove_keys(FunctionCallInfo fcinfo, const FilterTypeMethods *methods, KeyForm form)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return modify_filter(fcinfo, methods, form, methods->remove_hashes);
}

#endif
