/*
 * The sparse layer as a kind of layer.  sparse/layout.h describes it.
 */
#ifndef BLOOMFILTER_CORE_SPARSE_LAYER_H
#define BLOOMFILTER_CORE_SPARSE_LAYER_H

#include "core/layer.h"

extern const LayerMethods SPARSE_LAYER_METHODS;

/* The shortest prefix that holds `rate` for as many keys as a value can store. */
extern int choose_prefix_bits(double rate);

#endif
