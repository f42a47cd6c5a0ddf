#include "planner/batch_safety.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "executor/batch_arithmetic.h"
#include "executor/batch_call.h"

/* These raise no error that depends on their input, although they are not marked leakproof. */
static const Oid TOTAL_FUNCTIONS[] = {
	F_LOWER_TEXT,  F_UPPER_TEXT, F_BTRIM_TEXT, F_LTRIM_TEXT,   F_RTRIM_TEXT,
	F_TEXTCAT,	   F_LEFT,		 F_RIGHT,	   F_LENGTH_TEXT,  F_MD5_TEXT,
	F_TEXT_BPCHAR, F_HASHINT4,	 F_HASHINT8,   F_HASHTEXT,	   F_JSONB_OBJECT_FIELD_TEXT,
	F_INT8_INT4,   F_INT8_INT2,	 F_INT4_INT2,  F_NUMERIC_INT4, F_NUMERIC_INT8,
	F_NUMERIC_EQ,  F_NUMERIC_NE, F_NUMERIC_LT, F_NUMERIC_LE,   F_NUMERIC_GT,
	F_NUMERIC_GE,
};

List *
get_subplan_queries(PlannerInfo *root)
{
	List *queries = NIL;
	ListCell *cell;

	foreach (cell, root->glob->subroots)
		if (lfirst(cell) != NULL)
			queries = lappend(queries, lfirst_node(PlannerInfo, cell)->parse);
	return queries;
}

static bool
find_side_effects(PlannerInfo *root)
{
	List *queries = get_subplan_queries(root);

	for (; root != NULL; root = root->parent_root)
		queries = lappend(queries, root->parse);
	return contain_volatile_functions((Node *) queries);
}

bool
has_side_effects(BatchContext context)
{
	if (!context.cache->is_valid)
		*context.cache = (SideEffectCache){true, find_side_effects(context.root)};
	return context.cache->has_side_effects;
}

bool
is_time_independent(Node *expression)
{
	return !contain_subplans(expression) && !contain_volatile_functions(expression);
}

static bool
can_function_fail(Oid function_id, void *unused)
{
	for (size_t i = 0; i < lengthof(TOTAL_FUNCTIONS); i++)
		if (TOTAL_FUNCTIONS[i] == function_id)
			return false;
	return !get_func_leakproof(function_id);
}

static bool
is_division_by_positive_constant(Node *node)
{
	IntegerOperator integer_operator;

	if (!is_integer_arithmetic(node, &integer_operator) || !strchr("/%", integer_operator.symbol))
		return false;

	Const *divisor = lsecond(((OpExpr *) node)->args);

	return IsA(divisor, Const) && (int64) divisor->constvalue > 0;
}

static bool
is_conversion_to_text(CoerceViaIO *conversion)
{
	Oid type = exprType((Node *) conversion->arg);

	return (conversion->resulttype == TEXTOID || conversion->resulttype == VARCHAROID) &&
		   (type == INT2OID || type == INT4OID || type == INT8OID || type == UUIDOID);
}

/*
 * A part that reads no column is evaluated for the first row in any case, and fails there or
 * never, unless *is_conditional says that it is in a branch that a row can skip.
 */
static bool
can_expression_fail(Node *node, void *is_conditional)
{
	if (node == NULL || IsA(node, Var) || IsA(node, Const) ||
		(IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN))
		return false;
	if (!*(bool *) is_conditional && !IsA(node, List) && !contain_var_clause(node))
		return false;
	switch (nodeTag(node))
	{
		case T_OpExpr:
		case T_FuncExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
			if (check_functions_in_node(node, can_function_fail, NULL) &&
				!is_division_by_positive_constant(node))
				return true;
			break;
		case T_CoerceViaIO:
			if (!is_conversion_to_text((CoerceViaIO *) node))
				return true;
			break;
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CoalesceExpr:
			return expression_tree_walker(node, can_expression_fail, &(bool){true});
		case T_BooleanTest:
		case T_CaseTestExpr:
		case T_CollateExpr:
		case T_List:
		case T_NullTest:
		case T_RelabelType:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, can_expression_fail, is_conditional);
}

static bool
are_errors_certain(BatchContext context)
{
	return context.reads_all_rows && !has_side_effects(context);
}

bool
can_evaluate_ahead(BatchContext context, Node *expression)
{
	return is_time_independent(expression) &&
		   (!can_expression_fail(expression, &(bool){false}) || are_errors_certain(context));
}

static bool
can_evaluate_scalar_ahead(BatchContext context, Node *key)
{
	IntegerOperator integer_operator;

	if (!is_integer_arithmetic(key, &integer_operator))
		return can_evaluate_ahead(context, key);
	return can_evaluate_scalar_ahead(context, get_leftop(key)) &&
		   can_evaluate_scalar_ahead(context, get_rightop(key));
}

bool
can_evaluate_key_ahead(BatchContext context, Node *key)
{
	List *fields = get_key_fields(key);
	ListCell *cell;

	foreach (cell, fields)
		if (!can_evaluate_scalar_ahead(context, lfirst(cell)))
			return false;
	return fields != NIL || can_evaluate_scalar_ahead(context, key);
}

bool
can_scan_ahead(BatchContext context, Path *scan)
{
	switch (scan->pathtype)
	{
		case T_SeqScan:
		case T_BitmapHeapScan:
		case T_FunctionScan: /* it calls its function to completion for the first row */
			return true;
		case T_IndexScan:
		case T_IndexOnlyScan:
			return ((IndexPath *) scan)->indexorderbys == NIL || are_errors_certain(context);
		default:
			return are_errors_certain(context);
	}
}

/* The clauses are a conjunction, so each is conditional on those before it. */
static bool
can_test_ahead(List *restrictions)
{
	List *clauses = extract_actual_clauses(restrictions, false);

	return is_time_independent((Node *) clauses) &&
		   !can_expression_fail((Node *) clauses, &(bool){list_length(clauses) > 1});
}

bool
can_read_ahead(BatchContext context, Path *path)
{
	ListCell *cell;

	if (are_errors_certain(context))
		return true;
	if (!can_evaluate_ahead(context, (Node *) path->pathtarget->exprs))
		return false;
	if (IsA(path, AppendPath))
	{
		/* Starting the next child can fail, so only the pages of one child can be read ahead. */
		foreach (cell, ((AppendPath *) path)->subpaths)
			if (((Path *) lfirst(cell))->pathtype != T_SeqScan ||
				!can_read_ahead(context, lfirst(cell)))
				return false;
		return true;
	}

	/* The inner side is read completely before the first row is returned. */
	if (IsA(path, HashPath))
	{
		JoinPath *join = (JoinPath *) path;

		return !IsA(join->outerjoinpath, AppendPath) && can_test_ahead(join->joinrestrictinfo) &&
			   can_read_ahead(context, join->outerjoinpath);
	}
	return IS_SIMPLE_REL(path->parent) && path->param_info == NULL &&
		   can_scan_ahead(context, path) && can_test_ahead(path->parent->baserestrictinfo);
}
