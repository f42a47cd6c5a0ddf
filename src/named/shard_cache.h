/*
 * In-memory copies of named filters, for statements that probe many keys.
 *
 * All call sites that read one filter with equal snapshots share one cache.  Together, the
 * caches of a backend take at most the larger of work_mem and maintenance_work_mem.  Of a filter
 * row that does not fit, a cache keeps the TID, which still saves the index lookup.
 */
#ifndef BLOOMFILTER_NAMED_SHARD_CACHE_H
#define BLOOMFILTER_NAMED_SHARD_CACHE_H

#include "named/shard_table.h"

#include "lib/ilist.h"

typedef struct ShardCache
{
	dlist_node lru_node;
	MemoryContext context;
	uint64 created_at; /* both on a counter of cache lookups */
	uint64 used_at;
	size_t probe_count; /* for the caller, to decide when to load */

	/* All that the visible rows, and the right to read them, depend on. */
	Oid table;
	bool is_invalidated;
	const NamedFilterMethods *methods;
	Oid user;
	SubTransactionId subtransaction;
	SnapshotData snapshot;

	/* Set by load_shard_cache(). */
	KeyType key_type; /* NULL until then */
	uint32 shard_count;
	int32 cached_shard_count; /* the shards below this are cached */
	int64 generation_length;
	struct CachedRow **filter_rows;
	bool lacks_values;				/* of some filter rows, it has only the TID */
	const uint8 *example_shard;		/* a cached value with one layer, for prefetch_hash() */
	struct key_rows_hash *key_rows; /* NULL if there are none */
} ShardCache;

/* The cache for the active snapshot, which may be new.  It is valid until the next call. */
extern ShardCache *get_shard_cache(FilterReference reference);

extern void load_shard_cache(ShardCache *cache, NamedFilter *filter, ToastReader *reader);

/*
 * These start the cache misses of count_cached_hash(), so that they overlap.  If lacks_values,
 * the second reads what the first has fetched.
 */
extern void prefetch_cached_row(const ShardCache *cache, uint64 hash);
extern void prefetch_cached_hash(const ShardCache *cache, uint64 hash);

/* As count_stored_hash(), for a shard that is cached. */
extern int64 count_cached_hash(const ShardCache *cache, ToastReader *reader, int32 shard,
							   uint64 hash, TimestampTz time);

#endif
