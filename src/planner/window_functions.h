/*
 * Replaces a running bf_agg by the window function bf_running_agg.
 *
 * WindowAgg copies an aggregate's result on every row, which is quadratic for a
 * filter that grows with the rows.  It does not copy a window function's.
 */
#ifndef BLOOMFILTER_PLANNER_WINDOW_FUNCTIONS_H
#define BLOOMFILTER_PLANNER_WINDOW_FUNCTIONS_H

#include "compat.h"

#include "nodes/pathnodes.h"

/* Call from create_upper_paths_hook at UPPERREL_WINDOW. */
extern void replace_running_aggregates(PlannerInfo *root);

#endif
