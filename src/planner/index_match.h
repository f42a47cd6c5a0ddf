/*
 * Finds the filter indexes that can prove that no row satisfies a list of clauses.
 */
#ifndef BLOOMFILTER_PLANNER_INDEX_MATCH_H
#define BLOOMFILTER_PLANNER_INDEX_MATCH_H

#include "compat.h"

#include "nodes/pathnodes.h"

#include "executor/index_probe.h"

/* A quick test that a table, or the first partition of one, has a filter index. */
extern bool has_filter_index(PlannerInfo *root, RelOptInfo *rel);

/*
 * Matches the clauses (RestrictInfos) to a filter index of the table, or to one index of each
 * of its unpruned partitions.  On success, no row satisfies the clauses unless one of the
 * indexes contains the key.  The key's expressions do not refer to rel.
 */
extern bool match_filter_indexes(PlannerInfo *root, RelOptInfo *rel, List *clauses,
								 bool allows_array, IndexProbeKey *key);

#endif
