/*
 * The hash of a filter index's key.
 *
 * One column hashes as a key of its type, and several as a row key.  Enums
 * hash by OID, since a label can be renamed.  The hash depends only on types
 * and collations, so one hasher serves all partitions of an index.
 */
#ifndef BLOOMFILTER_INDEX_KEY_H
#define BLOOMFILTER_INDEX_KEY_H

#include "key/hasher.h"

#include "utils/relcache.h"

typedef struct IndexKeyHasher
{
	int column_count;
	KeyHasher *columns;
} IndexKeyHasher;

/*
 * key_types has the type of the probing values for each key column, and each
 * must pass can_probe_index_column().  NULL means the index's own types.
 */
extern void init_index_key_hasher(IndexKeyHasher *hasher, Relation index, const Oid *key_types,
								  MemoryContext context);

/* The key of a one-column index must not be NULL.  May allocate in the current memory context. */
extern uint64 hash_index_key(IndexKeyHasher *hasher, const Datum *values, const bool *nulls);

/* The same for `count` keys.  Column c of key i is at c * count + i in values and nulls. */
extern void hash_index_keys(IndexKeyHasher *hasher, const Datum *values, const bool *nulls,
							size_t count, uint64 *hashes);

/* Whether both types have the same key type, so that equal values hash alike.  Never raises. */
extern bool can_probe_index_column(Oid column_type, Oid probe_type);

/* Raises an error if a column's type or collation cannot be hashed.  The result is palloc'd. */
extern KeyType get_index_key_type(Relation index);

/*
 * A digest of the type definitions that the hash depends on and that can change
 * without a rebuild of the index, as by ALTER TYPE ... ADD ATTRIBUTE.
 */
extern uint64 compute_key_definition_digest(Relation index);

#endif
