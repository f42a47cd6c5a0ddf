/*
 * Finding the sequential scan that produced a plan node's current row, so that a batch reader
 * can take the remaining rows of the page directly from that scan.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_SOURCE_H
#define BLOOMFILTER_EXECUTOR_BATCH_SOURCE_H

#include "compat.h"

#include "nodes/execnodes.h"

/* In place of an attribute number: the column comes from the other side of a nested loop. */
#define CONSTANT_COLUMN InvalidAttrNumber

/*
 * Returns the scan, if only nodes that pass rows through without a test lie between it and
 * `node`, or else NULL.  If can_cross_joins, those can be nested loops, which sets *has_join.
 * The caller must then check that they return one row for each row of the scan.
 */
extern ScanState *find_source_scan(PlanState *node, bool can_cross_joins, bool *has_join);

/*
 * Finds the attribute of that scan, which may be ctid or tableoid, that a column of `node`
 * holds.  Returns false if the column is anything else, such as an expression.
 */
extern bool find_source_attribute(PlanState *node, int column_index, AttrNumber *attribute_number);

/* Adds rows that bypassed them to the EXPLAIN ANALYZE counts of `node` down to that scan. */
extern void count_bypassed_rows(PlanState *node, int row_count);

#endif
