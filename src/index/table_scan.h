/*
 * Reading a table's keys for an index build.
 */
#ifndef BLOOMFILTER_INDEX_TABLE_SCAN_H
#define BLOOMFILTER_INDEX_TABLE_SCAN_H

#include "compat.h"

#include "access/genam.h"

#include "index/spool.h"

/*
 * Adds the hash of each row that any snapshot can see, or in a concurrent build
 * of each row that the build's snapshot sees.  Returns the tuple counts.
 */
extern IndexBuildResult spool_table_keys(Relation table, Relation index,
										 struct IndexInfo *index_info, HashSpool *spool);

#endif
