/*
 * The probes of a batch, computed for many rows at once where possible and otherwise on demand.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_PROBE_H
#define BLOOMFILTER_EXECUTOR_BATCH_PROBE_H

#include "executor/batch_call.h"

/* A probe for rows that may not reach it is cost-effective if at least this fraction does. */
#define MIN_SPECULATION_SELECTIVITY 0.125

typedef struct BatchProbe
{
	BatchCall call;
	uint8 *results;	  /* a ProbeResult for each row of the batch */
	bool is_prepared; /* probe_rows() has made its one attempt for this batch */
} BatchProbe;

/*
 * Removes a NOT or an IS test from a condition.  Sets bit r of *pass_mask if the condition is true
 * when the remaining expression has the ProbeResult r.
 */
extern Node *strip_boolean_test(Node *condition, int *pass_mask);

/* An operator or function call as a function call, or NULL for any other expression. */
extern FuncExpr *convert_to_function_call(Node *expression);

typedef struct ProbeArguments
{
	Node *key;
	List *others; /* the filter, and any options */
} ProbeArguments;

/* Whether the expression is a call of a probe that has a batch form.  If so, sets *arguments. */
extern bool is_probe_call(Node *expression, ProbeArguments *arguments);

/* Whether the key is a column, or a row constructor of columns. */
extern bool is_read_from_columns(Node *key);

/* Checks the EXECUTE privilege.  The other parameters are as for init_batch_call(). */
extern BatchProbe *create_batch_probe(FuncExpr *call, ScanState *parent, BatchReader *reader);

/* Marks all rows as pending.  Allocates in the current memory context, for this batch. */
extern void reset_batch_probe(BatchProbe *probe, int row_count);

/*
 * Computes the results for as many of the rows as it can, and returns whether that is all.
 * The query must be about to evaluate the probe for rows[0].  The filter can differ among the
 * rows only if can_group.  Allocates in the current memory context, for this batch.
 */
extern bool probe_rows(BatchProbe *probe, const RowIndex *rows, int row_count, bool can_group);

/* Calls the SQL function, which can raise an error. */
extern ProbeResult probe_row(BatchProbe *probe, int row);

/* Keeps the rows whose result, which must not be pending, is in pass_mask.  Returns how many. */
extern int select_probed_rows(const BatchProbe *probe, int pass_mask, RowIndex *rows,
							  int row_count);

#endif
