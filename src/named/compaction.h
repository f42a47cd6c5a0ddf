/*
 * The latest state of one shard, as a writer sees it under the shard's lock, and compaction:
 * rewriting a filter row so that it includes the shard's key rows.
 */
#ifndef BLOOMFILTER_NAMED_COMPACTION_H
#define BLOOMFILTER_NAMED_COMPACTION_H

#include "named/shard_table.h"

typedef struct LockedRow
{
	ShardTuple tuple;	 /* its value is a detoasted copy, or NULL if in progress or expired */
	bool is_writable;	 /* it can be updated or deleted without waiting or failing to serialize */
	bool is_hidden;		 /* committed, but invisible to the transaction's snapshot */
	bool is_deleted;	 /* by this writer */
	bool is_update_free; /* an update would not enlarge the table with a dead version */
	TransactionId xmin;
} LockedRow;

typedef struct LockedShard
{
	NamedFilter *filter;
	int32 number;
	TimestampTz time; /* from get_filter_time() */
	List *filter_rows;
	List *key_rows;				/* those read so far, in order of part */
	LockedRow *highest_key_row; /* if the scan for filter rows fetched it */
	bool is_scan_resumable;
	bool has_all_key_rows;
	bool has_hidden_row;
	List *running_xids; /* the inserters and deleters of the rows */
} LockedShard;

/*
 * Takes the shard's lock, and reads its filter rows.  With expects_compaction, the same index scan
 * goes on to the key rows.  That saves a descent, but examines all of the shard's index entries.
 */
extern void lock_and_read_shard(LockedShard *shard, NamedFilter *filter, int32 number,
								bool expects_compaction);

/* Either the first of these once, or the second for keys in ascending order. */
extern void read_all_key_rows(LockedShard *shard);
extern void read_rows_of_key(LockedShard *shard, int64 part);

/*
 * Ends the reading.  Returns true if the rows are a consistent state and conflicting_xid is
 * invalid.  Otherwise it unlocks the shard and waits for that transaction; the caller retries.
 */
extern bool validate_shard_read(LockedShard *shard, TransactionId conflicting_xid);

/* The filter row that stores keys with this expiry, or NULL.  Prefers a version in progress. */
extern LockedRow *find_target_row(const LockedShard *shard, TimestampTz expires_at);

/*
 * Returns an input for build_shard() that holds the target row and the rows that compaction
 * would merge into it, with space for extra_hash_count further hashes.
 */
extern ShardInput collect_shard_input(const LockedShard *shard, TimestampTz expires_at,
									  size_t extra_hash_count);

static inline void
append_input_hash(ShardInput *input, uint64 hash, int64 copies)
{
	input->hashes[input->hash_count] = hash;
	input->copies[input->hash_count++] = copies;
}

/*
 * Writes the target row, and deletes the rows that were merged or have expired.  Returns false,
 * having written nothing, if the shard is full.
 */
extern bool compact_shard(LockedShard *shard, TimestampTz expires_at, const ShardInput *input,
						  NamedKeys changed_keys);

/* Serializes the transactions whose versions name no key, so that they cannot deadlock. */
extern void lock_for_bulk_write(const NamedFilter *filter);

#endif
