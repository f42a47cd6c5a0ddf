#include "planner/index_sample.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

/* One sample for this many rows keeps the sampling far cheaper than the join. */
#define ROWS_PER_SAMPLE 100
#define MIN_SAMPLE_SIZE 10
#define MAX_SAMPLE_SIZE 128

#define SAMPLE_CACHE_SIZE 64

typedef struct CachedSample
{
	uint64 fingerprint;
	double share;
} CachedSample;

/* A query with many tables asks for the same share once for each join order. */
static CachedSample sample_cache[SAMPLE_CACHE_SIZE];

static Node *
strip_relabeling(Node *value)
{
	return IsA(value, RelabelType) ? (Node *) ((RelabelType *) value)->arg : value;
}

/* The planner must not evaluate other expressions, which could raise an error. */
static bool
has_only_columns_and_constants(List *values)
{
	ListCell *cell;

	foreach (cell, values)
	{
		Node *value = strip_relabeling(lfirst(cell));

		if (!IsA(value, Const) && !(IsA(value, Var) && ((Var *) value)->varattno > 0))
			return false;
	}
	return true;
}

static bool
try_hash_row(IndexProbe *probe, List *expressions, TupleTableSlot *row, uint64 *hash)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	for (int i = 0; i < list_length(expressions); i++)
	{
		Node *value = strip_relabeling(list_nth(expressions, i));

		if (IsA(value, Var))
			values[i] = slot_getattr(row, ((Var *) value)->varattno, &nulls[i]);
		else
		{
			values[i] = ((Const *) value)->constvalue;
			nulls[i] = ((Const *) value)->constisnull;
		}
		if (nulls[i])
			return false;
	}
	*hash = hash_index_key(&probe->hasher, values, nulls);
	return true;
}

static bool
sample_table(Relation table, const RelOptInfo *rel, const IndexProbeKey *key, int sample_size,
			 double *share)
{
	BlockNumber block_count = RelationGetNumberOfBlocks(table);
	uint64 rows_per_block = (uint64) Max(ceil(rel->tuples / Max(block_count, 1)), 1);
	TupleTableSlot *row = table_slot_create(table, NULL);
	IndexProbe *probe = open_index_probe(key);
	uint64 hashes[MAX_SAMPLE_SIZE];
	bool found[MAX_SAMPLE_SIZE];
	int row_count = 0;
	int key_count = 0;

	for (int i = 0; i < sample_size && block_count > 0; i++)
	{
		/* Pseudorandom offsets, since a fixed one could follow a period in the keys. */
		uint64 offset = compute_integer_hash(i) % Min(rows_per_block, MaxHeapTuplesPerPage);
		ItemPointerData tid;

		ItemPointerSet(&tid, (BlockNumber) ((uint64) block_count * i / sample_size),
					   (OffsetNumber) (FirstOffsetNumber + offset));
		if (!table_tuple_fetch_row_version(table, &tid, GetActiveSnapshot(), row))
			continue;
		row_count++;
		key_count += try_hash_row(probe, key->values, row, &hashes[key_count]);
	}

	/* A sample with no hit, or with no miss, does not prove a share of 0 or 1. */
	*share = (probe_indexes(probe, hashes, key_count, found) + 0.5) / (row_count + 1);
	close_index_probe(probe);
	ExecDropSingleTupleTableSlot(row);
	return row_count >= MIN_SAMPLE_SIZE / 2;
}

/* Identifies the table, the key and the command that is being planned. */
static uint64
compute_sample_fingerprint(Oid table, const IndexProbeKey *key)
{
	uint64 hash =
		compute_pair_hash(GetCurrentStatementStartTimestamp(), GetActiveSnapshot()->curcid);
	ListCell *cell;

	hash = compute_pair_hash(hash, (uint64) table << 32 | linitial_oid(key->index_oids));
	foreach (cell, key->values)
	{
		Node *value = strip_relabeling(lfirst(cell));

		hash = compute_pair_hash(hash, IsA(value, Var) ? (uint64) ((Var *) value)->varattno
													   : ((Const *) value)->constvalue);
	}
	return hash;
}

bool
sample_candidate_share(PlannerInfo *root, const IndexProbeKey *key, double outer_row_count,
					   double *share)
{
	int sample_size = (int) Min(outer_row_count / ROWS_PER_SAMPLE, MAX_SAMPLE_SIZE);
	int relid;

	if (sample_size < MIN_SAMPLE_SIZE || !ActiveSnapshotSet() ||
		!has_only_columns_and_constants(key->values) ||
		!bms_get_singleton_member(pull_varnos(root, (Node *) key->values), &relid))
		return false;

	const RangeTblEntry *entry = root->simple_rte_array[relid];

	/* The estimate must not tell about rows that row security hides. */
	if (entry->rtekind != RTE_RELATION || entry->inh || entry->securityQuals != NIL)
		return false;

	uint64 fingerprint = compute_sample_fingerprint(entry->relid, key);
	CachedSample *cached = &sample_cache[fingerprint % SAMPLE_CACHE_SIZE];

	*share = cached->share;
	if (cached->fingerprint == fingerprint)
		return true;

	Relation table = table_open(entry->relid, NoLock);
	bool is_sampled = table->rd_tableam == GetHeapamTableAmRoutine() &&
					  sample_table(table, find_base_rel(root, relid), key, sample_size, share);

	table_close(table, NoLock);
	if (is_sampled)
		*cached = (CachedSample){fingerprint, *share};
	return is_sampled;
}
