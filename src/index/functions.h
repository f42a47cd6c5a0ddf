/*
 * bf_exists, bf_exists_each and bf_stats for a filter index, leaf or partitioned.
 *
 * These lock the index and its table until the transaction ends.  They raise an
 * error if the relation is not a valid filter index, if the user may not select
 * the columns that it uses, or if row security applies to the user.
 */
#ifndef BLOOMFILTER_INDEX_FUNCTIONS_H
#define BLOOMFILTER_INDEX_FUNCTIONS_H

#include "key/batch.h"
#include "type/info.h"

/* The state of one call site.  It stays correct across snapshots, users and subtransactions. */
typedef struct IndexProbeState IndexProbeState;

/* key_type is the type of a key, also for arrays of keys.  All memory is under `context`. */
extern IndexProbeState *create_index_probe_state(Oid index, Oid key_type, Oid collation,
												 MemoryContext context);

/* These need an active snapshot, and never report a key absent that it can see. */
extern bool probe_index_key(IndexProbeState *state, Datum key);
extern ArrayType *probe_index_array(IndexProbeState *state, ArrayType *keys);

/* Follows the rules of a BatchProbeFunction. */
extern bool try_probe_index_batch(IndexProbeState *state, const KeyVector *keys, bool *found);

extern FilterInfo describe_filter_index(Oid index);

#endif
