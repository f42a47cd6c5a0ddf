#include "named/shard_cache.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/buf_internals.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/bloom/layout.h"

#define MAX_CACHES 32
#define MIN_ALIGNED_BYTES (SHARD_BYTES / 2)
#define MAX_BLOCK_BYTES ((size_t) 4 << 20)

typedef struct CachedRow
{
	struct CachedRow *next;
	TimestampTz expires_at;
	ItemPointerData tid;
	bool has_value; /* it follows this struct */

	/* Where the value was when it was loaded.  These are only hints. */
	uint16 value_offset;
	Buffer buffer;
} CachedRow;

/* The sum of one key's rows. */
typedef struct CachedKey
{
	uint64 hash;
	int64 copies;
	TimestampTz expires_at;
	char status;
} CachedKey;

#define SH_PREFIX key_rows
#define SH_ELEMENT_TYPE CachedKey
#define SH_KEY_TYPE uint64
#define SH_KEY hash
#define SH_HASH_KEY(table, key) ((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Rows are packed into large blocks, without the rounding and headers of palloc. */
typedef struct CacheLoader
{
	ShardCache *cache;
	const BufferHeapTupleTableSlot *slot; /* holds the row being loaded */
	size_t free_bytes;					  /* of the memory limit */
	char *block;
	size_t block_free_bytes;
} CacheLoader;

/* Most recently used first.  The caches end with the transaction. */
static dlist_head caches = DLIST_STATIC_INIT(caches);
static int cache_count;
static uint64 lookup_count;

void
invalidate_named_filter(Oid relation)
{
	dlist_iter iterator;

	invalidate_definitions(relation);

	/* A cache may be in use, so it is only made unreachable. */
	dlist_foreach (iterator, &caches)
	{
		ShardCache *cache = dlist_container(ShardCache, lru_node, iterator.cur);

		cache->is_invalidated |= !OidIsValid(relation) || cache->table == relation;
	}
}

static inline bool
are_xids_equal(const TransactionId *a, const TransactionId *b, size_t count)
{
	return count == 0 || memcmp(a, b, count * sizeof(TransactionId)) == 0;
}

/* After an overflow, a snapshot on a primary looks subtransactions up in pg_subtrans instead. */
static inline int32
get_subxid_count(const SnapshotData *snapshot)
{
	return snapshot->suboverflowed && !snapshot->takenDuringRecovery ? 0 : snapshot->subxcnt;
}

/* Equal counts do not imply equal lists: a transaction being prepared is listed twice. */
static inline bool
are_snapshots_equal(const SnapshotData *a, const SnapshotData *b)
{
	return a->curcid == b->curcid && a->xmin == b->xmin && a->xmax == b->xmax &&
		   a->xcnt == b->xcnt && are_xids_equal(a->xip, b->xip, a->xcnt) &&
		   get_subxid_count(a) == get_subxid_count(b) &&
		   are_xids_equal(a->subxip, b->subxip, get_subxid_count(a));
}

static TransactionId *
copy_xids(MemoryContext context, const TransactionId *xids, size_t count)
{
	size_t size = count * sizeof(TransactionId);

	return count > 0 ? memcpy(MemoryContextAlloc(context, size), xids, size) : NULL;
}

static void
unlink_cache(void *cache)
{
	dlist_delete(&((ShardCache *) cache)->lru_node);
	cache_count--;
}

static pg_noinline ShardCache *
create_cache(FilterReference reference, const SnapshotData *snapshot)
{
	if (cache_count == MAX_CACHES)
		MemoryContextDelete(dlist_tail_element(ShardCache, lru_node, &caches)->context);

	MemoryContext context =
		AllocSetContextCreate(TopTransactionContext, "bloomfilter shards", ALLOCSET_SMALL_SIZES);
	ShardCache *cache = MemoryContextAlloc(context, sizeof(ShardCache));
	MemoryContextCallback *callback = MemoryContextAlloc(context, sizeof(MemoryContextCallback));

	*cache = (ShardCache){
		.context = context,
		.created_at = lookup_count,
		.used_at = lookup_count,
		.table = reference.table,
		.methods = reference.methods,
		.user = GetUserId(),
		.subtransaction = GetCurrentSubTransactionId(),
		.snapshot = *snapshot,
	};
	cache->snapshot.xip = copy_xids(context, snapshot->xip, snapshot->xcnt);
	cache->snapshot.subxip = copy_xids(context, snapshot->subxip, get_subxid_count(snapshot));
	*callback = (MemoryContextCallback){.func = unlink_cache, .arg = cache};
	MemoryContextRegisterResetCallback(context, callback);
	dlist_push_head(&caches, &cache->lru_node);
	cache_count++;
	return cache;
}

ShardCache *
get_shard_cache(FilterReference reference)
{
	const SnapshotData *snapshot = GetActiveSnapshot();
	dlist_iter iterator;

	lookup_count++;
	dlist_foreach (iterator, &caches)
	{
		ShardCache *cache = dlist_container(ShardCache, lru_node, iterator.cur);

		/* A rollback hides this transaction's rows without changing any snapshot. */
		if (cache->table == reference.table && !cache->is_invalidated &&
			cache->methods == reference.methods && cache->user == GetUserId() &&
			are_snapshots_equal(&cache->snapshot, snapshot) &&
			SubTransactionIsActive(cache->subtransaction))
		{
			cache->used_at = lookup_count;
			dlist_move_head(&caches, &cache->lru_node);
			return cache;
		}
	}
	return create_cache(reference, snapshot);
}

/* Evicts the caches not used since new_cache was created.  Returns the memory left for it. */
static size_t
evict_idle_caches(const ShardCache *new_cache)
{
	size_t free_bytes = (size_t) Max(work_mem, maintenance_work_mem) * 1024;
	dlist_mutable_iter iterator;

	dlist_foreach_modify (iterator, &caches)
	{
		ShardCache *cache = dlist_container(ShardCache, lru_node, iterator.cur);

		if (cache->used_at < new_cache->created_at)
			MemoryContextDelete(cache->context);
		else
			free_bytes -= Min(free_bytes, MemoryContextMemAllocated(cache->context, false));
	}
	return free_bytes;
}

/* These two return false if the memory limit is reached. */
static bool
cache_filter_row(CacheLoader *loader, const ShardTuple *tuple)
{
	ShardCache *cache = loader->cache;
	size_t remaining_shards = cache->cached_shard_count - tuple->shard;
	size_t value_size = VARSIZE_ANY(tuple->value);

	/* Leave enough memory for the TIDs of the remaining shards, and a quarter more. */
	bool has_value = value_size + remaining_shards * sizeof(CachedRow) * 5 / 4 <=
					 loader->free_bytes + loader->block_free_bytes;
	size_t used_size = MAXALIGN(sizeof(CachedRow) + (has_value ? value_size : 0));

	/* Bit arrays end a value, so aligning its end to a cache line aligns their lines. */
	bool is_aligned = used_size >= MIN_ALIGNED_BYTES;
	size_t size = used_size + (is_aligned ? LINE_BYTES : 0);

	if (loader->block == NULL || size > loader->block_free_bytes)
	{
		size_t block_size =
			Max(size, Min(remaining_shards * size, Min(loader->free_bytes / 2, MAX_BLOCK_BYTES)));

		if (block_size > loader->free_bytes)
			return false;
		loader->block = host_alloc(cache->context, block_size);
		loader->block_free_bytes = block_size;
		loader->free_bytes -= block_size;
	}

	size_t padding = is_aligned ? -((uintptr_t) loader->block + used_size) % LINE_BYTES : 0;
	CachedRow *row = (CachedRow *) (loader->block + padding);

	*row = (CachedRow){
		.next = cache->filter_rows[tuple->shard],
		.expires_at = tuple->expires_at,
		.tid = tuple->tid,
		.has_value = has_value,
		.value_offset = (uint16) ((char *) tuple->value - BufferGetPage(loader->slot->buffer)),
		.buffer = loader->slot->buffer,
	};
	if (has_value)
		memcpy(row + 1, tuple->value, value_size);
	cache->filter_rows[tuple->shard] = row;
	cache->lacks_values |= !has_value;
	if (is_aligned && VARATT_IS_4B_U(row + 1) &&
		((FilterHeader *) VARDATA(row + 1))->layer_count == 1)
		cache->example_shard = (const uint8 *) VARDATA(row + 1);
	loader->block += padding + used_size;
	loader->block_free_bytes -= padding + used_size;
	return true;
}

static bool
cache_key_row(CacheLoader *loader, const ShardTuple *tuple)
{
	/* The table doubles when it is nearly full, and both arrays exist while it does. */
	const size_t bytes_per_key = 4 * sizeof(CachedKey);
	ShardCache *cache = loader->cache;
	bool is_found;

	if (loader->free_bytes < bytes_per_key)
		return false;
	loader->free_bytes -= bytes_per_key;
	if (cache->key_rows == NULL)
		cache->key_rows = key_rows_create(cache->context, 16, NULL);

	CachedKey *key = key_rows_insert(
		cache->key_rows, decode_key_part(tuple->part, tuple->shard, cache->shard_count), &is_found);

	key->copies = tuple->copies + (is_found ? key->copies : 0);
	key->expires_at = is_found ? Max(key->expires_at, tuple->expires_at) : tuple->expires_at;
	return true;
}

void
load_shard_cache(ShardCache *cache, NamedFilter *filter, ToastReader *reader)
{
	CacheLoader loader = {.cache = cache,
						  .slot = (BufferHeapTupleTableSlot *) filter->slot,
						  .free_bytes = evict_idle_caches(cache)};
	ShardTuple tuple;

	cache->shard_count = filter->definition.shard_count;
	cache->generation_length = filter->definition.generation_length;
	cache->cached_shard_count = (int32) Min(
		cache->shard_count, loader.free_bytes / (sizeof(CachedRow *) + sizeof(CachedRow)));
	cache->filter_rows =
		MemoryContextAllocExtended(cache->context, cache->cached_shard_count * sizeof(CachedRow *),
								   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	loader.free_bytes -= cache->cached_shard_count * sizeof(CachedRow *);
	cache->key_rows = NULL;

	scan_shard_range(filter, VISIBLE_TO_SNAPSHOT, 0, cache->cached_shard_count - 1);
	while (fetch_next_row(filter, &tuple))
	{
		if (tuple.value)
			open_shard_value(filter, reader, tuple.value, 1);
		if (!(tuple.value ? cache_filter_row(&loader, &tuple) : cache_key_row(&loader, &tuple)))
		{
			cache->cached_shard_count = tuple.shard;
			break;
		}
	}

	/* Last, so that a cache whose load was cancelled is not used. */
	cache->key_type = copy_key_type(cache->context, filter->key_type);
}

/* The active snapshot sees the tuple, so it has not been pruned. */
static pg_noinline int64
count_in_heap_tuple(const ShardCache *cache, ToastReader *reader, const CachedRow *row, uint64 hash)
{
	Relation table = table_open(cache->table, NoLock);
	BlockNumber block = ItemPointerGetBlockNumber(&row->tid);
	Buffer buffer = ReadRecentBuffer(table->rd_locator, MAIN_FORKNUM, block, row->buffer)
						? row->buffer
						: ReadBuffer(table, block);
	bool is_null;

	/* After this, the pin keeps the tuple in place. */
	LockBuffer(buffer, BUFFER_LOCK_SHARE);

	Page page = BufferGetPage(buffer);
	ItemId item = PageGetItemId(page, ItemPointerGetOffsetNumber(&row->tid));
	HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
						   .t_data = (HeapTupleHeader) PageGetItem(page, item)};

	Assert(ItemIdIsNormal(item));
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	Datum value = heap_getattr(&tuple, FILTER_COLUMN, RelationGetDescr(table), &is_null);
	int64 count = (int64) cache->methods->count_hash(open_value(reader, value, 1), hash);

	ReleaseBuffer(buffer);
	table_close(table, NoLock);
	return count;
}

static inline const CachedRow *
find_cached_row(const ShardCache *cache, uint64 hash)
{
	int32 shard = get_hash_shard(hash, cache->shard_count);

	return cache->key_type && shard < cache->cached_shard_count ? cache->filter_rows[shard] : NULL;
}

void
prefetch_cached_row(const ShardCache *cache, uint64 hash)
{
	__builtin_prefetch(find_cached_row(cache, hash));
}

void
prefetch_cached_hash(const ShardCache *cache, uint64 hash)
{
	const CachedRow *row = find_cached_row(cache, hash);

	if (row == NULL)
		return;

	const uint8 *value = (const uint8 *) (row + 1);

	/* The first test spares a cache that has all values a load from the row. */
	if (cache->lacks_values && !row->has_value)
	{
		if (!BufferIsLocal(row->buffer))
			__builtin_prefetch(GetBufferDescriptor(row->buffer - 1));
		__builtin_prefetch(BufferGetPage(row->buffer));
		value = (const uint8 *) BufferGetPage(row->buffer) + row->value_offset;
	}
	__builtin_prefetch(value - sizeof(CachedRow));
	__builtin_prefetch(value - sizeof(CachedRow) + LINE_BYTES);
	if (cache->example_shard && cache->methods->prefetch_hash)
		cache->methods->prefetch_hash(cache->example_shard, value + VARHDRSZ, hash);
}

int64
count_cached_hash(const ShardCache *cache, ToastReader *reader, int32 shard, uint64 hash,
				  TimestampTz time)
{
	const CachedKey *key = cache->key_rows ? key_rows_lookup(cache->key_rows, hash) : NULL;
	int64 count = key && key->expires_at > time ? key->copies : 0;

	Assert(shard < cache->cached_shard_count);
	for (const CachedRow *row = cache->filter_rows[shard]; row; row = row->next)
	{
		if (row->expires_at <= time)
			continue;
		count += likely(row->has_value) ? (int64) cache->methods->count_hash(
											  open_value(reader, PointerGetDatum(row + 1), 1), hash)
										: count_in_heap_tuple(cache, reader, row, hash);
	}
	return count;
}
