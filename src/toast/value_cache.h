/*
 * The toasted values that this transaction has in memory, whole or in part.
 *
 * The key is the TOAST pointer.  All readers share the cache, so a filter is loaded once for all
 * partitions of a query and all calls of a function.  Besides pinned values, it keeps work_mem of
 * whole values, one value larger than that, and a quarter of work_mem of value prefixes.
 *
 * After OID wraparound, a vacuum or a TRUNCATE lets a pointer be reused for other bytes.  So a
 * pointer identifies a value only within a generation, which ends when this backend's xmin
 * changes or a TOAST table in use is invalidated.
 */
#ifndef BLOOMFILTER_TOAST_VALUE_CACHE_H
#define BLOOMFILTER_TOAST_VALUE_CACHE_H

#include "compat.h"

#include "access/detoast.h"
#include "lib/ilist.h"
#include "storage/proc.h"

#include "core/bytes.h"

typedef struct CachedValue
{
	ByteSource source; /* first, so that its fetch function can cast it to a CachedValue */
	varatt_external pointer;
	uint64 generation;
	int pin_count;
	bool is_listed;		   /* in lru_list; always, if it has no pins */
	uint64 last_used;	   /* the clock at its last unpin */
	struct varlena *slice; /* valid while it has a pin */

	struct LruList *lru_list;
	dlist_node lru_link;
	uint64 listed_at; /* last_used when it moved to the head of lru_list */
	void *allocation;
	size_t slice_count; /* slices read since the clock was slice_count_start */
	uint64 slice_count_start;
} CachedValue;

/* Incremented when the transaction's end frees the cache, which invalidates all pins. */
extern uint64 value_cache_epoch;

typedef struct CacheGeneration
{
	uint64 number;
	TransactionId xmin;
} CacheGeneration;

extern CacheGeneration value_cache_generation;

/* The relcache callback.  InvalidOid stands for all relations. */
extern void invalidate_value_cache(Oid relation);

extern uint64 start_cache_generation(void);

/* Returns the current generation.  None outlasts a transaction. */
static inline uint64
get_cache_generation(void)
{
	return likely(value_cache_generation.xmin == MyProc->xmin) ? value_cache_generation.number
															   : start_cache_generation();
}

/* Makes an invalidation of the pointer's TOAST table end this generation, as a pin does. */
extern void register_toast_table(varatt_external pointer);

static inline varatt_external
get_toast_pointer(struct varlena *datum)
{
	varatt_external pointer;

	VARATT_EXTERNAL_GET_POINTER(pointer, datum);
	return pointer;
}

/* Returns a counter that each pin increments. */
extern uint64 get_cache_clock(void);

/* A value that is new to the cache has no bytes present. */
extern CachedValue *pin_value(varatt_external pointer);
extern void unpin_value(CachedValue *value);

/*
 * Evicts until all of `value` fits, and returns whether it does.  It stops at a value whose
 * last_used is cold_before or later: when more values alternate than fit, some then stay loaded,
 * where plain LRU would reload all of them on each cycle.
 */
extern bool evict_for_value(const CachedValue *value, uint64 cold_before);

/*
 * Allocates `size` bytes that follow space for a varlena header and end on a cache line.  Once
 * they are filled, attach_value_buffer() gives them to a pinned value.  After an error in
 * between, the next allocation frees them.
 */
extern uint8 *allocate_value_buffer(size_t size);
extern void attach_value_buffer(CachedValue *value, const uint8 *buffer, size_t size);

/* Replaces a pinned value's slice with a buffer for `size` bytes. */
extern struct varlena *allocate_slice_buffer(CachedValue *value, size_t size);

#endif
