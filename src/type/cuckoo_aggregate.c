/*
 * cf_agg.  Two cuckoo tables cannot be merged as two bit arrays can, so a state collects 64-bit
 * hashes, and the final function builds the table.  The result is then the same under every
 * plan, and the table is written sequentially.
 */
#include "type/cuckoo.h"

#include "utils/memutils.h"

#include "type/aggregate.h"
#include "type/batch_forms.h"

/* At this many hashes, a state builds its filter early to bound its memory. */
#define MAX_BUFFERED_HASHES ((size_t) 1 << 27)

/* From this many hashes, an estimate detects duplicates at less cost than a sort. */
#define MIN_HASHES_TO_ESTIMATE 4096

typedef struct CuckooAggregateState
{
	AggregateState base;
	HashMultiset multiset;
	KeyType key_type;
	FilterOptions options;
	MemoryContext context;
	CuckooFilter *flushed_filter; /* holds the hashes that have left the multiset, or is NULL */
} CuckooAggregateState;

/* A serialized state starts with this.  Its key type, hashes and counts, if any, follow. */
typedef struct __attribute__((packed, may_alias)) PartialStateHeader
{
	FilterOptions options;
	size_t sorted_count;
	size_t hash_count;
	size_t count_bytes;
} PartialStateHeader;

static CuckooAggregateState *
allocate_state(MemoryContext context, FilterOptions options)
{
	CuckooAggregateState *state = MemoryContextAlloc(context, sizeof(CuckooAggregateState));

	*state =
		(CuckooAggregateState){.key_type = NO_KEY_TYPE, .options = options, .context = context};
	return state;
}

static AggregateState *
create_state(FunctionCallInfo fcinfo, MemoryContext context)
{
	FilterOptions options = parse_filter_options(fcinfo, FIRST_OPTION_ARGUMENT);

	check_cuckoo_size(options, DEFAULT_CUCKOO_OPTIONS);
	return &allocate_state(context, options)->base;
}

static void
build_filter(CuckooFilter *filter, MemoryContext context, CuckooAggregateState *state)
{
	FilterOptions options = state->options;

	normalize_multiset(&state->multiset, state->context);

	CountedRun run = get_multiset_run(&state->multiset);

	if (!(options.explicit_options & EXPLICIT_CAPACITY))
		options.capacity = Max(options.capacity, count_required_slots(run, DEFAULT_CUCKOO_OPTIONS));
	init_cuckoo_filter(filter, context, options, DEFAULT_CUCKOO_OPTIONS, state->key_type);
	add_cuckoo_run(filter, run);
}

static void
flush_multiset(CuckooAggregateState *state)
{
	if (state->flushed_filter)
	{
		normalize_multiset(&state->multiset, state->context);
		add_cuckoo_run(state->flushed_filter, get_multiset_run(&state->multiset));
	}
	else
	{
		state->flushed_filter = MemoryContextAlloc(state->context, sizeof(CuckooFilter));
		build_filter(state->flushed_filter, state->context, state);
	}
	free_multiset(&state->multiset);
}

/* Keeps memory proportional to the number of distinct keys, not of rows. */
static pg_noinline void
reserve_hashes(CuckooAggregateState *state, size_t count)
{
	HashSet *hash_set = &state->multiset.hash_set;

	if (hash_set->allocated - hash_set->count >= count)
		return;
	if (hash_set->count < MIN_HASHES_TO_ESTIMATE ||
		estimate_distinct(hash_set->hashes, hash_set->count, state->context).likely <
			hash_set->count / 2)
		normalize_multiset(&state->multiset, state->context);
	if (hash_set->count >= MAX_BUFFERED_HASHES)
		flush_multiset(state);
	reserve_hash_set(hash_set, state->context, Max(count, hash_set->count));
}

static inline KeyType *
get_key_type_field(AggregateState *base)
{
	return &((CuckooAggregateState *) base)->key_type;
}

static pg_attribute_always_inline void
add_hash(AggregateState *base, uint64 hash)
{
	CuckooAggregateState *state = (CuckooAggregateState *) base;

	if (unlikely(state->multiset.hash_set.count == state->multiset.hash_set.allocated))
		reserve_hashes(state, 1);
	append_to_multiset(&state->multiset, hash);
}

static void
append_hashes(CuckooAggregateState *state, const Word *hashes, size_t count)
{
	reserve_hashes(state, count);
	append_to_hash_set(&state->multiset.hash_set, state->context, hashes, count);
}

static void
add_hashes(AggregateState *base, const uint64 *hashes, size_t count)
{
	append_hashes((CuckooAggregateState *) base, hashes, count);
}

static AggregateState *
merge_partial_state(AggregateState *base, MemoryContext context, const uint8 *serialized)
{
	const PartialStateHeader *header = (const PartialStateHeader *) serialized;
	CuckooAggregateState *state =
		base ? (CuckooAggregateState *) base : allocate_state(context, header->options);
	KeyType key_type = (KeyType) (header + 1);
	const Word *hashes = (const Word *) (key_type + get_key_type_size(key_type));
	const uint8 *counts = (const uint8 *) (hashes + header->hash_count);
	size_t run_length = header->count_bytes > 0 ? header->sorted_count : 0;

	assign_key_type(&state->key_type, context, merge_key_types(state->key_type, key_type, "merge"));
	merge_into_multiset(&state->multiset, context,
						(CountedRun){hashes, run_length, counts, header->count_bytes});
	append_hashes(state, hashes + run_length, header->hash_count - run_length);
	return &state->base;
}

static const FilterAggregateMethods AGGREGATE_METHODS = {
	.create_state = create_state,
	.get_key_type_field = get_key_type_field,
	.add_hash = add_hash,
	.add_hashes = add_hashes,
	.merge_partial_state = merge_partial_state,
};

DEFINE_SQL_FUNCTION(cf_agg_step, add_aggregate_key(fcinfo, &AGGREGATE_METHODS));
DEFINE_SQL_FUNCTION(cf_agg_combine, combine_aggregate_states(fcinfo, &AGGREGATE_METHODS));

bool
try_cf_agg_step_batch(FunctionCallInfo fcinfo, const KeyVector *keys)
{
	return try_add_aggregate_batch(fcinfo, &AGGREGATE_METHODS, keys);
}

static uint8 *
append_bytes(uint8 *output, const void *bytes, size_t size)
{
	return size > 0 ? (uint8 *) memcpy(output, bytes, size) + size : output;
}

PG_FUNCTION_INFO_V1(cf_agg_serialize);
Datum
cf_agg_serialize(PG_FUNCTION_ARGS)
{
	CuckooAggregateState *state = (CuckooAggregateState *) PG_GETARG_POINTER(0);
	CountedRun run = get_multiset_run(&state->multiset);
	PartialStateHeader header = {state->options, run.length, state->multiset.hash_set.count,
								 run.count_bytes};
	size_t size = sizeof(header) + get_key_type_size(state->key_type) +
				  header.hash_count * sizeof(Word) + run.length * run.count_bytes;
	uint8 *output;

	if (state->flushed_filter || size > MaxAllocSize - BLCKSZ)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a partial state of cf_agg cannot hold more than 1 GB of hashes"),
				errhint("Use more workers, or none: set max_parallel_workers_per_gather."));

	bytea *serialized = allocate_partial_state(&state->base, size, &output);

	output = append_bytes(output, &header, sizeof(header));
	output = append_bytes(output, state->key_type, get_key_type_size(state->key_type));
	output = append_bytes(output, run.hashes, header.hash_count * sizeof(Word));
	append_bytes(output, run.counts, run.length * run.count_bytes);
	PG_RETURN_BYTEA_P(serialized);
}

/* A window, or a second aggregate, may continue with the state, so it must keep its keys. */
PG_FUNCTION_INFO_V1(cf_agg_final);
Datum
cf_agg_final(PG_FUNCTION_ARGS)
{
	CuckooAggregateState *state = get_final_state(fcinfo);

	if (state == NULL)
		state = allocate_state(CurrentMemoryContext, DEFAULT_OPTIONS);

	CuckooFilter new_filter;
	CuckooFilter *result = state->flushed_filter ? state->flushed_filter : &new_filter;

	if (state->flushed_filter)
		flush_multiset(state);
	else
		build_filter(&new_filter, CurrentMemoryContext, state);
	check_cuckoo_hash_width(result);
	return convert_cuckoo_to_datum(result);
}
