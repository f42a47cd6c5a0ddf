/*
 * The paths of the Filter Materialize node, and their conversion to plans.
 */
#ifndef BLOOMFILTER_PLANNER_MATERIALIZE_PLAN_H
#define BLOOMFILTER_PLANNER_MATERIALIZE_PLAN_H

#include "compat.h"

#include "nodes/pathnodes.h"

/* Materializes the output of a path that has no parameters.  It has the child's estimates. */
extern Path *create_materialize_path(Path *child);

/* Materializes the input of a CTE or function scan, and evaluates the scan's quals and targets. */
extern Path *create_materialize_scan_path(Path *scan);

extern bool is_materialize_path(const Path *path);

#endif
