/*
 * Evaluating an expression for many rows of a batch.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_EXPRESSION_H
#define BLOOMFILTER_EXECUTOR_BATCH_EXPRESSION_H

#include "executor/batch_reader.h"

/* Indexes of rows in a batch, in ascending order. */
typedef uint16 RowIndex;

typedef struct BatchExpression BatchExpression;

/*
 * The expression's Vars refer to the scan slot of `parent`, a virtual slot whose first
 * columns are those of the reader's child.  Evaluation overwrites that slot.
 */
extern BatchExpression *create_batch_expression(Expr *expression, ScanState *parent,
												BatchReader *reader);

/*
 * Sets values[i] and nulls[i] to the result for rows[i], and returns for how many rows.
 * Results are allocated in the current memory context.  Evaluation stops early, after at
 * least one row, if that context exceeds 1 MB: reset it, and call again for the other rows.
 */
extern int evaluate_batch_expression(BatchExpression *expression, const RowIndex *rows,
									 int row_count, Datum *values, bool *nulls);

/*
 * The same, but returns 0 instead of raising an error in the integer arithmetic at the top of
 * the expression.  See is_integer_arithmetic().
 */
extern int try_evaluate_batch_expression(BatchExpression *expression, const RowIndex *rows,
										 int row_count, Datum *values, bool *nulls);

/* The column, if that is all the expression is, or else NULL. */
extern const BatchColumn *get_expression_column(BatchExpression *expression);

/* The result for one row. */
extern Datum evaluate_row_expression(BatchExpression *expression, int row, bool *is_null);

/* True only if every column that the expression reads is constant in this batch. */
extern bool is_batch_expression_constant(const BatchExpression *expression);

#endif
