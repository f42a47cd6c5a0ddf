/*
 * An open named filter, and access to its rows.
 *
 * Rows are read and written without the executor, at a fraction of the cost of a query, so
 * this module makes the privilege checks that a query would make.
 */
#ifndef BLOOMFILTER_NAMED_SHARD_TABLE_H
#define BLOOMFILTER_NAMED_SHARD_TABLE_H

#include "named/definition.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "utils/timestamp.h"

#include "named/shard_map.h"

typedef enum FilterAccess
{
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_CREATE, /* to write to a table that the caller has just created */
} FilterAccess;

typedef enum Visibility
{
	VISIBLE_TO_SNAPSHOT,
	VISIBLE_WITHOUT_PREDICATE_LOCKS, /* the same rows; a writer must not conflict by page */
	COMMITTED_OR_OWN,
	COMMITTED_OR_IN_PROGRESS,
	COMMITTED_AFTER_SNAPSHOT, /* even if deleted since: the snapshot prevents their pruning */
} Visibility;

typedef struct NamedFilter
{
	FilterReference reference;
	FilterDefinition definition;
	Relation table;
	Relation primary_key;
	Snapshot snapshot; /* a private copy, which is active while the filter is open */
	KeyType key_type;  /* set by metadata.h */

	/* One scan at a time. */
	IndexScanDesc scan;
	MemoryContext scan_context; /* the B-tree allocates some scan state lazily */
	TupleTableSlot *slot;
	Visibility visibility;
	ScanDirection direction;
	SnapshotData dirty_snapshot;
} NamedFilter;

/* The keys that a version of a filter row changed, as parts.  With none, it may have changed any.
 */
#define MAX_NAMED_KEYS 2

typedef struct NamedKeys
{
	int count;
	int64 parts[MAX_NAMED_KEYS];
} NamedKeys;

typedef struct ShardTuple
{
	ItemPointerData tid;
	int32 shard;
	int64 part;
	struct varlena *value;	/* of a filter row; a scan's is valid until its next row */
	NamedKeys changed_keys; /* of a filter row */
	int64 copies;			/* of a key row */
	TimestampTz expires_at; /* DT_NOEND outside a sliding window */

	/* Set under COMMITTED_OR_IN_PROGRESS: other transactions that are in progress. */
	TransactionId inserter;
	TransactionId deleter;
} ShardTuple;

static inline bool
may_have_changed_key(const ShardTuple *filter_row, int64 part)
{
	for (int i = 0; i < filter_row->changed_keys.count; i++)
		if (filter_row->changed_keys.parts[i] == part)
			return true;
	return filter_row->changed_keys.count == 0;
}

/* Locks the table until the transaction ends, and checks its definition and the privileges. */
extern void open_named_filter(NamedFilter *filter, FilterReference reference, FilterAccess access);
extern void close_named_filter(NamedFilter *filter);

static inline const FilterHeader *
get_filter_header(const NamedFilter *filter)
{
	return (const FilterHeader *) VARDATA(filter->definition.empty_value);
}

/* A row is live if its expires_at is later than this. */
static inline TimestampTz
get_filter_time(int64 generation_length)
{
	return generation_length > 0 ? GetCurrentTimestamp() : 0;
}

extern void report_corruption(const NamedFilter *filter, const char *detail)
	__attribute__((noreturn));
extern void report_serialization_failure(const NamedFilter *filter) __attribute__((noreturn));

/* As open_value(), but raises an error unless the value has the filter's key type. */
extern const ByteSource *open_shard_value(const NamedFilter *filter, ToastReader *reader,
										  struct varlena *value, size_t probe_count);

/* Each of these replaces the previous scan.  These two return rows in primary key order. */
extern void scan_shard_range(NamedFilter *filter, Visibility visibility, int32 first_shard,
							 int32 last_shard);
extern void scan_key_rows(NamedFilter *filter, Visibility visibility, int32 shard, int64 part);

/*
 * Returns a shard's rows in descending order of part.  That usually finds the latest version of
 * a row before the dead ones, of which a long transaction leaves many, so a caller that needs
 * no key row stops at is_last_filter_row().
 */
extern void scan_shard_backward(NamedFilter *filter, Visibility visibility, int32 shard,
								int64 min_part, int64 max_part);

static inline bool
is_last_filter_row(const ShardTuple *row)
{
	return row->part == 0 && !row->inserter && !row->deleter;
}

extern bool fetch_next_row(NamedFilter *filter, ShardTuple *row);

/* Whether the filter's snapshot sees the row that was fetched last. */
extern bool is_fetched_row_visible(const NamedFilter *filter);

/* The entries that match the hash, in those rows of the snapshot that are live at `time`. */
extern int64 count_stored_hash(NamedFilter *filter, Visibility visibility, ToastReader *reader,
							   uint64 hash, TimestampTz time);

/* Whether a transaction that committed after the snapshot may have changed the key. */
extern bool has_key_changed_since_snapshot(NamedFilter *filter, int32 shard, int64 part);

/*
 * A writer holds this lock from reading a shard's rows to writing them.  It releases the lock
 * before it waits for another transaction.
 */
extern void lock_shard(const NamedFilter *filter, int32 shard);
extern void unlock_shard(const NamedFilter *filter, int32 shard);

/* The caller holds the shard's lock, and has seen no conflicting row or version. */
extern void insert_row(const NamedFilter *filter, const ShardTuple *row);
extern void update_row(const NamedFilter *filter, ItemPointer old_tid, const ShardTuple *row);

#endif
