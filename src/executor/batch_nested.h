/*
 * An expression with probes that a row may not reach, as in a CASE branch.
 *
 * It is evaluated row by row, so errors are raised as usual.  When a row reaches a probe, the
 * probe is also computed for the rest of the batch.  That cannot raise an error, because each
 * key is only read from columns.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_NESTED_H
#define BLOOMFILTER_EXECUTOR_BATCH_NESTED_H

#include "executor/batch_probe.h"

typedef struct NestedExpression NestedExpression;

/* The probes in the expression whose keys are only read from columns. */
extern List *find_nested_probes(Node *expression);

/*
 * The expression must have no SubPlan.  The other parameters are as for init_batch_call().
 * batch_context must be reset only between batches.
 */
extern NestedExpression *create_nested_expression(Node *expression, ScanState *parent,
												  BatchReader *reader, MemoryContext batch_context);

/* Marks all rows of a new batch as pending.  Allocates as reset_batch_probe() does. */
extern void reset_nested_expression(NestedExpression *expression, int row_count);

/*
 * Returns the result for rows[0], which must be in the parent's scan slot and stays there.  The
 * other rows are those that can follow.  The result is valid until the next call.
 */
extern Datum evaluate_nested_expression(NestedExpression *expression, const RowIndex *rows,
										int row_count, bool *is_null);

/* The number of keys that its probes gave to batch forms. */
extern int64 count_nested_batched_keys(const NestedExpression *expression);

#endif
