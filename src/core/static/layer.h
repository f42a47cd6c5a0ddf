/*
 * The ribbon filter as a kind of layer.  Its descriptor holds its RibbonLayout.
 */
#ifndef BLOOMFILTER_CORE_STATIC_LAYER_H
#define BLOOMFILTER_CORE_STATIC_LAYER_H

#include "core/layer.h"
#include "core/static/ribbon.h"

extern const LayerMethods STATIC_LAYER_METHODS;

CORE_INLINE RibbonLayout
get_ribbon_layout(LayerDescriptor descriptor)
{
	return (RibbonLayout){descriptor.count, descriptor.parameters[0], descriptor.parameters[1],
						  descriptor.parameters[2]};
}

CORE_INLINE LayerDescriptor
make_static_descriptor(RibbonLayout layout)
{
	return (LayerDescriptor){LAYER_STATIC,
							 {layout.prefix_bits, layout.fingerprint_eighths, layout.overhead},
							 layout.key_count};
}

#endif
