/*
 * The Batch Aggregate node: an Aggregate without GROUP BY that adds keys to filters in batches.
 *
 * custom_scan_tlist is the child's target list, followed by the Aggrefs.  For each Aggref,
 * custom_exprs has the call of its transition function and then its FILTER condition or NULL.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_AGGREGATE_H
#define BLOOMFILTER_EXECUTOR_BATCH_AGGREGATE_H

#include "compat.h"

#include "nodes/extensible.h"
#include "utils/fmgroids.h"

extern const CustomScanMethods BATCH_AGGREGATE_METHODS;

/* The node also computes count(), beside a filter aggregate or with a probe as its FILTER. */
static inline bool
is_count_aggregate(const Aggref *aggref)
{
	return aggref->aggfnoid == F_COUNT_ || aggref->aggfnoid == F_COUNT_ANY;
}

#endif
