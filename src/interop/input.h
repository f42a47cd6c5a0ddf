/*
 * Validating a foreign filter that a caller passes as a bytea.
 */
#ifndef BLOOMFILTER_INTEROP_INPUT_H
#define BLOOMFILTER_INTEROP_INPUT_H

#include "compat.h"

#include "core/interop/filter.h"

/* Sets *layout, or raises an error that names the invalid field or size. */
extern void parse_interop_input(InteropFormat format, const ByteSource *source,
								InteropLayout *layout);

#endif
