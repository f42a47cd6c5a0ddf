/*
 * Paths that use filter indexes to skip scans and join lookups.
 */
#ifndef BLOOMFILTER_PLANNER_INDEX_PATHS_H
#define BLOOMFILTER_PLANNER_INDEX_PATHS_H

#include "compat.h"

#include "nodes/pathnodes.h"

/* For set_rel_pathlist_hook. */
extern void add_index_scan_paths(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry);

/* For set_join_pathlist_hook. */
extern void add_index_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
								 RelOptInfo *inner, JoinType join_type, JoinPathExtraData *extra);

#endif
