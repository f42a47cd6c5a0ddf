#include "index/reader.h"

#include "access/amapi.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/simd/kernels.h"
#include "index/build.h"
#include "index/key.h"
#include "index/page.h"

/* Copying a page takes about as long as this many probes through shared buffers. */
#define PROBES_PER_PAGE_COPY 8

/* The first pages of a layer: all of them, unless the memory limit was reached. */
typedef struct LayerCopy
{
	bool is_attempted;
	uint32 page_count;
	const uint8 *lines;
} LayerCopy;

struct IndexReader
{
	Relation index;
	MemoryContext parent_context;
	MemoryContext copy_context; /* NULL until the first copy */
	uint64 probe_count;
	uint64 generation; /* of the metadata and copies; 0 before the first probe */
	bool is_outdated;  /* a key type was altered after the build */
	int copied_layer_count;
	IndexMetadata metadata;
	LayerCopy copies[MAX_INDEX_LAYERS];
};

/* Returns its bytes to the backend's budget when its memory context is reset. */
typedef struct CopyAllocation
{
	MemoryContextCallback callback;
	size_t size;
} CopyAllocation;

static size_t total_copy_size;

/*
 * A snapshot taken in a trigger or a volatile function also sees the rows that the
 * calling statement inserts later.  Such an insert starts a new generation.
 */
static uint64 current_generation = 1;
static CommandId latest_reader_command;

void
note_index_insert(CommandId command)
{
	if (command < latest_reader_command)
		current_generation++;
}

IndexReader *
open_index_reader(Relation index, MemoryContext context)
{
	IndexReader *reader = MemoryContextAlloc(context, sizeof(IndexReader));

	Assert(is_filter_index(index) && index->rd_rel->relkind == RELKIND_INDEX);
	memset(reader, 0, offsetof(IndexReader, metadata));
	reader->index = index;
	reader->parent_context = context;
	return reader;
}

void
close_index_reader(IndexReader *reader)
{
	if (reader->copy_context != NULL)
		MemoryContextDelete(reader->copy_context);
	pfree(reader);
}

void
set_reader_index(IndexReader *reader, Relation index)
{
	reader->index = index;
}

bool
is_reader_in_memory(const IndexReader *reader)
{
	return reader->generation == current_generation &&
		   reader->copied_layer_count == reader->metadata.layer_count;
}

static void
start_reader(IndexReader *reader)
{
	if (reader->copy_context != NULL)
		MemoryContextReset(reader->copy_context);
	reader->probe_count = 0;
	reader->copied_layer_count = 0;
	if (ActiveSnapshotSet())
		PredicateLockRelation(reader->index, GetActiveSnapshot());
	read_index_metadata(reader->index, &reader->metadata);
	memset(reader->copies, 0, reader->metadata.layer_count * sizeof(LayerCopy));
	reader->is_outdated =
		reader->metadata.key_definition_digest != compute_key_definition_digest(reader->index);
	reader->generation = current_generation;
	latest_reader_command = GetCurrentCommandId(false);
}

static void
release_copy_budget(void *allocation)
{
	total_copy_size -= ((CopyAllocation *) allocation)->size;
}

static uint8 *
allocate_copy(IndexReader *reader, size_t size)
{
	if (reader->copy_context == NULL)
		reader->copy_context = AllocSetContextCreate(
			reader->parent_context, "bloomfilter index copy", ALLOCSET_SMALL_SIZES);

	CopyAllocation *allocation =
		host_alloc(reader->copy_context, sizeof(CopyAllocation) + LINE_BYTES + size);

	*allocation = (CopyAllocation){{.func = release_copy_budget, .arg = allocation}, size};
	MemoryContextRegisterResetCallback(reader->copy_context, &allocation->callback);
	total_copy_size += size;
	return (uint8 *) TYPEALIGN(LINE_BYTES, allocation + 1);
}

static void
copy_layer(IndexReader *reader, const IndexLayer *layer, LayerCopy *copy)
{
	size_t limit = (size_t) Max(work_mem, maintenance_work_mem) * 1024;
	size_t available = limit - Min(total_copy_size, limit);
	uint32 page_count = Min(layer->page_count, available / INDEX_PAGE_BYTES);

	copy->is_attempted = true;
	if (page_count == 0)
		return;

	uint8 *lines = allocate_copy(reader, page_count * INDEX_PAGE_BYTES);

	for (uint32 i = 0; i < page_count; i++)
	{
		CHECK_FOR_INTERRUPTS();

		Buffer buffer = ReadBuffer(reader->index, layer->first_block + i);

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		memcpy(lines + i * INDEX_PAGE_BYTES, get_page_lines(BufferGetPage(buffer)),
			   INDEX_PAGE_BYTES);
		UnlockReleaseBuffer(buffer);
	}
	copy->lines = lines;
	copy->page_count = page_count;
	reader->copied_layer_count += page_count == layer->page_count;
}

static void
probe_partial_copy(IndexReader *reader, const IndexLayer *layer, const LayerCopy *copy,
				   const uint64 *hashes, size_t count, bool *found)
{
	/* The hashes that the copy covers fill these from the front, and the others from the back. */
	uint64 grouped_hashes[BATCH_KEYS];
	uint16 positions[BATCH_KEYS];
	bool grouped_found[BATCH_KEYS] = {0};
	size_t copied_count = 0;

	for (size_t i = 0; i < count; i++)
	{
		bool is_copied = get_hash_page(layer, hashes[i]) < copy->page_count;
		size_t target = is_copied ? copied_count : count - 1 - (i - copied_count);

		grouped_hashes[target] = hashes[i];
		positions[target] = (uint16) i;
		copied_count += is_copied;
	}
	kernels->probe_array_batch(get_layer_layout(layer), copy->lines, grouped_hashes, copied_count,
							   grouped_found);
	probe_layer_pages(reader->index, layer, grouped_hashes + copied_count, count - copied_count,
					  grouped_found + copied_count);
	for (size_t i = 0; i < count; i++)
		found[positions[i]] |= grouped_found[i];
}

/* count is at most BATCH_KEYS. */
static void
probe_layer(IndexReader *reader, const IndexLayer *layer, LayerCopy *copy, const uint64 *hashes,
			size_t count, bool *found)
{
	if (!copy->is_attempted &&
		reader->probe_count >= (uint64) layer->page_count * PROBES_PER_PAGE_COPY)
		copy_layer(reader, layer, copy);
	if (copy->page_count == 0)
		probe_layer_pages(reader->index, layer, hashes, count, found);
	else if (copy->page_count < layer->page_count)
		probe_partial_copy(reader, layer, copy, hashes, count, found);
	else if (count == 1)
		found[0] |= kernels->probe_array_hash(get_layer_layout(layer), copy->lines, hashes[0]);
	else
		kernels->probe_array_batch(get_layer_layout(layer), copy->lines, hashes, count, found);
}

void
probe_index_batch(IndexReader *reader, const uint64 *hashes, size_t count, bool *found)
{
	if (reader->generation != current_generation)
		start_reader(reader);
	memset(found, reader->is_outdated, count);
	if (reader->is_outdated)
		return;
	reader->probe_count += count;
	for (size_t start = 0; start < count; start += BATCH_KEYS)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < reader->metadata.layer_count; i++)
			probe_layer(reader, &reader->metadata.layers[i], &reader->copies[i], hashes + start,
						Min(BATCH_KEYS, count - start), found + start);
	}
}

bool
is_filter_index(Relation index)
{
	return index->rd_indam != NULL && index->rd_indam->ambuild == build_index;
}
