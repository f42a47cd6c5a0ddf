#include "type/partial_aggregate.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "optimizer/cost.h"

bool
is_partial_aggregate(FunctionCallInfo fcinfo)
{
	Aggref *aggref = AggGetAggref(fcinfo);

	return aggref != NULL && DO_AGGSPLIT_SERIALIZE(aggref->aggsplit);
}

/* Does not descend into an Append, whose children can each produce a state for one group. */
static bool
is_reachable_without_append(const Plan *root, const Plan *target)
{
	check_stack_depth();
	if (root == NULL || root == target)
		return root != NULL;
	if (IsA(root, SubqueryScan))
		return is_reachable_without_append(((const SubqueryScan *) root)->subplan, target);
	return is_reachable_without_append(root->lefttree, target) ||
		   is_reachable_without_append(root->righttree, target);
}

static bool
has_one_state_per_process(const PlanState *aggregate)
{
	const PlannedStmt *statement = aggregate->state->es_plannedstmt;
	ListCell *cell;

	foreach (cell, statement->subplans)
		if (is_reachable_without_append(lfirst(cell), aggregate->plan))
			return true;
	return is_reachable_without_append(statement->planTree, aggregate->plan);
}

double
get_partial_capacity_share(FunctionCallInfo fcinfo)
{
	Assert(is_partial_aggregate(fcinfo));

	/* A worker cannot see how many others run.  A cached plan can have more than the setting. */
	if (ParallelWorkerNumber >= max_parallel_workers_per_gather ||
		!has_one_state_per_process((PlanState *) fcinfo->context))
		return 0;
	return 1.0 / (max_parallel_workers_per_gather + 1);
}
