#include "toast/value_cache.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "core/host.h"
#include "core/bloom/layout.h"

/*
 * The values of one size class, in approximate LRU order.  It can always hold one.  So that rows
 * can alternate among values cheaply, a pin or unpin leaves the list alone, and eviction reorders
 * it.
 */
typedef struct LruList
{
	dlist_head values;
	size_t bytes;
	double share_of_work_mem;
} LruList;

/* The index is kept this sparse, since a collision costs a branch misprediction. */
#define INDEX_SLOTS_PER_VALUE 4

typedef struct IndexEntry
{
	uint64 id;
	CachedValue *value;
	char status;
} IndexEntry;

#define SH_PREFIX value_index
#define SH_ELEMENT_TYPE IndexEntry
#define SH_KEY_TYPE uint64
#define SH_KEY id
#define SH_HASH_KEY(table, id) murmurhash32((uint32) ((id) ^ ((id) >> 32) * 31))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct ValueCache
{
	MemoryContext context;
	MemoryContextCallback reset_callback;
	value_index_hash *index; /* of this generation's values */
	List *toast_tables;
	uint64 clock;
	void *pending_buffer;
	LruList prefixes;
	LruList loaded;
	LruList oversized;
} ValueCache;

static ValueCache cache;

/* No backend has this xmin, so it ends a generation. */
#define EXPIRED_XMIN FrozenTransactionId

uint64 value_cache_epoch = 1;
CacheGeneration value_cache_generation = {.xmin = EXPIRED_XMIN};

static void
reset_cache(void *unused)
{
	cache = (ValueCache){0};
	value_cache_epoch++;
	value_cache_generation.xmin = EXPIRED_XMIN;
}

void
invalidate_value_cache(Oid relation)
{
	if (!OidIsValid(relation) || list_member_oid(cache.toast_tables, relation))
		value_cache_generation.xmin = EXPIRED_XMIN;
}

static void
create_cache(void)
{
	MemoryContext context = AllocSetContextCreate(
		TopTransactionContext, "bloomfilter stored values", ALLOCSET_DEFAULT_SIZES);

	cache = (ValueCache){
		.context = context,
		.reset_callback = {.func = reset_cache},
		.index = value_index_create(context, 8, NULL),
		.prefixes = {.share_of_work_mem = 0.25},
		.loaded = {.share_of_work_mem = 1},
	};
	MemoryContextRegisterResetCallback(context, &cache.reset_callback);
}

void
register_toast_table(varatt_external pointer)
{
	MemoryContext old_context = MemoryContextSwitchTo(cache.context);

	cache.toast_tables = list_append_unique_oid(cache.toast_tables, pointer.va_toastrelid);
	MemoryContextSwitchTo(old_context);
}

uint64
get_cache_clock(void)
{
	return cache.clock;
}

static inline uint64
get_value_id(varatt_external pointer)
{
	return (uint64) pointer.va_toastrelid << 32 | pointer.va_valueid;
}

static inline size_t
get_allocation_size(size_t bytes)
{
	return VARHDRSZ + bytes + LINE_BYTES;
}

static inline size_t
get_footprint(size_t bytes)
{
	size_t size = get_allocation_size(bytes);

	/* The allocator rounds small requests up to a power of two. */
	return 2 * sizeof(CachedValue) +
		   (size < ALLOCSET_SEPARATE_THRESHOLD ? pg_nextpower2_size_t(size) : size);
}

static inline bool
fits_budget(const LruList *lru_list, size_t bytes)
{
	return (double) bytes <= lru_list->share_of_work_mem * work_mem * 1024;
}

static LruList *
get_list_for_whole_value(const CachedValue *value)
{
	return fits_budget(&cache.loaded, get_footprint(value->source.size)) ? &cache.loaded
																		 : &cache.oversized;
}

static inline void
remove_from_lru(CachedValue *value)
{
	Assert(value->is_listed);
	value->is_listed = false;
	dlist_delete(&value->lru_link);
	value->lru_list->bytes -= get_footprint(value->source.present);
}

static void
free_buffer(void **allocation)
{
	if (*allocation)
		pfree(*allocation);
	*allocation = NULL;
}

static void
free_value(CachedValue *value)
{
	free_buffer(&value->allocation);
	pfree(value);
}

/* A pinned value only leaves the list, and returns to it when it is unpinned. */
static void
evict_value(CachedValue *value)
{
	remove_from_lru(value);
	if (value->pin_count == 0)
	{
		value_index_delete(cache.index, get_value_id(value->pointer));
		free_value(value);
	}
}

/* A pinned value stays until it is unpinned, but can no longer be looked up. */
uint64
start_cache_generation(void)
{
	LruList *lists[] = {&cache.prefixes, &cache.loaded, &cache.oversized};

	if (cache.context == NULL)
		create_cache();
	for (size_t i = 0; i < lengthof(lists); i++)
		while (!dlist_is_empty(&lists[i]->values))
			evict_value(dlist_head_element(CachedValue, lru_link, &lists[i]->values));
	value_index_reset(cache.index);
	value_cache_generation.xmin = MyProc->xmin;
	return ++value_cache_generation.number;
}

static bool
evict_until_fits(LruList *lru_list, size_t bytes, uint64 cold_before)
{
	while (lru_list->bytes > 0 && !fits_budget(lru_list, lru_list->bytes + get_footprint(bytes)))
	{
		CachedValue *oldest = dlist_tail_element(CachedValue, lru_link, &lru_list->values);

		if (oldest->last_used > oldest->listed_at)
		{
			oldest->listed_at = oldest->last_used;
			dlist_move_head(&lru_list->values, &oldest->lru_link);
		}
		else if (oldest->pin_count == 0 && oldest->last_used >= cold_before)
			return false;
		else
			evict_value(oldest);
	}
	return true;
}

bool
evict_for_value(const CachedValue *value, uint64 cold_before)
{
	return evict_until_fits(get_list_for_whole_value(value), value->source.size, cold_before);
}

static pg_noinline CachedValue *
pin_new_value(varatt_external pointer)
{
	CachedValue *value = MemoryContextAlloc(cache.context, sizeof(CachedValue));
	bool found;

	register_toast_table(pointer);
	*value = (CachedValue){
		.source = {.size = (size_t) pointer.va_rawsize - VARHDRSZ},
		.pointer = pointer,
		.generation = value_cache_generation.number,
		.pin_count = 1,
		.lru_list = &cache.prefixes,
		.slice_count_start = cache.clock,
	};
	if (cache.index->members * INDEX_SLOTS_PER_VALUE >= cache.index->size)
		value_index_grow(cache.index, 2 * cache.index->size);
	value_index_insert(cache.index, get_value_id(pointer), &found)->value = value;
	Assert(!found);
	return value;
}

CachedValue *
pin_value(varatt_external pointer)
{
	get_cache_generation();
	cache.clock++;

	IndexEntry *entry = value_index_lookup(cache.index, get_value_id(pointer));

	if (entry == NULL)
		return pin_new_value(pointer);
	entry->value->pin_count++;
	return entry->value;
}

/* A value of an earlier generation is no longer in the index, and is freed. */
static pg_noinline void
add_to_lru(CachedValue *value)
{
	if (value->generation != value_cache_generation.number)
	{
		free_value(value);
		return;
	}
	evict_until_fits(value->lru_list, value->source.present, PG_UINT64_MAX);
	value->is_listed = true;
	value->listed_at = value->last_used;
	value->lru_list->bytes += get_footprint(value->source.present);
	dlist_push_head(&value->lru_list->values, &value->lru_link);
}

void
unpin_value(CachedValue *value)
{
	Assert(value->pin_count > 0);
	if (--value->pin_count > 0)
		return;
	free_buffer((void **) &value->slice);
	value->last_used = cache.clock;
	if (unlikely(!value->is_listed))
		add_to_lru(value);
}

uint8 *
allocate_value_buffer(size_t size)
{
	free_buffer(&cache.pending_buffer);
	cache.pending_buffer = host_alloc(cache.context, get_allocation_size(size));
	return (uint8 *) TYPEALIGN(LINE_BYTES, (char *) cache.pending_buffer + VARHDRSZ + size) - size;
}

void
attach_value_buffer(CachedValue *value, const uint8 *buffer, size_t size)
{
	Assert(value->pin_count > 0);
	if (value->is_listed)
		remove_from_lru(value);
	free_buffer(&value->allocation);
	value->allocation = cache.pending_buffer;
	cache.pending_buffer = NULL;
	value->source.bytes = buffer;
	value->source.present = size;
	value->lru_list =
		is_source_in_memory(&value->source) ? get_list_for_whole_value(value) : &cache.prefixes;
}

struct varlena *
allocate_slice_buffer(CachedValue *value, size_t size)
{
	free_buffer((void **) &value->slice);
	return value->slice = MemoryContextAlloc(cache.context, VARHDRSZ + size);
}
