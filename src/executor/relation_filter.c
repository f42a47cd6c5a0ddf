#include "executor/relation_filter.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "index/functions.h"
#include "named/named.h"

typedef struct RelationCallState
{
	CallState call_state;
	FilterReference reference;	  /* the latest first argument */
	IndexProbeState *index_state; /* NULL unless that is an index */
	MemoryContext index_context;
} RelationCallState;

static bool
is_index(Oid relation)
{
	char kind = get_rel_relkind(relation);

	return kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX;
}

static pg_noinline RelationCallState *
switch_relation(FunctionCallInfo fcinfo, KeyForm form)
{
	RelationCallState *state = fcinfo->flinfo->fn_extra;
	MemoryContext context = fcinfo->flinfo->fn_mcxt;

	if (state == NULL)
	{
		state = MemoryContextAllocZero(context, sizeof(RelationCallState));
		state->call_state = *create_call_state(fcinfo, 1, form);
		fcinfo->flinfo->fn_extra = state;
	}

	/* If what follows fails, the next call must come here again. */
	state->reference.methods = NULL;
	state->index_state = NULL;
	if (state->index_context)
		MemoryContextReset(state->index_context);
	if (is_index(PG_GETARG_OID(0)))
	{
		if (state->index_context == NULL)
			state->index_context =
				AllocSetContextCreate(context, "bloomfilter index probe", ALLOCSET_DEFAULT_SIZES);
		state->index_state =
			create_index_probe_state(PG_GETARG_OID(0), get_key_argument_type(fcinfo, 1, form),
									 PG_GET_COLLATION(), state->index_context);
	}
	state->reference = get_filter_argument(fcinfo, 0, &NAMED_BLOOM_METHODS);
	return state;
}

static inline RelationCallState *
get_relation_state(FunctionCallInfo fcinfo, KeyForm form)
{
	RelationCallState *state = fcinfo->flinfo->fn_extra;

	return likely(state && state->reference.methods && state->reference.table == PG_GETARG_OID(0))
			   ? state
			   : switch_relation(fcinfo, form);
}

/* A domain check after COMMIT in PL/pgSQL runs without a snapshot. */
static pg_noinline Datum
call_with_snapshot(PGFunction function, FunctionCallInfo fcinfo)
{
	PushActiveSnapshot(GetTransactionSnapshot());

	Datum result = function(fcinfo);

	PopActiveSnapshot();
	return result;
}

PG_FUNCTION_INFO_V1(bf_exists);
Datum
bf_exists(PG_FUNCTION_ARGS)
{
	RelationCallState *state = get_relation_state(fcinfo, ONE_KEY);

	if (state->index_state == NULL)
		PG_RETURN_BOOL(probe_named_key(state->reference, &state->call_state, PG_GETARG_DATUM(1)));
	if (!ActiveSnapshotSet())
		return call_with_snapshot(bf_exists, fcinfo);
	PG_RETURN_BOOL(probe_index_key(state->index_state, PG_GETARG_DATUM(1)));
}

bool
try_bf_exists_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	RelationCallState *state = get_relation_state(fcinfo, ONE_KEY);

	return state->index_state
			   ? try_probe_index_batch(state->index_state, keys, found)
			   : try_probe_named_batch(state->reference, &state->call_state, keys, found);
}

PG_FUNCTION_INFO_V1(bf_exists_each);
Datum
bf_exists_each(PG_FUNCTION_ARGS)
{
	if (!ActiveSnapshotSet())
		return call_with_snapshot(bf_exists_each, fcinfo);

	RelationCallState *state = get_relation_state(fcinfo, KEY_ARRAY);
	ArrayType *keys = PG_GETARG_ARRAYTYPE_P(1);

	PG_RETURN_ARRAYTYPE_P(state->index_state
							  ? probe_index_array(state->index_state, keys)
							  : probe_named_array(state->reference, &state->call_state, keys));
}

PG_FUNCTION_INFO_V1(bf_stats);
Datum
bf_stats(PG_FUNCTION_ARGS)
{
	if (!ActiveSnapshotSet())
		return call_with_snapshot(bf_stats, fcinfo);

	FilterInfo info =
		is_index(PG_GETARG_OID(0))
			? describe_filter_index(PG_GETARG_OID(0))
			: describe_named_filter(get_filter_argument(fcinfo, 0, &NAMED_BLOOM_METHODS));

	return build_info_tuple(fcinfo, &info);
}
