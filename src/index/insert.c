/*
 * A key goes into the last layer that its statement knows of.  If another
 * backend has added a layer since, that is still correct, as probes read all
 * layers, and the statement learns of it when it finds its own layer full.
 */
#include "index/insert.h"

#include "nodes/execnodes.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "index/key.h"
#include "index/reader.h"
#include "index/sizing.h"

/* Hashes are uniform, so this many pages give a layer's fill to within 0.3%. */
#define FILL_SAMPLE_PAGES 32

/* A page over its limit samples the layer again after this many more bits. */
#define FILL_CHECK_INTERVAL 256

typedef struct IndexInsertState
{
	IndexKeyHasher hasher;
	IndexMetadata metadata;
	MemoryContext row_context; /* the executor calls aminsert in a per-query context */

	/* For the last layer.  The array is allocated once it costs little for each key added. */
	uint64 added_count;
	Buffer *recent_buffers;
} IndexInsertState;

static IndexInsertState *
get_insert_state(Relation index, IndexInfo *index_info)
{
	if (index_info->ii_AmCache == NULL)
	{
		IndexInsertState *state =
			MemoryContextAlloc(index_info->ii_Context, sizeof(IndexInsertState));

		init_index_key_hasher(&state->hasher, index, NULL, index_info->ii_Context);
		read_index_metadata(index, &state->metadata);
		state->row_context = AllocSetContextCreate(
			index_info->ii_Context, "bloomfilter index insert", ALLOCSET_SMALL_SIZES);
		state->added_count = 0;
		state->recent_buffers = NULL;
		index_info->ii_AmCache = state;
	}
	return index_info->ii_AmCache;
}

/* Appends a layer unless another backend has, and updates `metadata` either way. */
static void
grow_index(Relation index, IndexMetadata *metadata)
{
	IndexMetadata current;

	check_narrow_hash_limit(get_index_key_type(index), (double) get_total_capacity(metadata),
							metadata->leaf_error_rate);

	/* The metapage's lock also serializes the extension of the file. */
	Buffer metapage = ReadBuffer(index, INDEX_METAPAGE_BLOCK);

	LockBuffer(metapage, BUFFER_LOCK_EXCLUSIVE);
	copy_index_metadata(index, metapage, &current);
	if (current.layer_count == metadata->layer_count)
	{
		append_growth_layer(index, &current);
		allocate_last_layer(index, MAIN_FORKNUM, &current);
		write_index_metadata(index, MAIN_FORKNUM, metapage, &current);
	}
	UnlockReleaseBuffer(metapage);
	*metadata = current;
}

/* Each page counts its own bits, so that inserts do not contend for one counter. */
static bool
is_layer_full(Relation index, const IndexLayer *layer, uint32 old_bit_count, uint32 bit_count)
{
	if (bit_count < layer->page_bit_limit)
		return false;
	if (old_bit_count >= layer->page_bit_limit &&
		old_bit_count / FILL_CHECK_INTERVAL == bit_count / FILL_CHECK_INTERVAL)
		return false;
	return estimate_layer_bit_count(index, layer, FILL_SAMPLE_PAGES) >=
		   (uint64) layer->page_bit_limit * layer->page_count;
}

static void
insert_hash(Relation index, IndexInsertState *state, uint64 hash, bool is_likely_present)
{
	IndexMetadata *metadata = &state->metadata;
	const IndexLayer *last_layer = &metadata->layers[metadata->layer_count - 1];
	uint32 bit_count;
	bool found = false;

	/* A key that a full layer has would only fill the last one. */
	for (const IndexLayer *layer = metadata->layers; is_likely_present && layer < last_layer;
		 layer++)
		probe_layer_pages(index, layer, &hash, 1, &found);
	if (found)
		return;
	if (state->added_count++ == last_layer->page_count)
		state->recent_buffers = MemoryContextAllocExtended(GetMemoryChunkContext(state),
														   last_layer->page_count * sizeof(Buffer),
														   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

	uint32 new_bit_count =
		add_hash_to_layer(index, last_layer, hash, state->recent_buffers, &bit_count);

	if (is_layer_full(index, last_layer, bit_count - new_bit_count, bit_count))
	{
		state->added_count = 0;
		state->recent_buffers = NULL;
		grow_index(index, metadata);
	}
}

bool
insert_index_key(Relation index, Datum *values, bool *nulls, ItemPointer tid, Relation table,
				 IndexUniqueCheck unique_check, bool is_key_unchanged, IndexInfo *index_info)
{
	IndexInsertState *state = get_insert_state(index, index_info);

	if (state->hasher.column_count == 1 && nulls[0])
		return false;

	MemoryContext old_context = MemoryContextSwitchTo(state->row_context);

	/* With no TIDs to compare, the validation of a concurrent build inserts every row again. */
	insert_hash(index, state, hash_index_key(&state->hasher, values, nulls),
				is_key_unchanged || index_info->ii_Concurrent);
	MemoryContextSwitchTo(old_context);
	MemoryContextReset(state->row_context);
	note_index_insert(ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : FirstCommandId);

	/* After the write: a reader either sees the bits, or took its predicate lock before this. */
	CheckForSerializableConflictIn(index, NULL, InvalidBlockNumber);
	return false;
}
