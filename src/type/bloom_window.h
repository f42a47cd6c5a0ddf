/*
 * bf_agg over a frame from the start of the partition to the current row, as a
 * window function.  planner/window_functions.h says when it is used.
 */
#ifndef BLOOMFILTER_TYPE_BLOOM_WINDOW_H
#define BLOOMFILTER_TYPE_BLOOM_WINDOW_H

#include "compat.h"

/* Takes bf_agg's arguments.  Its result is valid until the call for the next row. */
extern Datum bf_running_agg(PG_FUNCTION_ARGS);

#endif
