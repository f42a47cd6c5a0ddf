/*
 * Probing one leaf filter index.
 *
 * A reader never reports a key absent that is visible to a snapshot taken
 * before the reader was opened.  It reads shared buffers for a few probes, and
 * copies a layer once that is cheaper.  The copies of all readers in a backend
 * together stay within the larger of work_mem and maintenance_work_mem.
 */
#ifndef BLOOMFILTER_INDEX_READER_H
#define BLOOMFILTER_INDEX_READER_H

#include "compat.h"

#include "utils/relcache.h"

typedef struct IndexReader IndexReader;

/*
 * Reads nothing.  The caller keeps the index locked, and open during each
 * probe.  The reader lasts until it is closed or `context` is reset.
 */
extern IndexReader *open_index_reader(Relation index, MemoryContext context);
extern void close_index_reader(IndexReader *reader);

/*
 * Sets found[i] to false if hashes[i] is certainly absent, and otherwise to true.
 * Under SERIALIZABLE, the first call takes a predicate lock on the whole index.
 */
extern void probe_index_batch(IndexReader *reader, const uint64 *hashes, size_t count, bool *found);

/* For a caller that closes the index between probes: gives the reader the reopened index. */
extern void set_reader_index(IndexReader *reader, Relation index);

/* Whether a probe would use private copies alone, so that the index need not be open. */
extern bool is_reader_in_memory(const IndexReader *reader);

/* Must follow each insert into a filter index.  `command` is at most the new row's command ID. */
extern void note_index_insert(CommandId command);

/* Accepts any relation, and is true for a partitioned filter index too. */
extern bool is_filter_index(Relation index);

#endif
