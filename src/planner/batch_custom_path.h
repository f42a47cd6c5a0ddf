/*
 * What the paths and plans of the batch nodes have in common.
 */
#ifndef BLOOMFILTER_PLANNER_BATCH_CUSTOM_PATH_H
#define BLOOMFILTER_PLANNER_BATCH_CUSTOM_PATH_H

#include "compat.h"

#include "nodes/extensible.h"

/*
 * Whether the expressions read a column of type record.  A custom scan must not: EXPLAIN finds its
 * field names only from the scan of its subquery, and fails an assertion in a custom_scan_tlist.
 */
extern bool reads_record_column(List *expressions);

/* A path over `child` with the estimates, target and order of `replaced`. */
extern CustomPath *create_batch_path(Path *replaced, Path *child, const CustomPathMethods *methods);

/* A plan whose scan tuple has the columns of `child`, followed by computed_columns. */
extern CustomScan *create_batch_plan(const CustomScanMethods *methods, CustomPath *path,
									 List *target_list, Plan *child, List *computed_columns);

#endif
