/*
 * The hashes that an index build collects before it knows the index's size.
 *
 * They are partitioned by their top bits, which also choose a key's page, so
 * that a range of pages can be filled from a few partitions.  What exceeds the
 * memory limit goes to a temporary file.
 */
#ifndef BLOOMFILTER_INDEX_SPOOL_H
#define BLOOMFILTER_INDEX_SPOOL_H

#include "compat.h"

#define SPOOL_PARTITION_BITS 8
#define SPOOL_PARTITIONS (1 << SPOOL_PARTITION_BITS)
#define SPOOL_CHUNK_HASHES 1024

typedef struct HashSpool HashSpool;

/* count is at most SPOOL_CHUNK_HASHES. */
typedef void (*SpoolCallback)(const uint64 *hashes, size_t count, void *state);

/* The spool is a child of the current memory context. */
extern HashSpool *create_hash_spool(size_t memory_limit);
extern void free_hash_spool(HashSpool *spool);

extern void add_spool_hashes(HashSpool *spool, const uint64 *hashes, size_t count);

/* Has a standard error of 0.4%, and is at most the number of hashes added. */
extern double estimate_distinct_hashes(HashSpool *spool);

/* Passes on all hashes from min_hash to max_hash, and the others in their partitions. */
extern void scan_hash_spool(HashSpool *spool, uint64 min_hash, uint64 max_hash,
							SpoolCallback callback, void *state);

#endif
