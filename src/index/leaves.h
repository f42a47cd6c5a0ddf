/*
 * Resolving a filter index that a user named to the leaf indexes that hold its keys.
 */
#ifndef BLOOMFILTER_INDEX_LEAVES_H
#define BLOOMFILTER_INDEX_LEAVES_H

#include "compat.h"

#include "nodes/pg_list.h"

/*
 * Returns the OIDs of the index's leaves, or its own if it is not partitioned,
 * locked with their tables until the transaction ends.  Raises an error unless
 * the current user may read the index and it is complete for the active snapshot.
 */
extern List *lock_readable_leaves(Oid index);

#endif
