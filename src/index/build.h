/*
 * Building a filter index: one layer, sized for the table's distinct keys.
 */
#ifndef BLOOMFILTER_INDEX_BUILD_H
#define BLOOMFILTER_INDEX_BUILD_H

#include "compat.h"

#include "access/genam.h"

/* The ambuild, ambuildempty and ambuildphasename callbacks. */
extern IndexBuildResult *build_index(Relation table, Relation index, struct IndexInfo *index_info);
extern void build_empty_index(Relation index);
extern char *get_build_phase_name(int64 phase);

#endif
