/*
 * How many partial states of one group a plan can produce.
 */
#ifndef BLOOMFILTER_TYPE_PARTIAL_AGGREGATE_H
#define BLOOMFILTER_TYPE_PARTIAL_AGGREGATE_H

#include "compat.h"

/* Whether a transition function's state will be serialized and combined with others. */
extern bool is_partial_aggregate(FunctionCallInfo fcinfo);

/* This partial state's share of a group's capacity.  A group's shares sum to at most 1. */
extern double get_partial_capacity_share(FunctionCallInfo fcinfo);

#endif
