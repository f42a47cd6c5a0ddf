/*
 * Building and merging filters in the foreign formats that have one layer: Guava's and Spark's.
 */
#ifndef BLOOMFILTER_CORE_INTEROP_BUILDER_H
#define BLOOMFILTER_CORE_INTEROP_BUILDER_H

#include "core/interop/filter.h"
#include "core/interop/sizing.h"

/* A bit is prefetched, and set this many bits later.  A power of two. */
#define INTEROP_PENDING_BITS 128

typedef struct InteropBuilder
{
	InteropLayout layout;
	uint8_t *bytes; /* the filter, except its pending bits */
	uint32_t next_pending;
	uint32_t pending[INTEROP_PENDING_BITS];
} InteropBuilder;

/* Starts an empty filter.  Both functions fail if it is larger than MAX_VALUE_BYTES. */
extern void init_interop_builder(InteropBuilder *builder, Arena *arena, InteropFormat format,
								 uint32_t version, InteropSize size);

/* Starts with a copy of a valid filter. */
extern void init_interop_builder_from_filter(InteropBuilder *builder, Arena *arena,
											 InteropFormat format, const uint8_t *filter,
											 size_t size);

extern void add_interop_hashes(InteropBuilder *builder, const InteropHash *hashes, size_t count);

/* Adds the keys of a filter that matches builder->layout. */
extern void merge_interop_filter(InteropBuilder *builder, const uint8_t *filter);

/* Returns the filter, of builder->layout.size bytes.  The builder stays usable. */
extern const uint8_t *flush_interop_builder(InteropBuilder *builder);

extern uint64_t count_interop_set_bits(InteropBuilder *builder);

#endif
