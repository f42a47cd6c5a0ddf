/*
 * The pages of a filter index, and their WAL records.  docs/index.md specifies the format.
 *
 * Block 0 lists the layers.  Each layer is a bit array in consecutive blocks,
 * and all bits of a key lie in one block.  Bits are never cleared and layers
 * never removed, so a reader needs no snapshot.  A block that no key has
 * reached stays uninitialized: all zeros, and possibly a hole in the file.
 */
#ifndef BLOOMFILTER_INDEX_PAGE_H
#define BLOOMFILTER_INDEX_PAGE_H

#include "compat.h"

#include "common/relpath.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "core/bloom/layout.h"

#define INDEX_METAPAGE_BLOCK 0
#define MAX_INDEX_LAYERS 24

/* The first cache line of a page holds its header. */
#define INDEX_PAGE_LINES Min(BLCKSZ / LINE_BYTES - 1, MAX_PAGE_LINES)
#define INDEX_PAGE_BYTES ((size_t) INDEX_PAGE_LINES * LINE_BYTES)

typedef struct IndexLayer
{
	BlockNumber first_block;
	uint32 page_count;
	uint32 page_bit_limit; /* the mean of set bits per page at which the layer is full */
	uint16 key_lines;
	uint16 line_bits;
	uint64 capacity;
	double error_rate; /* its share of leaf_error_rate */
} IndexLayer;

typedef struct IndexMetadata
{
	uint32 magic;
	uint16 version;
	uint16 layer_count;
	double error_rate;
	double leaf_error_rate; /* for all layers together: error_rate, or a partition's share of it */
	uint64 key_definition_digest;
	IndexLayer layers[MAX_INDEX_LAYERS];
} IndexMetadata;

static inline BloomLayout
get_layer_layout(const IndexLayer *layer)
{
	return (BloomLayout){layer->page_count, INDEX_PAGE_LINES, layer->key_lines, layer->line_bits};
}

/* The layout with which the kernels address one page's lines. */
static inline BloomLayout
get_page_layout(const IndexLayer *layer)
{
	return (BloomLayout){1, INDEX_PAGE_LINES, layer->key_lines, layer->line_bits};
}

/* Counts from the layer's first block.  Agrees with get_line_offset(). */
static inline uint32
get_hash_page(const IndexLayer *layer, uint64 hash)
{
	return (uint32) (((hash >> 32) * layer->page_count) >> 32);
}

static inline uint8 *
get_page_lines(Page page)
{
	return (uint8 *) page + LINE_BYTES;
}

/* The number of set bits in the page's lines. */
static inline uint32 *
get_page_bit_count(Page page)
{
	return (uint32 *) PageGetContents(page);
}

/* Metadata with no layer. */
extern IndexMetadata create_index_metadata(double error_rate, double leaf_error_rate,
										   uint64 key_definition_digest);

/* These raise an error if the metapage is invalid.  The first needs a lock on the buffer. */
extern void copy_index_metadata(Relation index, Buffer metapage, IndexMetadata *metadata);
extern void read_index_metadata(Relation index, IndexMetadata *metadata);

/* Extends the fork over the last layer of `metadata`, whose metapage is yet to be written. */
extern void allocate_last_layer(Relation index, ForkNumber fork, const IndexMetadata *metadata);

/* Needs an exclusive lock on the buffer. */
extern void write_index_metadata(Relation index, ForkNumber fork, Buffer metapage,
								 const IndexMetadata *metadata);

/* For a build: replaces the lines of a block. */
extern void write_index_page(Relation index, BlockNumber block, const uint8 *lines);

/*
 * Sets a key's bits in a layer.  Returns how many were new, and in
 * *page_bit_count how many its page then has.  Writes nothing if none was new.
 * recent_buffers is NULL, or caches a buffer for each page of the layer, and starts zeroed.
 */
extern uint32 add_hash_to_layer(Relation index, const IndexLayer *layer, uint64 hash,
								Buffer *recent_buffers, uint32 *page_bit_count);

/* Sets found[i] for each hash that the layer has, and clears none. */
extern void probe_layer_pages(Relation index, const IndexLayer *layer, const uint64 *hashes,
							  size_t count, bool *found);

/* The layer's set bits, extrapolated from its first sample_page_count pages. */
extern uint64 estimate_layer_bit_count(Relation index, const IndexLayer *layer,
									   uint32 sample_page_count);

#endif
