/*
 * The state of an aggregate that received no rows.
 *
 * PostgreSQL passes an aggregate's arguments only to its transition function.  With no rows,
 * the final function must find them in the plan, or the result would lose its options.
 */
#ifndef BLOOMFILTER_TYPE_FINAL_STATE_H
#define BLOOMFILTER_TYPE_FINAL_STATE_H

#include "compat.h"

/* Returns the memory context for a new state.  Raises an error outside an aggregate. */
extern MemoryContext get_aggregate_context(FunctionCallInfo fcinfo);

/*
 * Returns the state in argument 0 of a final function.  If there were no rows, returns the
 * result of one call of the transition function, or NULL if that returns NULL.  In that call the
 * first input is NULL, and so is each other one that is volatile or depends on a row.  Also
 * returns NULL if the inputs are unknown, as when another extension calls the final function.
 *
 * The final function must call this on every call, and must not use fn_extra.  Neither it nor
 * the transition function may be strict.
 */
extern void *get_final_state(FunctionCallInfo fcinfo);

#endif
