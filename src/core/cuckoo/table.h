/*
 * One table of a cuckoo filter: the buckets of a hash's fingerprint, and the eviction
 * of fingerprints to free a slot.  See Fan et al., "Cuckoo Filter" (CoNEXT 2014).
 *
 * A table is `rows` rows of two buckets, packed with no spare bits.  A hash,
 * read as a fraction, is multiplied by `rows`: the whole part is its home row,
 * and the next `bits` bits are its fingerprint.  So an entry stands for an
 * interval of hashes, and any number of rows will do.
 *
 * A fingerprint lies in the left bucket of its home row, or in the right bucket
 * of one of the `window` rows around it.  The two are then one short slice of
 * a stored value.  Windows overlap, so an overloaded range overflows into the next,
 * which separate pages could not.
 */
#ifndef BLOOMFILTER_CORE_CUCKOO_TABLE_H
#define BLOOMFILTER_CORE_CUCKOO_TABLE_H

#include "core/bytes.h"
#include "core/host.h"

/* Narrower fingerprints collide so often that they would be mistaken for duplicates. */
#define MIN_FINGERPRINT_BITS 7

/* The bits that one word load returns, from any bit of its first byte. */
#define MAX_FINGERPRINT_BITS 56

#define EMPTY_SLOT 0

typedef struct CuckooLayout
{
	uint64_t rows;
	uint16_t window;
	uint8_t bucket_size;
	uint8_t bits;
} CuckooLayout;

/* A fingerprint, and the offsets in bits of its two buckets. */
typedef struct BucketPair
{
	uint64_t fingerprint;
	size_t left;
	size_t right;
} BucketPair;

/* Slots are compared a word at a time.  For one width: each slot's lowest bit, and their span. */
typedef struct Lanes
{
	uint64_t ones;
	size_t span;
} Lanes;

extern const Lanes LANES[MAX_FINGERPRINT_BITS + 1];

CORE_INLINE size_t
get_slot_count(CuckooLayout layout)
{
	return layout.rows * 2 * layout.bucket_size;
}

CORE_INLINE size_t
get_bucket_bits(CuckooLayout layout)
{
	return (size_t) layout.bucket_size * layout.bits;
}

/* The bytes that the loads of all slots before bit `end` touch. */
CORE_INLINE size_t
get_load_size(size_t end)
{
	return (end + 7) / 8 + sizeof(Word) - 1;
}

CORE_INLINE size_t
get_table_size(CuckooLayout layout)
{
	return get_load_size(get_slot_count(layout) * layout.bits);
}

/* How many rows after its home a fingerprint's right bucket is, or if negative, before. */
CORE_INLINE int64_t
get_row_distance(CuckooLayout layout, uint64_t fingerprint)
{
	uint64_t mixed = (fingerprint * UINT64_C(0x9E3779B97F4A7C15)) >> 32;

	return (int64_t) ((mixed * layout.window) >> 32) - layout.window / 2;
}

/* Buckets are numbered in order: even ones are left, and odd ones right. */
CORE_INLINE size_t
get_alternate_bucket(CuckooLayout layout, size_t bucket, uint64_t fingerprint)
{
	size_t buckets = 2 * layout.rows;
	int64_t step = 2 * get_row_distance(layout, fingerprint) + 1;
	size_t other = bucket + (size_t) (bucket % 2 == 0 ? step : -step);

	if (other < buckets)
		return other;
	return (int64_t) other < 0 ? other + buckets : other - buckets;
}

CORE_INLINE size_t
get_home_row(CuckooLayout layout, uint64_t hash)
{
	return (size_t) (((unsigned __int128) hash * layout.rows) >> 64);
}

CORE_INLINE BucketPair
get_bucket_pair(CuckooLayout layout, uint64_t hash)
{
	size_t left = 2 * get_home_row(layout, hash);
	uint64_t fingerprint = (hash * layout.rows) >> (64 - layout.bits);

	fingerprint += fingerprint == EMPTY_SLOT;
	return (BucketPair){fingerprint, left * get_bucket_bits(layout),
						get_alternate_bucket(layout, left, fingerprint) * get_bucket_bits(layout)};
}

CORE_INLINE uint64_t
load_bits(const uint8_t *slots, size_t bit)
{
	return *(const Word *) (slots + bit / 8) >> (bit % 8);
}

/* The lowest bit of each slot that one load gives, when `bits_left` are still to be read. */
CORE_INLINE uint64_t
get_lane_mask(CuckooLayout layout, size_t bits_left)
{
	uint64_t ones = LANES[layout.bits].ones;

	return bits_left < MAX_FINGERPRINT_BITS ? ones & ((UINT64_C(1) << bits_left) - 1) : ones;
}

/* Of those slots in `word`, the top bit of each that holds `value`. */
CORE_INLINE uint64_t
match_lanes(CuckooLayout layout, uint64_t word, uint64_t ones, uint64_t value)
{
	uint64_t high_bits = ones << (layout.bits - 1);
	uint64_t low_bits = high_bits - ones;
	uint64_t differing = word ^ (value * ones);

	return ~(((differing & low_bits) + low_bits) | differing) & high_bits;
}

CORE_INLINE uint64_t
match_pair_lanes(CuckooLayout layout, const uint8_t *slots, BucketPair pair, size_t done)
{
	uint64_t ones = get_lane_mask(layout, get_bucket_bits(layout) - done);

	return match_lanes(layout, load_bits(slots, pair.left + done), ones, pair.fingerprint) |
		   match_lanes(layout, load_bits(slots, pair.right + done), ones, pair.fingerprint);
}

/* No early exit: a mispredicted branch costs more than the other bucket, read at once. */
CORE_INLINE bool
probe_bucket_pair(CuckooLayout layout, const uint8_t *slots, BucketPair pair)
{
	uint64_t found = 0;

	if (__builtin_expect(get_bucket_bits(layout) < MAX_FINGERPRINT_BITS, 1))
		return match_pair_lanes(layout, slots, pair, 0) != 0;
	for (size_t done = 0; done < get_bucket_bits(layout); done += LANES[layout.bits].span)
		found |= match_pair_lanes(layout, slots, pair, done);
	return found != 0;
}

CORE_INLINE bool
probe_table(CuckooLayout layout, const uint8_t *slots, uint64_t hash)
{
	return probe_bucket_pair(layout, slots, get_bucket_pair(layout, hash));
}

CORE_INLINE void
prefetch_table_buckets(CuckooLayout layout, const uint8_t *slots, uint64_t hash)
{
	BucketPair pair = get_bucket_pair(layout, hash);

	__builtin_prefetch(slots + pair.left / 8);
	__builtin_prefetch(slots + pair.right / 8);
}

/* How many of the slots from bit `first` to bit `end` hold `value`. */
extern size_t count_matching_slots(CuckooLayout layout, const uint8_t *slots, size_t first,
								   size_t end, uint64_t value);

/* How many entries of the table match the hash. */
extern size_t count_table_matches(CuckooLayout layout, const uint8_t *slots, uint64_t hash);

extern size_t count_occupied_slots(CuckooLayout layout, const uint8_t *slots);

/* A mutable table. */
typedef struct CuckooTable
{
	CuckooLayout layout;
	uint8_t *slots;
	size_t occupied;
	size_t limit;		  /* the occupancy at which its rate was budgeted */
	size_t failure_count; /* searches that found no free slot */
} CuckooTable;

/* The search for a free slot: the maximum number of buckets to evict from, and their queue. */
typedef struct EvictionSearch
{
	size_t max_iterations;
	Arena *arena;
	struct EvictionStep *steps;
} EvictionSearch;

/*
 * Inserts hashes in order until one finds no free slot, and returns the number inserted.  A hash
 * that fails moves no entry.
 */
extern size_t insert_batch_into_table(CuckooTable *table, EvictionSearch *search,
									  const Word *hashes, size_t count);

CORE_INLINE bool
insert_into_table(CuckooTable *table, EvictionSearch *search, uint64_t hash)
{
	return insert_batch_into_table(table, search, &hash, 1) == 1;
}

/* Removes one entry that matches the hash, if there is one. */
extern bool remove_from_table(CuckooTable *table, uint64_t hash);

#endif
