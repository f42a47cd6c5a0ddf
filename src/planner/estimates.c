#include "compat.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "core/format.h"
#include "planner/estimates.h"

/* Filters are used where most keys are absent, so mostly false positives pass. */
#define PROBE_SELECTIVITY DEFAULT_RATE

/* Reading a header and a slice from TOAST, in units of cpu_operator_cost. */
#define FETCH_COST 300

typedef struct Probe
{
	Node *filter;
	Node *key;
	double key_count;
	double key_cost;
} Probe;

/* Set by the SupportRequestSimplify that each probe gets before it must be recognized here. */
static Oid probe_support_oid = InvalidOid;

/* A subplan's test is costed before its query has relations. */
static bool
has_relations(PlannerInfo *root)
{
	return root != NULL && root->simple_rel_array != NULL;
}

static Probe
describe_probe(PlannerInfo *root, Oid function, List *arguments)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);

	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);
	int key_index = form->proargtypes.values[0] == ANYCOMPATIBLEOID ? 0 : 1;
	bool takes_array = form->proargtypes.values[key_index] == ANYCOMPATIBLEARRAYOID;
	Probe probe = {list_nth(arguments, 1 - key_index), list_nth(arguments, key_index), 1,
				   form->procost};

	ReleaseSysCache(tuple);

	/* PostgreSQL 17.2 reads the relations of a root that is not NULL. */
	if (takes_array)
		probe.key_count =
			Max(1, estimate_element_count(has_relations(root) ? root : NULL, probe.key));
	return probe;
}

/* Whether one key probes each filter of a column that is mostly TOASTed. */
static bool
fetches_for_each_row(PlannerInfo *root, Probe probe)
{
	if (!has_relations(root) || !IsA(probe.filter, Var) ||
		!(IsA(probe.key, Const) ||
		  (IsA(probe.key, Param) && ((Param *) probe.key)->paramkind == PARAM_EXTERN)))
		return false;

	Var *column = (Var *) probe.filter;

	if (IS_SPECIAL_VARNO(column->varno) || column->varlevelsup > 0)
		return false;

	RangeTblEntry *table = planner_rt_fetch(column->varno, root);
	int32 width =
		table->rtekind == RTE_RELATION ? get_attavgwidth(table->relid, column->varattno) : 0;

	/* ANALYZE counts a TOAST pointer's width, which is less than that of any filter. */
	return width > 0 && width < (int32) sizeof(FilterHeader);
}

static bool
is_negated_probe(Node *clause)
{
	if (!is_notclause(clause))
		return false;

	Node *call = (Node *) get_notclausearg(clause);

	if (is_opclause(call))
		return get_func_support(get_opcode(((OpExpr *) call)->opno)) == probe_support_oid;
	return is_funcclause(call) &&
		   get_func_support(((FuncExpr *) call)->funcid) == probe_support_oid;
}

static bool
discount_subplans(Node *node, void *root)
{
	if (node && IsA(node, SubPlan))
	{
		SubPlan *subplan = (SubPlan *) node;

		/*
		 * Start from the full cost, since this may run more than once.  With a
		 * root, older minor releases recurse infinitely for a probe in the
		 * subplan's own test expression.
		 */
		cost_subplan(NULL, subplan, planner_subplan_get_plan((PlannerInfo *) root, subplan));
		subplan->per_call_cost *= PROBE_SELECTIVITY;
		return false;
	}
	return expression_tree_walker(node, discount_subplans, root);
}

static bool
discount_or_clauses(Node *node, void *root)
{
	if (is_orclause(node))
	{
		bool is_guarded = false;
		ListCell *cell;

		foreach (cell, ((BoolExpr *) node)->args)
			if (is_guarded)
				discount_subplans(lfirst(cell), root);
			else
				is_guarded = is_negated_probe(lfirst(cell));
		return false;
	}
	if (node && (IsA(node, List) || IsA(node, FromExpr) || IsA(node, JoinExpr)))
		return expression_tree_walker(node, discount_or_clauses, root);
	return false;
}

/*
 * In "NOT probe OR subquery", the planner charges the subquery to every row,
 * though few reach it.  That would trigger JIT optimization, and make a
 * hashed subplan over the subquery's whole table appear cheaper.
 */
void
discount_guarded_subplans(PlannerInfo *root)
{
	if (OidIsValid(probe_support_oid) && root && root->parse && root->parse->hasSubLinks)
		discount_or_clauses((Node *) root->parse->jointree, root);
}

static Node *
estimate_cost(SupportRequestCost *request)
{
	Node *call = request->node;

	if (!is_funcclause(call) && !is_opclause(call))
		return NULL;

	Probe probe =
		describe_probe(request->root, request->funcid,
					   is_opclause(call) ? ((OpExpr *) call)->args : ((FuncExpr *) call)->args);

	request->startup = 0;
	request->per_tuple =
		cpu_operator_cost * (probe.key_cost * probe.key_count +
							 (fetches_for_each_row(request->root, probe) ? FETCH_COST : 0));
	discount_guarded_subplans(request->root);
	return (Node *) request;
}

/* Parallel workers cannot read a temporary named filter or index. */
static void
check_parallel_safety(const SupportRequestSimplify *request)
{
	const Const *name = linitial(request->fcall->args);

	if (request->root && request->root->glob && IsA(name, Const) &&
		name->consttype == REGCLASSOID && !name->constisnull &&
		isTempNamespace(get_rel_namespace(DatumGetObjectId(name->constvalue))))
		request->root->glob->parallelModeOK = false;
}

static Node *
handle_support_request(Node *request, bool any_key_passes)
{
	if (IsA(request, SupportRequestSimplify))
		check_parallel_safety((SupportRequestSimplify *) request);
	if (IsA(request, SupportRequestCost))
		return estimate_cost((SupportRequestCost *) request);
	if (!IsA(request, SupportRequestSelectivity))
		return NULL;

	SupportRequestSelectivity *selectivity_request = (SupportRequestSelectivity *) request;
	double key_count = any_key_passes
						   ? describe_probe(selectivity_request->root, selectivity_request->funcid,
											selectivity_request->args)
								 .key_count
						   : 1;

	selectivity_request->selectivity = 1 - pow(1 - PROBE_SELECTIVITY, key_count);
	return request;
}

PG_FUNCTION_INFO_V1(filter_probe_support);
Datum
filter_probe_support(PG_FUNCTION_ARGS)
{
	probe_support_oid = fcinfo->flinfo->fn_oid;
	PG_RETURN_POINTER(handle_support_request((Node *) PG_GETARG_POINTER(0), false));
}

PG_FUNCTION_INFO_V1(filter_probe_any_support);
Datum
filter_probe_any_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(handle_support_request((Node *) PG_GETARG_POINTER(0), true));
}

/* An operator's estimator, for restrictions and for joins. */
PG_FUNCTION_INFO_V1(filter_probe_selectivity);
Datum
filter_probe_selectivity(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(PROBE_SELECTIVITY);
}
