#include "index/build.h"

#include <math.h>

#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "core/simd/kernels.h"
#include "index/key.h"
#include "index/options.h"
#include "index/sizing.h"
#include "index/table_scan.h"

/* Covers the errors of the distinct count, and of the sample by which an insert detects a full
 * layer. */
#define CAPACITY_MARGIN 1.02

/* The pages filled at once should fit the CPU cache, but span several spool partitions. */
#define MIN_WINDOW_PAGES 64
#define PARTITIONS_PER_WINDOW 4

typedef enum BuildPhase
{
	BUILD_PHASE_SCAN_TABLE = PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1,
	BUILD_PHASE_WRITE_PAGES,
} BuildPhase;

/* Consecutive pages of a layer, in memory. */
typedef struct PageWindow
{
	const IndexLayer *layer;
	uint32 first_page;
	uint32 page_count;
	uint8 *lines;
	uint64 hash_count;
} PageWindow;

char *
get_build_phase_name(int64 phase)
{
	switch (phase)
	{
		case PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE:
			return "initializing";
		case BUILD_PHASE_SCAN_TABLE:
			return "scanning table";
		case BUILD_PHASE_WRITE_PAGES:
			return "writing pages";
		default:
			return NULL;
	}
}

/* Writes an index with no keys and capacity for at least key_count. */
static IndexMetadata
initialize_fork(Relation index, ForkNumber fork, KeyType key_type, double key_count)
{
	IndexOptions options = get_index_options(index);
	double leaf_error_rate = compute_leaf_error_rate(index->rd_index->indrelid, options.error_rate);
	IndexMetadata metadata = create_index_metadata(options.error_rate, leaf_error_rate,
												   compute_key_definition_digest(index));

	check_narrow_hash_limit(key_type, key_count, leaf_error_rate);
	append_first_layer(&metadata, fmax(options.capacity, key_count) * CAPACITY_MARGIN);
	allocate_last_layer(index, fork, &metadata);

	Buffer metapage =
		ReadBufferExtended(index, fork, INDEX_METAPAGE_BLOCK, RBM_ZERO_AND_LOCK, NULL);

	write_index_metadata(index, fork, metapage, &metadata);
	UnlockReleaseBuffer(metapage);
	return metadata;
}

static void
add_hashes_to_window(const uint64 *hashes, size_t count, void *state)
{
	PageWindow *window = state;
	uint64 selected[SPOOL_CHUNK_HASHES];
	size_t selected_count = 0;

	for (size_t i = 0; i < count; i++)
	{
		selected[selected_count] = hashes[i];
		selected_count +=
			get_hash_page(window->layer, hashes[i]) - window->first_page < window->page_count;
	}
	if (selected_count > 0 && window->hash_count == 0)
		memset(window->lines, 0, window->page_count * INDEX_PAGE_BYTES);
	window->hash_count += selected_count;

	/* The kernel takes the address that the layer's page 0 would have. */
	uintptr_t layer_address = (uintptr_t) window->lines - window->first_page * INDEX_PAGE_BYTES;

	kernels->add_to_array(get_layer_layout(window->layer), (uint8 *) layer_address, selected,
						  selected_count);
}

/* A hash at or just below the first that maps to `page`. */
static uint64
get_page_start_hash(uint32 page, uint32 layer_page_count)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a layer has at least one page */
	return Min(((uint64) page << 32) / layer_page_count, PG_UINT32_MAX) << 32;
}

static void
write_layer(Relation index, const IndexLayer *layer, HashSpool *spool, size_t memory_limit)
{
	uint32 layer_page_count = layer->page_count;
	size_t partition_pages = layer_page_count / SPOOL_PARTITIONS;
	size_t window_pages = Max(MIN_WINDOW_PAGES, partition_pages * PARTITIONS_PER_WINDOW);

	window_pages = Min(window_pages, Max(memory_limit / INDEX_PAGE_BYTES, 1));

	void *allocation =
		MemoryContextAllocHuge(CurrentMemoryContext, window_pages * INDEX_PAGE_BYTES + LINE_BYTES);
	PageWindow window = {.layer = layer, .lines = (uint8 *) TYPEALIGN(LINE_BYTES, allocation)};
	int64 hashes_done = 0;

	for (uint32 start = 0, end; start < layer_page_count; start = end)
	{
		end = Min(start + window_pages, layer_page_count);
		window.first_page = start;
		window.page_count = end - start;
		window.hash_count = 0;
		scan_hash_spool(spool, get_page_start_hash(start, layer_page_count),
						get_page_start_hash(end, layer_page_count), add_hashes_to_window, &window);
		for (uint32 i = 0; window.hash_count > 0 && i < window.page_count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			write_index_page(index, layer->first_block + start + i,
							 window.lines + i * INDEX_PAGE_BYTES);
		}
		hashes_done += (int64) window.hash_count;
		pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, hashes_done);
	}
	pfree(allocation);
}

IndexBuildResult *
build_index(Relation table, Relation index, struct IndexInfo *index_info)
{
	KeyType key_type = get_index_key_type(index);
	size_t memory_limit = (size_t) maintenance_work_mem * 1024;
	size_t window_limit = memory_limit / 4;
	HashSpool *spool = create_hash_spool(memory_limit - window_limit);
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));

	if (RelationGetNumberOfBlocks(index) != 0)
		elog(ERROR, "index \"%s\" already contains data", RelationGetRelationName(index));
	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, BUILD_PHASE_SCAN_TABLE);
	*result = spool_table_keys(table, index, index_info, spool);

	double key_count = estimate_distinct_hashes(spool);

	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, BUILD_PHASE_WRITE_PAGES);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL, (int64) result->index_tuples);

	IndexMetadata metadata = initialize_fork(index, MAIN_FORKNUM, key_type, key_count);

	write_layer(index, &metadata.layers[0], spool, window_limit);
	free_hash_spool(spool);
	return result;
}

void
build_empty_index(Relation index)
{
	initialize_fork(index, INIT_FORKNUM, get_index_key_type(index), 0);
}
