/*
 * FilterTypeMethods: what differs between the SQL types bloomfilter and cuckoofilter.
 *
 * I/O, expanded objects, probes and modifications are written once, against this table.
 * A type passes its table as a constant into the always-inlined bodies of probe.h and
 * expanded.h, so that the per-row path has no indirect call.
 */
#ifndef BLOOMFILTER_TYPE_FILTER_TYPE_H
#define BLOOMFILTER_TYPE_FILTER_TYPE_H

#include "compat.h"

#include "core/bloom/filter.h"
#include "core/cuckoo/filter.h"
#include "type/info.h"

/* The mutable, in-memory form of a filter. */
typedef union FilterState
{
	BloomFilter bloom;
	CuckooFilter cuckoo;
} FilterState;

/* A read-only, parsed filter that points into a state or into stored bytes. */
typedef union AnyFilterView
{
	FilterView bloom;
	CuckooView cuckoo;
} AnyFilterView;

/* key_type is the filter's key type after the modification.  An error changes nothing. */
typedef void (*ModifyFunction)(FilterState *state, KeyType key_type, const uint64 *hashes,
							   size_t count);

typedef struct FilterTypeMethods
{
	const char *type_name;
	const ValueFormat *format;

	void (*open_view)(AnyFilterView *view, const uint8 *stored);
	size_t (*get_view_size)(const AnyFilterView *view);
	void (*write_view)(const AnyFilterView *view, uint8 *output);
	FilterInfo (*describe_view)(const AnyFilterView *view);

	/* Copies view into context.  A NULL view stands for an empty filter with default options. */
	void (*load_state)(FilterState *state, MemoryContext context, const AnyFilterView *view);

	/* The view is valid until the state is modified. */
	void (*get_view)(FilterState *state, AnyFilterView *view);
	KeyType (*get_key_type)(const FilterState *state);

	/* Whether this much growth cannot fail halfway.  NULL if no modification can. */
	bool (*can_grow_in_place)(const FilterState *state, int layer_count, size_t byte_count);
	ModifyFunction add_hashes;
	ModifyFunction remove_hashes; /* NULL if the type cannot remove keys */

	bool (*probe_state_hash)(FilterState *state, uint64 hash);
	void (*probe_state_batch)(FilterState *state, const uint64 *hashes, size_t count, bool *found);
	bool (*probe_source_hash)(const ByteSource *source, uint64_t hash, HashDirectory *directory);
	void (*probe_source_batch)(const ByteSource *source, const Word *hashes, size_t count,
							   bool *found);
} FilterTypeMethods;

/* Defines an SQL-callable function that returns `result`, an expression of fcinfo. */
#define DEFINE_SQL_FUNCTION(name, result)                                                          \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		return result;                                                                             \
	}                                                                                              \
	extern int no_such_variable

#endif
