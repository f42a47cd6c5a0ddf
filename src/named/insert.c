/*
 * Adding and removing keys, so that two transactions conflict only over the same key.
 *
 * Each change is recorded in a row version that names its key: either a new version of the
 * shard's filter row, or a key row.  A writer that finds such a version in progress
 * waits for its transaction.  It never waits for a filter row that is locked for another key,
 * but writes a key row instead, which a later writer compacts.  It does the same where a new
 * version of the filter row would bloat the table.
 */
#include "named/compaction.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/exact/sort.h"
#include "named/metadata.h"
#include "type/cuckoo.h"

/* A dead filter row takes about 1,100 bytes, which is amortized over this many key rows. */
#define KEY_ROWS_PER_COMPACTION 32

/* A bulk write has this many keys, in more than half of the shards. */
#define MIN_BULK_KEYS 512

/* One key of the call. */
typedef struct InputKey
{
	int64 part;
	uint32 index;
} InputKey;

/* All occurrences of one key. */
typedef struct KeyChange
{
	uint64 hash;
	int64 part;
	const InputKey *inputs;
	size_t input_count;

	int64 stored_count; /* the entries that match the hash */
	bool is_redundant;	/* a Bloom filter already holds the key until expires_at */
	int64 added_copies; /* what remains to be written */
	int first_row;		/* the key's rows, as a range of LockedShard.key_rows */
	int end_row;
} KeyChange;

typedef struct Writer
{
	NamedFilter filter;
	KeyOperation operation;
	bool is_large_batch;
	bool is_dense; /* it changes several rows of each page, which has space for one new version */
	bool is_bulk;
	const uint64 *hashes;
	bool *results;

	/* The shard being changed, and its keys in order of part. */
	LockedShard shard;
	TimestampTz expires_at;
	KeyChange *changes;
	size_t change_count;
} Writer;

static bool
counts_copies(const Writer *writer)
{
	return writer->filter.reference.methods->counts_copies;
}

static bool
has_fixed_capacity(const NamedFilter *filter)
{
	const NamedFilterMethods *methods = filter->reference.methods;

	return methods->has_fixed_capacity && methods->has_fixed_capacity(get_filter_header(filter));
}

static void
add_row_count(const Writer *writer, KeyChange *change, const LockedRow *row, int64 count)
{
	change->stored_count += count;
	change->is_redundant |= count > 0 && !counts_copies(writer) && !row->is_hidden &&
							row->tuple.expires_at >= writer->expires_at;
}

static void
count_in_filter_rows(const Writer *writer, KeyChange *change)
{
	ListCell *cell;

	change->stored_count = 0;
	change->is_redundant = false;
	foreach (cell, writer->shard.filter_rows)
	{
		const LockedRow *row = lfirst(cell);

		if (row->tuple.value == NULL)
			continue;

		ByteSource source =
			make_memory_source(VARDATA(row->tuple.value), VARSIZE(row->tuple.value) - VARHDRSZ);

		add_row_count(writer, change, row,
					  (int64) writer->filter.reference.methods->count_hash(&source, change->hash));
	}
}

/* The key's rows are at or after *row_index, which is advanced past them. */
static void
count_in_key_rows(const Writer *writer, KeyChange *change, int *row_index)
{
	const List *rows = writer->shard.key_rows;

	for (change->first_row = *row_index; *row_index < list_length(rows); (*row_index)++)
	{
		const LockedRow *row = list_nth(rows, *row_index);

		if (row->tuple.part > (change->part | SLOT_MASK))
			break;
		if (row->tuple.part < change->part)
			change->first_row++;
		else if (!row->tuple.inserter && row->tuple.expires_at > writer->shard.time)
			add_row_count(writer, change, row, row->tuple.copies);
	}
	change->end_row = *row_index;
}

/* The transaction to wait for before the key can be changed, if any. */
static TransactionId
find_conflicting_xid(const Writer *writer, const KeyChange *change)
{
	TransactionId deleter = InvalidTransactionId;
	int occupied_slots = 0;
	ListCell *cell;

	if (change->is_redundant)
		return InvalidTransactionId;
	foreach (cell, writer->shard.filter_rows)
	{
		const ShardTuple *row = &((LockedRow *) lfirst(cell))->tuple;

		if (row->inserter && may_have_changed_key(row, change->part))
			return row->inserter;
	}
	for (int i = change->first_row; i < change->end_row; i++)
	{
		const LockedRow *row = list_nth(writer->shard.key_rows, i);

		if (row->tuple.inserter)
			return row->tuple.inserter;
		occupied_slots += !row->is_writable;
		deleter = row->tuple.deleter ? row->tuple.deleter : deleter;
	}

	/* A long transaction can compact the same key many times, and occupy all of its slots. */
	return occupied_slots > SLOT_MASK ? deleter : InvalidTransactionId;
}

static bool
should_compact(const Writer *writer, size_t key_count)
{
	static size_t deferred_key_count;
	const LockedRow *target = find_target_row(&writer->shard, writer->expires_at);

	if (key_count == 0 || (target && !target->is_writable))
		return false;
	if (target == NULL ||
		(target->is_update_free && !TransactionIdIsCurrentTransactionId(target->xmin)))
		return true;

	/* This allows each shard one dead version, however old the oldest snapshot is. */
	if (writer->is_dense && GlobalVisCheckRemovableXid(writer->filter.table, target->xmin))
		return true;

	/* Sampling avoids counting key rows.  The offset makes short sessions compact too. */
	size_t phase = (MyProcPid + deferred_key_count) % KEY_ROWS_PER_COMPACTION;

	deferred_key_count += key_count;
	return phase + key_count >= KEY_ROWS_PER_COMPACTION;
}

/*
 * Locks the shard and counts each key in its latest state.  Returns false if the caller must
 * retry.  *is_compacting is whether the filter row is to be rewritten.
 */
static bool
try_read_shard(Writer *writer, int32 number, bool *is_compacting)
{
	int64 generation_length = writer->filter.definition.generation_length;
	LockedShard *shard = &writer->shard;
	TransactionId conflicting_xid = InvalidTransactionId;
	size_t key_count = 0;
	int row_index = 0;
	ListCell *cell;

	lock_and_read_shard(shard, &writer->filter, number, writer->is_large_batch);
	writer->expires_at =
		generation_length > 0
			? (shard->time / generation_length + LIVE_GENERATIONS) * generation_length
			: DT_NOEND;
	for (size_t i = 0; i < writer->change_count; i++)
	{
		count_in_filter_rows(writer, &writer->changes[i]);
		key_count += !writer->changes[i].is_redundant;
	}

	*is_compacting = should_compact(writer, key_count);
	if (*is_compacting || has_fixed_capacity(&writer->filter))
		read_all_key_rows(shard);
	for (size_t i = 0; i < writer->change_count && !conflicting_xid; i++)
	{
		KeyChange *change = &writer->changes[i];

		if (!change->is_redundant)
			read_rows_of_key(shard, change->part);
		count_in_key_rows(writer, change, &row_index);
		conflicting_xid = find_conflicting_xid(writer, change);
	}

	/* A removal must not be compacted before the addition that it cancels. */
	foreach (cell, counts_copies(writer) ? shard->key_rows : NIL)
	{
		const LockedRow *row = lfirst(cell);

		*is_compacting &= row->is_writable || row->tuple.inserter;
	}
	return validate_shard_read(shard, conflicting_xid);
}

/*
 * Above READ COMMITTED, the result must agree with the transaction's snapshot.  A difference is
 * an error if the key itself has been changed.  Otherwise it is a false positive, and is ignored.
 */
static void
reconcile_with_snapshot(Writer *writer, ToastReader *reader, KeyChange *change)
{
	NamedFilter *filter = &writer->filter;
	bool is_present = change->stored_count > 0;

	/* An absent key has no row to conflict on, so this read takes a predicate lock. */
	if (IsolationIsSerializable() && writer->operation == REMOVE_COPY && !is_present)
		count_stored_hash(filter, VISIBLE_TO_SNAPSHOT, reader, change->hash, 0);
	if (!writer->shard.has_hidden_row || change->is_redundant ||
		!(is_present || counts_copies(writer)))
		return;

	int64 visible_count = count_stored_hash(filter, VISIBLE_WITHOUT_PREDICATE_LOCKS, reader,
											change->hash, writer->shard.time);

	if ((counts_copies(writer) ? visible_count != change->stored_count : visible_count == 0) &&
		has_key_changed_since_snapshot(filter, writer->shard.number, change->part))
		report_serialization_failure(filter);
	change->stored_count = Min(change->stored_count, visible_count);
	change->is_redundant = visible_count > 0 && !counts_copies(writer) &&
						   count_stored_hash(filter, VISIBLE_WITHOUT_PREDICATE_LOCKS, reader,
											 change->hash, writer->expires_at - 1) > 0;
}

/* Sets the result of each occurrence of the key, and added_copies. */
static void
apply_operation(Writer *writer, KeyChange *change)
{
	int64 count = change->stored_count;

	for (size_t i = 0; i < change->input_count; i++)
	{
		bool is_present = count > 0;

		if (writer->operation == REMOVE_COPY)
			count -= is_present;
		else
			count += writer->operation == ADD_COPY || !is_present;
		writer->results[change->inputs[i].index] = is_present == (writer->operation == REMOVE_COPY);
	}

	/* A sliding window also renews a key that is present. */
	change->added_copies =
		counts_copies(writer) ? count - change->stored_count : !change->is_redundant;
}

/* Includes the first `count` changes. */
static ShardInput
collect_changes(const Writer *writer, size_t count)
{
	ShardInput input = collect_shard_input(&writer->shard, writer->expires_at, count);

	for (size_t i = 0; i < count; i++)
		append_input_hash(&input, writer->changes[i].hash, writer->changes[i].added_copies);
	return input;
}

/* Returns how many changes it wrote.  Outside a bulk write, a version must name each of them. */
static size_t
write_filter_row(Writer *writer)
{
	size_t max_named_keys = writer->filter.definition.copies_column ? MAX_NAMED_KEYS : 1;
	size_t count =
		writer->is_bulk ? writer->change_count : Min(writer->change_count, max_named_keys);
	ShardInput input = collect_changes(writer, count);
	NamedKeys keys = {.count = writer->is_bulk ? 0 : (int) count};

	for (int i = 0; i < keys.count; i++)
		keys.parts[i] = writer->changes[i].part;
	return compact_shard(&writer->shard, writer->expires_at, &input, keys) ? count : 0;
}

/* Replaces the key's writable rows.  A row with zero copies is still needed, as the key's lock. */
static void
write_key_row(Writer *writer, const KeyChange *change)
{
	ShardTuple new_row = {
		.shard = writer->shard.number,
		.part = change->part,
		.copies = change->added_copies,
		.expires_at = writer->expires_at,
	};

	for (int i = change->first_row; i < change->end_row; i++)
	{
		LockedRow *row = list_nth(writer->shard.key_rows, i);

		if (row->is_writable && !row->is_deleted)
		{
			new_row.copies += row->tuple.copies;
			simple_heap_delete(writer->filter.table, &row->tuple.tid);
		}
		else if (!row->is_writable && row->tuple.part == new_row.part)
			new_row.part++;
	}

	/* Only rows that the snapshot hides, or that SELECT has locked, can occupy every slot here. */
	if (new_row.part > (change->part | SLOT_MASK))
		report_serialization_failure(&writer->filter);
	insert_row(&writer->filter, &new_row);
}

static void
change_shard(Writer *writer, ToastReader *reader, int32 number)
{
	size_t kept_count = 0;
	bool is_compacting;

	while (!try_read_shard(writer, number, &is_compacting))
		CHECK_FOR_INTERRUPTS();
	for (size_t i = 0; i < writer->change_count; i++)
	{
		if (IsolationUsesXactSnapshot())
			reconcile_with_snapshot(writer, reader, &writer->changes[i]);
		apply_operation(writer, &writer->changes[i]);
	}

	/* Keep only the changes that have something to write. */
	for (size_t i = 0; i < writer->change_count; i++)
		if (writer->changes[i].added_copies != 0)
			writer->changes[kept_count++] = writer->changes[i];
	writer->change_count = kept_count;

	if (kept_count > 0 && writer->operation != REMOVE_COPY && has_fixed_capacity(&writer->filter))
	{
		ShardInput input = collect_changes(writer, kept_count);

		if (writer->filter.reference.methods->build_shard(&input) == NULL)
			report_full_cuckoo_filter(input.filter_header->capacity);
	}
	for (size_t i = kept_count > 0 && is_compacting ? write_filter_row(writer) : 0; i < kept_count;
		 i++)
		write_key_row(writer, &writer->changes[i]);
	unlock_shard(&writer->filter, number);
}

static int
compare_input_keys(const void *left, const void *right)
{
	const InputKey *a = left;
	const InputKey *b = right;

	if (a->part != b->part)
		return a->part < b->part ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

/* Sets writer->changes from one shard's part of the sort order. */
static void
group_equal_keys(Writer *writer, int32 shard, const uint64 *order, size_t count)
{
	InputKey *inputs = palloc_extended(count * sizeof(InputKey), MCXT_ALLOC_HUGE);
	size_t distinct_count = 1;

	for (size_t i = 0; i < count; i++)
		inputs[i] = (InputKey){encode_key_part(writer->hashes[(uint32) order[i]], shard,
											   writer->filter.definition.shard_count),
							   (uint32) order[i]};

	/* The order is by the upper half of the position, so it is nearly always sorted already. */
	qsort(inputs, count, sizeof(InputKey), compare_input_keys);
	for (size_t i = 1; i < count; i++)
		distinct_count += inputs[i].part != inputs[i - 1].part;

	writer->changes = palloc_extended(distinct_count * sizeof(KeyChange), MCXT_ALLOC_HUGE);
	writer->change_count = 0;
	for (size_t i = 0; i < count; i++)
	{
		if (i == 0 || inputs[i].part != inputs[i - 1].part)
			writer->changes[writer->change_count++] =
				(KeyChange){.hash = writer->hashes[inputs[i].index],
							.part = inputs[i].part,
							.inputs = &inputs[i]};
		writer->changes[writer->change_count - 1].input_count++;
	}
}

/* Visits the shards in ascending order, so that transactions of one call cannot deadlock. */
static void
change_shards(Writer *writer, ToastReader *reader, size_t count)
{
	uint32 shard_count = writer->filter.definition.shard_count;
	uint64 *order = host_alloc(CurrentMemoryContext, count * sizeof(uint64));
	uint64 changed_shard_count = 1;

	for (size_t i = 0; i < count; i++)
		order[i] = (compute_position(writer->hashes[i]) & ~(uint64) PG_UINT32_MAX) | i;
	sort_hashes(order, count);
	for (size_t i = 1; i < count; i++)
		changed_shard_count += get_position_shard(order[i], shard_count) !=
							   get_position_shard(order[i - 1], shard_count);
	writer->is_large_batch = count >= MIN_BULK_KEYS;
	writer->is_dense = writer->is_large_batch && changed_shard_count > shard_count / 4;
	writer->is_bulk = writer->is_large_batch && changed_shard_count > shard_count / 2;
	if (writer->is_bulk)
		lock_for_bulk_write(&writer->filter);

	MemoryContext shard_context =
		AllocSetContextCreate(CurrentMemoryContext, "bloomfilter shard", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(shard_context);

	for (size_t first = 0, end = 0; first < count; first = end)
	{
		int32 shard = get_position_shard(order[first], shard_count);

		while (end < count && get_position_shard(order[end], shard_count) == shard)
			__builtin_prefetch(&writer->hashes[(uint32) order[end++]]);
		group_equal_keys(writer, shard, order + first, end - first);
		change_shard(writer, reader, shard);
		MemoryContextReset(shard_context);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(old_context);
	MemoryContextDelete(shard_context);
	pfree(order);
}

static HashedKeys
hash_keys(KeyHasher *hasher, Datum keys, KeyForm form, KeyType filter_type)
{
	if (form == KEY_ARRAY)
		return hash_array_elements(hasher, DatumGetArrayTypeP(keys), filter_type);

	uint64 *hash = palloc(sizeof(uint64));

	*hash = hash_key(hasher, keys, filter_type);
	return (HashedKeys){.hashes = hash, .count = 1};
}

/* Also stores the key type, if these are the first keys or an enum has gained labels. */
static HashedKeys
hash_written_keys(Writer *writer, KeyHasher *hasher, Datum keys, KeyForm form)
{
	NamedFilter *filter = &writer->filter;
	bool has_metadata = read_metadata(filter);

	for (;;)
	{
		HashedKeys hashed = hash_keys(hasher, keys, form, filter->key_type);

		if (hashed.count == 0)
			return hashed;

		KeyType key_type = get_key_type_after_add(hasher, filter->key_type);

		if (writer->operation == REMOVE_COPY ||
			(has_metadata && are_key_types_equal(key_type, filter->key_type)) ||
			try_store_key_type(filter, copy_key_type(CurrentMemoryContext, key_type)))
			return hashed;
	}
}

static Datum
change_keys(Writer *writer, CallState *call_state, Datum keys, KeyForm form)
{
	if (form == KEY_ARRAY)
		keys = PointerGetDatum(DatumGetArrayTypeP(keys));

	HashedKeys hashed = hash_written_keys(writer, &call_state->keys, keys, form);

	writer->hashes = hashed.hashes;
	writer->results = palloc0(hashed.count);

	/* A filter with no key type has no key to remove. */
	if (is_key_type_set(writer->filter.key_type))
		change_shards(writer, &call_state->reader, hashed.count);
	return form == KEY_ARRAY
			   ? PointerGetDatum(build_result_array(DatumGetArrayTypeP(keys), writer->results))
			   : BoolGetDatum(writer->results[0]);
}

Datum
change_named_filter(FunctionCallInfo fcinfo, const NamedFilterMethods *methods, KeyForm form,
					KeyOperation operation)
{
	Writer writer = {.operation = operation};
	Datum result = 0;

	open_named_filter(&writer.filter, get_filter_argument(fcinfo, 0, methods), ACCESS_WRITE);
	fcinfo->isnull = PG_ARGISNULL(1);
	if (!fcinfo->isnull)
		result = change_keys(&writer, get_call_state(fcinfo, 1, form), PG_GETARG_DATUM(1), form);
	close_named_filter(&writer.filter);

	/* The next call in this statement may have to delete the rows that this one wrote. */
	CommandCounterIncrement();
	return result;
}
