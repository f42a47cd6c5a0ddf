/*
 * The mapping from a hash to the primary key (shard, part) of its rows.  It is part of the
 * stored format.
 *
 * A row with part >= 0 is a filter row, which holds a filter value.  A row with part < 0 is a
 * key row: a change to one key, which compaction has not yet merged into a filter row.
 */
#ifndef BLOOMFILTER_NAMED_SHARD_MAP_H
#define BLOOMFILTER_NAMED_SHARD_MAP_H

#include "compat.h"

/* Beyond this, 32 bits of position would distribute keys too unevenly. */
#define MAX_SHARDS (1 << 28)

/* The shard of the rows that hold the key type. */
#define METADATA_SHARD (-1)

/* The low bits of a key row's part are a slot number, since a key can have several rows. */
#define SLOT_BITS 4
#define SLOT_MASK ((INT64CONST(1) << SLOT_BITS) - 1)

/*
 * MurmurHash3's finalizer without its last step: a bijection.  A shard uses the bits of the
 * hash itself, so the choice of shard must be independent of them.
 */
static inline uint64
compute_position(uint64 hash)
{
	hash = (hash ^ hash >> 33) * UINT64CONST(0xFF51AFD7ED558CCD);
	return (hash ^ hash >> 33) * UINT64CONST(0xC4CEB9FE1A85EC53);
}

static inline uint64
invert_position(uint64 position)
{
	position *= UINT64CONST(0x9CB4B2F8129337DB);
	position = (position ^ position >> 33) * UINT64CONST(0x4F74430C22A54005);
	return position ^ position >> 33;
}

static inline int32
get_position_shard(uint64 position, uint32 shard_count)
{
	return (int32) ((position >> 32) * shard_count >> 32);
}

static inline int32
get_hash_shard(uint64 hash, uint32 shard_count)
{
	return get_position_shard(compute_position(hash), shard_count);
}

static inline uint64
get_first_position(int32 shard, uint32 shard_count)
{
	return (((uint64) shard << 32) + shard_count - 1) / shard_count << 32;
}

/* The part of the hash's key row in slot 0.  With 64 shards or more, the offset has 59 bits. */
static inline int64
encode_key_part(uint64 hash, int32 shard, uint32 shard_count)
{
	uint64 offset = compute_position(hash) - get_first_position(shard, shard_count);

	Assert(offset >> (63 - SLOT_BITS) == 0);
	return PG_INT64_MIN + (int64) (offset << SLOT_BITS);
}

static inline uint64
decode_key_part(int64 part, int32 shard, uint32 shard_count)
{
	Assert(part < 0);
	return invert_position(get_first_position(shard, shard_count) +
						   ((uint64) (part - PG_INT64_MIN) >> SLOT_BITS));
}

#endif
