/*
 * Adds paths that read each filter once, beside those that read it again for each row.
 *
 * A query that has no filter column gets no further path.
 */
#ifndef BLOOMFILTER_PLANNER_MATERIALIZE_PATHS_H
#define BLOOMFILTER_PLANNER_MATERIALIZE_PATHS_H

#include "compat.h"

#include "nodes/pathnodes.h"

/* bloomfilter.enable_materialize */
extern bool enable_materialize;

/* For set_rel_pathlist_hook. */
extern void add_materialize_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);

/* For set_join_pathlist_hook. */
extern void add_materialize_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
									   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

/*
 * For the result of join_search_hook.  PostgreSQL 14 to 16 skip set_join_pathlist_hook for a
 * join with a pseudoconstant qual.
 */
extern void add_materialize_top_join_paths(PlannerInfo *root, RelOptInfo *join);

#endif
