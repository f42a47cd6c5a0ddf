/*
 * A layer of a Bloom filter, and the methods that each kind of layer provides.
 * A filter contains a hash if any of its layers does.
 *
 * To add a kind, write a directory that defines its LayerMethods, and list
 * them in LAYER_METHODS in view.c.  docs/format.md specifies the bytes.
 */
#ifndef BLOOMFILTER_CORE_LAYER_H
#define BLOOMFILTER_CORE_LAYER_H

#include "core/validation.h"

typedef enum LayerKind
{
	LAYER_EXACT = 1,  /* sorted hashes */
	LAYER_BITS = 2,	  /* a blocked bit array */
	LAYER_SPARSE = 3, /* sorted hash prefixes, compressed */
	LAYER_STATIC = 4, /* a ribbon filter */
} LayerKind;

/* The kind gives the other fields their meaning.  `count` is never zero. */
typedef struct __attribute__((packed, may_alias)) LayerDescriptor
{
	uint8_t kind;
	uint8_t parameters[3];
	uint32_t count;
} LayerDescriptor;

typedef struct Layer
{
	LayerDescriptor descriptor;
	const uint8_t *data; /* may be unaligned */
} Layer;

typedef struct LayerMethods
{
	const char *name;
	uint8_t format_version; /* the version that introduced the kind */
	uint8_t position;		/* a value lists its layers in ascending position */
	bool is_repeatable;		/* whether a value can have several */

	/* The other methods require a valid descriptor, and those below get_size valid data. */
	bool (*is_descriptor_valid)(LayerDescriptor descriptor);

	/* NULL if any data is valid.  `offset` is that of the data in the value. */
	ValidationResult (*validate_layer)(Layer layer, size_t offset);

	/* The size of the data, a multiple of 8. */
	size_t (*get_size)(LayerDescriptor descriptor);

	/* How many leading bits of a hash determine a probe's result.  NULL means all 64. */
	int (*get_prefix_bits)(LayerDescriptor descriptor);

	bool (*probe_hash)(Layer layer, uint64_t hash);

	/* Sets found[i] for each of at most BATCH_KEYS hashes that is present, and clears none. */
	void (*probe_batch)(Layer layer, const Word *hashes, size_t count, bool *found);

	/* Probes data at `offset` of a source that need not be in memory. */
	bool (*probe_slices)(LayerDescriptor descriptor, const ByteSource *source, size_t offset,
						 uint64_t hash);

	/* The false-positive rate, and the number of distinct keys. */
	double (*estimate_rate)(Layer layer);
	double (*estimate_key_count)(Layer layer);
} LayerMethods;

#endif
