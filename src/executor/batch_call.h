/*
 * A call of a function that has a batch form, for one row of a batch or for many.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_CALL_H
#define BLOOMFILTER_EXECUTOR_BATCH_CALL_H

#include "compat.h"

#include "nodes/parsenodes.h"

#include "executor/batch_expression.h"
#include "executor/batch_registry.h"

struct ExplainState;

typedef struct BatchCall
{
	const BatchForm *form;
	FmgrInfo function;
	FunctionCallInfo fcinfo;
	BatchExpression **arguments; /* NULL for an aggregate's state */
	int field_count;			 /* of a key that is a row constructor, or 0 */
	BatchExpression **fields;
	MemoryContext key_context; /* the parent's per-tuple memory */
	int chunk_size;
	bool has_seen_key; /* so that the function's state is initialized */
	int retry_interval;
	int retry_countdown;
	int64 batched_key_count;
} BatchCall;

/* The fields of a key that is an anonymous row constructor, which need not be formed, or NIL. */
extern List *get_key_fields(Node *key);

/* Raises an error unless the role may execute the function, as the executor does. */
extern void check_execute_privilege(Oid function_id, Oid role_id, ObjectType object_type);

/* The arguments refer to the scan slot of `parent`, as for create_batch_expression(). */
extern void init_batch_call(BatchCall *call, FuncExpr *expression, ScanState *parent,
							BatchReader *reader);

/* Sets the arguments in call->fcinfo for this row.  Returns false if any is NULL. */
extern bool load_row_arguments(BatchCall *call, int row, bool includes_key);

/* Calls the SQL function with the arguments in call->fcinfo. */
extern Datum invoke_row_function(BatchCall *call);

/* Whether to try the batch form.  After it has failed, this is false for some batches. */
extern bool should_try_batch_form(BatchCall *call);

/*
 * Calls the batch form for the keys of `rows` that are not NULL, with the other arguments in
 * call->fcinfo.  Returns how many leading rows are done; the others need invoke_row_function().
 * For a probe, sets results[row] for each row that is done.  Resets call->key_context.
 */
extern int invoke_batch_form(BatchCall *call, const RowIndex *rows, int row_count, uint8 *results);

/* The values of `results`.  The first two equal false and true. */
typedef enum ProbeResult
{
	PROBE_FALSE,
	PROBE_TRUE,
	PROBE_NULL,
	PROBE_PENDING,
} ProbeResult;

/*
 * Removes from `rows` those for which the condition is not true, and returns how many remain.
 * Resets `context`.
 */
extern int filter_batch_rows(BatchExpression *condition, MemoryContext context, RowIndex *rows,
							 int row_count);

/* Shows in EXPLAIN (ANALYZE, VERBOSE) how many keys this process gave to batch forms. */
extern void explain_batched_keys(int64 key_count, struct ExplainState *explain);

/* Sets rows[i] to i. */
extern void select_all_rows(RowIndex *rows, int row_count);

#endif
