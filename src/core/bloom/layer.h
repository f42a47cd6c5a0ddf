/*
 * The bit array as a kind of layer.  Its descriptor holds its BloomLayout.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_LAYER_H
#define BLOOMFILTER_CORE_BLOOM_LAYER_H

#include "core/bloom/layout.h"
#include "core/layer.h"

extern const LayerMethods ARRAY_LAYER_METHODS;

typedef struct BitArrayView
{
	BloomLayout layout;
	const uint8_t *lines;
} BitArrayView;

CORE_INLINE BloomLayout
get_descriptor_layout(LayerDescriptor descriptor)
{
	return (BloomLayout){descriptor.count, descriptor.parameters[0], descriptor.parameters[1],
						 descriptor.parameters[2]};
}

CORE_INLINE LayerDescriptor
make_array_descriptor(BloomLayout layout)
{
	return (LayerDescriptor){
		LAYER_BITS, {layout.page_lines, layout.key_lines, layout.line_bits}, layout.pages};
}

#endif
