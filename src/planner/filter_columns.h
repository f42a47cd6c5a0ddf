/*
 * Estimates for the filters among a relation's columns.
 */
#ifndef BLOOMFILTER_PLANNER_FILTER_COLUMNS_H
#define BLOOMFILTER_PLANNER_FILTER_COLUMNS_H

#include "compat.h"

#include "nodes/pathnodes.h"

typedef struct FilterColumns
{
	bool has_filter;
	bool has_computed_filter; /* one that is inline in its row, and not a TOAST pointer */
	bool exceeds_work_mem;	  /* there are several rows, and their filters might not fit */
} FilterColumns;

/* Describes expressions over `rel`.  It does no catalog lookup for a built-in type. */
extern FilterColumns describe_filter_columns(PlannerInfo *root, RelOptInfo *rel, List *expressions);

/* Sets the estimated width of the computed filters in the output of a base relation. */
extern void set_computed_filter_widths(PlannerInfo *root, RelOptInfo *rel);

#endif
