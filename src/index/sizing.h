/*
 * The size of each layer of a filter index, and its share of the error rate.
 */
#ifndef BLOOMFILTER_INDEX_SIZING_H
#define BLOOMFILTER_INDEX_SIZING_H

#include "index/page.h"

/* A probe reads every partition's index, so their rates must add up to at most error_rate. */
extern double compute_leaf_error_rate(Oid table, double error_rate);

/* These append a layer to `metadata`, and write nothing. */
extern void append_first_layer(IndexMetadata *metadata, double capacity);
extern void append_growth_layer(Relation index, IndexMetadata *metadata);

/* The number of distinct keys at which all layers are full. */
extern uint64 get_total_capacity(const IndexMetadata *metadata);

#endif
