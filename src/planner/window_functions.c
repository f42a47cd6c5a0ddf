#include "planner/window_functions.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planmain.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "type/bloom_window.h"

#define RUNNING_FRAME (FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_CURRENT_ROW)

extern Datum bf_agg_step(PG_FUNCTION_ARGS);
extern Datum bf_agg_final(PG_FUNCTION_ARGS);

/* The calls of one window, which can be equal to each other. */
typedef struct WindowCalls
{
	Index window_reference;
	List *calls;
} WindowCalls;

static bool
collect_window_calls(Node *node, WindowCalls *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, WindowFunc) && ((WindowFunc *) node)->winref == context->window_reference)
		context->calls = lappend(context->calls, node);
	return expression_tree_walker(node, collect_window_calls, context);
}

/* Returns NIL if a sort key has one, since its path key has a copy that must stay equal. */
static List *
find_replaceable_calls(PlannerInfo *root, const WindowClause *window)
{
	WindowCalls context = {window->winref, NIL};
	ListCell *cell;

	foreach (cell, root->processed_tlist)
	{
		TargetEntry *entry = lfirst_node(TargetEntry, cell);
		int previous_count = list_length(context.calls);

		collect_window_calls((Node *) entry->expr, &context);
		if (entry->ressortgroupref != 0 && list_length(context.calls) > previous_count)
			return NIL;
	}
	return context.calls;
}

static bool
has_address(Oid function, PGFunction address)
{
	FmgrInfo info;

	if (function < FirstNormalObjectId)
		return false;
	fmgr_info(function, &info);
	return info.fn_addr == address;
}

static bool
can_execute(Oid function)
{
	return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
}

/* Returns the OID of bf_running_agg if `aggregate` is bf_agg and the user can execute both. */
static Oid
find_running_function(Oid aggregate)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;

	Oid transition = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggtransfn;
	Oid final = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggfinalfn;

	ReleaseSysCache(tuple);
	if (!has_address(transition, bf_agg_step) || !has_address(final, bf_agg_final))
		return InvalidOid;

	Oid argument_type = INTERNALOID;
	Oid function =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("bf_running_agg"),
						PointerGetDatum(buildoidvector(&argument_type, 1)),
						ObjectIdGetDatum(get_func_namespace(final)));

	return has_address(function, bf_running_agg) && can_execute(aggregate) && can_execute(function)
			   ? function
			   : InvalidOid;
}

static void
replace_in_window(PlannerInfo *root, const WindowClause *window)
{
	if ((window->frameOptions & (RUNNING_FRAME | FRAMEOPTION_EXCLUSION)) != RUNNING_FRAME ||
		window->orderClause == NIL)
		return;

	List *calls = find_replaceable_calls(root, window);
	ListCell *cell;

	/* From PostgreSQL 16, WindowAgg copies every result if it has several functions. */
	if (list_length(list_concat_unique(NIL, calls)) != 1)
		return;

	WindowFunc *first = linitial_node(WindowFunc, calls);
	Oid function = first->aggfilter == NULL ? find_running_function(first->winfnoid) : InvalidOid;

	if (!OidIsValid(function))
		return;
	record_plan_function_dependency(root, first->winfnoid);
	root->glob->dependsOnRole = true;

	/* The paths' targets point to these same nodes. */
	foreach (cell, calls)
	{
		lfirst_node(WindowFunc, cell)->winfnoid = function;
		lfirst_node(WindowFunc, cell)->winagg = false;
	}
}

void
replace_running_aggregates(PlannerInfo *root)
{
	ListCell *cell;

	foreach (cell, root->parse->windowClause)
		replace_in_window(root, lfirst_node(WindowClause, cell));
}
