/*
 * The Batch Probe node: tests conditions and computes probes for the rows of its child.
 *
 * Each qual is an OR of one or more arms.  Leading quals are applied to a whole batch, and the
 * others to each row when it is requested.  A probe is computed for many rows when the first
 * needs it.
 *
 * custom_scan_tlist is the child's target list, followed by the probes that the node outputs,
 * or the conditional expressions around them.  custom_exprs has get_output_operands() of each.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_SCAN_H
#define BLOOMFILTER_EXECUTOR_BATCH_SCAN_H

#include "compat.h"

#include "nodes/extensible.h"

/* custom_private is a list of integers. */
typedef enum BatchScanPrivateIndex
{
	BATCH_READER_FLAGS,
	BATCH_EAGER_QUAL_COUNT, /* how many leading quals can be applied to rows not yet requested */
	BATCH_FIRST_PROBE_MODE, /* a ProbeMode for each arm of each qual, then for each output */
} BatchScanPrivateIndex;

/* For which rows a probe can be computed before they are requested. */
typedef enum ProbeMode
{
	PROBE_MODE_NONE,		/* the arm is evaluated as any other expression */
	PROBE_MODE_PASSED_ROWS, /* those that have passed all earlier quals */
	PROBE_MODE_ANY_ROWS,	/* any, because the key is only read from columns */
	PROBE_MODE_NESTED,		/* the same, for the probes inside the expression: see batch_nested.h */
} ProbeMode;

extern const CustomScanMethods BATCH_SCAN_METHODS;

extern List *get_qual_arms(Node *qual);

/* The planner would replace a whole output in custom_exprs with a reference to its own column. */
extern List *get_output_operands(Node *output);

#endif
