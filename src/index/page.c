#include "index/page.h"

#include "access/rmgr.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/smgr.h"

#include "core/simd/kernels.h"

#define INDEX_MAGIC 0x58494642 /* "BFIX" */
#define INDEX_FORMAT_VERSION 1

/* This many buffers are pinned at once, so that the cache misses on their lines overlap. */
#define PROBE_GROUP_SIZE 8

/* ReadRecentBuffer() does not raise a buffer's usage count, so one key in this many avoids it. */
#define USAGE_COUNT_INTERVAL 16

/* The fragments of a generic WAL record, as generic_redo() reads them. */
typedef struct __attribute__((packed)) ByteFragment
{
	OffsetNumber offset;
	OffsetNumber length;
	uint8 value;
} ByteFragment;

typedef struct __attribute__((packed)) PageDelta
{
	OffsetNumber bit_count_offset;
	OffsetNumber bit_count_length;
	uint32 bit_count;
	ByteFragment bytes[MAX_KEY_LINES * LINE_WORDS];
} PageDelta;

StaticAssertDecl(MAXALIGN(SizeOfPageHeaderData) + sizeof(IndexMetadata) <= BLCKSZ,
				 "the metadata must fit in one page");

/* Redo zeroes the space between pd_lower and pd_upper, so `size` must cover all data. */
static void
init_page(Page page, size_t size)
{
	PageInit(page, BLCKSZ, 0);
	((PageHeader) page)->pd_lower = size;
}

/* Call in a critical section.  An unlogged index's init fork is logged too. */
static void
log_page_image(Relation index, ForkNumber fork, Buffer buffer)
{
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(index) || fork == INIT_FORKNUM)
		log_newpage_buffer(buffer, true);
}

IndexMetadata
create_index_metadata(double error_rate, double leaf_error_rate, uint64 key_definition_digest)
{
	return (IndexMetadata){.magic = INDEX_MAGIC,
						   .version = INDEX_FORMAT_VERSION,
						   .error_rate = error_rate,
						   .leaf_error_rate = leaf_error_rate,
						   .key_definition_digest = key_definition_digest};
}

static bool
is_metadata_valid(const IndexMetadata *metadata)
{
	uint64 next_block = INDEX_METAPAGE_BLOCK + 1;

	if (metadata->magic != INDEX_MAGIC || metadata->version != INDEX_FORMAT_VERSION ||
		metadata->layer_count < 1 || metadata->layer_count > MAX_INDEX_LAYERS)
		return false;
	for (int i = 0; i < metadata->layer_count; i++)
	{
		const IndexLayer *layer = &metadata->layers[i];

		if (layer->first_block != next_block || layer->page_count < 1 || layer->key_lines < 1 ||
			layer->key_lines > MAX_KEY_LINES || layer->line_bits < 1 ||
			layer->line_bits > LINE_WORDS)
			return false;
		next_block += layer->page_count;
	}
	return next_block <= MaxBlockNumber;
}

void
copy_index_metadata(Relation index, Buffer metapage, IndexMetadata *metadata)
{
	const IndexMetadata *stored = (const IndexMetadata *) PageGetContents(BufferGetPage(metapage));

	if (!is_metadata_valid(stored))
		ereport(
			ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
			errmsg("filter index \"%s\" has an invalid metapage", RelationGetRelationName(index)),
			errdetail("It has magic number 0x%08X, version %d and %d layers.", stored->magic,
					  stored->version, stored->layer_count),
			errhint("Rebuild it with REINDEX."));
	memcpy(metadata, stored,
		   offsetof(IndexMetadata, layers) + stored->layer_count * sizeof(IndexLayer));
}

void
read_index_metadata(Relation index, IndexMetadata *metadata)
{
	Buffer metapage = ReadBuffer(index, INDEX_METAPAGE_BLOCK);

	LockBuffer(metapage, BUFFER_LOCK_SHARE);
	copy_index_metadata(index, metapage, metadata);
	UnlockReleaseBuffer(metapage);
}

/*
 * Writes only the last block, as a hash index does for new buckets, so that the
 * time does not depend on the layer's size.  Its WAL record makes redo extend the file.
 */
void
allocate_last_layer(Relation index, ForkNumber fork, const IndexMetadata *metadata)
{
	const IndexLayer *layer = &metadata->layers[metadata->layer_count - 1];
	BlockNumber last_block = layer->first_block + layer->page_count - 1;

	/* An earlier attempt may have extended the file and then failed. */
	if (RelationGetNumberOfBlocksInFork(index, fork) <= last_block)
	{
		PGIOAlignedBlock zeros = {0};

		smgrextend(RelationGetSmgr(index), fork, last_block, zeros.data, false);
	}

	Buffer buffer = ReadBufferExtended(index, fork, last_block, RBM_ZERO_AND_LOCK, NULL);

	START_CRIT_SECTION();
	init_page(BufferGetPage(buffer), BLCKSZ);
	log_page_image(index, fork, buffer);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

void
write_index_metadata(Relation index, ForkNumber fork, Buffer metapage,
					 const IndexMetadata *metadata)
{
	Page page = BufferGetPage(metapage);
	size_t size = offsetof(IndexMetadata, layers) + metadata->layer_count * sizeof(IndexLayer);

	Assert(is_metadata_valid(metadata));
	START_CRIT_SECTION();
	init_page(page, MAXALIGN(SizeOfPageHeaderData) + size);
	memcpy(PageGetContents(page), metadata, size);
	log_page_image(index, fork, metapage);
	END_CRIT_SECTION();
}

void
write_index_page(Relation index, BlockNumber block, const uint8 *lines)
{
	uint32 bit_count = (uint32) count_bits(lines, INDEX_PAGE_LINES);

	if (bit_count == 0)
		return;

	Buffer buffer = ReadBufferExtended(index, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, NULL);
	Page page = BufferGetPage(buffer);

	START_CRIT_SECTION();
	init_page(page, BLCKSZ);
	*get_page_bit_count(page) = bit_count;
	memcpy(get_page_lines(page), lines, INDEX_PAGE_BYTES);
	log_page_image(index, MAIN_FORKNUM, buffer);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

/* Sets the bits that the kernels would.  Lists each changed byte, and returns their number. */
static inline uint32
set_hash_bits(Page page, BloomLayout layout, uint64 hash, ByteFragment *changed_bytes)
{
	uint64 pattern = hash;
	uint32 new_bit_count = 0;

	for (int i = 0; i < layout.key_lines; i++)
	{
		pattern = derive_pattern(pattern);

		size_t line_offset = LINE_BYTES + get_line_offset(layout, hash, pattern);

		for (int j = 0; j < layout.line_bits; j++)
		{
			unsigned word = (get_first_word(pattern) + j) % LINE_WORDS;
			unsigned bit = __builtin_ctzll(get_pattern_bit(pattern, word));
			size_t offset = line_offset + word * sizeof(Word) + bit / BITS_PER_BYTE;
			uint8 old_value = page[offset];
			uint8 new_value = old_value | 1 << bit % BITS_PER_BYTE;

			page[offset] = (char) new_value;
			changed_bytes[new_bit_count] = (ByteFragment){(OffsetNumber) offset, 1, new_value};
			new_bit_count += new_value != old_value;
		}
	}
	return new_bit_count;
}

/* GenericXLogFinish() would copy and compare the whole page to compute the same record. */
static void
log_page_delta(Buffer buffer, PageDelta *delta, uint32 byte_count)
{
	Page page = BufferGetPage(buffer);

	delta->bit_count_offset = (OffsetNumber) ((char *) get_page_bit_count(page) - page);
	delta->bit_count_length = sizeof(delta->bit_count);
	delta->bit_count = *get_page_bit_count(page);
	XLogBeginInsert();
	XLogRegisterBuffer(0, buffer, REGBUF_STANDARD);
	XLogRegisterBufData(0, (char *) delta,
						offsetof(PageDelta, bytes) + byte_count * sizeof(ByteFragment));

	XLogRecPtr lsn = XLogInsert(RM_GENERIC_ID, 0);

	PageSetLSN(page, lsn);
}

/* Returns the pinned buffer that has the hash's bits, with their lines prefetched. */
static inline Buffer
pin_hash_page(Relation index, const IndexLayer *layer, uint64 hash)
{
	Buffer buffer = ReadBuffer(index, layer->first_block + get_hash_page(layer, hash));

	prefetch_array_lines(get_page_layout(layer), get_page_lines(BufferGetPage(buffer)), hash);
	return buffer;
}

/* The same without a lookup in the buffer table, if the page is still in its last buffer. */
static inline Buffer
pin_recent_hash_page(Relation index, const IndexLayer *layer, uint64 hash, Buffer *recent_buffers)
{
	uint32 page_number = get_hash_page(layer, hash);
	Buffer buffer = recent_buffers[page_number];

	if (buffer != InvalidBuffer && hash % USAGE_COUNT_INTERVAL != 0)
	{
		__builtin_prefetch(BufferGetPage(buffer));
		prefetch_array_lines(get_page_layout(layer), get_page_lines(BufferGetPage(buffer)), hash);
		if (ReadRecentBuffer(index->rd_locator, MAIN_FORKNUM, layer->first_block + page_number,
							 buffer))
			return buffer;
	}
	return recent_buffers[page_number] = pin_hash_page(index, layer, hash);
}

uint32
add_hash_to_layer(Relation index, const IndexLayer *layer, uint64 hash, Buffer *recent_buffers,
				  uint32 *page_bit_count)
{
	PageDelta delta;
	Buffer buffer = recent_buffers ? pin_recent_hash_page(index, layer, hash, recent_buffers)
								   : pin_hash_page(index, layer, hash);
	Page page = BufferGetPage(buffer);

	__builtin_prefetch(page);
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	START_CRIT_SECTION();

	bool is_new_page = PageIsNew(page);

	if (is_new_page)
		init_page(page, BLCKSZ);

	uint32 new_bit_count = set_hash_bits(page, get_page_layout(layer), hash, delta.bytes);

	*page_bit_count = *get_page_bit_count(page) += new_bit_count;
	if (is_new_page)
		log_page_image(index, MAIN_FORKNUM, buffer);
	else if (new_bit_count > 0)
	{
		MarkBufferDirty(buffer);
		if (RelationNeedsWAL(index))
			log_page_delta(buffer, &delta, new_bit_count);
	}
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
	return new_bit_count;
}

void
probe_layer_pages(Relation index, const IndexLayer *layer, const uint64 *hashes, size_t count,
				  bool *found)
{
	Buffer buffers[PROBE_GROUP_SIZE];

	for (size_t start = 0; start < count; start += PROBE_GROUP_SIZE)
	{
		size_t group_size = Min(PROBE_GROUP_SIZE, count - start);

		CHECK_FOR_INTERRUPTS();
		for (size_t i = 0; i < group_size; i++)
			buffers[i] =
				found[start + i] ? InvalidBuffer : pin_hash_page(index, layer, hashes[start + i]);
		for (size_t i = 0; i < group_size; i++)
		{
			if (buffers[i] == InvalidBuffer)
				continue;
			LockBuffer(buffers[i], BUFFER_LOCK_SHARE);
			found[start + i] = kernels->probe_array_hash(get_page_layout(layer),
														 get_page_lines(BufferGetPage(buffers[i])),
														 hashes[start + i]);
			UnlockReleaseBuffer(buffers[i]);
		}
	}
}

uint64
estimate_layer_bit_count(Relation index, const IndexLayer *layer, uint32 sample_page_count)
{
	uint64 bit_count = 0;

	sample_page_count = Max(Min(sample_page_count, layer->page_count), 1);
	for (uint32 i = 0; i < sample_page_count; i++)
	{
		CHECK_FOR_INTERRUPTS();

		Buffer buffer = ReadBuffer(index, layer->first_block + i);

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		bit_count += *get_page_bit_count(BufferGetPage(buffer));
		UnlockReleaseBuffer(buffer);
	}
	return bit_count * layer->page_count / sample_page_count;
}
