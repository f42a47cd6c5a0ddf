/*
 * A mutable cuckoo filter: tables of fingerprints, and a multiset of
 * exact hashes.
 *
 * A new hash goes into the first table with a free slot.  If there is none, or the
 * tables hold a few copies of it already, it goes into the multiset.  The overflow
 * there becomes a further table once that is smaller.  So a
 * small filter is exact, a full one grows, and a hot key takes one count.
 */
#ifndef BLOOMFILTER_CORE_CUCKOO_FILTER_H
#define BLOOMFILTER_CORE_CUCKOO_FILTER_H

#include "core/cuckoo/view.h"

typedef struct CuckooFilter
{
	FilterOptions options;
	CuckooOptions cuckoo_options;
	KeyType key_type;
	Arena *arena;
	size_t exact_limit; /* if not zero, the first table is created by this many keys */

	HashMultiset multiset;
	int table_count;
	CuckooTable *tables;
	EvictionSearch search;
	bool is_normalized; /* in its stored form */
} CuckooFilter;

extern void init_cuckoo_filter(CuckooFilter *filter, Arena *arena, FilterOptions options,
							   CuckooOptions cuckoo_options, KeyType key_type);
extern void load_cuckoo_filter(CuckooFilter *filter, Arena *arena, const CuckooView *from);
extern void free_cuckoo_filter(CuckooFilter *filter);

/* Does nothing to a filter that has a key type. */
extern void set_cuckoo_key_type(CuckooFilter *filter, KeyType key_type);

/*
 * Returns false if the filter may not grow and would have more entries than its
 * capacity.  That, and a failure at a value's limits, leave it unchanged.
 */
extern bool add_cuckoo_hashes(CuckooFilter *filter, const Word *hashes, size_t count);

/* Adds a multiset's run to a filter that may grow. */
extern void add_cuckoo_run(CuckooFilter *filter, CountedRun run);

/* Removes one copy of each hash that is present, and returns the number removed. */
extern size_t remove_cuckoo_hashes(CuckooFilter *filter, const Word *hashes, size_t count);

/* Returns the number of matching entries: at least its adds less its removals. */
extern uint64_t count_cuckoo_hash(CuckooFilter *filter, uint64_t hash);

/* Returns the number of occupied slots and exact hashes. */
extern size_t count_cuckoo_entries(CuckooFilter *filter);

/* Normalizes the filter and returns a view, which is valid until the next modification. */
extern void get_cuckoo_view(CuckooFilter *filter, CuckooView *view);

/* The size of the external form at capacity, with a short key type. */
extern size_t compute_full_cuckoo_size(FilterOptions options, CuckooOptions cuckoo_options);

/* The slots that a run's hashes would take in a first table. */
extern size_t count_required_slots(CountedRun run, CuckooOptions cuckoo_options);

#endif
