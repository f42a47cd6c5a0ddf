/*
 * Probing a named filter, and describing it.
 *
 * Each key takes an index lookup at first.  Once the lookups have cost about as much as reading
 * every shard would, the filter is loaded into a ShardCache.
 */
#include "named/shard_cache.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "named/metadata.h"

/* One lookup takes about as long as loading this many shards. */
#define SHARDS_PER_LOOKUP 16

#define PREFETCH_DISTANCE 8

typedef struct Probe
{
	FilterReference reference;
	ShardCache *cache;
	ToastReader *reader;
	KeyType key_type;
	TimestampTz time;
	bool has_pushed_snapshot;
	bool is_open;
	NamedFilter filter; /* if is_open */
} Probe;

static pg_noinline void
open_probed_filter(Probe *probe)
{
	open_named_filter(&probe->filter, probe->reference, ACCESS_READ);
	read_metadata(&probe->filter);
	probe->is_open = true;
}

static pg_attribute_always_inline void
begin_probe(Probe *probe, FilterReference reference, CallState *call_state, size_t key_count)
{
	/* A domain check after COMMIT in PL/pgSQL runs without a snapshot. */
	probe->has_pushed_snapshot = !ActiveSnapshotSet();
	if (unlikely(probe->has_pushed_snapshot))
		PushActiveSnapshot(GetTransactionSnapshot());

	ShardCache *cache = get_shard_cache(reference);

	probe->reference = reference;
	probe->cache = cache;
	probe->reader = &call_state->reader;
	probe->is_open = false;
	if (unlikely(cache->key_type == NULL))
	{
		open_probed_filter(probe);
		cache->probe_count += key_count;
		if (cache->probe_count > probe->filter.definition.shard_count / SHARDS_PER_LOOKUP)
			load_shard_cache(cache, &probe->filter, probe->reader);
	}
	probe->key_type = probe->is_open ? probe->filter.key_type : cache->key_type;
	probe->time = get_filter_time(probe->is_open ? probe->filter.definition.generation_length
												 : cache->generation_length);
}

static inline void
end_probe(Probe *probe)
{
	if (probe->is_open)
		close_named_filter(&probe->filter);
	if (probe->has_pushed_snapshot)
		PopActiveSnapshot();
}

static inline bool
probe_hash(Probe *probe, uint64 hash)
{
	const ShardCache *cache = probe->cache;
	int32 shard = get_hash_shard(hash, cache->shard_count);

	if (likely(cache->key_type && shard < cache->cached_shard_count))
		return count_cached_hash(cache, probe->reader, shard, hash, probe->time) > 0;
	if (!probe->is_open)
		open_probed_filter(probe);
	return count_stored_hash(&probe->filter, VISIBLE_TO_SNAPSHOT, probe->reader, hash,
							 probe->time) > 0;
}

static void
probe_hashes(Probe *probe, const uint64 *hashes, size_t count, bool *found)
{
	for (size_t i = 0; i < count; i++)
	{
		if (probe->cache->lacks_values && i + 2 * PREFETCH_DISTANCE < count)
			prefetch_cached_row(probe->cache, hashes[i + 2 * PREFETCH_DISTANCE]);
		if (i + PREFETCH_DISTANCE < count)
			prefetch_cached_hash(probe->cache, hashes[i + PREFETCH_DISTANCE]);
		found[i] = probe_hash(probe, hashes[i]);
		CHECK_FOR_INTERRUPTS();
	}
}

bool
probe_named_key(FilterReference reference, CallState *call_state, Datum key)
{
	Probe probe;

	begin_probe(&probe, reference, call_state, 1);

	uint64 hash = hash_key(&call_state->keys, key, probe.key_type);

	prefetch_cached_hash(probe.cache, hash);

	bool found = probe_hash(&probe, hash);

	end_probe(&probe);
	return found;
}

ArrayType *
probe_named_array(FilterReference reference, CallState *call_state, ArrayType *keys)
{
	Probe probe;

	begin_probe(&probe, reference, call_state, ArrayGetNItems(ARR_NDIM(keys), ARR_DIMS(keys)));

	HashedKeys hashed = hash_array_elements(&call_state->keys, keys, probe.key_type);
	bool *found = palloc(hashed.count);

	probe_hashes(&probe, hashed.hashes, hashed.count, found);
	end_probe(&probe);
	return build_result_array(keys, found);
}

bool
try_probe_named_batch(FilterReference reference, CallState *call_state, const KeyVector *keys,
					  bool *found)
{
	uint64 *hashes = palloc(keys->count * sizeof(uint64));
	Probe probe;

	begin_probe(&probe, reference, call_state, keys->count);

	bool is_hashed = try_hash_keys(&call_state->keys, keys, probe.key_type, hashes);

	if (is_hashed)
		probe_hashes(&probe, hashes, keys->count, found);
	end_probe(&probe);
	pfree(hashes);
	return is_hashed;
}

FilterInfo
describe_named_filter(FilterReference reference)
{
	NamedFilter filter;
	ToastReader reader;
	ShardTuple row;

	init_toast_reader(&reader, CurrentMemoryContext);
	open_named_filter(&filter, reference, ACCESS_READ);
	read_metadata(&filter);

	TimestampTz time = get_filter_time(filter.definition.generation_length);
	FilterInfo info = {
		.key_type = filter.key_type,
		.options = get_header_options(get_filter_header(&filter)),
		.is_exact = true,
		.layers = 1,
	};

	scan_shard_range(&filter, VISIBLE_TO_SNAPSHOT, 0, PG_INT32_MAX);
	while (fetch_next_row(&filter, &row))
	{
		if (row.expires_at <= time)
			continue;
		if (row.value == NULL)
		{
			info.cardinality += row.copies;
			info.bytes += sizeof(uint64);
			continue;
		}

		FilterInfo shard = reference.methods->describe_shard(
			open_shard_value(&filter, &reader, row.value, READ_WHOLE)->bytes);

		info.current_rate += shard.current_rate / filter.definition.shard_count;
		info.cardinality += shard.cardinality;
		info.is_exact &= shard.is_exact;
		info.layers = Max(info.layers, shard.layers);
		info.bytes += shard.bytes - CHECKSUM_BYTES;
	}
	close_named_filter(&filter);
	return info;
}
