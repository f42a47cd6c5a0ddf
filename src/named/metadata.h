/*
 * Metadata rows, which hold a filter's key type and the options that its shards were written
 * with.  Every snapshot that sees a shard also sees a metadata row.  Writers insert these rows
 * and never update them, the last one being current, so that transactions that agree on the key
 * type do not conflict.
 */
#ifndef BLOOMFILTER_NAMED_METADATA_H
#define BLOOMFILTER_NAMED_METADATA_H

#include "named/shard_table.h"

/*
 * Sets filter->key_type, and returns whether filter->snapshot sees a metadata row.  Raises an
 * error if the shards could lack a key that the snapshot should find.  After a TRUNCATE or a
 * table rewrite, it may replace the snapshot.
 */
extern bool read_metadata(NamedFilter *filter);

/*
 * Stores key_type, which extends filter->key_type, unless the writer has such a row already.
 * Returns false, and only updates filter->key_type, if another transaction has changed that.
 */
extern bool try_store_key_type(NamedFilter *filter, KeyType key_type);

#endif
