/*
 * Integer arithmetic on vectors.  It reports an overflow instead of raising an error, so that a
 * key such as id + 1 can be computed for rows that the query may never reach.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_ARITHMETIC_H
#define BLOOMFILTER_EXECUTOR_BATCH_ARITHMETIC_H

#include "compat.h"

#include "nodes/primnodes.h"

typedef struct IntegerOperator
{
	char symbol;
	Oid left_type;
	Oid right_type;
	Oid result_type;
} IntegerOperator;

/* Whether the expression is a built-in +, -, *, / or % of integers.  If so, sets *result. */
extern bool is_integer_arithmetic(const Node *expression, IntegerOperator *result);

/*
 * Sets left[i] to the result of the operator wherever nulls[i] is false.  Returns false, with
 * undefined results, if the SQL operator could raise an error.
 */
extern bool try_apply_integer_operator(IntegerOperator integer_operator, Datum *left,
									   const Datum *right, const bool *nulls, int count);

#endif
