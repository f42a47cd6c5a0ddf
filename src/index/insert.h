/*
 * Adding a row's key to a filter index, and growing the index.
 */
#ifndef BLOOMFILTER_INDEX_INSERT_H
#define BLOOMFILTER_INDEX_INSERT_H

#include "compat.h"

#include "access/genam.h"

/* The aminsert callback.  The key's bits are set and logged when it returns. */
extern bool insert_index_key(Relation index, Datum *values, bool *nulls, ItemPointer tid,
							 Relation table, IndexUniqueCheck unique_check, bool is_key_unchanged,
							 struct IndexInfo *index_info);

#endif
