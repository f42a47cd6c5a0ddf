#include "index/functions.h"

#include <math.h>

#include "access/genam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/sinval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/bloom/sizing.h"
#include "index/key.h"
#include "index/leaves.h"
#include "index/reader.h"
#include "index/sizing.h"

/* Gives a layer's key count to within 0.1%. */
#define STATS_SAMPLE_PAGES 512

/* All that a call site's checks and readers depend on.  A PL/pgSQL expression outlives these. */
typedef struct ProbeValidity
{
	uint32 invalidation_count;
	Oid user;
	LocalTransactionId transaction;
	SubTransactionId subtransaction;
	CommandId command;

	/* While xmax is unchanged, transactions can only leave a snapshot's lists. */
	TransactionId xmax;
	uint32 running_count;
	int32 running_subtransaction_count;
} ProbeValidity;

typedef struct LeafReader
{
	Oid index;
	IndexReader *reader;
} LeafReader;

struct IndexProbeState
{
	Oid index;
	Oid argument_type;
	Oid collation;
	ProbeValidity validity; /* zero unless the fields below are complete */
	MemoryContext reader_context;
	KeyHasher hasher;
	KeyType key_type;
	int leaf_count;
	LeafReader *leaves;
};

IndexProbeState *
create_index_probe_state(Oid index, Oid key_type, Oid collation, MemoryContext context)
{
	IndexProbeState *state = MemoryContextAllocZero(context, sizeof(IndexProbeState));

	state->index = index;
	state->reader_context =
		AllocSetContextCreate(context, "bloomfilter index readers", ALLOCSET_DEFAULT_SIZES);
	state->argument_type = key_type;
	state->collation = collation;
	return state;
}

static void
open_leaf_readers(IndexProbeState *state)
{
	MemoryContextReset(state->reader_context);

	MemoryContext old_context = MemoryContextSwitchTo(state->reader_context);
	List *leaves = lock_readable_leaves(state->index);
	Relation index = index_open(state->index, NoLock);

	init_key_hasher(&state->hasher, state->argument_type, state->collation, state->reader_context);
	state->hasher.hashes_enum_oids = true;
	state->key_type = get_index_key_type(index);
	index_close(index, NoLock);
	state->leaf_count = list_length(leaves);
	state->leaves = palloc(state->leaf_count * sizeof(LeafReader));
	for (int i = 0; i < state->leaf_count; i++)
	{
		index = index_open(list_nth_oid(leaves, i), NoLock);
		state->leaves[i] =
			(LeafReader){RelationGetRelid(index), open_index_reader(index, state->reader_context)};
		index_close(index, NoLock);
	}
	MemoryContextSwitchTo(old_context);
}

static inline void
refresh_probe_state(IndexProbeState *state)
{
	Snapshot snapshot = GetActiveSnapshot();
	ProbeValidity validity = {
		.invalidation_count = (uint32) SharedInvalidMessageCounter,
		.user = GetUserId(),
		.transaction = get_local_transaction_id(),
		.subtransaction = GetCurrentSubTransactionId(),
		.command = GetCurrentCommandId(false),
		.xmax = snapshot->xmax,
		.running_count = snapshot->xcnt,
		.running_subtransaction_count = snapshot->subxcnt,
	};

	if (likely(memcmp(&validity, &state->validity, sizeof(validity)) == 0))
		return;
	state->validity = (ProbeValidity){0};
	open_leaf_readers(state);
	state->validity = validity;
}

/* No reference to the index may remain between calls, as a call site has no cleanup step. */
static void
probe_leaf(const LeafReader *leaf, const uint64 *hashes, size_t count, bool *found)
{
	Relation index = is_reader_in_memory(leaf->reader) ? NULL : index_open(leaf->index, NoLock);

	set_reader_index(leaf->reader, index);
	probe_index_batch(leaf->reader, hashes, count, found);
	if (index != NULL)
		index_close(index, NoLock);
}

static void
probe_leaves(IndexProbeState *state, const uint64 *hashes, size_t count, bool *found)
{
	if (state->leaf_count == 1)
	{
		probe_leaf(state->leaves, hashes, count, found);
		return;
	}

	bool *found_in_leaf = palloc(count);

	memset(found, false, count);
	for (int leaf = 0; leaf < state->leaf_count; leaf++)
	{
		probe_leaf(&state->leaves[leaf], hashes, count, found_in_leaf);
		for (size_t i = 0; i < count; i++)
			found[i] |= found_in_leaf[i];
	}
	pfree(found_in_leaf);
}

bool
probe_index_key(IndexProbeState *state, Datum key)
{
	bool found;

	refresh_probe_state(state);

	uint64 hash = hash_key(&state->hasher, key, state->key_type);

	probe_leaves(state, &hash, 1, &found);
	return found;
}

ArrayType *
probe_index_array(IndexProbeState *state, ArrayType *keys)
{
	refresh_probe_state(state);

	HashedKeys hashed = hash_array_elements(&state->hasher, keys, state->key_type);
	bool *found = palloc(hashed.count);

	probe_leaves(state, hashed.hashes, hashed.count, found);
	return build_result_array(keys, found);
}

bool
try_probe_index_batch(IndexProbeState *state, const KeyVector *keys, bool *found)
{
	uint64 *hashes = palloc(keys->count * sizeof(uint64));

	refresh_probe_state(state);

	bool is_hashed = try_hash_keys(&state->hasher, keys, state->key_type, hashes);

	if (is_hashed)
		probe_leaves(state, hashes, keys->count, found);
	pfree(hashes);
	return is_hashed;
}

/* A key is probed in every layer of every leaf, so their current rates add up. */
static void
add_leaf_info(FilterInfo *info, Relation index)
{
	IndexMetadata metadata;

	read_index_metadata(index, &metadata);
	info->options.capacity += get_total_capacity(&metadata);
	info->options.rate = fmax(info->options.rate, metadata.error_rate);
	info->layers += metadata.layer_count;
	info->bytes += (int64) RelationGetNumberOfBlocks(index) * BLCKSZ;
	for (int i = 0; i < metadata.layer_count; i++)
	{
		BloomLayout layout = get_layer_layout(&metadata.layers[i]);
		uint64 bit_count = estimate_layer_bit_count(index, &metadata.layers[i], STATS_SAMPLE_PAGES);

		info->cardinality += llround(estimate_array_key_count(layout, bit_count));
		info->current_rate += (1 - info->current_rate) * estimate_array_rate(layout, bit_count);
	}
}

FilterInfo
describe_filter_index(Oid index_oid)
{
	List *leaves = lock_readable_leaves(index_oid);
	Relation index = index_open(index_oid, NoLock);
	FilterInfo info = {.key_type = get_index_key_type(index)};
	ListCell *cell;

	index_close(index, NoLock);
	foreach (cell, leaves)
	{
		index = index_open(lfirst_oid(cell), NoLock);
		add_leaf_info(&info, index);
		index_close(index, NoLock);
	}
	return info;
}
