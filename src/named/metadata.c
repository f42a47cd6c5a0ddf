#include "named/metadata.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "key/key_type.h"

/* The low 32 bits of a metadata row's part are the shard count, and the rest a sequence number. */
#define SEQUENCE_STEP (INT64CONST(1) << 32)

typedef struct MetadataSummary
{
	bool has_row;		  /* committed, or inserted by this transaction */
	bool has_visible_row; /* to the filter's snapshot */
	int64 next_part;
	TransactionId conflicting_xid; /* is inserting a row with another key type */
} MetadataSummary;

static KeyType
get_value_key_type(const struct varlena *value)
{
	return (KeyType) VARDATA_ANY(value) + sizeof(FilterHeader);
}

/* The filter's empty value, with a key type. */
static struct varlena *
build_metadata_value(const NamedFilter *filter, KeyType key_type)
{
	const struct varlena *empty_value = filter->definition.empty_value;
	size_t body_offset = VARHDRSZ + get_body_offset(get_filter_header(filter));
	size_t body_size = VARSIZE(empty_value) - body_offset;
	size_t type_size = get_key_type_size(key_type);
	size_t size = VARHDRSZ + sizeof(FilterHeader) + type_size + body_size;
	struct varlena *value = palloc(size);
	FilterHeader *header = (FilterHeader *) value->vl_dat;

	SET_VARSIZE(value, size);
	*header = *get_filter_header(filter);
	header->key_type_size = (uint16) type_size;
	memcpy(header + 1, key_type, type_size);
	memcpy((char *) value + size - body_size, (const char *) empty_value + body_offset, body_size);
	return value;
}

/* Rows below METADATA_SHARD record the columns that bf_track of version 0.1.0 followed. */
static void
report_tracked_filter(const NamedFilter *filter)
{
	const char *name = RelationGetRelationName(filter->table);
	const char *schema = get_namespace_name(RelationGetNamespace(filter->table));

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("named filter \"%s\" no longer follows the column that it tracked", name),
			errdetail("Filter indexes have replaced bf_track."),
			errhint("Run CREATE INDEX ... USING bloomfilter on that column, and probe the index. "
					"To keep the stored keys as a plain named filter, run: "
					"DELETE FROM %s WHERE shard < -1",
					quote_qualified_identifier(schema, name)));
}

/* Returns the row's key type, which is valid until the next row is fetched. */
static KeyType
validate_metadata_row(const NamedFilter *filter, const ShardTuple *row)
{
	if (row->shard < METADATA_SHARD)
		report_tracked_filter(filter);
	if (row->part < 0 || row->part % SEQUENCE_STEP != filter->definition.shard_count)
		report_corruption(filter, psprintf("Its rows were written for %d shards, expected %u.",
										   (int32) row->part, filter->definition.shard_count));

	struct varlena *value = pg_detoast_datum_packed(row->value);
	const FilterHeader *header = (const FilterHeader *) VARDATA_ANY(value);
	const FilterHeader *expected = get_filter_header(filter);

	if (header->capacity != expected->capacity || header->rate != expected->rate ||
		memcmp(header->parameters, expected->parameters, sizeof(header->parameters)) != 0)
		report_corruption(filter, "Its rows were written with other options than its table has.");
	if (!is_key_type_set(get_value_key_type(value)))
		report_corruption(filter, "Its metadata row has no key type.");
	return get_value_key_type(value);
}

/* Sets filter->key_type.  If new_key_type is set, also examines the rows that are in progress. */
static MetadataSummary
scan_metadata(NamedFilter *filter, KeyType new_key_type)
{
	MetadataSummary summary = {.next_part = filter->definition.shard_count};
	ShardTuple row;

	filter->key_type = get_value_key_type(filter->definition.empty_value);
	scan_shard_range(filter,
					 is_key_type_set(new_key_type) ? COMMITTED_OR_IN_PROGRESS : COMMITTED_OR_OWN,
					 PG_INT32_MIN, METADATA_SHARD);
	while (fetch_next_row(filter, &row))
	{
		KeyType key_type = validate_metadata_row(filter, &row);

		summary.next_part = row.part + SEQUENCE_STEP;
		if (row.inserter)
		{
			if (!are_key_types_equal(key_type, new_key_type))
				summary.conflicting_xid = row.inserter;
			continue;
		}
		if (summary.has_row && !are_key_type_names_equal(key_type, filter->key_type))
			report_corruption(filter, "Its metadata rows have different key types.");
		filter->key_type = copy_key_type(CurrentMemoryContext, key_type);
		summary.has_row = true;
		summary.has_visible_row |= is_fetched_row_visible(filter);
	}
	return summary;
}

/* The transaction that last changed the table's definition or storage. */
static TransactionId
get_last_ddl_xid(Relation table)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(table));

	TransactionId xid = HeapTupleHeaderGetXmin(tuple->t_data);

	ReleaseSysCache(tuple);
	return xid;
}

/* TRUNCATE and table rewrites are not MVCC-safe: an older snapshot finds the table empty. */
static MetadataSummary
advance_snapshot_past_rewrite(NamedFilter *filter, MetadataSummary summary)
{
	TransactionId xid = get_last_ddl_xid(filter->table);

	if (TransactionIdIsCurrentTransactionId(xid))
	{
		filter->snapshot->curcid = GetCurrentCommandId(false);
		summary = scan_metadata(filter, NO_KEY_TYPE);
		if (summary.has_visible_row)
			return summary;
	}
	else if (!XidInMVCCSnapshot(xid, filter->snapshot))
		return summary;

	if (IsolationUsesXactSnapshot() || IsInParallelMode())
		report_serialization_failure(filter);
	PopActiveSnapshot();
	PushCopiedSnapshot(GetTransactionSnapshot());
	filter->snapshot = GetActiveSnapshot();
	return scan_metadata(filter, NO_KEY_TYPE);
}

bool
read_metadata(NamedFilter *filter)
{
	MetadataSummary summary = scan_metadata(filter, NO_KEY_TYPE);
	ShardTuple row;

	if (summary.has_row && !summary.has_visible_row)
		summary = advance_snapshot_past_rewrite(filter, summary);
	if (summary.has_visible_row)
		return true;
	scan_shard_range(filter, VISIBLE_WITHOUT_PREDICATE_LOCKS, 0, PG_INT32_MAX);
	if (fetch_next_row(filter, &row))
		report_corruption(filter, "It has shards but no metadata row.");
	return false;
}

bool
try_store_key_type(NamedFilter *filter, KeyType key_type)
{
	KeyType old_key_type = filter->key_type;
	MetadataSummary summary;

	for (;;)
	{
		lock_shard(filter, METADATA_SHARD);
		summary = scan_metadata(filter, key_type);
		if (!summary.conflicting_xid)
			break;
		unlock_shard(filter, METADATA_SHARD);
		XactLockTableWait(summary.conflicting_xid, NULL, NULL, XLTW_None);
	}

	bool is_current = are_key_types_equal(filter->key_type, old_key_type);

	/* Under READ COMMITTED, each snapshot that sees the new keys also sees a committed row. */
	bool is_stored = are_key_types_equal(filter->key_type, key_type) &&
					 (IsolationUsesXactSnapshot() ? summary.has_visible_row : summary.has_row);

	if (is_current)
		filter->key_type = key_type;
	if (is_current && !is_stored)
		insert_row(filter, &(ShardTuple){.shard = METADATA_SHARD,
										 .part = summary.next_part,
										 .value = build_metadata_value(filter, filter->key_type),
										 .expires_at = DT_NOEND});
	unlock_shard(filter, METADATA_SHARD);
	return is_current;
}
