/*
 * The first include of every file outside core/: PostgreSQL's basic headers, and every
 * difference between versions 14 to 18.  Where possible, a name is that of the latest version.
 */
#ifndef BLOOMFILTER_COMPAT_H
#define BLOOMFILTER_COMPAT_H

#include "postgres.h"

#include "fmgr.h"

#if PG_VERSION_NUM >= 150000
#define HAS_LOCALE_PROVIDER 1
#else
/* Every custom scan had to support projection. */
#define CUSTOMPATH_SUPPORT_PROJECTION 0
#define MarkGUCPrefixReserved EmitWarningsOnPlaceholders
#define TUPLESORT_NONE false
#endif

/* Stands for a join type that this version cannot run with its inputs swapped. */
#define SWAPPED_JOIN_NONE JOIN_FULL

#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#include "varatt.h"
#define HAS_SUMMARIZING_INDEXES 1
#define SWAPPED_JOIN_ANTI JOIN_RIGHT_ANTI
#define update_heap_tuple(table, tid, tuple)                                                       \
	simple_heap_update(table, tid, tuple, &(TU_UpdateIndexes){TU_None})
#else
#define SWAPPED_JOIN_ANTI SWAPPED_JOIN_NONE
#define update_heap_tuple simple_heap_update
#define PGIOAlignedBlock PGAlignedBlock
#define rd_locator rd_node

/* Only functions are checked this way. */
#define object_aclcheck(class_id, object_id, role_id, mode)                                        \
	pg_proc_aclcheck(object_id, role_id, mode)

#define BufFileReadExact(file, data, size)                                                         \
	do                                                                                             \
	{                                                                                              \
		if (BufFileRead(file, data, size) != (size))                                               \
			ereport(ERROR, errcode_for_file_access(),                                              \
					errmsg("could not read %zu bytes from a temporary file", size));               \
	} while (0)

/* Without soft errors, invalid input raises at once. */
#define ereturn(context, dummy_value, ...)                                                         \
	do                                                                                             \
	{                                                                                              \
		(void) (context);                                                                          \
		ereport(ERROR, __VA_ARGS__);                                                               \
	} while (0)
#endif

#if PG_VERSION_NUM >= 170000
#define get_local_transaction_id() (MyProc->vxid.lxid)
#define estimate_element_count estimate_array_length
#else
#define get_local_transaction_id() (MyProc->lxid)
#define estimate_element_count(root, array) estimate_array_length(array)
#define Anum_pg_database_datlocale Anum_pg_database_daticulocale
#endif

/* Whether a parallel nested loop can materialize its inner side. */
#define HAS_PARALLEL_MATERIAL_LOOP (PG_VERSION_NUM >= 180000)

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define HAS_MODIFY_IN_PLACE 1
#define has_full_outer_sort(merge)                                                                 \
	((merge)->outersortkeys != NIL && (merge)->outer_presorted_keys == 0)
#define SWAPPED_JOIN_SEMI JOIN_RIGHT_SEMI
#define count_disabled_nodes(path) ((path)->disabled_nodes)
#define inherit_disabled_nodes(path, child) ((path)->disabled_nodes = (child)->disabled_nodes)
#define begin_index_scan(table, index, snapshot, key_count, order_count)                           \
	index_beginscan(table, index, snapshot, NULL, key_count, order_count)
#else
#define PG_MODULE_MAGIC_EXT(...) PG_MODULE_MAGIC
#define SWAPPED_JOIN_SEMI SWAPPED_JOIN_NONE
#define begin_index_scan index_beginscan
#define has_full_outer_sort(merge) ((merge)->outersortkeys != NIL)

/* A disabled node has a prohibitive cost instead. */
#define count_disabled_nodes(path) 0
#define inherit_disabled_nodes(path, child) ((void) 0)
#endif

#endif
