/*
 * The function behind the view bloomfilter_status: bf_stats or cf_stats, with any error
 * returned as a status.
 */
#include "compat.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"
#include "utils/syscache.h"

#define STATS_COLUMN_COUNT 8

/* Returns NULL and sets *result, or returns the error that the function raised. */
static ErrorData *
try_call_function(Oid function, Datum argument, Datum *result)
{
	MemoryContext old_context = CurrentMemoryContext;
	ResourceOwner old_owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(old_context);
	PG_TRY();
	{
		*result = OidFunctionCall1(function, argument);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(old_context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	/* Also after success, since a rollback releases the locks on each filter. */
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(old_context);
	CurrentResourceOwner = old_owner;

	/* A cancel or a statement timeout is not a status. */
	if (error && ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		ReThrowError(error);
	return error;
}

/* Returns NULL if the relation has been dropped, or the user may not read it. */
PG_FUNCTION_INFO_V1(filter_relation_status);
Datum
filter_relation_status(PG_FUNCTION_ARGS)
{
	Oid stats_function =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						CStringGetDatum(PG_GETARG_BOOL(1) ? "cf_stats" : "bf_stats"),
						PointerGetDatum(buildoidvector(&(Oid){REGCLASSOID}, 1)),
						ObjectIdGetDatum(get_func_namespace(fcinfo->flinfo->fn_oid)));
	Datum stats = 0;
	ErrorData *error = try_call_function(stats_function, PG_GETARG_DATUM(0), &stats);
	Datum values[STATS_COLUMN_COUNT + 1];
	bool nulls[STATS_COLUMN_COUNT + 1] = {false};
	const char *status = "ok";
	TupleDesc descriptor;

	if (error && (error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE ||
				  error->sqlerrcode == ERRCODE_UNDEFINED_TABLE))
		PG_RETURN_NULL();
	if (error)
	{
		status = error->detail ? psprintf("%s: %s", error->message, error->detail) : error->message;
		memset(nulls, true, STATS_COLUMN_COUNT);
	}
	else
		for (int i = 0; i < STATS_COLUMN_COUNT; i++)
			values[i] =
				GetAttributeByNum(DatumGetHeapTupleHeader(stats), (AttrNumber) (i + 1), &nulls[i]);
	values[STATS_COLUMN_COUNT] = CStringGetTextDatum(status);

	if (get_call_result_type(fcinfo, NULL, &descriptor) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), values, nulls));
}
