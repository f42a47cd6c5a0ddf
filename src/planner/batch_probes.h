/*
 * Finding the probes in expressions that the Batch Probe node can compute.
 */
#ifndef BLOOMFILTER_PLANNER_BATCH_PROBES_H
#define BLOOMFILTER_PLANNER_BATCH_PROBES_H

#include "executor/batch_scan.h"
#include "planner/batch_safety.h"

/* Returns PROBE_MODE_NONE unless the expression is a probe that can be computed in batches. */
extern ProbeMode get_probe_mode(BatchContext context, Node *expression);

/* The mode of an arm of a qual, or of an output.  Only this returns PROBE_MODE_NESTED. */
extern ProbeMode get_step_mode(BatchContext context, Node *expression);

/* The expression that an arm of a qual tests, which may be a probe. */
extern Node *get_tested_expression(Node *arm);

/*
 * The probes that are evaluated for every row for which the expressions or Aggrefs are.  For a
 * probe in a branch, the result has the enclosing AND, OR, CASE or COALESCE that is.
 */
extern List *find_unconditional_probes(List *expressions);

#endif
