/*
 * Paths that build and probe filters in batches.
 */
#ifndef BLOOMFILTER_PLANNER_BATCH_PATHS_H
#define BLOOMFILTER_PLANNER_BATCH_PATHS_H

#include "compat.h"

#include "nodes/pathnodes.h"

extern bool enable_batch_scan;

/* For create_upper_paths_hook at UPPERREL_FINAL. */
extern void add_batch_paths(PlannerInfo *root, RelOptInfo *final_rel);

#endif
