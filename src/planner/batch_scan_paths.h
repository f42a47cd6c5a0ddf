/*
 * Planning the Batch Probe node.
 */
#ifndef BLOOMFILTER_PLANNER_BATCH_SCAN_PATHS_H
#define BLOOMFILTER_PLANNER_BATCH_SCAN_PATHS_H

#include "planner/batch_safety.h"

/*
 * Puts a Batch Probe node over `input` and returns it, or returns `input` if that gains nothing.
 *
 * The node takes over the conditions of a scan or a nested loop that include a probe.  It also
 * computes output_probes, which the parent evaluates for each row, as additional columns.
 */
extern Path *add_batch_scan(BatchContext context, Path *input, List *output_probes);

/* Whether the expression is a probe that can be computed in batches for the rows of `input`. */
extern bool can_probe_rows_of(BatchContext context, Path *input, Node *probe);

#endif
