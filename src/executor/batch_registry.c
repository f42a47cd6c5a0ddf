#include "executor/batch_registry.h"

#include "access/transam.h"
#include "utils/lsyscache.h"

#include "executor/relation_filter.h"
#include "interop/batch.h"
#include "named/named.h"
#include "type/batch_forms.h"

/* The SQL function, the index of its key argument, and its batch form. */
#define BATCH_FORMS(X)                                                                             \
	X(bf_contains, 1, .probe = try_bf_contains_batch)                                              \
	X(bf_contained_by, 0, .probe = try_bf_contained_by_batch)                                      \
	X(cf_contains, 1, .probe = try_cf_contains_batch)                                              \
	X(cf_contained_by, 0, .probe = try_cf_contained_by_batch)                                      \
	X(bf_exists, 1, .probe = try_bf_exists_batch)                                                  \
	X(cf_exists, 1, .probe = try_cf_exists_batch)                                                  \
	X(bf_guava_contains, 1, .probe = try_interop_contains_batch)                                   \
	X(bf_redis_contains, 1, .probe = try_interop_contains_batch)                                   \
	X(bf_spark_contains, 1, .probe = try_interop_contains_batch)                                   \
	X(bf_agg_step, 1, .transition = try_bf_agg_step_batch)                                         \
	X(cf_agg_step, 1, .transition = try_cf_agg_step_batch)                                         \
	X(bf_guava_agg_step, 1, .transition = try_interop_agg_step_batch)                              \
	X(bf_spark_agg_step, 1, .transition = try_interop_agg_step_batch)

#define DECLARE_FUNCTION(name, index, form) extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);
#define DEFINE_ENTRY(name, index, form) {.function = (name), .key_index = (index), form},

BATCH_FORMS(DECLARE_FUNCTION)

static const BatchForm BATCH_FORM_TABLE[] = {BATCH_FORMS(DEFINE_ENTRY)};

const BatchForm *
find_batch_form(Oid function_id)
{
	FmgrInfo function;

	/* Each of ours has a support function.  For others, fmgr_info() could load a library. */
	if (function_id < FirstNormalObjectId || !OidIsValid(get_func_support(function_id)))
		return NULL;
	fmgr_info(function_id, &function);
	for (size_t i = 0; i < lengthof(BATCH_FORM_TABLE); i++)
		if (BATCH_FORM_TABLE[i].function == function.fn_addr)
			return &BATCH_FORM_TABLE[i];
	return NULL;
}
