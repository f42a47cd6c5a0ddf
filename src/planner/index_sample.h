/*
 * Estimates at plan time how many of a join's outer rows pass a filter index.
 *
 * PostgreSQL's own estimate usually assumes that every row has a match, and a staging table
 * often has no statistics.  So this probes the index with a sample of the table's rows.
 */
#ifndef BLOOMFILTER_PLANNER_INDEX_SAMPLE_H
#define BLOOMFILTER_PLANNER_INDEX_SAMPLE_H

#include "compat.h"

#include "nodes/pathnodes.h"

#include "executor/index_probe.h"

/* Returns false unless the key is made of constants and the columns of one heap table. */
extern bool sample_candidate_share(PlannerInfo *root, const IndexProbeKey *key,
								   double outer_row_count, double *share);

#endif
