#include "executor/batch_aggregate.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/expandeddatum.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "executor/batch_probe.h"
#include "executor/custom_scan.h"

#define NODE_NAME "Batch Aggregate"

typedef struct BatchAggregate
{
	Aggref *aggref;
	BatchProbe *probe; /* if the FILTER condition tests one */
	int pass_mask;
	BatchExpression *condition; /* any other FILTER condition */
	bool is_count;
	BatchExpression *count_condition; /* that the argument of count() is not NULL */
	int64 count;
	BatchCall transition;	  /* its argument 0 is the state */
	FmgrInfo result_function; /* final, or serial in a partial aggregate */
} BatchAggregate;

typedef struct BatchAggregateState
{
	CustomScanState scan;
	BatchReader *reader;
	AggState *call_context; /* has what the aggregates' functions read from an Agg node */
	MemoryContext batch_context;
	bool is_done;
	int first_column; /* of the aggregates in the scan slot */
	int aggregate_count;
	BatchAggregate *aggregates;
} BatchAggregateState;

static HeapTuple
fetch_aggregate_tuple(int cache_id, Oid aggregate_id)
{
	HeapTuple tuple = SearchSysCacheCopy1(cache_id, ObjectIdGetDatum(aggregate_id));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate_id);
	return tuple;
}

static void
init_filter_aggregate(BatchAggregateState *state, BatchAggregate *aggregate, Aggref *aggref,
					  FuncExpr *transition)
{
	Form_pg_aggregate definition =
		(Form_pg_aggregate) GETSTRUCT(fetch_aggregate_tuple(AGGFNOID, aggref->aggfnoid));
	Oid owner_id =
		((Form_pg_proc) GETSTRUCT(fetch_aggregate_tuple(PROCOID, aggref->aggfnoid)))->proowner;
	Oid result_function_id =
		DO_AGGSPLIT_SERIALIZE(aggref->aggsplit) ? definition->aggserialfn : definition->aggfinalfn;

	check_execute_privilege(transition->funcid, owner_id, OBJECT_FUNCTION);
	check_execute_privilege(result_function_id, owner_id, OBJECT_FUNCTION);
	init_batch_call(&aggregate->transition, transition, &state->scan.ss, state->reader);
	aggregate->transition.fcinfo->context = (Node *) state->call_context;
	fmgr_info(result_function_id, &aggregate->result_function);
	fmgr_info_set_expr((Node *) makeFuncExpr(result_function_id, aggref->aggtype,
											 list_make1(linitial(transition->args)), InvalidOid,
											 aggref->inputcollid, COERCE_EXPLICIT_CALL),
					   &aggregate->result_function);
}

static BatchExpression *
create_not_null_test(BatchAggregateState *state, Expr *argument)
{
	NullTest *test = makeNode(NullTest);

	test->arg = argument;
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return create_batch_expression((Expr *) test, &state->scan.ss, state->reader);
}

static void
init_condition(BatchAggregateState *state, BatchAggregate *aggregate, Node *condition)
{
	FuncExpr *call = convert_to_function_call(strip_boolean_test(condition, &aggregate->pass_mask));

	if (call != NULL && find_batch_form(call->funcid) != NULL)
		aggregate->probe = create_batch_probe(call, &state->scan.ss, state->reader);
	else
		aggregate->condition =
			create_batch_expression((Expr *) condition, &state->scan.ss, state->reader);
}

static void
reset_aggregates(BatchAggregateState *state)
{
	state->is_done = false;
	for (int i = 0; i < state->aggregate_count; i++)
	{
		BatchAggregate *aggregate = &state->aggregates[i];

		aggregate->count = 0;
		aggregate->transition.has_seen_key = false;
		if (!aggregate->is_count)
			aggregate->transition.fcinfo->args[0] = (NullableDatum){.isnull = true};
	}
}

static void
begin_batch_aggregate(CustomScanState *node, EState *estate, int flags)
{
	BatchAggregateState *state = (BatchAggregateState *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	PlanState *child = ExecInitNode(linitial(plan->custom_plans), estate, flags);

	node->custom_ps = list_make1(child);
	state->reader = create_batch_reader(child, READ_ALL_ROWS | READ_THROUGH_JOINS);
	state->call_context = makeNode(AggState);
	state->call_context->ss.ps = (PlanState){.type = T_AggState,
											 .plan = &plan->scan.plan,
											 .state = estate,
											 .ps_ExprContext = node->ss.ps.ps_ExprContext};
	state->call_context->curaggcontext = CreateWorkExprContext(estate);
	state->call_context->curperagg = palloc0(sizeof(AggStatePerAggData));
	state->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, NODE_NAME, ALLOCSET_DEFAULT_SIZES);
	state->aggregate_count = list_length(plan->custom_exprs) / 2;
	state->first_column = list_length(plan->custom_scan_tlist) - state->aggregate_count;
	state->aggregates = palloc0(state->aggregate_count * sizeof(BatchAggregate));
	for (int i = 0; i < state->aggregate_count; i++)
	{
		BatchAggregate *aggregate = &state->aggregates[i];
		TargetEntry *entry = list_nth(plan->custom_scan_tlist, state->first_column + i);
		Aggref *aggref = castNode(Aggref, entry->expr);
		FuncExpr *transition = list_nth_node(FuncExpr, plan->custom_exprs, 2 * i);
		Node *condition = list_nth(plan->custom_exprs, 2 * i + 1);

		check_execute_privilege(aggref->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
		if (condition != NULL)
			init_condition(state, aggregate, condition);
		aggregate->aggref = aggref;
		aggregate->is_count = is_count_aggregate(aggref);
		if (!aggregate->is_count)
			init_filter_aggregate(state, aggregate, aggref, transition);
		else if (!aggref->aggstar)
			aggregate->count_condition = create_not_null_test(state, lsecond(transition->args));
	}
	reset_aggregates(state);
}

static void
add_row(BatchCall *transition, int row)
{
	MemoryContext old_context = MemoryContextSwitchTo(transition->key_context);

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(transition->key_context);
	load_row_arguments(transition, row, true);

	Datum new_state = invoke_row_function(transition);

	transition->fcinfo->args[0] = (NullableDatum){new_state, transition->fcinfo->isnull};
	MemoryContextSwitchTo(old_context);
}

static void
add_rows(BatchCall *transition, const RowIndex *rows, int row_count)
{
	int done_count = 0;

	while (done_count < row_count && !transition->has_seen_key)
		add_row(transition, rows[done_count++]);
	if (row_count - done_count > 1 && should_try_batch_form(transition))
	{
		load_row_arguments(transition, rows[done_count], false);
		done_count +=
			invoke_batch_form(transition, rows + done_count, row_count - done_count, NULL);
	}
	while (done_count < row_count)
		add_row(transition, rows[done_count++]);
}

/* `rows` has all rows of the batch.  Returns how many pass the aggregate's probe. */
static int
apply_probe(BatchAggregate *aggregate, RowIndex *rows, int row_count)
{
	BatchProbe *probe = aggregate->probe;

	reset_batch_probe(probe, row_count);
	for (int row = 0; row < row_count; row++)
	{
		if (!probe->is_prepared && probe_rows(probe, rows + row, row_count - row, true))
			break;
		if (probe->results[row] != PROBE_PENDING)
			continue;
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(probe->call.key_context);
		probe->results[row] = probe_row(probe, row);
	}
	return select_probed_rows(probe, aggregate->pass_mask, rows, row_count);
}

static void
advance_aggregate(BatchAggregateState *state, BatchAggregate *aggregate, int row_count)
{
	MemoryContext row_context = state->scan.ss.ps.ps_ExprContext->ecxt_per_tuple_memory;
	RowIndex rows[MAX_BATCH_ROWS];

	state->call_context->curperagg->aggref = aggregate->aggref;
	select_all_rows(rows, row_count);
	if (aggregate->probe != NULL)
		row_count = apply_probe(aggregate, rows, row_count);
	if (aggregate->condition != NULL)
		row_count = filter_batch_rows(aggregate->condition, row_context, rows, row_count);
	if (aggregate->count_condition != NULL)
		row_count = filter_batch_rows(aggregate->count_condition, row_context, rows, row_count);
	if (aggregate->is_count)
		aggregate->count += row_count;
	else
		add_rows(&aggregate->transition, rows, row_count);
}

static Datum
compute_result(BatchAggregateState *state, BatchAggregate *aggregate, bool *is_null)
{
	LOCAL_FCINFO(fcinfo, 1);

	*is_null = false;
	if (aggregate->is_count)
		return Int64GetDatum(aggregate->count);
	state->call_context->curperagg->aggref = aggregate->aggref;
	InitFunctionCallInfoData(*fcinfo, &aggregate->result_function, 1,
							 aggregate->transition.fcinfo->fncollation,
							 (Node *) state->call_context, NULL);
	fcinfo->args[0] = aggregate->transition.fcinfo->args[0];
	fcinfo->isnull = fcinfo->args[0].isnull && aggregate->result_function.fn_strict;

	Datum result = fcinfo->isnull ? 0 : FunctionCallInvoke(fcinfo);

	*is_null = fcinfo->isnull;
	return MakeExpandedObjectReadOnly(result, *is_null, -1);
}

static TupleTableSlot *
exec_batch_aggregate(CustomScanState *node)
{
	BatchAggregateState *state = (BatchAggregateState *) node;
	ExprContext *context = node->ss.ps.ps_ExprContext;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	int row_count;

	if (state->is_done)
		return NULL;
	state->is_done = true;

	MemoryContext old_context = MemoryContextSwitchTo(state->batch_context);

	while ((row_count = read_batch(state->reader)) > 0)
	{
		for (int i = 0; i < state->aggregate_count; i++)
			advance_aggregate(state, &state->aggregates[i], row_count);
		MemoryContextReset(state->batch_context);
	}
	ExecStoreAllNullTuple(slot);
	for (int i = 0; i < state->aggregate_count; i++)
		slot->tts_values[state->first_column + i] = compute_result(
			state, &state->aggregates[i], &slot->tts_isnull[state->first_column + i]);
	MemoryContextSwitchTo(old_context);

	context->ecxt_scantuple = slot;
	if (ExecQual(node->ss.ps.qual, context))
		return project_scan_row(&node->ss);
	InstrCountFiltered1(node, 1);
	return NULL;
}

static void
rescan_batch_aggregate(CustomScanState *node)
{
	BatchAggregateState *state = (BatchAggregateState *) node;

	ReScanExprContext(state->call_context->curaggcontext);
	MemoryContextReset(state->batch_context);
	reset_aggregates(state);
	rescan_batch_reader(state->reader, node->ss.ps.chgParam);
}

static void
end_batch_aggregate(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static void
explain_batch_aggregate(CustomScanState *node, List *ancestors, struct ExplainState *explain)
{
	BatchAggregateState *state = (BatchAggregateState *) node;
	int64 key_count = 0;

	for (int i = 0; i < state->aggregate_count; i++)
	{
		BatchAggregate *aggregate = &state->aggregates[i];

		key_count += aggregate->transition.batched_key_count;
		key_count += aggregate->probe != NULL ? aggregate->probe->call.batched_key_count : 0;
	}
	explain_batched_keys(key_count, explain);
}

static const CustomExecMethods EXEC_METHODS = {
	.CustomName = NODE_NAME,
	.BeginCustomScan = begin_batch_aggregate,
	.ExecCustomScan = exec_batch_aggregate,
	.EndCustomScan = end_batch_aggregate,
	.ReScanCustomScan = rescan_batch_aggregate,
	.ExplainCustomScan = explain_batch_aggregate,
};

static Node *
create_batch_aggregate_state(CustomScan *plan)
{
	return create_custom_scan_state(sizeof(BatchAggregateState), &EXEC_METHODS);
}

const CustomScanMethods BATCH_AGGREGATE_METHODS = {NODE_NAME, create_batch_aggregate_state};
