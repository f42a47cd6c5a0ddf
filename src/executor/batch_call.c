#include "executor/batch_call.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/explain.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* The keys for one call of a batch form.  Their vectors stay in the L1 cache. */
#define MAX_CHUNK_SIZE 512

/* In batches. */
#define MAX_RETRY_INTERVAL 64

List *
get_key_fields(Node *key)
{
	return IsA(key, RowExpr) && ((RowExpr *) key)->row_typeid == RECORDOID ? ((RowExpr *) key)->args
																		   : NIL;
}

void
check_execute_privilege(Oid function_id, Oid role_id, ObjectType object_type)
{
	AclResult result = object_aclcheck(ProcedureRelationId, function_id, role_id, ACL_EXECUTE);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, object_type, get_func_name(function_id));
	InvokeFunctionExecuteHook(function_id);
}

static BatchExpression **
create_expressions(List *expressions, int first_index, ScanState *parent, BatchReader *reader)
{
	BatchExpression **result = palloc0(list_length(expressions) * sizeof(BatchExpression *));

	for (int i = first_index; i < list_length(expressions); i++)
		result[i] = create_batch_expression(list_nth(expressions, i), parent, reader);
	return result;
}

void
init_batch_call(BatchCall *call, FuncExpr *expression, ScanState *parent, BatchReader *reader)
{
	const BatchForm *form = find_batch_form(expression->funcid);
	int argument_count = list_length(expression->args);

	if (form == NULL)
		elog(ERROR, "function %u has no batch form", expression->funcid);

	List *fields = get_key_fields(list_nth(expression->args, form->key_index));

	*call = (BatchCall){
		.form = form,
		.fcinfo = palloc0(SizeForFunctionCallInfo(argument_count)),
		.arguments = create_expressions(expression->args, form->transition ? 1 : 0, parent, reader),
		.field_count = list_length(fields),
		.fields = create_expressions(fields, 0, parent, reader),
		.key_context = parent->ps.ps_ExprContext->ecxt_per_tuple_memory,
		.chunk_size = MAX_CHUNK_SIZE,
	};
	fmgr_info(expression->funcid, &call->function);
	fmgr_info_set_expr((Node *) expression, &call->function);
	InitFunctionCallInfoData(*call->fcinfo, &call->function, argument_count,
							 expression->inputcollid, NULL, NULL);
}

bool
load_row_arguments(BatchCall *call, int row, bool includes_key)
{
	bool has_null = false;

	for (int i = 0; i < call->fcinfo->nargs; i++)
		if (call->arguments[i] != NULL && (includes_key || i != call->form->key_index))
		{
			NullableDatum *argument = &call->fcinfo->args[i];

			argument->value = evaluate_row_expression(call->arguments[i], row, &argument->isnull);
			has_null |= argument->isnull;
		}
	return !has_null;
}

Datum
invoke_row_function(BatchCall *call)
{
	call->has_seen_key |= !call->fcinfo->args[call->form->key_index].isnull;
	call->fcinfo->isnull = false;
	return FunctionCallInvoke(call->fcinfo);
}

bool
should_try_batch_form(BatchCall *call)
{
	if (likely(call->retry_countdown == 0))
		return call->has_seen_key;
	call->retry_countdown--;
	return false;
}

/* The keys of some rows.  If nulls is set, `keys` has an entry only where that is false. */
typedef struct KeyChunk
{
	int row_count;
	const bool *nulls;
	KeyVector keys;
} KeyChunk;

static KeyChunk
evaluate_scalar_keys(BatchCall *call, const RowIndex *rows, int row_count)
{
	BatchExpression *key = call->arguments[call->form->key_index];
	const BatchColumn *column = get_expression_column(key);

	if (column != NULL && !column->has_nulls && rows[row_count - 1] - rows[0] == row_count - 1)
		return (KeyChunk){
			row_count, NULL, {.count = row_count, .values = column->values + rows[0]}};

	Datum *values = palloc(row_count * (sizeof(Datum) + sizeof(bool)));
	bool *nulls = (bool *) (values + row_count);
	size_t key_count = 0;

	row_count = try_evaluate_batch_expression(key, rows, row_count, values, nulls);
	if (memchr(nulls, true, row_count) == NULL)
		return (KeyChunk){row_count, NULL, {.count = row_count, .values = values}};
	for (int i = 0; i < row_count; i++)
	{
		values[key_count] = values[i];
		key_count += !nulls[i];
	}
	return (KeyChunk){row_count, nulls, {.count = key_count, .values = values}};
}

static KeyChunk
evaluate_row_keys(BatchCall *call, const RowIndex *rows, int row_count)
{
	size_t stride = row_count;
	Datum *values = palloc(call->field_count * stride * (sizeof(Datum) + sizeof(bool)));
	bool *nulls = (bool *) (values + call->field_count * stride);

	for (int i = 0; i < call->field_count && row_count > 0; i++)
		row_count = try_evaluate_batch_expression(call->fields[i], rows, row_count,
												  values + i * stride, nulls + i * stride);

	size_t key_count = row_count;

	if (key_count < stride)
	{
		/* The results that earlier fields had for the other rows are lost, so ask for fewer. */
		if (key_count > 0)
			call->chunk_size = Max(1, (int) stride / 2);
		for (int i = 1; i < call->field_count; i++)
		{
			memmove(values + i * key_count, values + i * stride, key_count * sizeof(Datum));
			memmove(nulls + i * key_count, nulls + i * stride, key_count);
		}
	}
	return (KeyChunk){row_count, NULL, {key_count, values, call->field_count, nulls}};
}

static bool
try_probe_chunk(BatchCall *call, const KeyChunk *chunk, const RowIndex *rows, uint8 *results)
{
	bool found[MAX_CHUNK_SIZE];
	int row_count = chunk->row_count;

	if (chunk->keys.count > 0 && !call->form->probe(call->fcinfo, &chunk->keys, found))
		return false;
	if (chunk->nulls != NULL)
		for (int i = 0, key_index = 0; i < row_count; i++)
			results[rows[i]] = chunk->nulls[i] ? PROBE_NULL : found[key_index++];
	else if (rows[row_count - 1] - rows[0] == row_count - 1)
		memcpy(results + rows[0], found, row_count);
	else
		for (int i = 0; i < row_count; i++)
			results[rows[i]] = found[i];
	return true;
}

/* Returns the number of rows that are done, which is 0 on failure. */
static int
process_chunk(BatchCall *call, const RowIndex *rows, int row_count, uint8 *results)
{
	KeyChunk chunk = call->field_count > 0 ? evaluate_row_keys(call, rows, row_count)
										   : evaluate_scalar_keys(call, rows, row_count);

	if (chunk.row_count == 0)
		return 0;
	if (call->form->probe != NULL
			? !try_probe_chunk(call, &chunk, rows, results)
			: chunk.keys.count > 0 && !call->form->transition(call->fcinfo, &chunk.keys))
		return 0;
	call->batched_key_count += (int64) chunk.keys.count;
	return chunk.row_count;
}

int
invoke_batch_form(BatchCall *call, const RowIndex *rows, int row_count, uint8 *results)
{
	MemoryContext old_context = MemoryContextSwitchTo(call->key_context);
	int done_count = 0;

	while (done_count < row_count)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(call->key_context);

		int chunk_count = process_chunk(call, rows + done_count,
										Min(row_count - done_count, call->chunk_size), results);

		if (chunk_count == 0)
			break;
		done_count += chunk_count;
	}
	MemoryContextSwitchTo(old_context);

	/* A failure wastes the evaluation of the keys, and usually recurs. */
	call->retry_countdown = done_count < row_count ? call->retry_interval : 0;
	call->retry_interval =
		done_count < row_count ? Min(2 * call->retry_interval + 1, MAX_RETRY_INTERVAL) : 0;
	return done_count;
}

int
filter_batch_rows(BatchExpression *condition, MemoryContext context, RowIndex *rows, int row_count)
{
	MemoryContext old_context = MemoryContextSwitchTo(context);
	Datum values[MAX_CHUNK_SIZE];
	bool nulls[MAX_CHUNK_SIZE];
	int passed_count = 0;

	for (int start = 0; start < row_count;)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(context);

		int count = evaluate_batch_expression(
			condition, rows + start, Min(row_count - start, MAX_CHUNK_SIZE), values, nulls);

		for (int i = 0; i < count; i++)
		{
			rows[passed_count] = rows[start + i];
			passed_count += !nulls[i] && DatumGetBool(values[i]);
		}
		start += count;
	}
	MemoryContextSwitchTo(old_context);
	return passed_count;
}

void
explain_batched_keys(int64 key_count, struct ExplainState *explain)
{
	if (explain->analyze && explain->verbose)
		ExplainPropertyInteger("Batched Keys", NULL, key_count, explain);
}

void
select_all_rows(RowIndex *rows, int row_count)
{
	/* PGXS compiles with -O2, which does not vectorize a loop that counts. */
	static RowIndex all_rows[MAX_BATCH_ROWS];
	static int initialized_count;

	for (; initialized_count < row_count; initialized_count++)
		all_rows[initialized_count] = initialized_count;
	memcpy(rows, all_rows, row_count * sizeof(RowIndex));
}
