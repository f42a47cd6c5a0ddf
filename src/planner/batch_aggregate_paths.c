#include "planner/batch_aggregate_paths.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/syscache.h"

#include "executor/batch_aggregate.h"
#include "executor/batch_registry.h"
#include "planner/batch_custom_path.h"
#include "planner/batch_probes.h"
#include "planner/batch_scan_paths.h"

/* The order of the lists in custom_private. */
enum
{
	PRIVATE_AGGREFS,
	PRIVATE_HAVING_QUALS,
};

/* Returns InvalidOid if the aggregate needs more than the node does with its state. */
static Oid
get_transition_function(Aggref *aggref)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);

	Form_pg_aggregate definition = (Form_pg_aggregate) GETSTRUCT(tuple);
	Oid function_id = definition->aggfinalextra ? InvalidOid : definition->aggtransfn;

	ReleaseSysCache(tuple);
	return function_id;
}

static bool
has_batch_form(Aggref *aggref)
{
	if (aggref->aggtranstype != INTERNALOID)
		return false;

	const BatchForm *form = find_batch_form(get_transition_function(aggref));

	/* Argument 0 is the key.  The batch form receives the options once for many keys. */
	return form != NULL && form->transition != NULL &&
		   !contain_var_clause((Node *) list_copy_tail(aggref->args, 1));
}

/* The output expressions run only after the last input row, so they can be volatile. */
static bool
is_input_volatile(PlannerInfo *root)
{
	Query input = *root->parse;

	input.targetList = NIL;
	input.havingQual = NULL;
	return contain_volatile_functions((Node *) lappend(get_subplan_queries(root), &input));
}

/* The selectivity of a condition is often a guess, and the size of a table is not. */
static double
estimate_scanned_rows(Path *input)
{
	if (IsA(input, ProjectionPath))
		input = ((ProjectionPath *) input)->subpath;
	return input->pathtype == T_SeqScan ? input->parent->tuples : input->rows;
}

static FuncExpr *
make_transition_call(Aggref *aggref)
{
	List *arguments =
		lcons(makeNullConst(INTERNALOID, -1, InvalidOid), get_tlist_exprs(aggref->args, false));

	return makeFuncExpr(get_transition_function(aggref), INTERNALOID, arguments, InvalidOid,
						aggref->inputcollid, COERCE_EXPLICIT_CALL);
}

static Plan *
plan_batch_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
					 List *clauses, List *children)
{
	List *aggrefs = list_nth(path->custom_private, PRIVATE_AGGREFS);
	CustomScan *plan =
		create_batch_plan(&BATCH_AGGREGATE_METHODS, path, target_list, linitial(children), aggrefs);
	ListCell *cell;

	plan->scan.plan.qual = list_nth(path->custom_private, PRIVATE_HAVING_QUALS);
	foreach (cell, aggrefs)
	{
		Aggref *aggref = lfirst(cell);

		plan->custom_exprs = lappend(plan->custom_exprs, make_transition_call(aggref));
		plan->custom_exprs = lappend(plan->custom_exprs, aggref->aggfilter);
	}
	return &plan->scan.plan;
}

static const CustomPathMethods PATH_METHODS = {.CustomName = "Batch Aggregate",
											   .PlanCustomPath = plan_batch_aggregate};

List *
get_path_aggrefs(AggPath *aggregate)
{
	List *aggrefs = NIL;
	ListCell *cell;

	foreach (cell, pull_var_clause(
					   (Node *) list_make2(aggregate->path.pathtarget->exprs, aggregate->qual),
					   PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref))
			aggrefs = list_append_unique(aggrefs, lfirst(cell));
	return aggrefs;
}

bool
should_batch_aggregate(BatchContext context, AggPath *aggregate)
{
	/* Several HAVING conditions would have to be sorted by order_qual_clauses(), which is static.
	 */
	if (aggregate->aggstrategy != AGG_PLAIN || DO_AGGSPLIT_COMBINE(aggregate->aggsplit) ||
		list_length(aggregate->qual) > 1 ||
		estimate_scanned_rows(aggregate->subpath) < MIN_BATCH_INPUT_ROWS)
		return false;

	List *aggrefs = get_path_aggrefs(aggregate);
	bool is_useful = false;
	ListCell *cell;

	foreach (cell, aggrefs)
	{
		Aggref *aggref = lfirst(cell);

		if (aggref->aggorder != NIL || aggref->aggdistinct != NIL ||
			!(is_count_aggregate(aggref) || has_batch_form(aggref)))
			return false;
		is_useful |= !is_count_aggregate(aggref) ||
					 (aggref->aggfilter != NULL &&
					  can_probe_rows_of(context, aggregate->subpath,
										get_tested_expression((Node *) aggref->aggfilter)));
	}
	return is_useful && !reads_record_column(aggregate->subpath->pathtarget->exprs) &&
		   is_time_independent((Node *) aggrefs) && !is_input_volatile(context.root);
}

Path *
create_batch_aggregate_path(AggPath *aggregate)
{
	CustomPath *path = create_batch_path(&aggregate->path, aggregate->subpath, &PATH_METHODS);

	path->custom_private = list_make2(get_path_aggrefs(aggregate), aggregate->qual);
	return &path->path;
}
