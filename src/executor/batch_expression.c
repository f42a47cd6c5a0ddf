#include "executor/batch_expression.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "executor/batch_arithmetic.h"

/* Keys can be large once they are detoasted or computed. */
#define MAX_RESULT_BYTES ((size_t) 1 << 20)

typedef enum ExpressionKind
{
	EXPRESSION_COLUMN,
	EXPRESSION_CONSTANT,
	EXPRESSION_ARITHMETIC,
	EXPRESSION_GENERAL,
} ExpressionKind;

typedef struct InputColumn
{
	int index;
	const BatchColumn *vector;
} InputColumn;

struct BatchExpression
{
	ExpressionKind kind;
	BatchReader *reader;
	ExprState *state; /* NULL for a column, and for arithmetic that is an operand */
	ExprContext *context;
	TupleTableSlot *slot;
	IntegerOperator integer_operator;
	BatchExpression *left;
	BatchExpression *right;
	int input_count;
	InputColumn inputs[FLEXIBLE_ARRAY_MEMBER];
};

static BatchExpression *
build_expression(Expr *expression, ScanState *parent, BatchReader *reader, bool is_operand)
{
	List *columns = list_union(NIL, pull_var_clause((Node *) expression, 0));
	BatchExpression *result =
		palloc0(offsetof(BatchExpression, inputs) + list_length(columns) * sizeof(InputColumn));
	ListCell *cell;

	check_stack_depth();
	result->reader = reader;
	result->context = parent->ps.ps_ExprContext;
	result->slot = parent->ss_ScanTupleSlot;
	foreach (cell, columns)
		result->inputs[result->input_count++].index = lfirst_node(Var, cell)->varattno - 1;

	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	if (IsA(expression, Var))
	{
		result->kind = EXPRESSION_COLUMN;
		return result;
	}
	if (is_integer_arithmetic((Node *) expression, &result->integer_operator))
	{
		List *operands = ((OpExpr *) expression)->args;

		result->kind = EXPRESSION_ARITHMETIC;
		result->left = build_expression(linitial(operands), parent, reader, true);
		result->right = build_expression(lsecond(operands), parent, reader, true);
		if (is_operand)
			return result;
	}
	else
		result->kind = IsA(expression, Const) || IsA(expression, Param) ? EXPRESSION_CONSTANT
																		: EXPRESSION_GENERAL;
	result->state = ExecInitExpr(expression, &parent->ps);
	return result;
}

BatchExpression *
create_batch_expression(Expr *expression, ScanState *parent, BatchReader *reader)
{
	return build_expression(expression, parent, reader, false);
}

const BatchColumn *
get_expression_column(BatchExpression *expression)
{
	return expression->kind == EXPRESSION_COLUMN
			   ? get_batch_column(expression->reader, expression->inputs[0].index)
			   : NULL;
}

static int
evaluate_column(BatchExpression *expression, const RowIndex *rows, int row_count, Datum *values,
				bool *nulls)
{
	BatchColumn column = *get_expression_column(expression);

	for (int i = 0; i < row_count; i++)
	{
		values[i] = column.values[rows[i]];
		nulls[i] = column.nulls[rows[i]];
	}
	return row_count;
}

static pg_attribute_always_inline int
evaluate_each_row(BatchExpression *expression, const RowIndex *rows, int row_count, Datum *values,
				  bool *nulls)
{
	TupleTableSlot *slot = expression->slot;

	for (int i = 0; i < expression->input_count; i++)
		expression->inputs[i].vector =
			get_batch_column(expression->reader, expression->inputs[i].index);

	/* The columns that the expression does not read are left undefined. */
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
	slot->tts_nvalid = slot->tts_tupleDescriptor->natts;
	expression->context->ecxt_scantuple = slot;
	for (int i = 0; i < row_count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int j = 0; j < expression->input_count; j++)
		{
			InputColumn input = expression->inputs[j];

			slot->tts_values[input.index] = input.vector->values[rows[i]];
			slot->tts_isnull[input.index] = input.vector->nulls[rows[i]];
		}
		values[i] = ExecEvalExpr(expression->state, expression->context, &nulls[i]);
		if (unlikely(CurrentMemoryContext->mem_allocated > MAX_RESULT_BYTES))
			return i + 1;
	}
	return row_count;
}

static int
evaluate_constant(BatchExpression *expression, int row_count, Datum *values, bool *nulls)
{
	bool is_null;
	Datum value = ExecEvalExpr(expression->state, expression->context, &is_null);

	for (int i = 0; i < row_count; i++)
		values[i] = value;
	memset(nulls, is_null, row_count);
	return row_count;
}

/* An integer result needs no memory, so an operand can always be evaluated for all rows. */
static bool
try_evaluate_operand(BatchExpression *operand, const RowIndex *rows, int row_count, Datum *values,
					 bool *nulls)
{
	if (operand->kind != EXPRESSION_GENERAL)
		return try_evaluate_batch_expression(operand, rows, row_count, values, nulls) > 0;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "bloomfilter operand", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(context);

	for (int i = 0; i < row_count; MemoryContextReset(context))
		i += try_evaluate_batch_expression(operand, rows + i, row_count - i, values + i, nulls + i);
	MemoryContextSwitchTo(old_context);
	MemoryContextDelete(context);
	return true;
}

static bool
try_evaluate_arithmetic(BatchExpression *expression, const RowIndex *rows, int row_count,
						Datum *values, bool *nulls)
{
	Datum *right_values = palloc(row_count * (sizeof(Datum) + sizeof(bool)));
	bool *right_nulls = (bool *) (right_values + row_count);
	bool is_evaluated =
		try_evaluate_operand(expression->left, rows, row_count, values, nulls) &&
		try_evaluate_operand(expression->right, rows, row_count, right_values, right_nulls);

	if (is_evaluated)
	{
		for (int i = 0; i < row_count; i++)
			nulls[i] |= right_nulls[i];
		is_evaluated = try_apply_integer_operator(expression->integer_operator, values,
												  right_values, nulls, row_count);
	}
	pfree(right_values);
	return is_evaluated;
}

int
try_evaluate_batch_expression(BatchExpression *expression, const RowIndex *rows, int row_count,
							  Datum *values, bool *nulls)
{
	switch (expression->kind)
	{
		case EXPRESSION_COLUMN:
			return evaluate_column(expression, rows, row_count, values, nulls);
		case EXPRESSION_CONSTANT:
			return evaluate_constant(expression, row_count, values, nulls);
		case EXPRESSION_ARITHMETIC:
			return try_evaluate_arithmetic(expression, rows, row_count, values, nulls) ? row_count
																					   : 0;
		default:
			return evaluate_each_row(expression, rows, row_count, values, nulls);
	}
}

int
evaluate_batch_expression(BatchExpression *expression, const RowIndex *rows, int row_count,
						  Datum *values, bool *nulls)
{
	int result_count = try_evaluate_batch_expression(expression, rows, row_count, values, nulls);

	return result_count > 0 ? result_count
							: evaluate_each_row(expression, rows, row_count, values, nulls);
}

Datum
evaluate_row_expression(BatchExpression *expression, int row, bool *is_null)
{
	RowIndex row_index = row;
	Datum value;

	if (expression->kind == EXPRESSION_COLUMN)
		evaluate_column(expression, &row_index, 1, &value, is_null);
	else
		evaluate_each_row(expression, &row_index, 1, &value, is_null);
	return value;
}

bool
is_batch_expression_constant(const BatchExpression *expression)
{
	for (int i = 0; i < expression->input_count; i++)
		if (!is_batch_column_constant(expression->reader, expression->inputs[i].index))
			return false;
	return true;
}
