#include "index/spool.h"

#include <math.h>

#include "lib/hyperloglog.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "storage/buffile.h"
#include "utils/memutils.h"

#define CHUNK_BYTES (SPOOL_CHUNK_HASHES * sizeof(uint64))
#define SKETCH_REGISTER_BITS 16

/* The sketch takes 32-bit hashes, which saturate; and few hashes fit one page anyway. */
#define MIN_SKETCH_HASHES 2048
#define MAX_SKETCH_ESTIMATE 1e9

typedef struct FilePosition
{
	int segment;
	off_t offset;
} FilePosition;

typedef struct SpoolPartition
{
	uint64 *open_chunk;
	size_t open_count;
	List *memory_chunks;
	List *file_chunks; /* of FilePosition */
} SpoolPartition;

struct HashSpool
{
	MemoryContext context;
	size_t memory_limit;
	size_t memory_used;
	BufFile *file;
	uint64 hash_count;
	hyperLogLogState sketch;
	SpoolPartition partitions[SPOOL_PARTITIONS];
};

static inline SpoolPartition *
get_partition(HashSpool *spool, uint64 hash)
{
	return &spool->partitions[hash >> (64 - SPOOL_PARTITION_BITS)];
}

HashSpool *
create_hash_spool(size_t memory_limit)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "bloomfilter index spool",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(context);
	HashSpool *spool = palloc0(sizeof(HashSpool));

	spool->context = context;
	spool->memory_limit = memory_limit;
	spool->memory_used = SPOOL_PARTITIONS * CHUNK_BYTES;
	initHyperLogLog(&spool->sketch, SKETCH_REGISTER_BITS);
	MemoryContextSwitchTo(old_context);
	return spool;
}

void
free_hash_spool(HashSpool *spool)
{
	if (spool->file != NULL)
		BufFileClose(spool->file);
	MemoryContextDelete(spool->context);
}

static void
flush_open_chunk(HashSpool *spool, SpoolPartition *partition)
{
	MemoryContext old_context = MemoryContextSwitchTo(spool->context);

	if (spool->memory_used + CHUNK_BYTES <= spool->memory_limit)
	{
		spool->memory_used += CHUNK_BYTES;
		partition->memory_chunks =
			lappend(partition->memory_chunks,
					memcpy(palloc(CHUNK_BYTES), partition->open_chunk, CHUNK_BYTES));
	}
	else
	{
		FilePosition *position = palloc(sizeof(FilePosition));

		if (spool->file == NULL)
			spool->file = BufFileCreateTemp(false);
		BufFileTell(spool->file, &position->segment, &position->offset);
		BufFileWrite(spool->file, partition->open_chunk, CHUNK_BYTES);
		partition->file_chunks = lappend(partition->file_chunks, position);
	}
	partition->open_count = 0;
	MemoryContextSwitchTo(old_context);
}

void
add_spool_hashes(HashSpool *spool, const uint64 *hashes, size_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		SpoolPartition *partition = get_partition(spool, hashes[i]);

		if (unlikely(partition->open_chunk == NULL))
			partition->open_chunk = MemoryContextAlloc(spool->context, CHUNK_BYTES);
		partition->open_chunk[partition->open_count++] = hashes[i];
		if (unlikely(partition->open_count == SPOOL_CHUNK_HASHES))
			flush_open_chunk(spool, partition);
		addHyperLogLog(&spool->sketch, (uint32) hashes[i]);
	}
	spool->hash_count += count;
}

double
estimate_distinct_hashes(HashSpool *spool)
{
	double hash_count = (double) spool->hash_count;

	if (hash_count < MIN_SKETCH_HASHES)
		return hash_count;

	double estimate = estimateHyperLogLog(&spool->sketch);

	return estimate < MAX_SKETCH_ESTIMATE ? fmin(estimate, hash_count) : hash_count;
}

void
scan_hash_spool(HashSpool *spool, uint64 min_hash, uint64 max_hash, SpoolCallback callback,
				void *state)
{
	uint64 chunk[SPOOL_CHUNK_HASHES];
	ListCell *cell;

	for (SpoolPartition *partition = get_partition(spool, min_hash);
		 partition <= get_partition(spool, max_hash); partition++)
	{
		foreach (cell, partition->memory_chunks)
		{
			CHECK_FOR_INTERRUPTS();
			callback(lfirst(cell), SPOOL_CHUNK_HASHES, state);
		}
		foreach (cell, partition->file_chunks)
		{
			const FilePosition *position = lfirst(cell);

			CHECK_FOR_INTERRUPTS();
			if (BufFileSeek(spool->file, position->segment, position->offset, SEEK_SET) != 0)
				ereport(ERROR, errcode_for_file_access(),
						errmsg("could not seek in the temporary file of an index build"));
			BufFileReadExact(spool->file, chunk, CHUNK_BYTES);
			callback(chunk, SPOOL_CHUNK_HASHES, state);
		}
		if (partition->open_count > 0)
			callback(partition->open_chunk, partition->open_count, state);
	}
}
