#include "compat.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "executor/materialize.h"
#include "planner/filter_columns.h"
#include "planner/materialize_paths.h"
#include "planner/materialize_plan.h"

/*
 * PostgreSQL's cost for a path has no term for copying or detoasting a filter on each rescan.
 * An alternative that omits this work therefore has the same cost, less enough to break the tie.
 */
#define ALTERNATIVE_COST_FACTOR (1 - 1e-8)

bool enable_materialize = true;

static Path *
set_alternative_cost(Path *alternative)
{
	alternative->startup_cost *= ALTERNATIVE_COST_FACTOR;
	alternative->total_cost *= ALTERNATIVE_COST_FACTOR;
	return alternative;
}

static Path *
strip_material(Path *path)
{
	return IsA(path, MaterialPath) ? ((MaterialPath *) path)->subpath : path;
}

static bool
has_equijoin_clause(const JoinPath *join)
{
	ListCell *cell;

	foreach (cell, join->joinrestrictinfo)
		if (lfirst_node(RestrictInfo, cell)->can_join &&
			lfirst_node(RestrictInfo, cell)->mergeopfamilies != NIL)
			return true;
	return false;
}

/* Whether the loop probes each of its inner filters with many keys, and its order is free. */
static bool
should_swap_sides(PlannerInfo *root, const JoinPath *loop)
{
	RelOptInfo *keys = loop->outerjoinpath->parent;
	RelOptInfo *filters = loop->innerjoinpath->parent;

	/* A loop with a useful order can stop early under a LIMIT. */
	return loop->jointype == JOIN_INNER && loop->path.pathkeys == NIL &&
		   loop->path.param_info == NULL && keys->rows > 1 && !has_equijoin_clause(loop) &&
		   bms_is_empty(keys->lateral_relids) && bms_is_empty(filters->lateral_relids) &&
		   !describe_filter_columns(root, keys, keys->reltarget->exprs).has_filter;
}

static Cost
estimate_loop_cost(PlannerInfo *root, Path *outer, Path *inner)
{
	JoinCostWorkspace workspace;

	initial_cost_nestloop(root, &workspace, JOIN_INNER, outer, inner, &(JoinPathExtraData){0});
	return workspace.total_cost;
}

/* On the outer side, each filter is loaded once and gets all its probes consecutively. */
static Path *
create_swapped_loop(PlannerInfo *root, const NestPath *original)
{
	JoinPath *loop = memcpy(palloc(sizeof(NestPath)), original, sizeof(NestPath));
	Path *keys = loop->outerjoinpath;
	Path *filters = strip_material(loop->innerjoinpath);
	Path *materialized_keys = (Path *) create_material_path(keys->parent, keys);

	/* A partial path cannot be rescanned, so each worker materializes its own share of it. */
	if (keys->parallel_workers > 0 || estimate_loop_cost(root, filters, materialized_keys) <
										  estimate_loop_cost(root, filters, keys))
		keys = materialized_keys;
	loop->outerjoinpath = filters;
	loop->innerjoinpath = keys;
	loop->inner_unique = false;
	return &loop->path;
}

static Path *
create_materialized_loop(const NestPath *original)
{
	JoinPath *loop = memcpy(palloc(sizeof(NestPath)), original, sizeof(NestPath));

	loop->innerjoinpath = create_materialize_path(strip_material(loop->innerjoinpath));
	return &loop->path;
}

/* A merge join reads a group of inner rows again for each outer row with the same key. */
static Path *
create_materialized_merge(PlannerInfo *root, const MergePath *original)
{
	MergePath *merge = memcpy(palloc(sizeof(MergePath)), original, sizeof(MergePath));
	Path *inner = merge->jpath.innerjoinpath;

	if (merge->innersortkeys != NIL)
		inner = (Path *) create_sort_path(root, inner->parent, inner, merge->innersortkeys, -1);
	merge->jpath.innerjoinpath = create_materialize_path(inner);
	merge->innersortkeys = NIL;
	merge->materialize_inner = false;
	return &merge->jpath.path;
}

/* Returns an equivalent path that does not read inner filters again, or NULL if none is needed. */
static Path *
create_join_alternative(PlannerInfo *root, Path *path)
{
	bool is_loop = IsA(path, NestPath);

	if (!is_loop && !(IsA(path, MergePath) && !((MergePath *) path)->skip_mark_restore))
		return NULL;

	Path *inner = ((JoinPath *) path)->innerjoinpath;

	if (inner->param_info != NULL || is_materialize_path(inner))
		return NULL;

	RelOptInfo *rel = inner->parent;
	FilterColumns columns = describe_filter_columns(root, rel, rel->reltarget->exprs);

	if (is_loop && columns.exceeds_work_mem && should_swap_sides(root, (JoinPath *) path))
		return create_swapped_loop(root, (NestPath *) path);

	/* The row identity columns of an UPDATE's target cannot pass through a custom scan. */
	if (!enable_materialize || !columns.has_computed_filter ||
		bms_is_member(root->parse->resultRelation, rel->relids))
		return NULL;
	return is_loop ? create_materialized_loop((NestPath *) path)
				   : create_materialized_merge(root, (MergePath *) path);
}

static void
add_alternatives(PlannerInfo *root, RelOptInfo *rel, List *paths,
				 Path *(*create_alternative)(PlannerInfo *, Path *),
				 void (*add_to_rel)(RelOptInfo *, Path *))
{
	List *alternatives = NIL;
	ListCell *cell;

	/* add_to_rel changes `paths`, so it runs in a second loop. */
	foreach (cell, paths)
		alternatives = lappend(alternatives, create_alternative(root, lfirst(cell)));
	foreach (cell, alternatives)
		if (lfirst(cell) != NULL)
			add_to_rel(rel, set_alternative_cost(lfirst(cell)));
}

static void
add_join_alternatives(PlannerInfo *root, RelOptInfo *join)
{
	add_alternatives(root, join, join->pathlist, create_join_alternative, add_path);
	add_alternatives(root, join, join->partial_pathlist, create_join_alternative, add_partial_path);
}

/* Without a Materialize, the parallel loop costs more than the serial one. */
static void
add_parallel_loop(PlannerInfo *root, RelOptInfo *join, RelOptInfo *keys, RelOptInfo *filters,
				  JoinType type, JoinPathExtraData *extra)
{
	Path *filter_path = filters->cheapest_total_path;
	JoinCostWorkspace workspace;

	if (!join->consider_parallel || keys->partial_pathlist == NIL || !enable_material ||
		!filter_path->parallel_safe || filter_path->param_info != NULL ||
		!bms_is_empty(keys->lateral_relids) || !bms_is_empty(filters->lateral_relids) ||
		!(type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI))
		return;

	Path *outer = linitial(keys->partial_pathlist);
	Path *inner = (Path *) create_material_path(filters, filter_path);

	initial_cost_nestloop(root, &workspace, type, outer, inner, extra);
	add_partial_path(join, (Path *) create_nestloop_path(root, join, type, &workspace, extra, outer,
														 inner, extra->restrictlist, NIL, NULL));
}

void
add_materialize_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer,
						   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	if (IS_OTHER_REL(join) ||
		!describe_filter_columns(root, inner, inner->reltarget->exprs).has_filter)
		return;
	if (!HAS_PARALLEL_MATERIAL_LOOP)
		add_parallel_loop(root, join, outer, inner, type, extra);
	add_join_alternatives(root, join);
}

/* The qual moves to the top join, which can still get paths because none refers to its own. */
void
add_materialize_top_join_paths(PlannerInfo *root, RelOptInfo *join)
{
	if (root->hasPseudoConstantQuals && bms_is_subset(root->all_baserels, join->relids))
	{
		add_join_alternatives(root, join);
		set_cheapest(join);
	}
}

static bool
is_correlated(PlannerInfo *root)
{
	PlannerInfo *parent = root->parent_root;

	return parent && (parent->plan_params != NIL || is_correlated(parent));
}

/* A lateral or correlated subquery repeats a scan of the same rows, with no join above it. */
static bool
is_rescanned_for_each_row(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	if (entry->rtekind == RTE_FUNCTION)
		return is_correlated(root) && bms_is_empty(rel->lateral_relids);
	return entry->rtekind == RTE_CTE && !entry->self_reference &&
		   (is_correlated(root) || !bms_is_empty(rel->lateral_relids));
}

static bool
reads_computed_filter(PlannerInfo *root, RelOptInfo *rel)
{
	List *quals = extract_actual_clauses(rel->baserestrictinfo, false);
	List *columns = pull_var_clause((Node *) list_make2(rel->reltarget->exprs, quals),
									PVC_RECURSE_PLACEHOLDERS);

	return describe_filter_columns(root, rel, columns).has_computed_filter;
}

static Path *
create_scan_alternative(PlannerInfo *root, Path *path)
{
	return path->pathtype == T_CteScan || path->pathtype == T_FunctionScan
			   ? create_materialize_scan_path(path)
			   : NULL;
}

void
add_materialize_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	/* A single filter is joined to many rows, and a sort or hash of those would copy it. */
	if (rel->reloptkind == RELOPT_BASEREL && rel->rows <= 1)
		set_computed_filter_widths(root, rel);
	if (enable_materialize && is_rescanned_for_each_row(root, rel, entry) &&
		reads_computed_filter(root, rel))
		add_alternatives(root, rel, rel->pathlist, create_scan_alternative, add_path);
}
