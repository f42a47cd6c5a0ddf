/*
 * Converts a Datum to a key type and a 64-bit hash.
 *
 * Values that are equal under = get one hash.  Where that cannot be promised,
 * or the key's type is not the filter's, these functions raise an error.
 */
#ifndef BLOOMFILTER_KEY_HASHER_H
#define BLOOMFILTER_KEY_HASHER_H

#include "compat.h"

#include "utils/array.h"

#include "key/enum.h"

typedef struct KeyHasher
{
	KeyHashMethod method;
	KeyType key_type; /* of the last key hashed; NULL before the first */
	bool is_final;	  /* the method holds for every key, which is not so for rows and enums */

	Oid type;
	Oid collation;
	bool hashes_enum_oids; /* for an index: not labels, which can be renamed */
	MemoryContext parent;
	MemoryContext context; /* of method, key_type and labels */
	Oid row_type;
	int32 row_typmod;
	uint64 catalog_epoch;
	EnumLabelChecker labels;
} KeyHasher;

/* The hashes of an array's elements that are not NULL, in order. */
typedef struct HashedKeys
{
	uint64 *hashes;
	size_t count;
	KeyType key_type; /* the filter's, or if it had none, the keys' */
} HashedKeys;

/* Makes hashers of rows and enums reread the catalog.  For relcache and ENUMOID callbacks. */
extern void invalidate_key_hashers(void);

/* Looks nothing up until the first key.  What it allocates then lives under `context`. */
extern void init_key_hasher(KeyHasher *hasher, Oid type, Oid collation, MemoryContext context);

/* Rebuilds the method if it does not fit this key, and returns the key's own type. */
extern KeyType resolve_key_type(KeyHasher *hasher, Datum key);

extern uint64 hash_key_slow_path(KeyHasher *hasher, Datum key, KeyType filter_type);

/* Returns the hash of a key for a filter of filter_type, which may be NO_KEY_TYPE. */
static inline uint64
hash_key(KeyHasher *hasher, Datum key, KeyType filter_type)
{
	if (likely(hasher->is_final && are_key_types_equal(hasher->key_type, filter_type)))
		return apply_hash_method(&hasher->method, key);
	return hash_key_slow_path(hasher, key, filter_type);
}

/*
 * Returns a filter's key type once it has the keys just hashed for it, of which there was at least
 * one.  That is filter_type itself, unless it was not set or an enum has gained labels.  Raises an
 * error if a label has been renamed, so call it before the filter is modified.
 */
static inline KeyType
get_key_type_after_add(KeyHasher *hasher, KeyType filter_type)
{
	if (unlikely(!is_key_type_set(filter_type)))
		return hasher->key_type;
	return likely(hasher->labels.enums == NIL)
			   ? filter_type
			   : record_new_enum_labels(&hasher->labels, filter_type);
}

/* The hasher is for the element type.  Allocates in the current memory context. */
extern HashedKeys hash_array_elements(KeyHasher *hasher, ArrayType *keys, KeyType filter_type);

/* A boolean[] of the shape of `keys`: NULL where a key is, and otherwise the next answer. */
extern ArrayType *build_result_array(ArrayType *keys, const bool *results);

/* The key type that a user names with a regtype. */
extern KeyType get_key_type_by_oid(Oid type);

#endif
