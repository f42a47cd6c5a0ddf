#include "planner/materialize_plan.h"

#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "executor/materialize.h"
#include "planner/custom_path.h"

/* The child evaluates the relation's quals, so `clauses` is not needed. */
static Plan *
create_plan_over_child(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
					   List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->methods = &MATERIALIZE_SCAN_METHODS;
	plan->flags = path->flags;
	plan->scan.plan.targetlist = target_list;
	plan->custom_plans = children;
	plan->custom_scan_tlist = copyObject(((Plan *) linitial(children))->targetlist);
	return &plan->scan.plan;
}

static Plan *
create_plan_over_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
					  List *clauses, List *children)
{
	Plan *scan = linitial(children);

	/* A Result evaluates pseudoconstant quals, and this node gets its own. */
	if (IsA(scan, Result))
		scan = outerPlan(scan);
	Assert(IsA(scan, CteScan) || IsA(scan, FunctionScan));

	List *quals = scan->qual;
	List *columns =
		pull_var_clause((Node *) list_make2(scan->targetlist, quals), PVC_RECURSE_PLACEHOLDERS);

	scan->targetlist = add_to_flat_tlist(NIL, columns);
	scan->qual = NIL;

	Plan *plan = create_plan_over_child(root, rel, path, target_list, clauses, list_make1(scan));

	plan->qual = quals;
	return plan;
}

static const CustomPathMethods child_path_methods = {.CustomName = MATERIALIZE_NODE_NAME,
													 .PlanCustomPath = create_plan_over_child};
static const CustomPathMethods scan_path_methods = {.CustomName = MATERIALIZE_NODE_NAME,
													.PlanCustomPath = create_plan_over_scan};

static Path *
create_custom_path(Path *child, const CustomPathMethods *methods)
{
	return &create_wrapper_path(child, child, methods, CUSTOMPATH_SUPPORT_MARK_RESTORE)->path;
}

Path *
create_materialize_path(Path *child)
{
	Assert(child->param_info == NULL);
	return create_custom_path(child, &child_path_methods);
}

Path *
create_materialize_scan_path(Path *scan)
{
	/* The child is a copy, because add_path() frees a path that a new one dominates. */
	Path *child = makeNode(Path);

	Assert(IsA(scan, Path));
	*child = *scan;
	return create_custom_path(child, &scan_path_methods);
}

bool
is_materialize_path(const Path *path)
{
	return IsA(path, CustomPath) && ((const CustomPath *) path)->methods == &child_path_methods;
}
