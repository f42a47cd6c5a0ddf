#include "type/final_state.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_agg.h"
#include "parser/parsetree.h"
#include "utils/syscache.h"

/* The fn_extra of a final function. */
typedef struct FinalCallState
{
	/* These are set on the first call with no rows. */
	FunctionCallInfo transition_call;
	List *argument_states; /* an ExprState for each input, or NULL */

	/* These are set only under a WindowAgg. */
	WindowFunc *window_function;
	WindowAggState *window_state;
	dlist_node window_link;
	MemoryContextCallback reset_callback;
} FinalCallState;

/* The FinalCallStates of all running WindowAgg nodes. */
static dlist_head window_calls = DLIST_STATIC_INIT(window_calls);

MemoryContext
get_aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context = (MemoryContext) fcinfo->context;

	/* get_final_state() passes a memory context, since its state is needed for one call only. */
	if (!MemoryContextIsValid(context) && !AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "aggregate support function called in non-aggregate context");
	return context;
}

static FormData_pg_aggregate
get_aggregate_form(Oid aggregate)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);

	FormData_pg_aggregate form = *(Form_pg_aggregate) GETSTRUCT(tuple);

	ReleaseSysCache(tuple);
	return form;
}

static bool
is_window_function_claimed(const WindowAggState *window_state, const WindowFunc *window_function)
{
	dlist_iter iterator;

	dlist_foreach (iterator, &window_calls)
	{
		FinalCallState *call_state = dlist_container(FinalCallState, window_link, iterator.cur);

		if (call_state->window_state == window_state &&
			call_state->window_function == window_function)
			return true;
	}
	return false;
}

static void
unlink_window_call(void *call_state)
{
	dlist_delete(&((FinalCallState *) call_state)->window_link);
}

/*
 * AggGetAggref() has no counterpart for windows.  But a WindowAgg calls its final functions in
 * wfuncno order, so a first call is for the first function that no earlier call has claimed.
 */
static void
claim_window_function(FinalCallState *call_state, WindowAggState *window_state,
					  FmgrInfo *final_function)
{
	int next_wfuncno = 0;
	ListCell *cell;

	foreach (cell, window_state->funcs)
	{
		WindowFuncExprState *function_state = lfirst_node(WindowFuncExprState, cell);
		WindowFunc *function = function_state->wfunc;

		/* A duplicate has the wfuncno of an earlier function, and no call of its own. */
		if (function_state->wfuncno != next_wfuncno)
			continue;
		next_wfuncno++;
		if (function->winagg &&
			get_aggregate_form(function->winfnoid).aggfinalfn == final_function->fn_oid &&
			!is_window_function_claimed(window_state, function))
		{
			call_state->window_function = function;
			call_state->window_state = window_state;
			call_state->reset_callback =
				(MemoryContextCallback){.func = unlink_window_call, .arg = call_state};
			MemoryContextRegisterResetCallback(final_function->fn_mcxt,
											   &call_state->reset_callback);
			dlist_push_head(&window_calls, &call_state->window_link);
			return;
		}
	}
}

/*
 * The only argument of a Finalize Aggregate's Aggref refers to the partial Aggref below it.
 * Returns NULL if another extension's node computes the partial states in its own way.
 */
static Aggref *
find_partial_aggref(Plan *plan, Aggref *aggref)
{
	Expr *expression = linitial_node(TargetEntry, aggref->args)->expr;

	while (IsA(expression, Var))
	{
		Var *var = (Var *) expression;
		List *target_list;

		if (IsA(plan, CustomScan) && var->varno == INDEX_VAR)
			target_list = ((CustomScan *) plan)->custom_scan_tlist;
		else
		{
			plan = IsA(plan, Append)		? linitial(((Append *) plan)->appendplans)
				   : IsA(plan, MergeAppend) ? linitial(((MergeAppend *) plan)->mergeplans)
											: outerPlan(plan);
			if (plan == NULL || var->varno != OUTER_VAR)
				break;
			target_list = plan->targetlist;
		}
		expression = get_tle_by_resno(target_list, var->varattno)->expr;
	}
	return IsA(expression, Aggref) ? (Aggref *) expression : NULL;
}

/* Returns the input expressions of the aggregate that is being finalized, or NIL if unknown. */
static List *
get_aggregate_inputs(FunctionCallInfo fcinfo, const FinalCallState *call_state, Oid *aggregate)
{
	if (call_state->window_function)
	{
		*aggregate = call_state->window_function->winfnoid;
		return call_state->window_function->args;
	}

	Aggref *aggref = AggGetAggref(fcinfo);

	if (aggref == NULL || get_aggregate_form(aggref->aggfnoid).aggfinalfn != fcinfo->flinfo->fn_oid)
		return NIL;
	if (DO_AGGSPLIT_COMBINE(aggref->aggsplit))
		aggref = find_partial_aggref(((PlanState *) fcinfo->context)->plan, aggref);
	if (aggref == NULL)
		return NIL;
	*aggregate = aggref->aggfnoid;
	return get_tlist_exprs(aggref->args, false);
}

static bool
is_row_independent(Node *expression)
{
	return !contain_var_clause(expression) && !contain_subplans(expression) &&
		   !contain_volatile_functions(expression);
}

static void
prepare_transition_call(FunctionCallInfo fcinfo, FinalCallState *call_state)
{
	Oid aggregate;
	List *inputs = get_aggregate_inputs(fcinfo, call_state, &aggregate);

	if (inputs == NIL)
		return;

	MemoryContext old_context = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	ParamListInfo parameters = ((PlanState *) fcinfo->context)->state->es_param_list_info;
	int input_count = list_length(inputs);
	Oid *input_types = palloc(input_count * sizeof(Oid));
	FmgrInfo *transition = palloc(sizeof(FmgrInfo));
	FunctionCallInfo transition_call = palloc0(SizeForFunctionCallInfo(1 + input_count));
	Expr *call_expression;

	call_state->argument_states = NIL;
	for (int i = 0; i < input_count; i++)
	{
		Node *input = list_nth(inputs, i);
		bool is_evaluated = i > 0 && is_row_independent(input);

		input_types[i] = exprType(input);
		call_state->argument_states =
			lappend(call_state->argument_states,
					is_evaluated ? ExecInitExprWithParams((Expr *) input, parameters) : NULL);
	}
	fmgr_info(get_aggregate_form(aggregate).aggtransfn, transition);
	Assert(!transition->fn_strict);
	build_aggregate_transfn_expr(input_types, input_count, 0, false, INTERNALOID,
								 PG_GET_COLLATION(), transition->fn_oid, InvalidOid,
								 &call_expression, NULL);
	fmgr_info_set_expr((Node *) call_expression, transition);
	InitFunctionCallInfoData(*transition_call, transition, 1 + input_count, PG_GET_COLLATION(),
							 NULL, NULL);
	call_state->transition_call = transition_call;
	MemoryContextSwitchTo(old_context);
}

static void *
create_empty_state(FunctionCallInfo fcinfo, FinalCallState *call_state)
{
	if (call_state->transition_call == NULL)
		prepare_transition_call(fcinfo, call_state);
	if (call_state->transition_call == NULL)
		return NULL;

	FunctionCallInfo call = call_state->transition_call;
	ExprContext *expression_context = ((PlanState *) fcinfo->context)->ps_ExprContext;

	/* A rescan can change the parameters, so they are evaluated on each call. */
	for (int i = 0; i < call->nargs; i++)
	{
		ExprState *input = i > 0 ? list_nth(call_state->argument_states, i - 1) : NULL;

		call->args[i] = (NullableDatum){.isnull = true};
		if (input)
			call->args[i].value = ExecEvalExpr(input, expression_context, &call->args[i].isnull);
	}
	call->context = (Node *) CurrentMemoryContext;
	call->isnull = false;

	Datum state = FunctionCallInvoke(call);

	return call->isnull ? NULL : DatumGetPointer(state);
}

void *
get_final_state(FunctionCallInfo fcinfo)
{
	FmgrInfo *final_function = fcinfo->flinfo;

	/* The executor sets fn_expr.  Citus, which calls this from its own final function, does not. */
	if (!AggCheckCallContext(fcinfo, NULL) || final_function == NULL ||
		final_function->fn_expr == NULL)
		return PG_ARGISNULL(0) ? NULL : PG_GETARG_POINTER(0);
	if (final_function->fn_extra == NULL)
	{
		FinalCallState *call_state =
			MemoryContextAllocZero(final_function->fn_mcxt, sizeof(FinalCallState));

		if (IsA(fcinfo->context, WindowAggState))
			claim_window_function(call_state, (WindowAggState *) fcinfo->context, final_function);
		final_function->fn_extra = call_state;
	}
	return PG_ARGISNULL(0) ? create_empty_state(fcinfo, final_function->fn_extra)
						   : PG_GETARG_POINTER(0);
}
