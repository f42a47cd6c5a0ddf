/*
 * A heap is read a page at a time.  That is faster than table_index_build_scan(),
 * and also includes the old versions in a HOT chain, which that function skips
 * because they share one TID.  So the index is complete for older snapshots too.
 */
#include "index/table_scan.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"

#include "index/key.h"
#include "key/batch_page.h"

typedef struct TableScanState
{
	Relation table;
	IndexInfo *index_info;
	HashSpool *spool;
	IndexKeyHasher hasher;
	IndexBuildResult result;
	EState *executor_state;

	/* Only for the heap scan. */
	TransactionId oldest_xmin;
	TupleTableSlot *slot;
	ExprState *predicate;
} TableScanState;

static void
spool_row_key(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive,
			  void *argument)
{
	TableScanState *state = argument;

	if (state->hasher.column_count == 1 && nulls[0])
		return;

	MemoryContext old_context =
		MemoryContextSwitchTo(GetPerTupleMemoryContext(state->executor_state));
	uint64 hash = hash_index_key(&state->hasher, values, nulls);

	MemoryContextSwitchTo(old_context);
	ResetPerTupleExprContext(state->executor_state);
	add_spool_hashes(state->spool, &hash, 1);
	state->result.index_tuples++;
}

static inline HeapTupleData
get_page_tuple(Relation table, Page page, BlockNumber block, OffsetNumber offset)
{
	ItemId item = PageGetItemId(page, offset);
	HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
						   .t_tableOid = RelationGetRelid(table),
						   .t_data = (HeapTupleHeader) PageGetItem(page, item)};

	ItemPointerSet(&tuple.t_self, block, offset);
	return tuple;
}

/* Lists the page's tuples that are not dead to all snapshots.  The pin keeps them in place. */
static void
collect_page_tuples(TableScanState *state, Buffer buffer, PageTuples *tuples)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	int count = 0;
	int live_count = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);

	OffsetNumber max_offset = PageGetMaxOffsetNumber(page);
	bool is_all_visible = PageIsAllVisible(page);

	for (OffsetNumber offset = FirstOffsetNumber; offset <= max_offset; offset++)
	{
		if (!ItemIdIsNormal(PageGetItemId(page, offset)))
			continue;

		HeapTupleData tuple = get_page_tuple(state->table, page, block, offset);
		HTSV_Result status = is_all_visible
								 ? HEAPTUPLE_LIVE
								 : HeapTupleSatisfiesVacuum(&tuple, state->oldest_xmin, buffer);

		tuples->headers[count] = tuple.t_data;
		tuples->offsets[count] = offset;
		count += status != HEAPTUPLE_DEAD;
		live_count += status == HEAPTUPLE_LIVE || status == HEAPTUPLE_INSERT_IN_PROGRESS;
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	tuples->count = count;
	state->result.heap_tuples += live_count;
}

/* For an index with a predicate or an expression. */
static void
spool_computed_keys(TableScanState *state, Buffer buffer, const PageTuples *tuples)
{
	ExprContext *expression_context = GetPerTupleExprContext(state->executor_state);
	HeapTupleData tuple;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	expression_context->ecxt_scantuple = state->slot;
	for (int i = 0; i < tuples->count; i++)
	{
		ResetExprContext(expression_context);
		tuple = get_page_tuple(state->table, BufferGetPage(buffer), BufferGetBlockNumber(buffer),
							   tuples->offsets[i]);
		ExecStoreBufferHeapTuple(&tuple, state->slot, buffer);
		if (!ExecQual(state->predicate, expression_context))
			continue;
		FormIndexDatum(state->index_info, state->slot, state->executor_state, values, nulls);
		spool_row_key(NULL, NULL, values, nulls, true, state);
	}
	ExecClearTuple(state->slot);
}

static size_t
remove_null_values(Datum *values, const bool *nulls, size_t count)
{
	size_t remaining_count = 0;

	for (size_t i = 0; i < count; i++)
		if (!nulls[i])
			values[remaining_count++] = values[i];
	return remaining_count;
}

static void
spool_column_keys(TableScanState *state, const PageTuples *tuples)
{
	MemoryContext old_context =
		MemoryContextSwitchTo(GetPerTupleMemoryContext(state->executor_state));
	TupleDesc descriptor = RelationGetDescr(state->table);
	int column_count = state->hasher.column_count;
	size_t count = tuples->count;
	Datum *values = palloc(column_count * count * sizeof(Datum));
	bool *nulls = palloc(column_count * count * sizeof(bool));
	uint64 hashes[MaxHeapTuplesPerPage];
	bool has_nulls = false;

	for (int column = 0; column < column_count; column++)
	{
		AttrNumber attribute = state->index_info->ii_IndexAttrNumbers[column];

		has_nulls |= deform_page_attribute(tuples, descriptor, attribute,
										   get_fixed_attribute_offset(descriptor, attribute),
										   values + column * count, nulls + column * count);
	}
	if (column_count == 1 && has_nulls)
		count = remove_null_values(values, nulls, count);
	hash_index_keys(&state->hasher, values, nulls, count, hashes);
	MemoryContextSwitchTo(old_context);
	ResetPerTupleExprContext(state->executor_state);
	add_spool_hashes(state->spool, hashes, count);
	state->result.index_tuples += (double) count;
}

static void
scan_heap(TableScanState *state)
{
	IndexInfo *index_info = state->index_info;
	BlockNumber block_count = RelationGetNumberOfBlocks(state->table);
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	PageTuples tuples;

	state->oldest_xmin = GetOldestNonRemovableTransactionId(state->table);
	state->slot = table_slot_create(state->table, NULL);
	state->predicate = ExecPrepareQual(index_info->ii_Predicate, state->executor_state);
	pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, block_count);
	for (BlockNumber block = 0; block < block_count; block++)
	{
		CHECK_FOR_INTERRUPTS();

		Buffer buffer = ReadBufferExtended(state->table, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

		collect_page_tuples(state, buffer, &tuples);
		if (index_info->ii_Predicate != NIL || index_info->ii_Expressions != NIL)
			spool_computed_keys(state, buffer, &tuples);
		else
			spool_column_keys(state, &tuples);
		ReleaseBuffer(buffer);
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, block + 1);
	}
	ExecDropSingleTupleTableSlot(state->slot);
	FreeAccessStrategy(strategy);

	/* FormIndexDatum() allocated this in executor_state. */
	index_info->ii_ExpressionsState = NIL;
}

IndexBuildResult
spool_table_keys(Relation table, Relation index, IndexInfo *index_info, HashSpool *spool)
{
	TableScanState state = {.table = table,
							.index_info = index_info,
							.spool = spool,
							.executor_state = CreateExecutorState()};

	init_index_key_hasher(&state.hasher, index, NULL, state.executor_state->es_query_cxt);
	if (table->rd_tableam == GetHeapamTableAmRoutine() && !index_info->ii_Concurrent)
		scan_heap(&state);
	else
		state.result.heap_tuples = table_index_build_scan(table, index, index_info, true, true,
														  spool_row_key, &state, NULL);
	FreeExecutorState(state.executor_state);
	return state.result;
}
