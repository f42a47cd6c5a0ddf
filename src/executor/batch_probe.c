#include "executor/batch_probe.h"

#include "access/detoast.h"
#include "access/transam.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

/* For fewer keys, the SQL function is faster than the batch form. */
#define MIN_GROUP_SIZE 3

/* The rows that have the same stored filter. */
typedef struct FilterGroup
{
	uint64 toast_id;
	RowIndex last_row;
	uint16 row_count;
	char status;
} FilterGroup;

#define SH_PREFIX filter_groups
#define SH_ELEMENT_TYPE FilterGroup
#define SH_KEY_TYPE uint64
#define SH_KEY toast_id
#define SH_HASH_KEY(table, id) murmurhash32((uint32) ((id) ^ (id) >> 32))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

Node *
strip_boolean_test(Node *condition, int *pass_mask)
{
	static const int test_masks[] = {
		[IS_TRUE] = 1 << PROBE_TRUE,	[IS_NOT_TRUE] = 1 << PROBE_FALSE | 1 << PROBE_NULL,
		[IS_FALSE] = 1 << PROBE_FALSE,	[IS_NOT_FALSE] = 1 << PROBE_TRUE | 1 << PROBE_NULL,
		[IS_UNKNOWN] = 1 << PROBE_NULL, [IS_NOT_UNKNOWN] = 1 << PROBE_FALSE | 1 << PROBE_TRUE,
	};

	if (IsA(condition, BooleanTest))
	{
		*pass_mask = test_masks[((BooleanTest *) condition)->booltesttype];
		return (Node *) ((BooleanTest *) condition)->arg;
	}
	*pass_mask = test_masks[is_notclause(condition) ? IS_FALSE : IS_TRUE];
	return is_notclause(condition) ? (Node *) get_notclausearg(condition) : condition;
}

FuncExpr *
convert_to_function_call(Node *expression)
{
	if (!is_opclause(expression))
		return is_funcclause(expression) ? (FuncExpr *) expression : NULL;

	OpExpr *call = (OpExpr *) expression;

	set_opfuncid(call);
	return makeFuncExpr(call->opfuncid, call->opresulttype, call->args, call->opcollid,
						call->inputcollid, COERCE_EXPLICIT_CALL);
}

bool
is_probe_call(Node *expression, ProbeArguments *arguments)
{
	/* Every query pays for this test, so built-in operators are ruled out first. */
	if (is_opclause(expression) && ((OpExpr *) expression)->opno < FirstNormalObjectId)
		return false;

	FuncExpr *call = convert_to_function_call(expression);
	const BatchForm *form = call != NULL ? find_batch_form(call->funcid) : NULL;

	if (form == NULL || form->probe == NULL)
		return false;
	arguments->key = list_nth(call->args, form->key_index);
	arguments->others = list_delete_nth_cell(list_copy(call->args), form->key_index);
	return true;
}

static bool
is_plain_column(Node *expression)
{
	while (IsA(expression, RelabelType))
		expression = (Node *) ((RelabelType *) expression)->arg;
	return IsA(expression, Var);
}

bool
is_read_from_columns(Node *key)
{
	List *fields = get_key_fields(key);
	ListCell *cell;

	foreach (cell, fields)
		if (!is_plain_column(lfirst(cell)))
			return false;
	return fields != NIL || is_plain_column(key);
}

BatchProbe *
create_batch_probe(FuncExpr *call, ScanState *parent, BatchReader *reader)
{
	BatchProbe *probe = palloc0(sizeof(BatchProbe));

	check_execute_privilege(call->funcid, GetUserId(), OBJECT_FUNCTION);
	init_batch_call(&probe->call, call, parent, reader);
	return probe;
}

void
reset_batch_probe(BatchProbe *probe, int row_count)
{
	probe->results = memset(palloc(row_count), PROBE_PENDING, row_count);
	probe->is_prepared = false;
}

/* The arguments other than the key must be the same in all the rows. */
static bool
probe_one_filter(BatchProbe *probe, const RowIndex *rows, int row_count)
{
	/* With a NULL filter, the key must still be evaluated, in case that raises an error. */
	return load_row_arguments(&probe->call, rows[0], false) &&
		   invoke_batch_form(&probe->call, rows, row_count, probe->results) == row_count;
}

/* Links each row to the previous row of its group.  Filters that are not in TOAST have none. */
static filter_groups_hash *
group_rows(const BatchColumn *filters, const RowIndex *rows, int row_count, RowIndex *previous_rows)
{
	filter_groups_hash *groups = filter_groups_create(CurrentMemoryContext, row_count / 8, NULL);

	for (int i = 0; i < row_count; i++)
	{
		RowIndex row = rows[i];
		const char *filter = DatumGetPointer(filters->values[row]);
		varatt_external pointer;
		bool is_found;

		if (filters->nulls[row] || !VARATT_IS_EXTERNAL_ONDISK(filter))
			continue;
		VARATT_EXTERNAL_GET_POINTER(pointer, filter);

		FilterGroup *group = filter_groups_insert(
			groups, (uint64) pointer.va_toastrelid << 32 | pointer.va_valueid, &is_found);

		previous_rows[row] = is_found ? group->last_row : 0;
		group->row_count = is_found ? group->row_count + 1 : 1;
		group->last_row = row;
	}
	return groups;
}

static bool
probe_groups(BatchProbe *probe, const BatchColumn *filters, const RowIndex *rows, int row_count)
{
	RowIndex *previous_rows = palloc((rows[row_count - 1] + 1) * sizeof(RowIndex));
	RowIndex *group_members = palloc(row_count * sizeof(RowIndex));
	filter_groups_hash *groups = group_rows(filters, rows, row_count, previous_rows);
	filter_groups_iterator iterator;
	FilterGroup *group;
	int done_count = 0;

	filter_groups_start_iterate(groups, &iterator);
	while ((group = filter_groups_iterate(groups, &iterator)) != NULL)
	{
		if (group->row_count < MIN_GROUP_SIZE)
			continue;
		for (int i = group->row_count - 1, row = group->last_row; i >= 0; row = previous_rows[row])
			group_members[i--] = row;
		if (probe_one_filter(probe, group_members, group->row_count))
			done_count += group->row_count;
	}
	return done_count == row_count;
}

bool
probe_rows(BatchProbe *probe, const RowIndex *rows, int row_count, bool can_group)
{
	BatchCall *call = &probe->call;
	int varying_index = -1;

	/* The attempt is repeated once the SQL function has initialized its state. */
	probe->is_prepared = call->has_seen_key;
	if (row_count == 1 || !should_try_batch_form(call))
		return false;
	for (int i = 0; i < call->fcinfo->nargs; i++)
		if (i != call->form->key_index && !is_batch_expression_constant(call->arguments[i]))
		{
			if (varying_index >= 0 || !can_group)
				return false;
			varying_index = i;
		}
	if (varying_index < 0)
		return probe_one_filter(probe, rows, row_count);

	const BatchColumn *filters = get_expression_column(call->arguments[varying_index]);

	return filters != NULL &&
		   get_typlen(get_fn_expr_argtype(&call->function, varying_index)) == -1 &&
		   probe_groups(probe, filters, rows, row_count);
}

ProbeResult
probe_row(BatchProbe *probe, int row)
{
	BatchCall *call = &probe->call;
	MemoryContext old_context = MemoryContextSwitchTo(call->key_context);
	ProbeResult result = PROBE_NULL;

	if (load_row_arguments(call, row, true))
	{
		Datum is_found = invoke_row_function(call);

		result = call->fcinfo->isnull ? PROBE_NULL : (ProbeResult) DatumGetBool(is_found);
	}
	MemoryContextSwitchTo(old_context);
	return result;
}

int
select_probed_rows(const BatchProbe *probe, int pass_mask, RowIndex *rows, int row_count)
{
	const uint8 *results = probe->results;
	int passed_count = 0;

	for (int i = 0; i < row_count; i++)
	{
		RowIndex row = rows[i];

		Assert(results[row] != PROBE_PENDING);
		rows[passed_count] = row;
		passed_count += pass_mask >> results[row] & 1;
	}
	return passed_count;
}
