#include "index/sizing.h"

#include <math.h>

#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"

#include "core/bloom/sizing.h"
#include "core/format.h"

/*
 * A partition takes this share of its parent's rate, divided by the number of partitions at the
 * time.  If they are added one at a time, that harmonic series stays below 1 for 1,600 terms.
 */
#define PARTITION_RATE_SHARE 0.125

/* The shares of the leaf's rate for all layers together, and for one that a build sized. */
#define TOTAL_RATE_SHARE 0.96
#define BUILD_RATE_SHARE 0.90

/* Any other layer takes this share of the rate that is left. */
#define GROWTH_RATE_SHARE 0.25

/* A first layer of this capacity is one page at any common rate, so it needs no large share. */
#define SMALL_LAYER_CAPACITY 2048
#define MIN_GROWTH_CAPACITY 32768

/*
 * A key takes one more line for each this many bits of log2(1 / rate).  Each line is a cache
 * miss, so a build accepts about 10% more space than the smallest layout.  A layer that inserts
 * fill accepts about 30% more, since each bit that an insert sets also takes 5 bytes of WAL.
 */
#define BUILD_RATE_BITS_PER_LINE 11.5
#define GROWTH_RATE_BITS_PER_LINE 16.0

/* Reads pg_inherits: to lock a parent after its partition could deadlock. */
double
compute_leaf_error_rate(Oid table, double error_rate)
{
	ListCell *cell;

	if (!get_rel_relispartition(table))
		return error_rate;
	foreach (cell, get_partition_ancestors(table))
	{
		List *partitions = find_inheritance_children(lfirst_oid(cell), NoLock);

		error_rate *= PARTITION_RATE_SHARE / Max(list_length(partitions), 1);
		list_free(partitions);
	}
	return fmax(error_rate, MIN_RATE);
}

static BloomLayout
choose_index_layout(double capacity, double rate, double rate_bits_per_line)
{
	double rate_bits = -log2(rate);
	double key_lines = fmin(ceil(rate_bits / rate_bits_per_line), MAX_KEY_LINES);
	double page_count = ceil(compute_optimal_size(capacity, rate) / INDEX_PAGE_BYTES);
	BloomLayout layout = {
		.pages = (uint32) fmax(page_count, 1),
		.page_lines = INDEX_PAGE_LINES,
		.key_lines = (uint8) key_lines,
		.line_bits = (uint8) fmin(round(0.95 * rate_bits / key_lines), LINE_WORDS),
	};
	double layout_capacity;

	while ((layout_capacity = (double) compute_layout_capacity(layout, rate)) < capacity)
		layout.pages =
			(uint32) fmin(ceil(layout.pages * capacity / layout_capacity), MaxBlockNumber);
	return layout;
}

static void
append_layer(IndexMetadata *metadata, double capacity, double rate)
{
	BloomLayout layout = choose_index_layout(
		capacity, rate,
		metadata->layer_count == 0 ? BUILD_RATE_BITS_PER_LINE : GROWTH_RATE_BITS_PER_LINE);
	BlockNumber first_block = INDEX_METAPAGE_BLOCK + 1;

	for (int i = 0; i < metadata->layer_count; i++)
		first_block += metadata->layers[i].page_count;
	metadata->layers[metadata->layer_count++] = (IndexLayer){
		.first_block = first_block,
		.page_count = layout.pages,
		.page_bit_limit = (uint32) (compute_set_bit_limit(layout, rate) / layout.pages),
		.key_lines = layout.key_lines,
		.line_bits = layout.line_bits,
		.capacity = compute_layout_capacity(layout, rate),
		.error_rate = rate,
	};
}

void
append_first_layer(IndexMetadata *metadata, double capacity)
{
	double share = capacity > SMALL_LAYER_CAPACITY ? BUILD_RATE_SHARE : GROWTH_RATE_SHARE;

	Assert(metadata->layer_count == 0);
	append_layer(metadata, capacity, metadata->leaf_error_rate * share);
}

/*
 * The first growth adds only a quarter, so that a few inserts after a build
 * do not multiply the size.  Later layers triple the added capacity, so they stay few.
 */
void
append_growth_layer(Relation index, IndexMetadata *metadata)
{
	double total_capacity = (double) get_total_capacity(metadata);
	double added_capacity = total_capacity - (double) metadata->layers[0].capacity;
	double capacity = fmax(fmax(total_capacity / 4, 2 * added_capacity), MIN_GROWTH_CAPACITY);
	double remaining_rate = metadata->leaf_error_rate * TOTAL_RATE_SHARE;

	/* The capacity limit is reached first, and keeps block numbers within 32 bits. */
	if (metadata->layer_count == MAX_INDEX_LAYERS || total_capacity >= (double) MAX_CAPACITY)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("filter index \"%s\" cannot grow beyond %.0f keys",
					   RelationGetRelationName(index), total_capacity),
				errhint("Remove the deleted keys with REINDEX, or partition the table."));
	for (int i = 0; i < metadata->layer_count; i++)
		remaining_rate -= metadata->layers[i].error_rate;
	append_layer(metadata, fmin(capacity, (double) MAX_CAPACITY - total_capacity),
				 remaining_rate * GROWTH_RATE_SHARE);
}

uint64
get_total_capacity(const IndexMetadata *metadata)
{
	uint64 capacity = 0;

	for (int i = 0; i < metadata->layer_count; i++)
		capacity += metadata->layers[i].capacity;
	return capacity;
}
