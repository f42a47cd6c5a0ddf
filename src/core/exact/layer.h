/*
 * The exact layer: `count` 64-bit hashes in strictly ascending order.
 */
#ifndef BLOOMFILTER_CORE_EXACT_LAYER_H
#define BLOOMFILTER_CORE_EXACT_LAYER_H

#include "core/layer.h"

extern const LayerMethods EXACT_LAYER_METHODS;

#endif
