/*
 * Hashing many keys in one call, and the signatures of the batch forms of
 * probes and aggregates, which the executor's plan nodes call.
 */
#ifndef BLOOMFILTER_KEY_BATCH_H
#define BLOOMFILTER_KEY_BATCH_H

#include "key/hasher.h"

/*
 * Keys that are not NULL.  If field_count is 0, values[i] is key i.  Otherwise
 * each key is a row that has not been formed: its field f is values[f * count + i],
 * or NULL if field_nulls[f * count + i].
 */
typedef struct KeyVector
{
	size_t count;
	const Datum *values;
	int field_count;
	const bool *field_nulls;
} KeyVector;

/*
 * The batch form of a probe function: sets found[i] to its result for key i.
 *
 * fcinfo is that of the SQL function, which has been called with it at least once.
 * Its other arguments are set and not NULL, and its key argument is ignored.  They can
 * change between calls.  Returns false, and the caller then probes key by key, if a key could
 * raise an error.
 */
typedef bool (*BatchProbeFunction)(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found);

/*
 * The batch form of an aggregate's transition function, under the same rules.  The state
 * in argument 0 is not NULL, and is changed in place.  The options are the same in every call, and
 * can be NULL.  False means that no key was added.
 */
typedef bool (*BatchTransitionFunction)(FunctionCallInfo fcinfo, const KeyVector *keys);

/*
 * Hashes the keys for a filter of filter_type, or returns false if that could raise an
 * error.  The hasher must have resolved one key before, which for rows must be a formed one.
 */
extern bool try_hash_keys(KeyHasher *hasher, const KeyVector *keys, KeyType filter_type,
						  uint64 *hashes);

#endif
