/*
 * What a batch node may evaluate before its consumer asks for it, without an observable change.
 */
#ifndef BLOOMFILTER_PLANNER_BATCH_SAFETY_H
#define BLOOMFILTER_PLANNER_BATCH_SAFETY_H

#include "compat.h"

#include "nodes/pathnodes.h"

/* Below this many input rows, a batch node saves less than it costs to plan and start. */
#define MIN_BATCH_INPUT_ROWS 500

/* Computed at first use, since most queries have no probe. */
typedef struct SideEffectCache
{
	bool is_valid;
	bool has_side_effects;
} SideEffectCache;

/* The position of a path in its query. */
typedef struct BatchContext
{
	PlannerInfo *root;
	SideEffectCache *cache;
	bool reads_all_rows; /* the consumer does, so an error in any row is raised in any case */
} BatchContext;

/* The queries of the SubPlans planned so far.  An expression walker does not reach them. */
extern List *get_subplan_queries(PlannerInfo *root);

/* Whether the statement calls a volatile function, in this query or in another. */
extern bool has_side_effects(BatchContext context);

/* Whether the expression has no side effect, and one value for a row throughout the statement. */
extern bool is_time_independent(Node *expression);

/*
 * Whether a condition or a key can be evaluated for rows that the consumer has not requested.
 * For a key, overflow in integer arithmetic is allowed, because the executor defers it.
 */
extern bool can_evaluate_ahead(BatchContext context, Node *expression);
extern bool can_evaluate_key_ahead(BatchContext context, Node *key);

/*
 * Whether rows that the consumer has not requested can be read from the path.  For an
 * Append, that holds only with READ_PAGES_ONLY.
 */
extern bool can_read_ahead(BatchContext context, Path *path);

/* The same for a scan, if another node evaluates its quals. */
extern bool can_scan_ahead(BatchContext context, Path *scan);

#endif
