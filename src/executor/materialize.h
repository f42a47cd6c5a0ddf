/*
 * The plan node "Filter Materialize": a Materialize for rows with a computed filter.
 *
 * Such a filter is inline in its row, and not a TOAST pointer.  On every rescan, Materialize
 * and Sort read a row that exceeds work_mem back from disk, and a CTE Scan copies it.  This
 * node keeps up to 256 rows in memory, until they exceed the maximum size of one filter, and
 * returns them without a copy.  Further rows go to a tuplestore.  It supports mark and restore.
 */
#ifndef BLOOMFILTER_EXECUTOR_MATERIALIZE_H
#define BLOOMFILTER_EXECUTOR_MATERIALIZE_H

#include "compat.h"

#include "nodes/extensible.h"

#define MATERIALIZE_NODE_NAME "Filter Materialize"

/* For a CustomScan with one child, whose target list is its custom_scan_tlist. */
extern const CustomScanMethods MATERIALIZE_SCAN_METHODS;

#endif
