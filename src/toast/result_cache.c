#include "toast/result_cache.h"

#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "toast/value_cache.h"

#define MAX_ARGUMENTS 2

/* A value is identified by its bytes, which may be a TOAST pointer, or as another call's result. */
typedef struct ArgumentIdentity
{
	const void *bytes;
	size_t size;
} ArgumentIdentity;

typedef struct Call
{
	Oid function;
	uint64 generation;
	int argument_count;
	ArgumentIdentity arguments[MAX_ARGUMENTS];
} Call;

/* Each partition of a table has its own copy of a condition, and they all share this. */
typedef struct CachedResult
{
	MemoryContext context; /* holds this, and is deleted with the last reference */
	Call call;
	uint64 number;
	Datum value;
	int reference_count;
	dlist_node cache_link;
} CachedResult;

typedef struct LastCall
{
	MemoryContext context; /* holds this */
	Call call;
	CachedResult *result; /* NULL until it is cached */
} LastCall;

static dlist_head cached_results = DLIST_STATIC_INIT(cached_results);
static uint64 last_result_number;

typedef enum ArgumentKind
{
	ARGUMENT_SMALL,
	ARGUMENT_LARGE,
	ARGUMENT_UNKNOWN,
} ArgumentKind;

static ArgumentKind
identify_argument(NullableDatum argument, ArgumentIdentity *identity)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(argument.value);
	dlist_iter iterator;

	*identity = (ArgumentIdentity){"", 0};
	if (argument.isnull)
		return ARGUMENT_SMALL;
	if (VARATT_IS_EXTERNAL(value) && !VARATT_IS_EXTERNAL_ONDISK(value))
		return ARGUMENT_UNKNOWN;
	if (VARSIZE_ANY(value) <= BLCKSZ)
	{
		*identity = (ArgumentIdentity){value, VARSIZE_ANY(value)};
		return VARATT_IS_EXTERNAL(value) ? ARGUMENT_LARGE : ARGUMENT_SMALL;
	}

	/* In a | b | c, the second union gets the result of the first. */
	dlist_foreach (iterator, &cached_results)
	{
		CachedResult *result = dlist_container(CachedResult, cache_link, iterator.cur);

		if (result->value == argument.value)
		{
			*identity = (ArgumentIdentity){&result->number, sizeof(result->number)};
			return ARGUMENT_LARGE;
		}
	}
	return ARGUMENT_UNKNOWN;
}

static bool
is_cacheable_call(FunctionCallInfo fcinfo, Call *call)
{
	ArgumentKind kind = ARGUMENT_SMALL;

	*call = (Call){.function = fcinfo->flinfo->fn_oid, .argument_count = fcinfo->nargs};
	for (int i = 0; i < fcinfo->nargs; i++)
	{
		ArgumentKind next = identify_argument(fcinfo->args[i], &call->arguments[i]);

		kind = Max(kind, next);
	}
	if (kind != ARGUMENT_LARGE)
		return false;
	call->generation = get_cache_generation();
	return true;
}

static bool
are_calls_equal(const Call *a, const Call *b)
{
	if (a->function != b->function || a->generation != b->generation ||
		a->argument_count != b->argument_count)
		return false;
	for (int i = 0; i < a->argument_count; i++)
		if (a->arguments[i].size != b->arguments[i].size ||
			memcmp(a->arguments[i].bytes, b->arguments[i].bytes, a->arguments[i].size) != 0)
			return false;
	return true;
}

static Call
copy_call(MemoryContext context, Call call)
{
	for (int i = 0; i < call.argument_count; i++)
	{
		ArgumentIdentity *argument = &call.arguments[i];

		argument->bytes =
			memcpy(MemoryContextAlloc(context, argument->size), argument->bytes, argument->size);
	}
	return call;
}

static LastCall *
record_last_call(FunctionCallInfo fcinfo, const Call *call)
{
	for (int i = 0; i < fcinfo->nargs; i++)
		if (!PG_ARGISNULL(i) && VARATT_IS_EXTERNAL_ONDISK(PG_GETARG_POINTER(i)))
			register_toast_table(get_toast_pointer(PG_GETARG_RAW_VARLENA_P(i)));

	FmgrInfo *function_info = fcinfo->flinfo;
	MemoryContext context = AllocSetContextCreate(function_info->fn_mcxt, "bloomfilter last call",
												  ALLOCSET_SMALL_SIZES);
	LastCall *last = MemoryContextAlloc(context, sizeof(LastCall));
	LastCall *previous = function_info->fn_extra;

	*last = (LastCall){.context = context, .call = copy_call(context, *call)};

	if (previous)
		MemoryContextDelete(previous->context);
	return function_info->fn_extra = last;
}

static CachedResult *
find_result(const Call *call)
{
	dlist_iter iterator;

	dlist_foreach (iterator, &cached_results)
	{
		CachedResult *result = dlist_container(CachedResult, cache_link, iterator.cur);

		if (are_calls_equal(&result->call, call))
			return result;
	}
	return NULL;
}

/* The caller must reference it at once: nothing else would free it. */
static CachedResult *
cache_result(const Call *call, Datum value)
{
	int16 length;
	bool by_value;

	get_typlenbyval(get_func_rettype(call->function), &length, &by_value);

	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "bloomfilter cached result",
												  ALLOCSET_SMALL_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(context);
	CachedResult *result = palloc(sizeof(CachedResult));

	*result = (CachedResult){.context = context,
							 .call = copy_call(context, *call),
							 .number = ++last_result_number,
							 .value = datumCopy(value, by_value, length)};
	MemoryContextSwitchTo(old_context);
	MemoryContextSetParent(context, TopMemoryContext);
	dlist_push_head(&cached_results, &result->cache_link);
	return result;
}

static void
release_result(void *argument)
{
	CachedResult *result = argument;

	if (--result->reference_count > 0)
		return;
	dlist_delete(&result->cache_link);
	MemoryContextDelete(result->context);
}

/* Keeps the result until `context` is reset. */
static CachedResult *
reference_result(CachedResult *result, MemoryContext context)
{
	MemoryContextCallback *reset_callback =
		MemoryContextAlloc(context, sizeof(MemoryContextCallback));

	*reset_callback = (MemoryContextCallback){.func = release_result, .arg = result};
	MemoryContextRegisterResetCallback(context, reset_callback);
	result->reference_count++;
	return result;
}

Datum
call_memoized(FunctionCallInfo fcinfo, PGFunction compute)
{
	Call call;

	Assert(fcinfo->nargs <= MAX_ARGUMENTS);
	if (fcinfo->flinfo == NULL || !is_cacheable_call(fcinfo, &call))
		return compute(fcinfo);

	LastCall *last = fcinfo->flinfo->fn_extra;
	bool is_repeat = last && are_calls_equal(&last->call, &call);

	if (!is_repeat)
		last = record_last_call(fcinfo, &call);
	if (last->result == NULL)
	{
		CachedResult *result = find_result(&call);

		if (result == NULL)
		{
			Datum value = compute(fcinfo);

			/* Most calls never repeat, and those should not pay for a copy of the result. */
			if (!is_repeat || fcinfo->isnull)
				return value;
			result = cache_result(&call, value);
		}
		last->result = reference_result(result, last->context);
	}

	/* The caller may hold it past the next call: PL/pgSQL's functions share their casts. */
	return reference_result(last->result, CurrentMemoryContext)->value;
}
