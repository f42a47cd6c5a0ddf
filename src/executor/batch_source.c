#include "executor/batch_source.h"

#include "access/sysattr.h"

static PlanState *
get_nested_loop_source(NestLoopState *state)
{
	NestLoop *loop = (NestLoop *) state->js.ps.plan;
	Plan *plan = &loop->join.plan;

	if (loop->join.joinqual != NIL || plan->qual != NIL || loop->nestParams != NIL)
		return NULL;
	if (outerPlan(plan)->plan_rows >= innerPlan(plan)->plan_rows)
		return outerPlanState(state);
	return loop->join.jointype == JOIN_INNER && !state->js.single_match ? innerPlanState(state)
																		: NULL;
}

/* The child from which the node takes its rows, or NULL if the node cannot be bypassed. */
static PlanState *
get_source_node(PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_AppendState:
		{
			AppendState *append = (AppendState *) node;

			return append->as_nasyncplans == 0 && append->as_whichplan >= 0
					   ? append->appendplans[append->as_whichplan]
					   : NULL;
		}
		case T_ResultState:
			return node->qual == NULL ? outerPlanState(node) : NULL;
		case T_NestLoopState:
			return get_nested_loop_source((NestLoopState *) node);
		default:
			return NULL;
	}
}

ScanState *
find_source_scan(PlanState *node, bool can_cross_joins, bool *has_join)
{
	*has_join = false;
	while (node != NULL && !IsA(node, SeqScanState))
	{
		if (IsA(node, NestLoopState))
		{
			if (!can_cross_joins)
				return NULL;
			*has_join = true;
		}

		/* The caller's check of one join would not hold for the join of the next partition. */
		can_cross_joins &= !IsA(node, AppendState);
		node = get_source_node(node);
	}
	return (ScanState *) node;
}

bool
find_source_attribute(PlanState *node, int column_index, AttrNumber *attribute_number)
{
	PlanState *source = get_source_node(node);

	if (IsA(node, AppendState))
		return find_source_attribute(source, column_index, attribute_number);

	Var *column = (Var *) list_nth_node(TargetEntry, node->plan->targetlist, column_index)->expr;

	if (!IsA(column, Var))
		return false;
	if (IsA(node, SeqScanState))
	{
		*attribute_number = column->varattno;
		return column->varattno > 0 || column->varattno == SelfItemPointerAttributeNumber ||
			   column->varattno == TableOidAttributeNumber;
	}
	if (source == (column->varno == OUTER_VAR ? outerPlanState(node) : innerPlanState(node)))
		return find_source_attribute(source, column->varattno - 1, attribute_number);
	*attribute_number = CONSTANT_COLUMN;
	return true;
}

void
count_bypassed_rows(PlanState *node, int row_count)
{
	for (; node != NULL && node->instrument != NULL; node = get_source_node(node))
		InstrUpdateTupleCount(node->instrument, row_count);
}
