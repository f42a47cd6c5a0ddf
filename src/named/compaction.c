#include "named/compaction.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "key/key_type.h"

/* Sets the fields that depend on the tuple's header and page. */
static void
inspect_fetched_row(const NamedFilter *filter, LockedRow *row)
{
	BufferHeapTupleTableSlot *slot = (BufferHeapTupleTableSlot *) filter->slot;
	HeapTuple tuple = slot->base.tuple;
	Page page = BufferGetPage(slot->buffer);

	LockBuffer(slot->buffer, BUFFER_LOCK_SHARE);
	row->is_writable =
		HeapTupleSatisfiesUpdate(tuple, GetCurrentCommandId(false), slot->buffer) == TM_Ok;

	/* The fetch has pruned the page if it could.  A row that has outgrown its page must move. */
	row->is_update_free = PageGetHeapFreeSpace(page) >= MAXALIGN(tuple->t_len) + sizeof(int64) ||
						  !TransactionIdIsValid(((PageHeader) page)->pd_prune_xid);
	row->xmin = HeapTupleHeaderGetXmin(tuple->t_data);
	LockBuffer(slot->buffer, BUFFER_LOCK_UNLOCK);
}

static LockedRow *
copy_fetched_row(LockedShard *shard, const ShardTuple *tuple)
{
	NamedFilter *filter = shard->filter;
	LockedRow *row = palloc(sizeof(LockedRow));
	TransactionId xid = tuple->inserter ? tuple->inserter : tuple->deleter;

	*row = (LockedRow){.tuple = *tuple};
	row->tuple.value = NULL;
	if (TransactionIdIsValid(xid))
		shard->running_xids = list_append_unique_int(shard->running_xids, (int) xid);
	if (tuple->inserter)
		return row;
	inspect_fetched_row(filter, row);

	/* After an update of a hidden row, the snapshot would see two versions of it. */
	if (IsolationUsesXactSnapshot() && !is_fetched_row_visible(filter))
	{
		row->is_writable = false;
		row->is_hidden = shard->has_hidden_row = true;
	}
	if (tuple->value && tuple->expires_at > shard->time)
	{
		row->tuple.value = pg_detoast_datum_copy(tuple->value);
		open_shard_value(filter, &(ToastReader){0}, row->tuple.value, READ_WHOLE);
	}
	return row;
}

void
lock_and_read_shard(LockedShard *shard, NamedFilter *filter, int32 number, bool expects_compaction)
{
	ShardTuple tuple;

	lock_shard(filter, number);
	*shard = (LockedShard){
		.filter = filter,
		.number = number,
		.time = get_filter_time(filter->definition.generation_length),
		.is_scan_resumable = expects_compaction,
	};
	scan_shard_backward(filter, COMMITTED_OR_IN_PROGRESS, number,
						expects_compaction ? PG_INT64_MIN : 0, PG_INT64_MAX);
	while (fetch_next_row(filter, &tuple))
	{
		if (tuple.part < 0)
			shard->highest_key_row = copy_fetched_row(shard, &tuple);
		else
			shard->filter_rows = lappend(shard->filter_rows, copy_fetched_row(shard, &tuple));
		if (tuple.part < 0 || is_last_filter_row(&tuple))
			return;
	}
	shard->has_all_key_rows = expects_compaction;
}

void
read_all_key_rows(LockedShard *shard)
{
	List *descending_rows = shard->highest_key_row ? list_make1(shard->highest_key_row) : NIL;
	ShardTuple tuple;

	if (!shard->is_scan_resumable)
		scan_shard_backward(shard->filter, COMMITTED_OR_IN_PROGRESS, shard->number, PG_INT64_MIN,
							-1);
	while (!shard->has_all_key_rows && fetch_next_row(shard->filter, &tuple))
	{
		Assert(tuple.part < 0);
		descending_rows = lappend(descending_rows, copy_fetched_row(shard, &tuple));
	}
	shard->has_all_key_rows = true;
	for (int i = list_length(descending_rows) - 1; i >= 0; i--)
		shard->key_rows = lappend(shard->key_rows, list_nth(descending_rows, i));
}

void
read_rows_of_key(LockedShard *shard, int64 part)
{
	ShardTuple tuple;

	if (shard->has_all_key_rows)
		return;
	scan_key_rows(shard->filter, COMMITTED_OR_IN_PROGRESS, shard->number, part);
	while (fetch_next_row(shard->filter, &tuple))
		shard->key_rows = lappend(shard->key_rows, copy_fetched_row(shard, &tuple));
}

bool
validate_shard_read(LockedShard *shard, TransactionId conflicting_xid)
{
	bool is_valid = !TransactionIdIsValid(conflicting_xid);
	ListCell *cell;

	/* The lock excludes writes but not commits, and a scan sees only part of a concurrent one. */
	foreach (cell, shard->running_xids)
		is_valid = is_valid && TransactionIdIsInProgress((TransactionId) lfirst_int(cell));
	if (is_valid)
		return true;
	unlock_shard(shard->filter, shard->number);

	/* An empty scan releases the buffer pins, which would block VACUUM during the wait. */
	scan_shard_range(shard->filter, COMMITTED_OR_OWN, 0, -1);
	if (TransactionIdIsValid(conflicting_xid))
		XactLockTableWait(conflicting_xid, NULL, NULL, XLTW_None);
	return false;
}

/* A sliding window's filter rows are a ring: a generation reuses the row of an expired one. */
static int64
get_target_part(const NamedFilter *filter, TimestampTz expires_at)
{
	int64 generation_length = filter->definition.generation_length;

	return generation_length > 0 ? expires_at / generation_length % LIVE_GENERATIONS : 0;
}

LockedRow *
find_target_row(const LockedShard *shard, TimestampTz expires_at)
{
	int64 part = get_target_part(shard->filter, expires_at);
	LockedRow *target = NULL;
	ListCell *cell;

	foreach (cell, shard->filter_rows)
	{
		LockedRow *row = lfirst(cell);

		if (row->tuple.part == part && (target == NULL || row->tuple.inserter))
			target = row;
	}
	return target;
}

/* Besides key rows, this accepts the further filter rows that version 0.1.0 appended. */
static bool
is_mergeable(const LockedShard *shard, const LockedRow *row, TimestampTz expires_at)
{
	if (row->tuple.inserter || row->tuple.expires_at != expires_at)
		return false;
	if (!shard->filter->reference.methods->counts_copies)
		return row->is_writable;
	if (row->tuple.part > 0)
		report_corruption(shard->filter,
						  psprintf("Shard %d has more than one filter row.", shard->number));
	return true;
}

ShardInput
collect_shard_input(const LockedShard *shard, TimestampTz expires_at, size_t extra_hash_count)
{
	const FilterDefinition *definition = &shard->filter->definition;
	int64 target_part = get_target_part(shard->filter, expires_at);
	size_t max_hash_count = list_length(shard->key_rows) + extra_hash_count;
	ShardInput input = {
		.filter_header = get_filter_header(shard->filter),
		.shard_count = definition->shard_count,
		.is_window = definition->generation_length > 0,
		.key_type = copy_key_type(CurrentMemoryContext, get_key_type_name(shard->filter->key_type)),
		.hashes = palloc_extended(max_hash_count * sizeof(uint64), MCXT_ALLOC_HUGE),
		.copies = palloc_extended(max_hash_count * sizeof(int64), MCXT_ALLOC_HUGE),
	};
	ListCell *cell;

	foreach (cell, shard->filter_rows)
	{
		LockedRow *row = lfirst(cell);

		if (row->tuple.value && row->tuple.part == target_part)
			input.stored_value = row->tuple.value;
		else if (is_mergeable(shard, row, expires_at))
			input.other_values = lappend(input.other_values, row->tuple.value);
	}
	foreach (cell, shard->key_rows)
	{
		LockedRow *row = lfirst(cell);

		if (is_mergeable(shard, row, expires_at))
			append_input_hash(
				&input, decode_key_part(row->tuple.part, shard->number, definition->shard_count),
				row->tuple.copies);
	}
	return input;
}

static void
delete_locked_row(const LockedShard *shard, LockedRow *row)
{
	Assert(row->is_writable);
	simple_heap_delete(shard->filter->table, &row->tuple.tid);
	row->is_deleted = true;
}

bool
compact_shard(LockedShard *shard, TimestampTz expires_at, const ShardInput *input,
			  NamedKeys changed_keys)
{
	LockedRow *target = find_target_row(shard, expires_at);
	ShardTuple new_row = {
		.shard = shard->number,
		.part = get_target_part(shard->filter, expires_at),
		.value = shard->filter->reference.methods->build_shard(input),
		.changed_keys = changed_keys,

		/* The target expires later than the new keys only if the clock has gone backward. */
		.expires_at = target ? Max(target->tuple.expires_at, expires_at) : expires_at,
	};
	ListCell *cell;

	Assert(target == NULL || !target->tuple.inserter);
	if (new_row.value == NULL)
		return false;
	if (target)
		update_row(shard->filter, &target->tuple.tid, &new_row);
	else
		insert_row(shard->filter, &new_row);

	foreach (cell, shard->filter_rows)
		if (lfirst(cell) != target && is_mergeable(shard, lfirst(cell), expires_at))
			delete_locked_row(shard, lfirst(cell));
	foreach (cell, shard->key_rows)
	{
		LockedRow *row = lfirst(cell);

		if (is_mergeable(shard, row, expires_at) ||
			(row->is_writable && row->tuple.expires_at <= shard->time))
			delete_locked_row(shard, row);
	}
	return true;
}

void
lock_for_bulk_write(const NamedFilter *filter)
{
	/* An object lock conflicts with no relation lock, so VACUUM continues. */
	LockDatabaseObject(RelationRelationId, filter->reference.table, PART_COLUMN, ExclusiveLock);
}
