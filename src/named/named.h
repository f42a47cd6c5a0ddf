/*
 * Named filters: heap tables whose rows are small filter values, called shards.
 *
 * A filter type supplies NamedFilterMethods.  The rest of the module locates, locks, reads
 * and writes rows, and interprets only the common header of a value.
 * docs/named-filters.md specifies the table.
 */
#ifndef BLOOMFILTER_NAMED_NAMED_H
#define BLOOMFILTER_NAMED_NAMED_H

#include "key/batch.h"

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "type/call_state.h"
#include "type/info.h"

/* The size of a shard's data at capacity.  Eight such rows fit a heap page. */
#define SHARD_BYTES 896

#define MIN_SHARDS 64

/* A sliding window advances this many times per ttl, so one more generation than that is live. */
#define GENERATIONS_PER_TTL 4
#define LIVE_GENERATIONS (GENERATIONS_PER_TTL + 1)

/* What one shard's new value is computed from. */
typedef struct ShardInput
{
	const FilterHeader *filter_header; /* the options of the whole filter */
	uint32 shard_count;
	bool is_window;
	KeyType key_type; /* without enum labels, which only the metadata rows hold */

	const struct varlena *stored_value; /* detoasted; NULL for a new shard */
	List *other_values;					/* to union with it; NIL if counts_copies */
	uint64 *hashes;
	int64 *copies; /* for each hash, how many copies to add, or to remove if negative */
	size_t hash_count;
} ShardInput;

typedef struct NamedFilterMethods
{
	const char *type_name;
	const char *reserve_function;
	bool counts_copies; /* the filter is a multiset, and supports removal */

	/* Returns NULL if the shard is full and may not grow. */
	struct varlena *(*build_shard)(const ShardInput *input);

	/* Optional: whether build_shard() can return NULL. */
	bool (*has_fixed_capacity)(const FilterHeader *filter_header);

	/* The number of entries that match the hash.  Without counts_copies, 0 or 1. */
	uint64_t (*count_hash)(const ByteSource *shard, uint64_t hash);
	FilterInfo (*describe_shard)(const uint8 *shard);

	/* Optional.  Assumes that `shard` has the layout of `example`, and does not read it. */
	void (*prefetch_hash)(const uint8 *example, const uint8 *shard, uint64 hash);
} NamedFilterMethods;

extern const NamedFilterMethods NAMED_BLOOM_METHODS;
extern const NamedFilterMethods NAMED_CUCKOO_METHODS;

typedef struct FilterReference
{
	Oid table;
	const NamedFilterMethods *methods;
	Oid calling_function; /* its schema is the extension's */
} FilterReference;

/* The filter in argument `index`.  Raises an error if that is NULL. */
extern FilterReference get_filter_argument(FunctionCallInfo fcinfo, int index,
										   const NamedFilterMethods *methods);

/* Discards what is cached about one relation, or about all of them for InvalidOid. */
extern void invalidate_named_filter(Oid relation);

/*
 * Creates the table that argument 0 names, or returns false if it exists and argument 4,
 * if_not_exists, is true.  empty_value has no keys, and holds the options of the whole filter
 * and any declared key type.  ttl is NULL unless the filter is a sliding window.
 */
extern bool create_named_filter(FunctionCallInfo fcinfo, const NamedFilterMethods *methods,
								Datum empty_value, double shard_count, const Interval *ttl);

typedef enum KeyOperation
{
	ADD_IF_ABSENT,
	ADD_COPY,
	REMOVE_COPY,
} KeyOperation;

/*
 * Applies the operation to the keys in argument 1.  The result, a boolean or a boolean[], tells
 * whether an added key was absent, or a removed key present.  The SQL function is not STRICT.
 */
extern Datum change_named_filter(FunctionCallInfo fcinfo, const NamedFilterMethods *methods,
								 KeyForm form, KeyOperation operation);

/* These read the filter with the active snapshot, or with a new one if none is active. */
extern bool probe_named_key(FilterReference reference, CallState *call_state, Datum key);
extern ArrayType *probe_named_array(FilterReference reference, CallState *call_state,
									ArrayType *keys);
extern bool try_probe_named_batch(FilterReference reference, CallState *call_state,
								  const KeyVector *keys, bool *found);
extern FilterInfo describe_named_filter(FilterReference reference);

/* The BatchProbeFunction of cf_exists. */
extern bool try_cf_exists_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);

#endif
