#include "executor/index_join.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "executor/batch_expression.h"
#include "executor/candidate_buffer.h"

/* Without a bulk join to choose, the lookups run whenever this many candidates are waiting. */
#define LOOKUP_GROUP_SIZE 1024

/* Above this share of candidates, buffering them costs more than the rejected rows save. */
#define MAX_BUFFERED_SHARE (1.0 / 3)

/* Above this share of candidates, the probes cost more than the rejected rows save. */
#define MAX_PROBED_SHARE 0.5

#define KEY_CHUNK_SIZE 512

typedef struct IndexJoinState
{
	CustomScanState node;
	IndexJoinOptions options;
	ExprState *rejected_row_quals;
	PlanState *lookup_join;
	PlanState *bulk_join;
	PlanState *active_join; /* NULL while outer rows are being filtered */
	bool has_run_bulk_join;

	IndexProbe *probe;
	List *key_expressions;
	int key_column_count;
	BatchExpression *key_columns[INDEX_MAX_KEYS];
	Datum *key_values;
	bool *key_nulls;
	MemoryContext key_context;
	double probed_count;
	double found_count;

	BatchReader *reader;
	int outer_column_count;
	int batch_size;
	int next_row;
	bool *is_candidate; /* for each row of the batch */
	bool is_outer_done;

	CandidateBuffer candidates;
	bool is_lookup_running;
} IndexJoinState;

typedef struct CandidateRowsState
{
	CustomScanState node;
	IndexJoinState *owner;
} CandidateRowsState;

static const CustomExecMethods CANDIDATE_EXEC_METHODS;

void
store_join_options(CustomScan *plan, const IndexJoinOptions *options)
{
	List *flags = list_make4_int(options->returns_rejected_rows, options->has_lookup_join,
								 options->has_bulk_join, options->max_lookup_count);

	flags = lappend_int(flags, options->bulk_process_count);
	plan->custom_exprs = list_concat(plan->custom_exprs, options->rejected_row_quals);
	plan->custom_private = lappend(plan->custom_private, list_make2(flags, options->join_columns));
}

static IndexJoinOptions
load_join_options(const CustomScan *plan, int key_column_count)
{
	List *flags = linitial(llast(plan->custom_private));

	return (IndexJoinOptions){
		.returns_rejected_rows = list_nth_int(flags, 0),
		.has_lookup_join = list_nth_int(flags, 1),
		.has_bulk_join = list_nth_int(flags, 2),
		.max_lookup_count = list_nth_int(flags, 3),
		.bulk_process_count = list_nth_int(flags, 4),
		.join_columns = lsecond(llast(plan->custom_private)),
		.rejected_row_quals = list_copy_tail(plan->custom_exprs, key_column_count),
	};
}

/*
 * Connects the "Candidate Rows" node under `node` to its owner, and makes every node on the way
 * discard what it has cached, as a changed parameter would.  Returns false if there is none.
 */
static bool
restart_join(IndexJoinState *state, PlanState *node)
{
	if (node == NULL)
		return false;
	if (IsA(node, CustomScanState) &&
		((CustomScanState *) node)->methods == &CANDIDATE_EXEC_METHODS)
		((CandidateRowsState *) node)->owner = state;
	else if (!restart_join(state, outerPlanState(node)) &&
			 !restart_join(state, innerPlanState(node)))
		return false;

	int unused_parameter = list_length(node->state->es_plannedstmt->paramExecTypes);

	node->chgParam = bms_add_member(node->chgParam, unused_parameter);
	return true;
}

static void
begin_filter_join(CustomScanState *node, EState *estate, int flags)
{
	IndexJoinState *state = (IndexJoinState *) node;
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;
	IndexProbeKey key = get_plan_probe_key(node);
	ListCell *cell;

	Assert(!(flags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK)));
	foreach (cell, plan->custom_plans)
		node->custom_ps = lappend(node->custom_ps, ExecInitNode(lfirst(cell), estate, flags));

	PlanState *outer = linitial(node->custom_ps);

	state->key_expressions = key.values;
	state->key_column_count = list_length(key.values);
	state->options = load_join_options(plan, state->key_column_count);
	state->rejected_row_quals = ExecInitQual(state->options.rejected_row_quals, &node->ss.ps);
	state->lookup_join = state->options.has_lookup_join ? lsecond(node->custom_ps) : NULL;
	state->bulk_join = state->options.has_bulk_join ? llast(node->custom_ps) : NULL;

	state->reader = create_batch_reader(outer, 0);
	state->outer_column_count = ExecGetResultType(outer)->natts;
	state->is_candidate = palloc(MAX_BATCH_ROWS * sizeof(bool));
	init_candidate_buffer(&state->candidates, estate, ExecGetResultType(outer));

	state->probe = open_node_probe(node, flags);
	state->key_values = palloc(sizeof(Datum) * state->key_column_count * KEY_CHUNK_SIZE);
	state->key_nulls = palloc(sizeof(bool) * state->key_column_count * KEY_CHUNK_SIZE);
	state->key_context =
		AllocSetContextCreate(CurrentMemoryContext, "filter join keys", ALLOCSET_DEFAULT_SIZES);
	for (int i = 0; i < state->key_column_count; i++)
		state->key_columns[i] =
			create_batch_expression(list_nth(key.values, i), &node->ss, state->reader);
}

/*
 * Of the consecutive rows from first_row, removes those whose key has a NULL, which no strict
 * operator matches, and returns how many are left.  Column c starts at c * stride before, and at
 * c times the result afterwards.
 */
static int
remove_null_keys(RowIndex *rows, int first_row, int row_count, Datum *values, bool *nulls,
				 int column_count, int stride)
{
	int key_count = 0;

	if (row_count == stride && memchr(nulls, true, (size_t) column_count * stride) == NULL)
		return row_count;
	for (int i = 0; i < row_count; i++)
	{
		bool has_null = false;

		for (int column = 0; column < column_count; column++)
			has_null |= nulls[column * stride + i];
		rows[key_count] = (RowIndex) (first_row + i);
		key_count += !has_null;
	}
	for (int column = 0; column < column_count; column++)
		for (int i = 0; i < key_count; i++)
			values[column * key_count + i] = values[column * stride + rows[i] - first_row];
	memset(nulls, false, (size_t) column_count * key_count);
	return key_count;
}

/* Probes the keys of some rows from first_row on, and returns the number of those rows. */
static int
probe_row_chunk(IndexJoinState *state, int first_row)
{
	int row_count = Min(state->batch_size - first_row, KEY_CHUNK_SIZE);
	int stride = row_count;
	Datum *values = state->key_values;
	bool *nulls = state->key_nulls;
	RowIndex rows[KEY_CHUNK_SIZE];
	uint64 hashes[KEY_CHUNK_SIZE];
	bool found[KEY_CHUNK_SIZE];

	for (int i = 0; i < row_count; i++)
		rows[i] = (RowIndex) (first_row + i);
	for (ptrdiff_t column = 0; column < state->key_column_count; column++)
		row_count = evaluate_batch_expression(state->key_columns[column], rows, row_count,
											  values + column * stride, nulls + column * stride);

	int key_count = remove_null_keys(rows, first_row, row_count, values, nulls,
									 state->key_column_count, stride);

	hash_index_keys(&state->probe->hasher, values, nulls, key_count, hashes);

	int found_count = probe_indexes(state->probe, hashes, key_count, found);

	memset(state->is_candidate + first_row, false, row_count);
	for (int i = 0; i < key_count; i++)
		state->is_candidate[rows[i]] = found[i];
	state->probed_count += row_count;
	state->found_count += found_count;
	count_probes(&state->node.ss.ps, row_count, found_count);
	return row_count;
}

/* Returns false after the last outer row. */
static bool
read_outer_batch(IndexJoinState *state, bool should_probe)
{
	CHECK_FOR_INTERRUPTS();
	state->next_row = 0;
	state->batch_size = state->is_outer_done ? 0 : read_batch(state->reader);
	state->is_outer_done = state->batch_size == 0;

	if (state->probe == NULL || !should_probe)
		memset(state->is_candidate, true, state->batch_size);
	else
	{
		MemoryContext old_context = MemoryContextSwitchTo(state->key_context);

		for (int row = 0; row < state->batch_size; MemoryContextReset(state->key_context))
			row += probe_row_chunk(state, row);
		MemoryContextSwitchTo(old_context);
	}
	return !state->is_outer_done;
}

/* Buffers the batch's candidates up to the next rejected row that is part of the result. */
static bool
find_rejected_row(IndexJoinState *state)
{
	TupleTableSlot *slot = state->node.ss.ss_ScanTupleSlot;
	ExprContext *context = state->node.ss.ps.ps_ExprContext;

	while (state->next_row < state->batch_size)
	{
		int row = state->next_row++;

		if (state->is_candidate[row])
		{
			store_batch_row(state->reader, row, slot);
			append_candidate(&state->candidates, slot);
		}
		else if (state->options.returns_rejected_rows)
		{
			store_batch_row(state->reader, row, slot);

			/* For each row, since a BEFORE trigger can overwrite the slot. */
			for (int i = state->outer_column_count; i < slot->tts_tupleDescriptor->natts; i++)
				slot->tts_isnull[i] = true;
			context->ecxt_scantuple = slot;
			if (state->rejected_row_quals == NULL ||
				ExecQualAndReset(state->rejected_row_quals, context))
				return true;
		}
	}
	return false;
}

static bool
exceeds_candidate_share(const IndexJoinState *state, double share)
{
	return state->found_count >= share * state->probed_count;
}

/*
 * A process that starts first can read most of the outer rows.  It starts a parallel bulk join
 * only if the others will too, or if even running that join alone beats its lookups.
 */
static bool
is_bulk_join_cheaper(const IndexJoinState *state)
{
	const PlanState *outer = linitial(state->node.custom_ps);
	double limit = state->options.max_lookup_count;
	double candidate_count = (double) state->candidates.row_count;

	return candidate_count > limit * state->options.bulk_process_count ||
		   (candidate_count > limit &&
			exceeds_candidate_share(state, limit / outer->plan->plan_rows));
}

/* Returns the join to run now, between two batches, or NULL to buffer more candidates first. */
static PlanState *
choose_join(const IndexJoinState *state)
{
	if (state->candidates.row_count == 0)
		return NULL;
	if (state->bulk_join == NULL || state->has_run_bulk_join)
		return state->is_outer_done || state->candidates.row_count >= LOOKUP_GROUP_SIZE
				   ? state->lookup_join
				   : NULL;
	if (!is_bulk_join_cheaper(state))
		return state->is_outer_done ? state->lookup_join : NULL;

	/* Once the bulk join runs, rejected rows can no longer bypass it. */
	return state->is_outer_done || !state->options.returns_rejected_rows ||
				   exceeds_candidate_share(state, MAX_BUFFERED_SHARE)
			   ? state->bulk_join
			   : NULL;
}

static void
start_join(IndexJoinState *state)
{
	if (state->active_join == state->lookup_join)
		sort_candidates(&state->candidates, state->key_expressions);
	state->is_lookup_running = false;
	restart_join(state, state->active_join);
}

static void
finish_join(IndexJoinState *state)
{
	bool is_bulk_join = state->active_join == state->bulk_join;

	/*
	 * A join that stops reading has proved that no other row matches, except for a parallel hash
	 * join, which reads nothing in a process that starts it late.  The lookups take those rows.
	 */
	if (is_bulk_join && !state->bulk_join->plan->parallel_aware)
	{
		state->is_outer_done = true;
		state->next_row = state->batch_size;
		clear_candidates(&state->candidates);
	}
	else if (state->candidates.row_count == 0)
		clear_candidates(&state->candidates);
	state->has_run_bulk_join |= is_bulk_join;
	state->active_join = NULL;
}

static void
store_join_row(IndexJoinState *state, TupleTableSlot *row)
{
	TupleTableSlot *slot = ExecClearTuple(state->node.ss.ss_ScanTupleSlot);
	ListCell *cell;

	slot_getallattrs(row);
	foreach (cell, state->options.join_columns)
	{
		slot->tts_values[lfirst_int(cell)] = row->tts_values[foreach_current_index(cell)];
		slot->tts_isnull[lfirst_int(cell)] = row->tts_isnull[foreach_current_index(cell)];
	}
	ExecStoreVirtualTuple(slot);
}

/* Not ExecScan(): in an EvalPlanQual recheck, the children supply the rows. */
static TupleTableSlot *
execute_filter_join(CustomScanState *node)
{
	IndexJoinState *state = (IndexJoinState *) node;

	for (;;)
	{
		if (state->active_join)
		{
			TupleTableSlot *row = ExecProcNode(state->active_join);

			if (!TupIsNull(row))
			{
				store_join_row(state, row);
				return project_scan_row(&node->ss);
			}
			finish_join(state);
		}
		if (find_rejected_row(state))
			return project_scan_row(&node->ss);

		state->active_join = choose_join(state);
		if (state->active_join)
			start_join(state);
		else if (state->is_outer_done)
			return NULL;
		else
			read_outer_batch(state, true);
	}
}

static void
rescan_filter_join(CustomScanState *node)
{
	IndexJoinState *state = (IndexJoinState *) node;
	ListCell *cell;

	/* restart_join() triggers the rescan of a join. */
	for_each_from(cell, node->custom_ps, 1)
		UpdateChangedParamSet(lfirst(cell), node->ss.ps.chgParam);
	rescan_batch_reader(state->reader, node->ss.ps.chgParam);
	clear_candidates(&state->candidates);
	state->active_join = NULL;
	state->has_run_bulk_join = state->is_outer_done = false;
	state->batch_size = state->next_row = 0;
}

static void
end_filter_join(CustomScanState *node)
{
	IndexJoinState *state = (IndexJoinState *) node;
	ListCell *cell;

	free_candidate_buffer(&state->candidates);
	close_index_probe(state->probe);
	foreach (cell, node->custom_ps)
		ExecEndNode(lfirst(cell));
}

static void
explain_filter_join(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	const PlanState *bulk_join = ((IndexJoinState *) node)->bulk_join;
	const Instrumentation *counters = bulk_join ? bulk_join->instrument : NULL;

	/* A bulk join does not tell which of its input rows had a match. */
	explain_index_probe(node, ancestors, explain,
						counters == NULL || (counters->nloops == 0 && !counters->running));
}

static const CustomExecMethods JOIN_EXEC_METHODS = {
	.CustomName = INDEX_JOIN_NAME,
	.BeginCustomScan = begin_filter_join,
	.ExecCustomScan = execute_filter_join,
	.EndCustomScan = end_filter_join,
	.ReScanCustomScan = rescan_filter_join,
	.ExplainCustomScan = explain_filter_join,
};

/* The bulk join also takes the outer rows that were not read before it started. */
static bool
stream_outer_row(IndexJoinState *state, TupleTableSlot *slot)
{
	do
	{
		while (state->next_row < state->batch_size)
			if (state->is_candidate[state->next_row++])
			{
				store_batch_row(state->reader, state->next_row - 1, slot);
				return true;
			}
	} while (read_outer_batch(state, !state->options.returns_rejected_rows &&
										 !exceeds_candidate_share(state, MAX_PROBED_SHARE)));
	return false;
}

static TupleTableSlot *
execute_candidate_rows(CustomScanState *node)
{
	IndexJoinState *state = ((CandidateRowsState *) node)->owner;
	bool is_lookup = state->active_join == state->lookup_join;

	if (state->is_lookup_running && state->probe &&
		!castNode(NestLoopState, state->lookup_join)->nl_MatchedOuter)
		count_false_positives(&state->node.ss.ps, 1);
	state->is_lookup_running = is_lookup && state->candidates.row_count > 0;

	if (state->candidates.row_count > 0)
		store_virtual_row(node->ss.ss_ScanTupleSlot, read_candidate(&state->candidates));
	else if (is_lookup || !stream_outer_row(state, node->ss.ss_ScanTupleSlot))
		return NULL;
	return project_scan_row(&node->ss);
}

/* The owner holds all the state. */
static void
begin_candidate_rows(CustomScanState *node, EState *estate, int flags)
{
}

static void
reset_candidate_rows(CustomScanState *node)
{
}

static const CustomExecMethods CANDIDATE_EXEC_METHODS = {
	.CustomName = CANDIDATE_ROWS_NAME,
	.BeginCustomScan = begin_candidate_rows,
	.ExecCustomScan = execute_candidate_rows,
	.EndCustomScan = reset_candidate_rows,
	.ReScanCustomScan = reset_candidate_rows,
};

static Node *
create_filter_join_state(CustomScan *plan)
{
	return create_custom_scan_state(sizeof(IndexJoinState), &JOIN_EXEC_METHODS);
}

static Node *
create_candidate_rows_state(CustomScan *plan)
{
	return create_custom_scan_state(sizeof(CandidateRowsState), &CANDIDATE_EXEC_METHODS);
}

const CustomScanMethods INDEX_JOIN_METHODS = {INDEX_JOIN_NAME, create_filter_join_state};
const CustomScanMethods CANDIDATE_ROWS_METHODS = {CANDIDATE_ROWS_NAME, create_candidate_rows_state};
