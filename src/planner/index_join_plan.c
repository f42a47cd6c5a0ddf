#include "planner/index_join_plan.h"

#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "planner/batch_custom_path.h"

static bool
is_row_identity(const Node *column)
{
	return IsA(column, Var) && ((const Var *) column)->varno == ROWID_VAR;
}

/* Whether both name one value, possibly as seen through different outer joins. */
static bool
is_same_column(const Node *a, const Node *b)
{
	if (IsA(a, Var) && IsA(b, Var))
		return ((const Var *) a)->varno == ((const Var *) b)->varno &&
			   ((const Var *) a)->varattno == ((const Var *) b)->varattno;
	if (IsA(a, PlaceHolderVar) && IsA(b, PlaceHolderVar))
		return ((const PlaceHolderVar *) a)->phid == ((const PlaceHolderVar *) b)->phid;
	return equal(a, b);
}

static int
find_column(List *columns, const Node *column)
{
	ListCell *cell;

	foreach (cell, columns)
		if (is_same_column(lfirst(cell), column))
			return foreach_current_index(cell);
	return -1;
}

/*
 * Returns the position of an outer or inner column in the scan tuple, where an inner one is
 * appended if need be.  Returns -1 for a value that the join itself computes or changes.
 */
static int
add_scan_column(FilterJoin *filter_join, Node *column, Node *inner_column)
{
	int position = find_column(filter_join->scan_columns, column);

	if (position >= 0)
		return equal(list_nth(filter_join->scan_columns, position), column) ? position : -1;
	if (find_column(filter_join->inner->reltarget->exprs, inner_column) < 0)
		return -1;
	filter_join->scan_columns = lappend(filter_join->scan_columns, column);
	return list_length(filter_join->scan_columns) - 1;
}

/* A custom scan's tuple cannot name the row identity of a partitioned table as ROWID_VAR. */
static Node *
replace_row_identity(PlannerInfo *root, Node *column)
{
	if (!is_row_identity(column))
		return column;

	const RowIdentityVarInfo *identity =
		list_nth(root->row_identity_vars, ((Var *) column)->varattno - 1);
	const Var *var = identity->rowidvar;

	if (var->varattno >= 0)
		return NULL;
	return (Node *) makeVar(root->parse->resultRelation, var->varattno, var->vartype,
							var->vartypmod, var->varcollid, 0);
}

bool
map_join_columns(FilterJoin *filter_join)
{
	List *quals = filter_join->options.rejected_row_quals;
	ListCell *cell;

	if (reads_record_column(filter_join->outer->reltarget->exprs))
		return false;
	filter_join->scan_columns = list_copy(filter_join->outer->reltarget->exprs);
	filter_join->target = copy_pathtarget(filter_join->join->reltarget);
	foreach (cell, filter_join->scan_columns)
		if (is_row_identity(lfirst(cell)))
			return false;

	foreach (cell, filter_join->target->exprs)
	{
		Node *column = replace_row_identity(filter_join->root, lfirst(cell));
		int position = column ? add_scan_column(filter_join, column, lfirst(cell)) : -1;

		if (position < 0)
			return false;
		lfirst(cell) = column;
		filter_join->options.join_columns =
			lappend_int(filter_join->options.join_columns, position);
	}

	List *inputs = pull_var_clause((Node *) list_make2(filter_join->key.values, quals),
								   PVC_INCLUDE_PLACEHOLDERS);

	foreach (cell, inputs)
		if (add_scan_column(filter_join, lfirst(cell), lfirst(cell)) < 0)
			return false;
	return !contain_subplans((Node *) quals);
}

static List *
make_scan_target_list(List *columns)
{
	return make_tlist_from_pathtarget(&(PathTarget){.type = T_PathTarget, .exprs = columns});
}

static Plan *
create_filter_join_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
						List *clauses, List *children)
{
	CustomScan *plan = copyObject(linitial(path->custom_private));

	plan->scan.plan.targetlist = target_list;
	plan->custom_plans = children;
	return &plan->scan.plan;
}

static Plan *
create_candidate_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
					  List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->methods = &CANDIDATE_ROWS_METHODS;
	plan->scan.plan.targetlist = target_list;
	plan->custom_scan_tlist = make_scan_target_list(copyObject(path->path.pathtarget->exprs));
	return &plan->scan.plan;
}

static const CustomPathMethods JOIN_PATH_METHODS = {.CustomName = INDEX_JOIN_NAME,
													.PlanCustomPath = create_filter_join_plan};
static const CustomPathMethods CANDIDATE_PATH_METHODS = {.CustomName = CANDIDATE_ROWS_NAME,
														 .PlanCustomPath = create_candidate_plan};

static CustomPath *
create_custom_path(const CustomPathMethods *methods, RelOptInfo *parent, const Path *outer)
{
	CustomPath *path = makeNode(CustomPath);

	path->methods = methods;
	path->path.pathtype = T_CustomScan;
	path->path.parent = parent;
	path->path.pathtarget = parent->reltarget;
	path->path.parallel_safe = parent->consider_parallel && outer->parallel_safe;
	path->path.parallel_workers = outer->parallel_workers;
	return path;
}

Path *
create_filter_join_path(const FilterJoin *filter_join, Path *outer, Path *lookup_join,
						Path *bulk_join, double max_lookup_count)
{
	CustomPath *path = create_custom_path(&JOIN_PATH_METHODS, filter_join->join, outer);
	CustomScan *plan = make_index_filter_plan(&INDEX_JOIN_METHODS, &filter_join->key, NIL, NIL);
	IndexJoinOptions options = filter_join->options;
	Path *children[] = {outer, lookup_join, bulk_join};

	options.has_lookup_join = lookup_join != NULL;
	options.has_bulk_join = bulk_join != NULL;
	options.max_lookup_count = (int) Min(max_lookup_count, PG_INT32_MAX);
	options.bulk_process_count =
		bulk_join && bulk_join->parallel_aware ? bulk_join->parallel_workers + 1 : 1;
	store_join_options(plan, &options);
	plan->custom_scan_tlist = make_scan_target_list(filter_join->scan_columns);

	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->path.pathtarget = filter_join->target;
	path->custom_private = list_make1(plan);
	for (size_t i = 0; i < lengthof(children); i++)
		if (children[i])
		{
			path->custom_paths = lappend(path->custom_paths, children[i]);
			path->path.parallel_safe &= children[i]->parallel_safe;
		}
	return &path->path;
}

Path *
restore_row_identity(const FilterJoin *filter_join, Path *path, bool is_partial)
{
	if (equal(filter_join->target->exprs, filter_join->join->reltarget->exprs))
		return path;

	/* An Append matches columns by position, and is left out of the plan if it has one child. */
	return (Path *) create_append_path(
		filter_join->root, filter_join->join, is_partial ? NIL : list_make1(path),
		is_partial ? list_make1(path) : NIL, NIL, NULL, path->parallel_workers, false, path->rows);
}

Path *
create_candidate_path(RelOptInfo *parent, const Path *outer, double row_count)
{
	CustomPath *path = create_custom_path(&CANDIDATE_PATH_METHODS, parent, outer);

	path->path.rows = row_count;
	return &path->path;
}

bool
is_candidate_path(const Path *path)
{
	return IsA(path, CustomPath) && ((const CustomPath *) path)->methods == &CANDIDATE_PATH_METHODS;
}
