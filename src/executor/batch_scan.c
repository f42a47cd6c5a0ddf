#include "executor/batch_scan.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "executor/batch_nested.h"
#include "executor/custom_scan.h"

#define NODE_NAME "Batch Probe"

/* An arm of a qual, or an output column. */
typedef struct ScanStep
{
	ProbeMode mode;
	int qual_index; /* for an output, the number of quals */
	bool is_first_arm;
	bool is_last_arm;
	int pass_mask;
	BatchProbe *probe;			 /* if the expression is one that can be batched */
	NestedExpression *nested;	 /* if mode is PROBE_MODE_NESTED */
	ExprState *row_test;		 /* otherwise, if the qual can be left for a requested row */
	BatchExpression *eager_test; /* otherwise, if it is applied to the batch */
} ScanStep;

typedef struct BatchScanState
{
	CustomScanState scan;
	BatchReader *reader;
	bool reads_all_rows;
	bool is_rewound;
	int eager_qual_count;
	int arm_count;
	int step_count; /* the arms, then the outputs */
	ScanStep *steps;
	int first_output_column;

	MemoryContext batch_context;
	RowIndex *rows; /* that have passed applied_qual_count quals */
	int row_count;
	int position;
	int applied_qual_count;
	int first_pending_arm;
} BatchScanState;

List *
get_qual_arms(Node *qual)
{
	return is_orclause(qual) ? ((BoolExpr *) qual)->args : list_make1(qual);
}

List *
get_output_operands(Node *output)
{
	if (IsA(output, BoolExpr))
		return ((BoolExpr *) output)->args;
	if (IsA(output, CoalesceExpr))
		return ((CoalesceExpr *) output)->args;
	if (!IsA(output, CaseExpr))
		return convert_to_function_call(output)->args;

	CaseExpr *choice = (CaseExpr *) output;
	List *operands = list_make2(choice->arg, choice->defresult);
	ListCell *cell;

	/* An expression walker does not accept a CaseWhen outside a CaseExpr. */
	foreach (cell, choice->args)
		operands = lappend(operands, list_make2(lfirst_node(CaseWhen, cell)->expr,
												lfirst_node(CaseWhen, cell)->result));
	return operands;
}

/* The inverse of get_output_operands().  Returns a copy. */
static Node *
replace_output_operands(Node *output, List *operands)
{
	FuncExpr *call = convert_to_function_call(output);
	Node *copy = copyObject(call != NULL ? (Node *) call : output);

	if (IsA(copy, FuncExpr))
		((FuncExpr *) copy)->args = operands;
	else if (IsA(copy, BoolExpr))
		((BoolExpr *) copy)->args = operands;
	else if (IsA(copy, CoalesceExpr))
		((CoalesceExpr *) copy)->args = operands;
	else
	{
		CaseExpr *choice = castNode(CaseExpr, copy);
		ListCell *cell;

		choice->arg = linitial(operands);
		choice->defresult = lsecond(operands);
		foreach (cell, choice->args)
		{
			List *branch = list_nth(operands, 2 + foreach_current_index(cell));

			lfirst_node(CaseWhen, cell)->expr = linitial(branch);
			lfirst_node(CaseWhen, cell)->result = lsecond(branch);
		}
	}
	return copy;
}

static ScanStep *
add_step(BatchScanState *state, int qual_index)
{
	List *settings = ((CustomScan *) state->scan.ss.ps.plan)->custom_private;
	ScanStep *step = &state->steps[state->step_count];

	step->mode = list_nth_int(settings, BATCH_FIRST_PROBE_MODE + state->step_count++);
	step->qual_index = qual_index;
	return step;
}

static void
add_qual_steps(BatchScanState *state, Node *qual, int qual_index)
{
	List *arms = get_qual_arms(qual);
	ListCell *cell;

	foreach (cell, arms)
	{
		ScanStep *step = add_step(state, qual_index);
		Node *arm = lfirst(cell);

		step->is_first_arm = foreach_current_index(cell) == 0;
		step->is_last_arm = lnext(arms, cell) == NULL;
		if (step->mode == PROBE_MODE_NESTED)
			step->nested =
				create_nested_expression(arm, &state->scan.ss, state->reader, state->batch_context);
		else if (step->mode != PROBE_MODE_NONE)
			step->probe = create_batch_probe(
				convert_to_function_call(strip_boolean_test(arm, &step->pass_mask)),
				&state->scan.ss, state->reader);
		else
			step->row_test = ExecInitQual(list_make1(arm), &state->scan.ss.ps);
		if (step->is_first_arm && step->probe == NULL && qual_index < state->eager_qual_count)
			step->eager_test =
				create_batch_expression((Expr *) qual, &state->scan.ss, state->reader);
	}
}

static void
add_output_steps(BatchScanState *state, CustomScan *plan)
{
	ListCell *cell;

	state->first_output_column =
		list_length(plan->custom_scan_tlist) - list_length(plan->custom_exprs);
	foreach (cell, plan->custom_exprs)
	{
		TargetEntry *entry = list_nth(plan->custom_scan_tlist,
									  state->first_output_column + foreach_current_index(cell));
		Node *output = replace_output_operands((Node *) entry->expr, lfirst(cell));
		ScanStep *step = add_step(state, list_length(plan->scan.plan.qual));

		step->is_first_arm = true;
		if (step->mode == PROBE_MODE_NESTED)
			step->nested = create_nested_expression(output, &state->scan.ss, state->reader,
													state->batch_context);
		else
			step->probe =
				create_batch_probe(castNode(FuncExpr, output), &state->scan.ss, state->reader);
	}
}

static void
begin_batch_scan(CustomScanState *node, EState *estate, int flags)
{
	BatchScanState *state = (BatchScanState *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	PlanState *child = ExecInitNode(linitial(plan->custom_plans), estate, flags);
	int reader_flags = list_nth_int(plan->custom_private, BATCH_READER_FLAGS);
	ListCell *cell;

	/* An index scan takes a predicate lock for each row that it reads. */
	state->reads_all_rows = reader_flags & READ_ALL_ROWS;
	if (IsolationIsSerializable() && !state->reads_all_rows)
		reader_flags |= READ_PAGES_ONLY;
	node->custom_ps = list_make1(child);
	state->reader = create_batch_reader(child, reader_flags);

	/* WHERE CURRENT OF looks for the table here, and for the row in the scan slot. */
	node->ss.ss_currentRelation = get_batch_relation(state->reader);
	node->ss.ps.ps_ExprContext->ecxt_scantuple = node->ss.ss_ScanTupleSlot;
	state->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, NODE_NAME, ALLOCSET_DEFAULT_SIZES);
	state->eager_qual_count = list_nth_int(plan->custom_private, BATCH_EAGER_QUAL_COUNT);
	state->steps =
		palloc0((list_length(plan->custom_private) - BATCH_FIRST_PROBE_MODE) * sizeof(ScanStep));
	foreach (cell, plan->scan.plan.qual)
		add_qual_steps(state, lfirst(cell), foreach_current_index(cell));
	state->arm_count = state->step_count;
	add_output_steps(state, plan);
}

static void
apply_eager_quals(BatchScanState *state)
{
	MemoryContext row_context = state->scan.ss.ps.ps_ExprContext->ecxt_per_tuple_memory;

	state->applied_qual_count = state->first_pending_arm = 0;
	while (state->applied_qual_count < state->eager_qual_count && state->row_count > 0)
	{
		ScanStep *step = &state->steps[state->first_pending_arm];

		if (step->eager_test != NULL)
			state->row_count =
				filter_batch_rows(step->eager_test, row_context, state->rows, state->row_count);
		else if (probe_rows(step->probe, state->rows, state->row_count, state->reads_all_rows))
			state->row_count =
				select_probed_rows(step->probe, step->pass_mask, state->rows, state->row_count);
		else
			return;
		state->applied_qual_count++;
		while (!state->steps[state->first_pending_arm++].is_last_arm)
			continue;
	}
}

static pg_noinline bool
load_batch(BatchScanState *state)
{
	int batch_size = read_batch(state->reader);
	MemoryContext old_context = MemoryContextSwitchTo(state->batch_context);

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(state->batch_context);
	state->position = 0;
	state->row_count = batch_size;
	state->rows = palloc(batch_size * sizeof(RowIndex));
	select_all_rows(state->rows, batch_size);
	for (int i = 0; i < state->step_count; i++)
		if (state->steps[i].probe != NULL)
			reset_batch_probe(state->steps[i].probe, batch_size);
		else if (state->steps[i].nested != NULL)
			reset_nested_expression(state->steps[i].nested, batch_size);
	apply_eager_quals(state);
	InstrCountFiltered1(state, batch_size - state->row_count);
	MemoryContextSwitchTo(old_context);
	return batch_size > 0;
}

/* The current row needs the probe.  If it can, this also computes it for the rows that follow. */
static pg_noinline ProbeResult
compute_pending_result(BatchScanState *state, ScanStep *step, int row)
{
	bool is_reached = step->is_first_arm && step->qual_index <= state->applied_qual_count;

	if (!step->probe->is_prepared && (is_reached || step->mode == PROBE_MODE_ANY_ROWS))
	{
		MemoryContext old_context = MemoryContextSwitchTo(state->batch_context);
		int start = state->position - 1;

		probe_rows(step->probe, state->rows + start, state->row_count - start,
				   is_reached && state->reads_all_rows);
		MemoryContextSwitchTo(old_context);
	}
	return step->probe->results[row] == PROBE_PENDING ? probe_row(step->probe, row)
													  : step->probe->results[row];
}

/* Clears *is_stored if it may have overwritten the scan slot. */
static inline ProbeResult
get_probe_result(BatchScanState *state, ScanStep *step, int row, bool *is_stored)
{
	if (likely(step->probe->results[row] != PROBE_PENDING))
		return step->probe->results[row];
	*is_stored = false;
	return compute_pending_result(state, step, row);
}

static inline void
store_row(BatchScanState *state, int row, bool *is_stored)
{
	if (!*is_stored)
		store_batch_row(state->reader, row, state->scan.ss.ss_ScanTupleSlot);
	*is_stored = true;
}

static inline Datum
evaluate_nested_step(BatchScanState *state, ScanStep *step, bool *is_stored, bool *is_null)
{
	int start = state->position - 1;

	store_row(state, state->rows[start], is_stored);
	return evaluate_nested_expression(step->nested, state->rows + start, state->row_count - start,
									  is_null);
}

static inline bool
test_pending_quals(BatchScanState *state, int row, bool *is_stored)
{
	bool is_true = false;

	for (int i = state->first_pending_arm; i < state->arm_count; i++)
	{
		ScanStep *step = &state->steps[i];

		if (is_true && !step->is_first_arm)
			continue;
		if (step->probe != NULL)
			is_true = step->pass_mask >> get_probe_result(state, step, row, is_stored) & 1;
		else if (step->nested != NULL)
		{
			bool is_null;

			is_true =
				DatumGetBool(evaluate_nested_step(state, step, is_stored, &is_null)) && !is_null;
		}
		else
		{
			store_row(state, row, is_stored);
			is_true = ExecQual(step->row_test, state->scan.ss.ps.ps_ExprContext);
		}
		if (!is_true && step->is_last_arm)
			return false;
	}
	return true;
}

static inline TupleTableSlot *
project_row(BatchScanState *state, int row, bool *is_stored)
{
	TupleTableSlot *slot = state->scan.ss.ss_ScanTupleSlot;

	for (int i = state->arm_count; i < state->step_count; i++)
	{
		ScanStep *step = &state->steps[i];
		int column = state->first_output_column + i - state->arm_count;

		if (step->nested != NULL)
			slot->tts_values[column] =
				evaluate_nested_step(state, step, is_stored, &slot->tts_isnull[column]);
		else
		{
			ProbeResult result = get_probe_result(state, step, row, is_stored);

			slot->tts_values[column] = BoolGetDatum(result == PROBE_TRUE);
			slot->tts_isnull[column] = result == PROBE_NULL;
		}
	}
	store_row(state, row, is_stored);
	return project_scan_row(&state->scan.ss);
}

/* Not ExecScan(): in an EvalPlanQual recheck, it is the child that must supply the row. */
static TupleTableSlot *
exec_batch_scan(CustomScanState *node)
{
	BatchScanState *state = (BatchScanState *) node;
	MemoryContext row_context = node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory;

	if (unlikely(ScanDirectionIsBackward(node->ss.ps.state->es_direction) && !state->is_rewound))
	{
		rewind_batch_reader(state->reader,
							state->position > 0 ? state->rows[state->position - 1] : 0);
		state->position = state->row_count = 0;
		state->is_rewound = true;
	}
	for (;;)
	{
		while (state->position == state->row_count)
			if (!load_batch(state))
				return ExecClearTuple(node->ss.ss_ScanTupleSlot);

		int row = state->rows[state->position++];
		bool is_stored = false;

		if (!row_context->isReset)
			MemoryContextReset(row_context);
		if (test_pending_quals(state, row, &is_stored))
			return project_row(state, row, &is_stored);
		InstrCountFiltered1(node, 1);
		CHECK_FOR_INTERRUPTS();
	}
}

static void
rescan_batch_scan(CustomScanState *node)
{
	BatchScanState *state = (BatchScanState *) node;

	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	state->position = state->row_count = 0;
	rescan_batch_reader(state->reader, node->ss.ps.chgParam);
}

static void
end_batch_scan(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static void
explain_batch_scan(CustomScanState *node, List *ancestors, struct ExplainState *explain)
{
	BatchScanState *state = (BatchScanState *) node;
	int64 key_count = 0;

	for (int i = 0; i < state->step_count; i++)
		if (state->steps[i].probe != NULL)
			key_count += state->steps[i].probe->call.batched_key_count;
		else if (state->steps[i].nested != NULL)
			key_count += count_nested_batched_keys(state->steps[i].nested);
	explain_batched_keys(key_count, explain);
}

static const CustomExecMethods EXEC_METHODS = {
	.CustomName = NODE_NAME,
	.BeginCustomScan = begin_batch_scan,
	.ExecCustomScan = exec_batch_scan,
	.EndCustomScan = end_batch_scan,
	.ReScanCustomScan = rescan_batch_scan,
	.ExplainCustomScan = explain_batch_scan,
};

static Node *
create_batch_scan_state(CustomScan *plan)
{
	return create_custom_scan_state(sizeof(BatchScanState), &EXEC_METHODS);
}

const CustomScanMethods BATCH_SCAN_METHODS = {NODE_NAME, create_batch_scan_state};
