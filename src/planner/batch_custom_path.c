#include "planner/batch_custom_path.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "planner/custom_path.h"

static bool
find_record_column(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->vartype == RECORDOID && ((Var *) node)->varattno > 0;
	return expression_tree_walker(node, find_record_column, NULL);
}

bool
reads_record_column(List *expressions)
{
	return find_record_column((Node *) expressions, NULL);
}

CustomPath *
create_batch_path(Path *replaced, Path *child, const CustomPathMethods *methods)
{
	CustomPath *path = create_wrapper_path(replaced, child, methods, CUSTOMPATH_SUPPORT_PROJECTION);

	/* The child gets the one-time filters of the relation.  This node must not get them again. */
	if (replaced->parent->baserestrictinfo != NIL)
	{
		path->path.parent = palloc(sizeof(RelOptInfo));
		*path->path.parent = *replaced->parent;
		path->path.parent->baserestrictinfo = NIL;
	}
	return path;
}

CustomScan *
create_batch_plan(const CustomScanMethods *methods, CustomPath *path, List *target_list,
				  Plan *child, List *computed_columns)
{
	CustomScan *plan = makeNode(CustomScan);
	List *columns = copyObject(child->targetlist);
	ListCell *cell;

	foreach (cell, computed_columns)
		columns = lappend(columns, makeTargetEntry(copyObject(lfirst(cell)),
												   list_length(columns) + 1, NULL, false));
	plan->methods = methods;
	plan->flags = path->flags;
	plan->scan.plan.targetlist = target_list;
	plan->custom_plans = list_make1(child);
	plan->custom_scan_tlist = columns;
	return plan;
}
