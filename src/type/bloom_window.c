#include "type/bloom_window.h"

#include "common/int.h"
#include "utils/memutils.h"
#include "windowapi.h"

#include "type/aggregate.h"
#include "type/bloom.h"

#define KEY_ARGUMENT 0
#define CAPACITY_ARGUMENT 1

typedef struct PartitionState
{
	MemoryContext row_context; /* reset after each row, since one call adds a whole peer group */
	ExpandedFilter *filter;
	OptionArguments arguments;
	int row_count; /* of the rows that were added */
} PartitionState;

/* Evaluates the arguments of a row of the frame into fcinfo.  Returns false past its end. */
static bool
fetch_row_arguments(FunctionCallInfo fcinfo, int row_index)
{
	bool is_past_end = false;

	/* Each call frees the previous copy of the row, so the key, which can point into it, is last.
	 */
	for (int i = PG_NARGS() - 1; i >= KEY_ARGUMENT && !is_past_end; i--)
		fcinfo->args[i].value =
			WinGetFuncArgInFrame(PG_WINDOW_OBJECT(), i, row_index, WINDOW_SEEK_HEAD, true,
								 &fcinfo->args[i].isnull, &is_past_end);
	return !is_past_end;
}

static void
create_partition_filter(FunctionCallInfo fcinfo, PartitionState *state)
{
	FilterOptions options = parse_bloom_options(fcinfo, CAPACITY_ARGUMENT);

	state->filter = create_expanded_filter(&BLOOM_METHODS, GetMemoryChunkContext(state));
	state->arguments = get_option_arguments(fcinfo, CAPACITY_ARGUMENT);
	init_bloom_filter(&state->filter->state.bloom, state->filter->header.eoh_context, options,
					  NO_KEY_TYPE);
}

static void
add_row_key(FunctionCallInfo fcinfo, FilterState *filter)
{
	KeyHasher *hasher = &get_call_state(fcinfo, KEY_ARGUMENT, ONE_KEY)->keys;
	uint64 hash = hash_key(hasher, PG_GETARG_DATUM(KEY_ARGUMENT), filter->bloom.key_type);

	BLOOM_METHODS.add_hashes(filter, get_key_type_after_add(hasher, filter->bloom.key_type), &hash,
							 1);
}

PG_FUNCTION_INFO_V1(bf_running_agg);
Datum
bf_running_agg(PG_FUNCTION_ARGS)
{
	PartitionState *state = WinGetPartitionLocalMemory(PG_WINDOW_OBJECT(), sizeof(PartitionState));

	if (state->row_context == NULL)
		state->row_context =
			AllocSetContextCreate(GetMemoryChunkContext(state), "bf_agg row", ALLOCSET_SMALL_SIZES);

	MemoryContext old_context = MemoryContextSwitchTo(state->row_context);

	for (; fetch_row_arguments(fcinfo, state->row_count); MemoryContextReset(state->row_context))
	{
		if (state->filter == NULL)
			create_partition_filter(fcinfo, state);
		check_options_unchanged(state->arguments, get_option_arguments(fcinfo, CAPACITY_ARGUMENT));
		if (!PG_ARGISNULL(KEY_ARGUMENT))
			add_row_key(fcinfo, &state->filter->state);
		if (pg_add_s32_overflow(state->row_count, 1, &state->row_count))
			ereport(
				ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a window partition of bf_agg cannot have more than %d rows", PG_INT32_MAX));
	}
	MemoryContextSwitchTo(old_context);

	/* The frame has the current row. */
	Assert(state->filter != NULL);

	/* Before PostgreSQL 16, WindowAgg flattens a result that is not in the current context. */
	PG_RETURN_POINTER(memcpy(palloc(EXPANDED_POINTER_SIZE), state->filter->header.eoh_ro_ptr,
							 EXPANDED_POINTER_SIZE));
}
