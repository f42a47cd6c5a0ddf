/*
 * The planner's cost and selectivity estimates for probes.
 *
 * A probe is any function that names filter_probe_support.  Its declared COST
 * is that of one key, against a filter that is in memory.
 */
#ifndef BLOOMFILTER_PLANNER_ESTIMATES_H
#define BLOOMFILTER_PLANNER_ESTIMATES_H

#include "compat.h"

#include "nodes/pathnodes.h"

/*
 * Costs the subquery of "NOT probe OR subquery" for only the rows that reach it.  Call it from
 * get_relation_info_hook for an inheritance parent, before its children copy its quals.
 */
extern void discount_guarded_subplans(PlannerInfo *root);

#endif
