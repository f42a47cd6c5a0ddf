#include "named/shard_table.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "key/key_type.h"

#define SCAN_KEY_COUNT 3

FilterReference
get_filter_argument(FunctionCallInfo fcinfo, int index, const NamedFilterMethods *methods)
{
	if (PG_ARGISNULL(index))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the name of a filter cannot be NULL"),
				errhint("Pass the name that was passed to %s.", methods->reserve_function));
	return (FilterReference){PG_GETARG_OID(index), methods, fcinfo->flinfo->fn_oid};
}

static void
check_privileges(Relation table, FilterAccess access)
{
	AclMode required = access == ACCESS_READ ? ACL_SELECT : ACL_SELECT | ACL_INSERT | ACL_UPDATE;

	if (pg_class_aclmask(RelationGetRelid(table), GetUserId(), required, ACLMASK_ALL) != required)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for filter \"%s\"", RelationGetRelationName(table)),
				errhint("This call requires %s on the table.",
						access == ACCESS_READ ? "SELECT" : "SELECT, INSERT and UPDATE"));
	if (table->rd_rel->relrowsecurity)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("filter \"%s\" has row-level security", RelationGetRelationName(table)),
				errdetail("A hidden row would cause false negatives."),
				errhint("Disable row-level security on the table, and use GRANT."));
}

static void
check_writable(Relation table, const FilterDefinition *definition)
{
	if (!RelationUsesLocalBuffers(table))
		PreventCommandIfReadOnly("a change to a named filter");
	PreventCommandIfParallelMode("a change to a named filter");
	if (definition->write_error_detail)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change filter \"%s\"", RelationGetRelationName(table)),
				errdetail_internal("%s", definition->write_error_detail),
				errhint("Undo that change to the table. To shrink a filter, use VACUUM FULL: "
						"pg_repack adds a trigger."));
	CheckCmdReplicaIdentity(table, CMD_UPDATE);
	CheckCmdReplicaIdentity(table, CMD_DELETE);
}

void
open_named_filter(NamedFilter *filter, FilterReference reference, FilterAccess access)
{
	LOCKMODE lock_mode = access == ACCESS_READ ? AccessShareLock : RowExclusiveLock;
	Relation table = try_relation_open(reference.table, lock_mode);

	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("filter with OID %u does not exist", reference.table),
				errhint("Create one with %s.", reference.methods->reserve_function));
	if (access != ACCESS_CREATE)
		check_privileges(table, access);
	if (RELATION_IS_OTHER_TEMP(table))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary tables of other sessions"));
	if (!RelationIsPermanent(table) && RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary or unlogged relations during recovery"));

	*filter = (NamedFilter){
		.reference = reference,
		.definition = get_filter_definition(table, reference),
		.table = table,
		.scan_context = CurrentMemoryContext,
	};
	if (access != ACCESS_READ)
		check_writable(table, &filter->definition);
	filter->primary_key = index_open(filter->definition.primary_key, lock_mode);
	if (ReindexIsProcessingIndex(filter->definition.primary_key))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access filter \"%s\" while it is being reindexed",
					   RelationGetRelationName(table)));

	PushCopiedSnapshot(access == ACCESS_READ && ActiveSnapshotSet() ? GetActiveSnapshot()
																	: GetTransactionSnapshot());
	filter->snapshot = GetActiveSnapshot();
	InitDirtySnapshot(filter->dirty_snapshot);
	filter->slot = table_slot_create(table, NULL);
	filter->scan = begin_index_scan(table, filter->primary_key, SnapshotAny, SCAN_KEY_COUNT, 0);
}

void
close_named_filter(NamedFilter *filter)
{
	index_endscan(filter->scan);
	ExecDropSingleTupleTableSlot(filter->slot);
	PopActiveSnapshot();
	index_close(filter->primary_key, NoLock);
	relation_close(filter->table, NoLock);
}

void
report_corruption(const NamedFilter *filter, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("named filter \"%s\" is corrupted", RelationGetRelationName(filter->table)),
			errdetail_internal("%s", detail),
			errhint("Undo the change to its table, or TRUNCATE it and add its keys again."));
}

void
report_serialization_failure(const NamedFilter *filter)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to a concurrent change to filter \"%s\"",
				   RelationGetRelationName(filter->table)),
			errhint("Retry the transaction."));
}

const ByteSource *
open_shard_value(const NamedFilter *filter, ToastReader *reader, struct varlena *value,
				 size_t probe_count)
{
	const ByteSource *source = open_value(reader, PointerGetDatum(value), probe_count);
	KeyType key_type = get_source_key_type(source);

	if (!are_key_types_equal(key_type, filter->key_type) &&
		!are_key_type_names_equal(key_type, filter->key_type))
		report_corruption(filter, psprintf("A shard has key type \"%s\", expected \"%s\".",
										   get_key_type_name(key_type),
										   get_key_type_name(filter->key_type)));
	return source;
}

static void
start_scan(NamedFilter *filter, Visibility visibility, ScanKey keys, ScanDirection direction)
{
	const Snapshot snapshots[] = {
		[VISIBLE_TO_SNAPSHOT] = filter->snapshot,
		[VISIBLE_WITHOUT_PREDICATE_LOCKS] = SnapshotAny,
		[COMMITTED_OR_OWN] = SnapshotSelf,
		[COMMITTED_OR_IN_PROGRESS] = &filter->dirty_snapshot,
		[COMMITTED_AFTER_SNAPSHOT] = SnapshotAny,
	};

	/* The slot's pin would prevent pruning of its page. */
	ExecClearTuple(filter->slot);
	filter->visibility = visibility;
	filter->direction = direction;
	filter->scan->xs_snapshot = snapshots[visibility];
	index_rescan(filter->scan, keys, SCAN_KEY_COUNT, NULL, 0);
}

void
scan_shard_range(NamedFilter *filter, Visibility visibility, int32 first_shard, int32 last_shard)
{
	ScanKeyData keys[SCAN_KEY_COUNT];

	ScanKeyInit(&keys[0], SHARD_COLUMN, BTGreaterEqualStrategyNumber, F_INT4GE,
				Int32GetDatum(first_shard));
	ScanKeyInit(&keys[1], SHARD_COLUMN, BTLessEqualStrategyNumber, F_INT4LE,
				Int32GetDatum(last_shard));

	/* An index scan has a fixed number of keys, and the B-tree discards a redundant one. */
	keys[2] = keys[1];
	start_scan(filter, visibility, keys, ForwardScanDirection);
}

static void
scan_parts(NamedFilter *filter, Visibility visibility, int32 shard, int64 first_part,
		   int64 last_part, ScanDirection direction)
{
	ScanKeyData keys[SCAN_KEY_COUNT];

	ScanKeyInit(&keys[0], SHARD_COLUMN, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(shard));
	ScanKeyInit(&keys[1], PART_COLUMN, BTGreaterEqualStrategyNumber, F_INT8GE,
				Int64GetDatum(first_part));
	ScanKeyInit(&keys[2], PART_COLUMN, BTLessEqualStrategyNumber, F_INT8LE,
				Int64GetDatum(last_part));
	start_scan(filter, visibility, keys, direction);
}

void
scan_shard_backward(NamedFilter *filter, Visibility visibility, int32 shard, int64 min_part,
					int64 max_part)
{
	scan_parts(filter, visibility, shard, min_part, max_part, BackwardScanDirection);
}

void
scan_key_rows(NamedFilter *filter, Visibility visibility, int32 shard, int64 part)
{
	Assert(part < 0);
	scan_parts(filter, visibility, shard, part, part | SLOT_MASK, ForwardScanDirection);
}

bool
is_fetched_row_visible(const NamedFilter *filter)
{
	return table_tuple_satisfies_snapshot(filter->table, filter->slot, filter->snapshot);
}

/* The conditions that the scan's snapshot does not check. */
static bool
is_fetched_row_selected(const NamedFilter *filter)
{
	if (filter->visibility != COMMITTED_AFTER_SNAPSHOT)
		return filter->visibility != VISIBLE_WITHOUT_PREDICATE_LOCKS ||
			   is_fetched_row_visible(filter);

	TransactionId xmin =
		HeapTupleHeaderGetXmin(((HeapTupleTableSlot *) filter->slot)->tuple->t_data);

	return XidInMVCCSnapshot(xmin, filter->snapshot) && TransactionIdDidCommit(xmin);
}

/*
 * Reads last_key or copies, and returns false for NULL.  A table that 0.1.0 created has neither
 * column, and stores the number as the only element of `source`.
 */
static bool
read_number(const TupleTableSlot *slot, AttrNumber column, int64 *number)
{
	int subscript = 1;
	bool is_null = true;

	if (column && !slot->tts_isnull[column - 1])
	{
		*number = DatumGetInt64(slot->tts_values[column - 1]);
		return true;
	}
	if (slot->tts_isnull[SOURCE_COLUMN - 1])
		return false;

	Datum element = array_get_element(slot->tts_values[SOURCE_COLUMN - 1], 1, &subscript, -1, -1,
									  false, TYPALIGN_INT, &is_null);

	if (!is_null)
		*number = DatumGetInt64(
			DirectFunctionCall1(int8in, CStringGetDatum(TextDatumGetCString(element))));
	return !is_null;
}

static void
deform_row(const NamedFilter *filter, ShardTuple *row)
{
	const FilterDefinition *definition = &filter->definition;
	TupleTableSlot *slot = filter->slot;
	NamedKeys *keys = &row->changed_keys;

	slot_getallattrs(slot);
	*row = (ShardTuple){
		.tid = slot->tts_tid,
		.shard = DatumGetInt32(slot->tts_values[SHARD_COLUMN - 1]),
		.part = DatumGetInt64(slot->tts_values[PART_COLUMN - 1]),
		.copies = 1,
		.expires_at = DT_NOEND,
	};
	if (row->shard < METADATA_SHARD)
		return;
	if (definition->expiry_column && !slot->tts_isnull[definition->expiry_column - 1])
		row->expires_at = DatumGetTimestampTz(slot->tts_values[definition->expiry_column - 1]);
	if (row->part >= 0)
	{
		if (slot->tts_isnull[FILTER_COLUMN - 1])
			report_corruption(filter, psprintf("Shard %d has a NULL filter.", row->shard));
		row->value = (struct varlena *) DatumGetPointer(slot->tts_values[FILTER_COLUMN - 1]);
		if (read_number(slot, definition->last_key_column, &keys->parts[0]))
			keys->count = 1 + (definition->copies_column &&
							   read_number(slot, definition->copies_column, &keys->parts[1]));
	}
	else if (filter->reference.methods->counts_copies &&
			 !read_number(slot, definition->copies_column, &row->copies))
		report_corruption(filter, psprintf("A key row of shard %d has NULL copies.", row->shard));
}

bool
fetch_next_row(NamedFilter *filter, ShardTuple *row)
{
	MemoryContext old_context = MemoryContextSwitchTo(filter->scan_context);
	bool is_found = false;

	while (!is_found && index_getnext_slot(filter->scan, filter->direction, filter->slot))
	{
		CHECK_FOR_INTERRUPTS();
		is_found = is_fetched_row_selected(filter);
	}
	MemoryContextSwitchTo(old_context);
	if (!is_found)
		return false;

	deform_row(filter, row);
	if (filter->visibility == COMMITTED_OR_IN_PROGRESS)
	{
		row->inserter = filter->dirty_snapshot.xmin;
		row->deleter = filter->dirty_snapshot.xmax;
	}
	return true;
}

int64
count_stored_hash(NamedFilter *filter, Visibility visibility, ToastReader *reader, uint64 hash,
				  TimestampTz time)
{
	const NamedFilterMethods *methods = filter->reference.methods;
	int32 shard = get_hash_shard(hash, filter->definition.shard_count);
	int64 part = encode_key_part(hash, shard, filter->definition.shard_count);
	int64 count = 0;
	ShardTuple row;

	scan_shard_backward(filter, visibility, shard, 0, PG_INT64_MAX);
	for (bool is_done = false; !is_done && fetch_next_row(filter, &row);
		 is_done = is_last_filter_row(&row))
		if (row.expires_at > time)
			count +=
				(int64) methods->count_hash(open_shard_value(filter, reader, row.value, 1), hash);
	if (count > 0 && !methods->counts_copies)
		return count;
	scan_key_rows(filter, visibility, shard, part);
	while (fetch_next_row(filter, &row))
		if (row.expires_at > time)
			count += row.copies;
	return count;
}

bool
has_key_changed_since_snapshot(NamedFilter *filter, int32 shard, int64 part)
{
	ShardTuple row;

	scan_shard_backward(filter, COMMITTED_AFTER_SNAPSHOT, shard, 0, PG_INT64_MAX);
	while (fetch_next_row(filter, &row))
		if (may_have_changed_key(&row, part))
			return true;
	scan_key_rows(filter, COMMITTED_AFTER_SNAPSHOT, shard, part);
	return fetch_next_row(filter, &row);
}

/* The lock tag is that of a tuple with an offset that no heap tuple has. */
static ItemPointer
set_shard_tid(ItemPointer tid, int32 shard)
{
	ItemPointerSet(tid, (BlockNumber) (shard - METADATA_SHARD), MaxOffsetNumber);
	return tid;
}

void
lock_shard(const NamedFilter *filter, int32 shard)
{
	LockTuple(filter->table, set_shard_tid(&(ItemPointerData){0}, shard), ExclusiveLock);
}

void
unlock_shard(const NamedFilter *filter, int32 shard)
{
	UnlockTuple(filter->table, set_shard_tid(&(ItemPointerData){0}, shard), ExclusiveLock);
}

/* The inverse of read_number(). */
static void
write_number(Datum *values, bool *nulls, AttrNumber column, int64 number)
{
	Datum datum = Int64GetDatum(number);

	if (column == InvalidAttrNumber)
	{
		Datum element = CStringGetTextDatum(psprintf(INT64_FORMAT, number));

		datum = PointerGetDatum(construct_array(&element, 1, TEXTOID, -1, false, TYPALIGN_INT));
		column = SOURCE_COLUMN;
	}
	values[column - 1] = datum;
	nulls[column - 1] = false;
}

static HeapTuple
form_tuple(const NamedFilter *filter, const ShardTuple *row)
{
	const FilterDefinition *definition = &filter->definition;
	TupleDesc descriptor = RelationGetDescr(filter->table);
	Datum *values = palloc0(descriptor->natts * sizeof(Datum));
	bool *nulls = memset(palloc(descriptor->natts), true, descriptor->natts);
	struct varlena *value = row->value;

	if (value == NULL && TupleDescAttr(descriptor, FILTER_COLUMN - 1)->attnotnull)
		value = definition->empty_value;
	values[SHARD_COLUMN - 1] = Int32GetDatum(row->shard);
	values[PART_COLUMN - 1] = Int64GetDatum(row->part);
	values[FILTER_COLUMN - 1] = PointerGetDatum(value);
	memset(nulls, false, value ? FILTER_COLUMN : PART_COLUMN);
	for (int i = 0; i < row->changed_keys.count; i++)
		write_number(values, nulls,
					 i == 0 ? definition->last_key_column : definition->copies_column,
					 row->changed_keys.parts[i]);
	if (row->part < 0 && filter->reference.methods->counts_copies)
		write_number(values, nulls, definition->copies_column, row->copies);
	if (definition->expiry_column && row->expires_at != DT_NOEND)
		write_number(values, nulls, definition->expiry_column, row->expires_at);
	return heap_form_tuple(descriptor, values, nulls);
}

/* A new version is unique already, and a uniqueness check would visit each dead version. */
static void
insert_index_entries(const NamedFilter *filter, const ShardTuple *row, ItemPointer tid,
					 bool is_new_version)
{
	Datum values[] = {Int32GetDatum(row->shard), Int64GetDatum(row->part)};
	bool nulls[lengthof(values)] = {false};
	ListCell *cell;

	foreach (cell, RelationGetIndexList(filter->table))
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		if (index->rd_index->indisready)
			index_insert(index, values, nulls, tid, filter->table,
						 is_new_version ? UNIQUE_CHECK_NO : UNIQUE_CHECK_YES, is_new_version, NULL);
		index_close(index, NoLock);
	}
}

void
insert_row(const NamedFilter *filter, const ShardTuple *row)
{
	HeapTuple tuple = form_tuple(filter, row);

	simple_heap_insert(filter->table, tuple);
	insert_index_entries(filter, row, &tuple->t_self, false);
}

void
update_row(const NamedFilter *filter, ItemPointer old_tid, const ShardTuple *row)
{
	HeapTuple tuple = form_tuple(filter, row);

	update_heap_tuple(filter->table, old_tid, tuple);
	if (!HeapTupleIsHeapOnly(tuple))
		insert_index_entries(filter, row, &tuple->t_self, true);
}
