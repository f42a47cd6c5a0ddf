#include "core/layer_list.h"

#include "core/view.h"

static void
truncate_layer_list(LayerList *list, int count)
{
	while (list->count > count)
	{
		Layer layer = list->layers[--list->count];

		list->data_size -= get_layer_size(layer.descriptor);
		host_free((uint8_t *) layer.data);
	}
}

void
replace_last_layers(LayerList *list, Arena *arena, int first, Layer layer)
{
	size_t list_size = (size_t) (first + 1) * sizeof(Layer);

	/* Allocate before freeing, so that a failure loses no layer. */
	if (first == list->count)
		list->layers =
			list->layers ? host_realloc(list->layers, list_size) : host_alloc(arena, list_size);
	truncate_layer_list(list, first);
	list->layers[list->count++] = layer;
	list->data_size += get_layer_size(layer.descriptor);
}

void
append_owned_layer(LayerList *list, Arena *arena, Layer layer)
{
	replace_last_layers(list, arena, list->count, layer);
}

void
append_layer_copy(LayerList *list, Arena *arena, Layer layer)
{
	size_t size = get_layer_size(layer.descriptor);

	layer.data = memcpy(host_alloc(arena, size), layer.data, size);
	append_owned_layer(list, arena, layer);
}

void
free_layer_list(LayerList *list)
{
	truncate_layer_list(list, 0);
	if (list->layers)
		host_free(list->layers);
	list->layers = NULL;
}

double
sum_layer_rates(const LayerList *list)
{
	double rate = 0;

	for (int i = 0; i < list->count; i++)
		rate += get_layer_methods(list->layers[i].descriptor)->estimate_rate(list->layers[i]);
	return rate;
}

void
probe_layer_list(const LayerList *list, const Word *hashes, size_t count, bool *found)
{
	for (int i = 0; i < list->count; i++)
		get_layer_methods(list->layers[i].descriptor)
			->probe_batch(list->layers[i], hashes, count, found);
}
