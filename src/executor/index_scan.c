#include "executor/index_scan.h"

#include "access/relscan.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/rel.h"

typedef enum ScanDecision
{
	SCAN_UNDECIDED,
	SCAN_SKIPPED,
	SCAN_RUNNING,
} ScanDecision;

typedef struct IndexFilterScanState
{
	CustomScanState node;
	PlanState *child;
	IndexProbe *probe;
	List *value_states;
	int array_column;
	ScanDecision decision;
	int unconfirmed_count; /* keys that the index contains, until the child returns a row */
} IndexFilterScanState;

static void
begin_filter_scan(CustomScanState *node, EState *estate, int flags)
{
	IndexFilterScanState *state = (IndexFilterScanState *) node;
	IndexProbeKey key = get_plan_probe_key(node);
	int jit_flags = estate->es_jit_flags;

	/* Most children never run, and compiling those of many partitions takes seconds. */
	estate->es_jit_flags = PGJIT_NONE;
	state->child =
		ExecInitNode(linitial(((CustomScan *) node->ss.ps.plan)->custom_plans), estate, flags);
	state->value_states = ExecInitExprList(key.values, &node->ss.ps);
	estate->es_jit_flags = jit_flags;

	node->custom_ps = list_make1(state->child);
	state->array_column = key.array_column;
	state->probe = open_node_probe(node, flags);
}

/* Hashes one key for each element of the array in values[array_column], except NULLs. */
static uint64 *
hash_array_keys(IndexFilterScanState *state, Datum *values, const bool *nulls, int *key_count)
{
	ArrayType *array = DatumGetArrayTypeP(values[state->array_column]);
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	uint64 *hashes = palloc(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) * sizeof(uint64));
	bool is_null;

	*key_count = 0;
	while (array_iterate(iterator, &values[state->array_column], &is_null))
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_null)
			hashes[(*key_count)++] = hash_index_key(&state->probe->hasher, values, nulls);
	}
	return hashes;
}

/* Returns how many of the scan's keys the index contains. */
static int
probe_scan_keys(IndexFilterScanState *state, ExprContext *context)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	uint64 single_hash;
	uint64 *hashes = &single_hash;
	int key_count = 1;

	for (int i = 0; i < list_length(state->value_states); i++)
	{
		values[i] = ExecEvalExpr(list_nth(state->value_states, i), context, &nulls[i]);

		/* The operators are strict. */
		if (nulls[i])
			return 0;
	}
	if (state->array_column >= 0)
		hashes = hash_array_keys(state, values, nulls, &key_count);
	else
		single_hash = hash_index_key(&state->probe->hasher, values, nulls);

	int found_count = probe_indexes(state->probe, hashes, key_count, palloc(key_count));

	count_probes(&state->node.ss.ps, key_count, found_count);
	return found_count;
}

static ScanDecision
decide_scan(IndexFilterScanState *state)
{
	if (state->probe == NULL)
		return SCAN_RUNNING;

	ExprContext *context = state->node.ss.ps.ps_ExprContext;

	ResetExprContext(context);

	MemoryContext old_context = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	state->unconfirmed_count = probe_scan_keys(state, context);
	MemoryContextSwitchTo(old_context);
	return state->unconfirmed_count > 0 ? SCAN_RUNNING : SCAN_SKIPPED;
}

/* WHERE CURRENT OF reads the TID from this node's scan slot, and does not look at its child. */
static void
copy_row_position(TupleTableSlot *slot, PlanState *child)
{
	const ScanState *scan = (ScanState *) (IsA(child, ResultState) ? outerPlanState(child) : child);

	slot->tts_tid = IsA(scan, IndexOnlyScanState)
						? ((const IndexOnlyScanState *) scan)->ioss_ScanDesc->xs_heaptid
						: scan->ss_ScanTupleSlot->tts_tid;
}

static TupleTableSlot *
execute_filter_scan(CustomScanState *node)
{
	IndexFilterScanState *state = (IndexFilterScanState *) node;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	if (state->decision == SCAN_UNDECIDED)
		state->decision = decide_scan(state);
	if (state->decision == SCAN_SKIPPED)
		return NULL;

	TupleTableSlot *row = ExecProcNode(state->child);

	if (TupIsNull(row))
		count_false_positives(&node->ss.ps, state->unconfirmed_count);
	state->unconfirmed_count = 0;
	if (TupIsNull(row))
		return ExecClearTuple(slot);

	store_virtual_row(slot, row);
	copy_row_position(slot, state->child);
	slot->tts_tableOid = RelationGetRelid(node->ss.ss_currentRelation);
	return project_scan_row(&node->ss);
}

static void
rescan_filter_scan(CustomScanState *node)
{
	IndexFilterScanState *state = (IndexFilterScanState *) node;

	/* A child that was skipped still has the parameters of the previous rescan. */
	if (!bms_is_subset(node->ss.ps.chgParam, state->child->chgParam))
		UpdateChangedParamSet(state->child, node->ss.ps.chgParam);
	if (state->child->chgParam == NULL)
		ExecReScan(state->child);
	if (state->decision == SCAN_RUNNING)
		ExecClearTuple(node->ss.ss_ScanTupleSlot);
	state->decision = SCAN_UNDECIDED;
}

static void
end_filter_scan(CustomScanState *node)
{
	IndexFilterScanState *state = (IndexFilterScanState *) node;

	close_index_probe(state->probe);
	ExecEndNode(state->child);
}

static void
explain_filter_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	explain_index_probe(node, ancestors, explain, true);
}

static const CustomExecMethods EXEC_METHODS = {
	.CustomName = INDEX_SCAN_NAME,
	.BeginCustomScan = begin_filter_scan,
	.ExecCustomScan = execute_filter_scan,
	.EndCustomScan = end_filter_scan,
	.ReScanCustomScan = rescan_filter_scan,
	.ExplainCustomScan = explain_filter_scan,
};

static Node *
create_filter_scan_state(CustomScan *plan)
{
	return create_custom_scan_state(sizeof(IndexFilterScanState), &EXEC_METHODS);
}

const CustomScanMethods INDEX_SCAN_METHODS = {INDEX_SCAN_NAME, create_filter_scan_state};
