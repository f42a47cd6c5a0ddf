/*
 * A cuckoo filter's stored bytes: validating them, and probing them in place.
 * docs/cuckoo-format.md is the specification.
 *
 * After the header come a descriptor for each layer and then the layers' data:
 * first the exact layer, if any, and then the tables, oldest first.
 */
#ifndef BLOOMFILTER_CORE_CUCKOO_VIEW_H
#define BLOOMFILTER_CORE_CUCKOO_VIEW_H

#include "core/cuckoo/sizing.h"
#include "core/cuckoo/hash_multiset.h"
#include "core/simd/kernels.h"

#define CUCKOO_MAGIC "CKOF"

/* One layer is kept for the exact hashes. */
#define MAX_TABLES (MAX_LAYERS - 1)

typedef enum CuckooLayerKind
{
	CUCKOO_EXACT = 1, /* sorted hashes, and then their counts */
	CUCKOO_TABLE = 2,
} CuckooLayerKind;

typedef struct __attribute__((packed, may_alias)) CuckooLayer
{
	uint8_t kind;
	uint8_t width;	 /* bytes in a count, or bits in a fingerprint */
	uint16_t window; /* zero in the exact layer */
	uint32_t length; /* hashes, or rows */
} CuckooLayer;

CORE_INLINE CuckooOptions
get_cuckoo_options(const FilterHeader *header)
{
	return *(const CuckooOptions *) header->parameters;
}

CORE_INLINE CuckooLayout
get_table_layout(const FilterHeader *header, CuckooLayer layer)
{
	return (CuckooLayout){layer.length, layer.window,
						  (uint8_t) get_cuckoo_options(header).bucket_size, layer.width};
}

CORE_INLINE size_t
get_cuckoo_layer_size(const FilterHeader *header, CuckooLayer layer)
{
	return layer.kind == CUCKOO_EXACT ? layer.length * (sizeof(Word) + layer.width)
									  : get_table_size(get_table_layout(header, layer));
}

typedef struct CuckooTableView
{
	CuckooLayout layout;
	const uint8_t *slots;
} CuckooTableView;

/* A parsed filter that points into bytes that the caller owns. */
typedef struct CuckooView
{
	FilterOptions options;
	CuckooOptions cuckoo_options;
	KeyType key_type;
	CountedRun exact;
	int table_count;
	CuckooTableView tables[MAX_TABLES];
} CuckooView;

/* For validate_external_value().  Every other function here trusts its bytes. */
extern const ValueFormat CUCKOO_VALUE_FORMAT;

extern void open_cuckoo_view(CuckooView *view, const uint8_t *stored);

/* The size of the stored form, and the stored form. */
extern size_t get_cuckoo_view_size(const CuckooView *view);
extern void write_cuckoo_view(const CuckooView *view, uint8_t *out);

typedef struct CuckooStats
{
	uint64_t copies; /* adds less removals */
	double rate;	 /* the false-positive rate */
} CuckooStats;

extern CuckooStats estimate_cuckoo_stats(const CuckooView *view);

/* How many entries match the hash.  Of a partly loaded source, reads a slice per layer. */
extern uint64_t count_stored_copies(const ByteSource *source, uint64_t hash);

/* Sets found[i] to whether hashes[i] is probably present. */
extern void probe_cuckoo_batch(const ByteSource *source, const Word *hashes, size_t count,
							   bool *found);

CORE_INLINE bool
probe_cuckoo_hash(const ByteSource *source, uint64_t hash)
{
	if (__builtin_expect(!is_source_in_memory(source), 0))
		return count_stored_copies(source, hash) > 0;

	const FilterHeader *header = get_source_header(source);
	const CuckooLayer *layer = (const CuckooLayer *) (source->bytes + get_body_offset(header));
	const CuckooLayer *end = layer + header->layer_count;
	bool found = false;

	if (__builtin_expect(header->layer_count == 1 && layer->kind == CUCKOO_TABLE, 1))
		return probe_table(get_table_layout(header, *layer), (const uint8_t *) end, hash);
	for (const uint8_t *data = (const uint8_t *) end; layer < end;
		 data += get_cuckoo_layer_size(header, *layer++))
		found |= layer->kind == CUCKOO_TABLE
					 ? probe_table(get_table_layout(header, *layer), data, hash)
					 : kernels->search_sorted((const Word *) data, layer->length, hash);
	return found;
}

#endif
