/*
 * Planning the Batch Aggregate node.
 */
#ifndef BLOOMFILTER_PLANNER_BATCH_AGGREGATE_PATHS_H
#define BLOOMFILTER_PLANNER_BATCH_AGGREGATE_PATHS_H

#include "planner/batch_safety.h"

/* The distinct Aggrefs that the path computes. */
extern List *get_path_aggrefs(AggPath *aggregate);

/* Whether the node can replace the path, and gains from that.  `context` is that of its input. */
extern bool should_batch_aggregate(BatchContext context, AggPath *aggregate);

/* Returns a path with the same result and cost. */
extern Path *create_batch_aggregate_path(AggPath *aggregate);

#endif
