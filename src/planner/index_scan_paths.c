/*
 * Paths that skip the scan of a table or partition whose filter index lacks the key.
 */
#include "planner/index_paths.h"

#include <math.h>

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "executor/index_scan.h"
#include "planner/custom_path.h"
#include "planner/index_match.h"

/* Opening the index, and probing it, in units of cpu_tuple_cost. */
#define OPEN_COST 20
#define PROBE_COST 2

/* An index scan that is estimated below this many random pages is as fast as a probe. */
#define CHEAP_LOOKUP_PAGES 5

/* The probe is cheap enough to try even if the key is probably present. */
#define MAX_SCAN_PROBABILITY 0.9

static Plan *
create_scan_filter_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
						List *clauses, List *children)
{
	Plan *child = linitial(children);
	IndexProbeKey key;

	/* Match again, since a partitionwise join may have translated the clauses. */
	if (!match_filter_indexes(root, rel, clauses, true, &key))
		elog(ERROR, "the clauses of relation %u no longer match a filter index", rel->relid);

	CustomScan *plan = make_index_filter_plan(&INDEX_SCAN_METHODS, &key, target_list, children);

	plan->scan.scanrelid = rel->relid;
	plan->custom_scan_tlist = copyObject(child->targetlist);
	if (ExecSupportsBackwardScan(child))
		plan->flags |= CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	return &plan->scan.plan;
}

static const CustomPathMethods PATH_METHODS = {.CustomName = INDEX_SCAN_NAME,
											   .PlanCustomPath = create_scan_filter_plan};

/* add_path() frees a path that another dominates, so the filter needs its own copy. */
static Path *
copy_scan_path(const Path *path)
{
	size_t size = IsA(path, Path)			  ? sizeof(Path)
				  : IsA(path, IndexPath)	  ? sizeof(IndexPath)
				  : IsA(path, BitmapHeapPath) ? sizeof(BitmapHeapPath)
											  : 0;

	return size > 0 ? memcpy(palloc(size), path, size) : NULL;
}

/* How many tables of this size make up the partitioned table; 1 for any other table. */
static double
estimate_partition_count(PlannerInfo *root, const RelOptInfo *rel)
{
	if (rel->reloptkind != RELOPT_OTHER_MEMBER_REL)
		return 1;

	RelOptInfo *parent = find_base_rel(root, bms_singleton_member(rel->top_parent_relids));

	return Max(parent->rows / rel->rows, 1);
}

static List *
create_scan_filter_paths(PlannerInfo *root, RelOptInfo *rel, List *scans, double partition_count)
{
	List *paths = NIL;
	ListCell *cell;

	foreach (cell, scans)
	{
		Path *scan = lfirst(cell);
		List *clauses = rel->baserestrictinfo;
		IndexProbeKey key;

		/* The join node filters the lookups in one table, and does so in batches. */
		if (scan->param_info && partition_count == 1)
			continue;
		if (scan->param_info)
			clauses = list_concat_copy(clauses, scan->param_info->ppi_clauses);
		if (!match_filter_indexes(root, rel, clauses, true, &key) ||
			(scan = copy_scan_path(scan)) == NULL)
			continue;

		/*
		 * Each partition's estimate assumes that it has the key.  Treat those rows as
		 * spread at random over all the partitions.
		 */
		double probability = Min(-expm1(-scan->rows / partition_count), MAX_SCAN_PROBABILITY);
		Cost probe_cost = cpu_tuple_cost * (PROBE_COST + (scan->param_info ? 0 : OPEN_COST));
		CustomPath *path =
			create_wrapper_path(scan, scan, &PATH_METHODS, CUSTOMPATH_SUPPORT_PROJECTION);

		path->path.startup_cost = probe_cost + probability * scan->startup_cost;
		path->path.total_cost = probe_cost + probability * scan->total_cost;
		paths = lappend(paths, path);
	}
	return paths;
}

static bool
has_cheap_lookup(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach (cell, rel->pathlist)
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL && path->pathtype != T_SeqScan &&
			path->total_cost < CHEAP_LOOKUP_PAGES * random_page_cost)
			return true;
	}
	return false;
}

void
add_index_scan_paths(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry)
{
	if (entry->inh || !has_filter_index(root, rel) || !can_use_index_filter() ||
		!bms_is_empty(rel->lateral_relids))
		return;

	double partition_count = estimate_partition_count(root, rel);

	if (partition_count == 1 && has_cheap_lookup(rel))
		return;

	List *paths = create_scan_filter_paths(root, rel, rel->pathlist, partition_count);
	List *partial_paths =
		create_scan_filter_paths(root, rel, rel->partial_pathlist, partition_count);
	ListCell *cell;

	foreach (cell, paths)
		add_path(rel, lfirst(cell));
	foreach (cell, partial_paths)
		add_partial_path(rel, lfirst(cell));
}
