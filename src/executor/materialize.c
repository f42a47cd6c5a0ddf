#include "executor/materialize.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "core/format.h"
#include "executor/custom_scan.h"

#define MAX_MEMORY_ROWS 256

/* The buffer is memory_rows, followed by the tuplestore. */
typedef struct FilterMaterializeState
{
	CustomScanState scan;
	PlanState *child;
	bool is_child_exhausted;

	MemoryContext row_context;
	TupleTableSlot *memory_rows[MAX_MEMORY_ROWS];
	int memory_row_count;
	Tuplestorestate *tuplestore;
	TupleTableSlot *tuplestore_slot;
	int64 row_count;

	int64 next_index;
	int64 marked_index;
	bool has_discarded_rows; /* the buffer does not start with the child's first row */
} FilterMaterializeState;

static void
begin_materialize(CustomScanState *node, EState *estate, int flags)
{
	FilterMaterializeState *state = (FilterMaterializeState *) node;
	TupleDesc descriptor = node->ss.ss_ScanTupleSlot->tts_tupleDescriptor;

	state->child = ExecInitNode(linitial(((CustomScan *) node->ss.ps.plan)->custom_plans), estate,
								flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
	node->custom_ps = list_make1(state->child);
	state->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "materialized filters", ALLOCSET_SMALL_SIZES);
	state->tuplestore_slot = ExecInitExtraTupleSlot(estate, descriptor, &TTSOpsMinimalTuple);
}

static void
clear_buffer(FilterMaterializeState *state)
{
	ExecClearTuple(state->tuplestore_slot);
	if (state->tuplestore)
		tuplestore_end(state->tuplestore);
	state->tuplestore = NULL;
	MemoryContextReset(state->row_context);
	state->row_count = state->next_index = state->marked_index = state->memory_row_count = 0;
}

static void
append_row(FilterMaterializeState *state, TupleTableSlot *row)
{
	if (state->row_count++ < MAX_MEMORY_ROWS &&
		MemoryContextMemAllocated(state->row_context, false) < MAX_VALUE_BYTES)
	{
		MemoryContext old_context = MemoryContextSwitchTo(state->row_context);
		TupleTableSlot *copy =
			MakeTupleTableSlot(state->tuplestore_slot->tts_tupleDescriptor, &TTSOpsVirtual);

		Assert(state->tuplestore == NULL);
		state->memory_rows[state->memory_row_count++] = ExecCopySlot(copy, row);
		MemoryContextSwitchTo(old_context);
		return;
	}
	if (state->tuplestore == NULL)
		state->tuplestore = tuplestore_begin_heap(false, false, work_mem);

	/* A read pointer that has reached the end stays at the end as rows are appended. */
	tuplestore_advance(state->tuplestore, true);
	tuplestore_puttupleslot(state->tuplestore, row);
}

/* Appends the child's next row to the buffer and returns it, or returns NULL at the end. */
static TupleTableSlot *
fetch_child_row(FilterMaterializeState *state)
{
	TupleTableSlot *row = state->is_child_exhausted ? NULL : ExecProcNode(state->child);

	state->is_child_exhausted = TupIsNull(row);
	if (state->is_child_exhausted)
		return NULL;

	/* No restore goes back past the mark.  The parent needed the marked row until this call. */
	if (state->marked_index > 0 && state->marked_index == state->row_count)
	{
		clear_buffer(state);
		state->has_discarded_rows = true;
	}
	append_row(state, row);
	return row;
}

static TupleTableSlot *
get_next_row(FilterMaterializeState *state)
{
	TupleTableSlot *row = state->tuplestore_slot;

	Assert(state->next_index <= state->row_count);
	if (state->next_index == state->row_count)
	{
		if ((row = fetch_child_row(state)) == NULL)
			return NULL;
	}
	else if (state->next_index >= state->memory_row_count)
		tuplestore_gettupleslot(state->tuplestore, true, false, row);

	int64 index = state->next_index++;

	if (index < state->memory_row_count)
		return state->memory_rows[index];

	/* The parent's expressions were compiled for a virtual slot. */
	store_virtual_row(state->scan.ss.ss_ScanTupleSlot, row);
	return state->scan.ss.ss_ScanTupleSlot;
}

/* This is not ExecScan(), because the child must supply the row of an EvalPlanQual recheck. */
static TupleTableSlot *
exec_materialize(CustomScanState *node)
{
	PlanState *plan = &node->ss.ps;
	ExprContext *context = plan->ps_ExprContext;

	while ((context->ecxt_scantuple = get_next_row((FilterMaterializeState *) node)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		if (ExecQual(plan->qual, context))
			return plan->ps_ProjInfo ? ExecProject(plan->ps_ProjInfo) : context->ecxt_scantuple;
		InstrCountFiltered1(node, 1);
	}
	return NULL;
}

static void
mark_position(CustomScanState *node)
{
	FilterMaterializeState *state = (FilterMaterializeState *) node;

	state->marked_index = state->next_index;
}

static void
restore_position(CustomScanState *node)
{
	FilterMaterializeState *state = (FilterMaterializeState *) node;

	state->next_index = state->marked_index;
	if (state->tuplestore == NULL)
		return;
	tuplestore_rescan(state->tuplestore);
	if (state->next_index > state->memory_row_count)
		tuplestore_skiptuples(state->tuplestore, state->next_index - state->memory_row_count, true);
}

static void
rescan_materialize(CustomScanState *node)
{
	FilterMaterializeState *state = (FilterMaterializeState *) node;

	if (node->ss.ps.chgParam)
		UpdateChangedParamSet(state->child, node->ss.ps.chgParam);
	if (state->child->chgParam == NULL && !state->has_discarded_rows)
	{
		state->marked_index = 0;
		restore_position(node);
		return;
	}
	clear_buffer(state);
	state->is_child_exhausted = state->has_discarded_rows = false;

	/* A child whose parameters changed is rescanned by its next ExecProcNode(). */
	if (state->child->chgParam == NULL)
		ExecReScan(state->child);
}

static void
end_materialize(CustomScanState *node)
{
	clear_buffer((FilterMaterializeState *) node);
	ExecEndNode(((FilterMaterializeState *) node)->child);
}

static const CustomExecMethods materialize_exec_methods = {
	.CustomName = MATERIALIZE_NODE_NAME,
	.BeginCustomScan = begin_materialize,
	.ExecCustomScan = exec_materialize,
	.EndCustomScan = end_materialize,
	.ReScanCustomScan = rescan_materialize,
	.MarkPosCustomScan = mark_position,
	.RestrPosCustomScan = restore_position,
};

static Node *
create_materialize_state(CustomScan *plan)
{
	return create_custom_scan_state(sizeof(FilterMaterializeState), &materialize_exec_methods);
}

const CustomScanMethods MATERIALIZE_SCAN_METHODS = {MATERIALIZE_NODE_NAME,
													create_materialize_state};
