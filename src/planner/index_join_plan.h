/*
 * The paths of the "Bloom Filter Join" and "Candidate Rows" nodes, and their plans.
 */
#ifndef BLOOMFILTER_PLANNER_INDEX_JOIN_PLAN_H
#define BLOOMFILTER_PLANNER_INDEX_JOIN_PLAN_H

#include "compat.h"

#include "nodes/pathnodes.h"

#include "executor/index_join.h"

/* What the serial and the parallel path of one join have in common. */
typedef struct FilterJoin
{
	PlannerInfo *root;
	RelOptInfo *join;
	RelOptInfo *outer;
	RelOptInfo *inner;
	JoinType join_type;
	JoinPathExtraData *extra;
	IndexProbeKey key;
	IndexJoinOptions options;
	PathTarget *target;
	List *scan_columns;
} FilterJoin;

/*
 * Sets target, scan_columns and options.join_columns.  Returns false if the join returns or
 * tests a value that the node cannot compute for a rejected row.
 */
extern bool map_join_columns(FilterJoin *filter_join);

/* One of lookup_join and bulk_join may be NULL.  The costs are set by the caller. */
extern Path *create_filter_join_path(const FilterJoin *filter_join, Path *outer, Path *lookup_join,
									 Path *bulk_join, double max_lookup_count);

/* Returns the path to add for a finished path of create_filter_join_path(). */
extern Path *restore_row_identity(const FilterJoin *filter_join, Path *path, bool is_partial);

/* A path of no cost that stands for the candidates among the rows of `outer`. */
extern Path *create_candidate_path(RelOptInfo *parent, const Path *outer, double row_count);
extern bool is_candidate_path(const Path *path);

#endif
