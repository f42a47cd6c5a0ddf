/*
 * The parameters of a static layer.  They fit a layer descriptor, so a probe
 * reads no header from the layer's data.
 */
#ifndef BLOOMFILTER_CORE_STATIC_LAYOUT_H
#define BLOOMFILTER_CORE_STATIC_LAYOUT_H

#include "core/bytes.h"

#define MIN_FINGERPRINT_EIGHTHS 8

typedef struct RibbonLayout
{
	uint32_t key_count;			 /* prefixes in the layer */
	uint8_t prefix_bits;		 /* leading bits of a hash that are used */
	uint8_t fingerprint_eighths; /* mean fingerprint size, in 1/8 bits */
	uint8_t overhead;			 /* rows in excess of key_count, in 1/512 of key_count */
} RibbonLayout;

#endif
