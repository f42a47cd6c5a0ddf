#include "planner/batch_probes.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "executor/batch_nested.h"

ProbeMode
get_probe_mode(BatchContext context, Node *expression)
{
	ProbeArguments arguments;

	if (!is_probe_call(expression, &arguments) || !contain_var_clause(arguments.key) ||
		!is_time_independent(expression))
		return PROBE_MODE_NONE;
	if (is_read_from_columns(arguments.key))
		return PROBE_MODE_ANY_ROWS;
	return can_evaluate_key_ahead(context, arguments.key) ? PROBE_MODE_PASSED_ROWS
														  : PROBE_MODE_NONE;
}

ProbeMode
get_step_mode(BatchContext context, Node *expression)
{
	ProbeMode mode = get_probe_mode(context, get_tested_expression(expression));

	if (mode == PROBE_MODE_NONE && find_nested_probes(expression) != NIL &&
		is_time_independent(expression))
		return PROBE_MODE_NESTED;
	return mode;
}

Node *
get_tested_expression(Node *arm)
{
	int pass_mask;

	return strip_boolean_test(arm, &pass_mask);
}

/* The only operand of a BoolExpr, CaseExpr or CoalesceExpr that is always evaluated. */
static Node *
get_first_operand(Node *node)
{
	if (IsA(node, BoolExpr))
		return linitial(((BoolExpr *) node)->args);
	if (IsA(node, CoalesceExpr))
		return linitial(((CoalesceExpr *) node)->args);

	CaseExpr *choice = castNode(CaseExpr, node);

	return (Node *) (choice->arg ? choice->arg : linitial_node(CaseWhen, choice->args)->expr);
}

static bool
collect_probes(Node *node, void *context)
{
	List **probes = context;
	ProbeArguments arguments;

	if (node == NULL)
		return false;
	if (is_probe_call(node, &arguments))
	{
		*probes = list_append_unique(*probes, node);
		return false;
	}
	switch (nodeTag(node))
	{
		case T_Aggref:
		{
			Aggref *aggref = (Aggref *) node;

			return collect_probes(
				aggref->aggfilter ? (Node *) aggref->aggfilter : (Node *) aggref->args, probes);
		}
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CoalesceExpr:
		{
			Node *first_operand = get_first_operand(node);

			if (list_length(find_nested_probes(node)) ==
					list_length(find_nested_probes(first_operand)) ||
				!is_time_independent(node))
				return collect_probes(first_operand, probes);
			*probes = list_append_unique(*probes, node);
			return false;
		}
		case T_BooleanTest:
		case T_CoerceViaIO:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_List:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_RowExpr:
		case T_TargetEntry:
			return expression_tree_walker(node, collect_probes, probes);
		default:
			return false;
	}
}

List *
find_unconditional_probes(List *expressions)
{
	List *probes = NIL;

	collect_probes((Node *) expressions, &probes);
	return probes;
}
