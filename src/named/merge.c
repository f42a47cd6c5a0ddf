/*
 * bf_merge_filters.  Filters with equal options map a key to the same shard, so the union is
 * computed shard by shard.
 */
#include "named/compaction.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "key/key_type.h"
#include "named/metadata.h"

static char *
format_options(const NamedFilter *filter)
{
	const FilterDefinition *definition = &filter->definition;
	double ttl = (double) definition->generation_length * GENERATIONS_PER_TTL / USECS_PER_SEC;

	return psprintf("\"%s\" has capacity " UINT64_FORMAT
					", error_rate %g, %u shards, key type \"%s\" and %s.",
					RelationGetRelationName(filter->table),
					(uint64) get_filter_header(filter)->capacity, get_filter_header(filter)->rate,
					definition->shard_count, get_key_type_name(filter->key_type),
					ttl > 0 ? psprintf("a ttl of %g seconds", ttl) : "no ttl");
}

static void
check_options_match(const NamedFilter *target, const NamedFilter *source)
{
	if (get_filter_header(target)->capacity != get_filter_header(source)->capacity ||
		get_filter_header(target)->rate != get_filter_header(source)->rate ||
		target->definition.shard_count != source->definition.shard_count ||
		target->definition.generation_length != source->definition.generation_length ||
		(is_key_type_set(target->key_type) && is_key_type_set(source->key_type) &&
		 !are_key_type_names_equal(target->key_type, source->key_type)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot merge filter \"%s\" into \"%s\", which has other options",
					   RelationGetRelationName(source->table),
					   RelationGetRelationName(target->table)),
				errdetail_internal("%s %s", format_options(target), format_options(source)),
				errhint("Reserve both with the same arguments, or insert the keys themselves."));
}

/* Merges the rows that expire with the first one, and returns the others. */
static List *
merge_generation(NamedFilter *target, List *source_rows)
{
	const ShardTuple *first = linitial(source_rows);
	List *remaining_rows = NIL;
	LockedShard shard;
	LockedRow *target_row;
	ListCell *cell;

	do
	{
		lock_and_read_shard(&shard, target, first->shard, true);
		read_all_key_rows(&shard);
		target_row = find_target_row(&shard, first->expires_at);
	} while (!validate_shard_read(&shard, target_row ? target_row->tuple.inserter : 0));
	if (target_row && target_row->is_hidden)
		report_serialization_failure(target);

	ShardInput input = collect_shard_input(&shard, first->expires_at, list_length(source_rows));

	foreach (cell, source_rows)
	{
		ShardTuple *row = lfirst(cell);

		if (row->expires_at != first->expires_at)
			remaining_rows = lappend(remaining_rows, row);
		else if (row->value)
			input.other_values = lappend(input.other_values, row->value);
		else
			append_input_hash(&input, decode_key_part(row->part, row->shard, input.shard_count), 1);
	}
	if (first->expires_at > shard.time)
		compact_shard(&shard, first->expires_at, &input, (NamedKeys){0});
	unlock_shard(target, first->shard);
	CommandCounterIncrement();
	return remaining_rows;
}

static void
merge_shards(NamedFilter *target, NamedFilter *source)
{
	MemoryContext shard_context =
		AllocSetContextCreate(CurrentMemoryContext, "bloomfilter shard", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(shard_context);
	ShardTuple row;

	lock_for_bulk_write(target);
	scan_shard_range(source, VISIBLE_TO_SNAPSHOT, 0, PG_INT32_MAX);
	for (bool has_row = fetch_next_row(source, &row); has_row; MemoryContextReset(shard_context))
	{
		List *rows = NIL;

		for (int32 shard = row.shard; has_row && row.shard == shard;
			 has_row = fetch_next_row(source, &row))
		{
			if (row.value)
			{
				row.value = pg_detoast_datum_copy(row.value);
				open_shard_value(source, &(ToastReader){0}, row.value, READ_WHOLE);
			}
			rows = lappend(rows, memcpy(palloc(sizeof(row)), &row, sizeof(row)));
		}
		while (rows != NIL)
			rows = merge_generation(target, rows);
	}
	MemoryContextSwitchTo(old_context);
	MemoryContextDelete(shard_context);
}

static void
warn_if_rate_exceeded(NamedFilter *target)
{
	CommandCounterIncrement();
	target->snapshot->curcid = GetCurrentCommandId(false);

	FilterInfo info = describe_named_filter(target->reference);

	if (info.current_rate > info.options.rate)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("estimated false-positive rate %.2g of filter \"%s\" exceeds error_rate %g",
					   info.current_rate, RelationGetRelationName(target->table),
					   info.options.rate),
				errhint("Reserve each filter with a capacity for the keys of all of them."));
}

PG_FUNCTION_INFO_V1(bf_merge_filters);
Datum
bf_merge_filters(PG_FUNCTION_ARGS)
{
	NamedFilter target;
	NamedFilter source;

	open_named_filter(&target, get_filter_argument(fcinfo, 0, &NAMED_BLOOM_METHODS), ACCESS_WRITE);
	read_metadata(&target);
	open_named_filter(&source, get_filter_argument(fcinfo, 1, &NAMED_BLOOM_METHODS), ACCESS_READ);

	bool has_keys = read_metadata(&source) && source.table != target.table;

	do
		check_options_match(&target, &source);
	while (has_keys && !try_store_key_type(
						   &target, merge_key_types(target.key_type, source.key_type, "merge")));
	if (has_keys)
		merge_shards(&target, &source);
	close_named_filter(&source);
	warn_if_rate_exceeded(&target);
	close_named_filter(&target);
	PG_RETURN_VOID();
}
