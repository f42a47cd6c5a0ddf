#include "executor/batch_nested.h"

#include "catalog/pg_type.h"
#include "executor/execExpr.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

typedef struct NestedProbe
{
	NestedExpression *owner;
	BatchProbe *probe;
	int64 reached_count;
} NestedProbe;

struct NestedExpression
{
	ScanState *parent;
	BatchReader *reader;
	MemoryContext batch_context;
	List *probes; /* of NestedProbe */
	ExprState *state;
	int16 result_length;

	/* Not the parent's, whose memory a batch form resets in the middle of the evaluation. */
	ExprContext *context;

	int64 evaluated_count;
	const RowIndex *rows;
	int row_count;
};

static bool
is_nested_probe(Node *node)
{
	ProbeArguments arguments;

	return is_probe_call(node, &arguments) && is_read_from_columns(arguments.key);
}

static bool
collect_nested_probes(Node *node, void *context)
{
	List **probes = context;

	if (node == NULL)
		return false;
	if (!is_nested_probe(node))
		return expression_tree_walker(node, collect_nested_probes, probes);
	*probes = lappend(*probes, node);
	return false;
}

List *
find_nested_probes(Node *expression)
{
	List *probes = NIL;

	collect_nested_probes(expression, &probes);
	return probes;
}

/* Each probe becomes a parameter whose ID is its position in `probes`, from 1, negated. */
static Node *
replace_nested_probes(Node *node, void *context)
{
	NestedExpression *expression = context;

	if (node == NULL)
		return NULL;
	if (!is_nested_probe(node))
		return expression_tree_mutator(node, replace_nested_probes, expression);

	NestedProbe *nested = palloc(sizeof(NestedProbe));
	Param *parameter = makeNode(Param);

	*nested = (NestedProbe){.owner = expression,
							.probe = create_batch_probe(convert_to_function_call(node),
														expression->parent, expression->reader)};
	expression->probes = lappend(expression->probes, nested);
	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = -list_length(expression->probes);
	parameter->paramtype = BOOLOID;
	parameter->paramtypmod = -1;
	parameter->location = -1;
	return (Node *) parameter;
}

static pg_noinline ProbeResult
compute_pending_result(NestedProbe *nested, int row)
{
	NestedExpression *expression = nested->owner;
	BatchProbe *probe = nested->probe;

	if (!probe->is_prepared &&
		(double) nested->reached_count >=
			MIN_SPECULATION_SELECTIVITY * (double) expression->evaluated_count)
	{
		MemoryContext old_context = MemoryContextSwitchTo(expression->batch_context);

		probe_rows(probe, expression->rows, expression->row_count, false);
		MemoryContextSwitchTo(old_context);
		store_batch_row(expression->reader, row, expression->parent->ss_ScanTupleSlot);
	}
	return probe->results[row] == PROBE_PENDING ? probe_row(probe, row) : probe->results[row];
}

static void
evaluate_probe_step(ExprState *state, ExprEvalStep *step, ExprContext *context)
{
	NestedProbe *nested = step->d.cparam.paramarg;
	int row = nested->owner->rows[0];
	ProbeResult result = nested->probe->results[row];

	nested->reached_count++;
	if (unlikely(result == PROBE_PENDING))
		result = compute_pending_result(nested, row);
	*step->resvalue = BoolGetDatum(result == PROBE_TRUE);
	*step->resnull = result == PROBE_NULL;
}

/* A ParamCompileHook.  The statement's own parameters are compiled as they are without it. */
static void
compile_parameter(ParamListInfo hooks, Param *parameter, ExprState *state, Datum *value,
				  bool *is_null)
{
	NestedExpression *expression = hooks->paramCompileArg;
	ParamListInfo parameters = expression->context->ecxt_param_list_info;
	ExprEvalStep step = {.resvalue = value, .resnull = is_null};

	if (parameter->paramid < 0)
	{
		step.opcode = EEOP_PARAM_CALLBACK;
		step.d.cparam.paramfunc = evaluate_probe_step;
		step.d.cparam.paramarg = list_nth(expression->probes, -parameter->paramid - 1);
	}
	else if (parameters != NULL && parameters->paramCompile != NULL)
	{
		parameters->paramCompile(parameters, parameter, state, value, is_null);
		return;
	}
	else
	{
		step.opcode = EEOP_PARAM_EXTERN;
		step.d.param.paramid = parameter->paramid;
		step.d.param.paramtype = parameter->paramtype;
	}
	ExprEvalPushStep(state, &step);
}

NestedExpression *
create_nested_expression(Node *expression, ScanState *parent, BatchReader *reader,
						 MemoryContext batch_context)
{
	NestedExpression *result = palloc(sizeof(NestedExpression));
	ParamListInfo hooks = makeParamList(0);

	*result = (NestedExpression){.parent = parent,
								 .reader = reader,
								 .batch_context = batch_context,
								 .result_length = get_typlen(exprType(expression)),
								 .context = CreateExprContext(parent->ps.state)};
	result->context->ecxt_scantuple = parent->ss_ScanTupleSlot;
	hooks->paramCompile = compile_parameter;
	hooks->paramCompileArg = result;
	result->state =
		ExecInitExprWithParams((Expr *) replace_nested_probes(expression, result), hooks);
	return result;
}

void
reset_nested_expression(NestedExpression *expression, int row_count)
{
	ListCell *cell;

	foreach (cell, expression->probes)
		reset_batch_probe(((NestedProbe *) lfirst(cell))->probe, row_count);
}

Datum
evaluate_nested_expression(NestedExpression *expression, const RowIndex *rows, int row_count,
						   bool *is_null)
{
	expression->rows = rows;
	expression->row_count = row_count;
	expression->evaluated_count++;
	if (!expression->context->ecxt_per_tuple_memory->isReset)
		ResetExprContext(expression->context);

	Datum value = ExecEvalExprSwitchContext(expression->state, expression->context, is_null);

	return MakeExpandedObjectReadOnly(value, *is_null, expression->result_length);
}

int64
count_nested_batched_keys(const NestedExpression *expression)
{
	int64 key_count = 0;
	ListCell *cell;

	foreach (cell, expression->probes)
		key_count += ((NestedProbe *) lfirst(cell))->probe->call.batched_key_count;
	return key_count;
}
