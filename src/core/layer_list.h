/*
 * A list of layers that owns their data.  It starts as zeros.
 */
#ifndef BLOOMFILTER_CORE_LAYER_LIST_H
#define BLOOMFILTER_CORE_LAYER_LIST_H

#include "core/host.h"
#include "core/layer.h"

typedef struct LayerList
{
	Layer *layers;
	int count;
	size_t data_size; /* of all the layers */
} LayerList;

/* Takes ownership of layer.data, which must come from host_alloc(). */
extern void append_owned_layer(LayerList *list, Arena *arena, Layer layer);

extern void append_layer_copy(LayerList *list, Arena *arena, Layer layer);

/* Frees the layers from index `first` on, and puts an owned layer at that index. */
extern void replace_last_layers(LayerList *list, Arena *arena, int first, Layer layer);

extern void free_layer_list(LayerList *list);

/* The sum of the layers' false-positive rates. */
extern double sum_layer_rates(const LayerList *list);

/* Sets found[i] for each of at most BATCH_KEYS hashes that a layer has, and clears none. */
extern void probe_layer_list(const LayerList *list, const Word *hashes, size_t count, bool *found);

#endif
