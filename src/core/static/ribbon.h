/*
 * The static layer: a ribbon filter (Dillinger and Walzer, 2021) of hash
 * prefixes.  It takes 5% to 9% more than log2(1 / rate) bits per key, where a
 * Bloom filter takes 44% more, but no key can be added to it.  A probe reads
 * one contiguous byte range.  docs/format.md is the specification.
 */
#ifndef BLOOMFILTER_CORE_STATIC_RIBBON_H
#define BLOOMFILTER_CORE_STATIC_RIBBON_H

#include "core/static/layout.h"

/*
 * The other functions require a valid layout.  The data needs no validation:
 * any get_ribbon_size() bytes, at any alignment, are a valid layer.
 */
extern bool is_ribbon_layout_valid(RibbonLayout layout);

/* The size of the data in bytes, a multiple of 8. */
extern size_t get_ribbon_size(RibbonLayout layout);

/* The expected false-positive rate, from both prefix and fingerprint collisions. */
extern double estimate_ribbon_rate(RibbonLayout layout);

/* The number of distinct keys, including those that share a prefix. */
extern double estimate_ribbon_key_count(RibbonLayout layout);

extern bool probe_ribbon_hash(RibbonLayout layout, const uint8_t *data, uint64_t hash);

/* Reads one slice of source, in which the layer's data starts at data_offset. */
extern bool probe_ribbon_slice(RibbonLayout layout, const ByteSource *source, size_t data_offset,
							   uint64_t hash);

/* Sets found[i] if hashes[i] is probably present, and clears none.  Not cancellable. */
extern void probe_ribbon_batch(RibbonLayout layout, const uint8_t *data, const Word *hashes,
							   size_t count, bool *found);

#endif
