#include "executor/batch_arithmetic.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

/* The number of bits of an int64 that the type does not use, or -1 if it is not an integer. */
static int
count_unused_bits(Oid type)
{
	return type == INT8OID ? 0 : type == INT4OID ? 32 : type == INT2OID ? 48 : -1;
}

bool
is_integer_arithmetic(const Node *expression, IntegerOperator *result)
{
	const OpExpr *call = (const OpExpr *) expression;

	if (!FLOAT8PASSBYVAL || !IsA(expression, OpExpr) || call->opno >= FirstGenbkiObjectId ||
		list_length(call->args) != 2)
		return false;
	result->left_type = exprType(linitial(call->args));
	result->right_type = exprType(lsecond(call->args));
	result->result_type = call->opresulttype;
	if (count_unused_bits(result->left_type) < 0 || count_unused_bits(result->right_type) < 0 ||
		count_unused_bits(result->result_type) < 0)
		return false;

	const char *name = get_opname(call->opno);

	result->symbol = name[0];
	return name[1] == '\0' && strchr("+-*/%", name[0]) != NULL;
}

static inline int64
sign_extend(uint64 value, int unused_bits)
{
	return (int64) (value << unused_bits) >> unused_bits;
}

static inline bool
try_compute(char symbol, int64 left, int64 right, int64 *result)
{
	if (symbol == '+')
		return !pg_add_s64_overflow(left, right, result);
	if (symbol == '-')
		return !pg_sub_s64_overflow(left, right, result);
	if (symbol == '*')
		return !pg_mul_s64_overflow(left, right, result);

	/* The minimum integer divided by -1 traps. */
	if (right == 0 || right == -1)
		return false;
	*result = symbol == '/' ? left / right : left % right;
	return true;
}

bool
try_apply_integer_operator(IntegerOperator integer_operator, Datum *left, const Datum *right,
						   const bool *nulls, int count)
{
	int left_bits = count_unused_bits(integer_operator.left_type);
	int right_bits = count_unused_bits(integer_operator.right_type);
	int result_bits = count_unused_bits(integer_operator.result_type);

	for (int i = 0; i < count; i++)
	{
		int64 result;

		if (nulls[i])
			continue;
		if (!try_compute(integer_operator.symbol, sign_extend(left[i], left_bits),
						 sign_extend(right[i], right_bits), &result) ||
			sign_extend(result, result_bits) != result)
			return false;
		left[i] = (Datum) result;
	}
	return true;
}
