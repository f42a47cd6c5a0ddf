#include "core/cuckoo/table.h"

/* A table whose searches keep failing is nearly full, and gets only short searches. */
#define MAX_FAILURE_COUNT(table) (8 + (table)->occupied / 1024)
#define SHORT_SEARCH_ITERATIONS 2

#define STEPS_PER_INTERRUPT_CHECK 256
#define NO_STEP UINT32_MAX

#define SPAN(bits) (MAX_FINGERPRINT_BITS - MAX_FINGERPRINT_BITS % (bits))
#define WIDTH(bits)                                                                                \
	[bits] = {((UINT64_C(1) << SPAN(bits)) - 1) / ((UINT64_C(1) << (bits)) - 1), SPAN(bits)}
#define FIVE_WIDTHS(n) WIDTH(n), WIDTH((n) + 1), WIDTH((n) + 2), WIDTH((n) + 3), WIDTH((n) + 4)

const Lanes LANES[MAX_FINGERPRINT_BITS + 1] = {
	FIVE_WIDTHS(7),	 FIVE_WIDTHS(12), FIVE_WIDTHS(17), FIVE_WIDTHS(22), FIVE_WIDTHS(27),
	FIVE_WIDTHS(32), FIVE_WIDTHS(37), FIVE_WIDTHS(42), FIVE_WIDTHS(47), FIVE_WIDTHS(52),
};

/* A full bucket that the search has reached, and the entry that would move into it. */
typedef struct EvictionStep
{
	uint32_t bucket;
	uint32_t previous; /* the step whose bucket holds that entry */
	uint32_t slot;
} EvictionStep;

size_t
count_matching_slots(CuckooLayout layout, const uint8_t *slots, size_t first, size_t end,
					 uint64_t value)
{
	Lanes lanes = LANES[layout.bits];
	size_t count = 0;

	/* The product adds up all the lanes in the last one. */
	for (size_t bit = first; bit < end; bit += lanes.span)
	{
		uint64_t found =
			match_lanes(layout, load_bits(slots, bit), get_lane_mask(layout, end - bit), value) >>
			(layout.bits - 1);

		count += ((found * lanes.ones) >> (lanes.span - layout.bits)) % (1 << MIN_FINGERPRINT_BITS);
	}
	return count;
}

size_t
count_table_matches(CuckooLayout layout, const uint8_t *slots, uint64_t hash)
{
	BucketPair pair = get_bucket_pair(layout, hash);
	size_t size = get_bucket_bits(layout);

	if (!probe_bucket_pair(layout, slots, pair))
		return 0;
	return count_matching_slots(layout, slots, pair.left, pair.left + size, pair.fingerprint) +
		   count_matching_slots(layout, slots, pair.right, pair.right + size, pair.fingerprint);
}

size_t
count_occupied_slots(CuckooLayout layout, const uint8_t *slots)
{
	return get_slot_count(layout) -
		   count_matching_slots(layout, slots, 0, get_slot_count(layout) * layout.bits, EMPTY_SLOT);
}

/* Writes the word that a later load of the bucket reads, so that the CPU forwards it. */
CORE_INLINE bool
replace_in_bucket(CuckooLayout layout, uint8_t *slots, size_t first, uint64_t old, uint64_t new)
{
	size_t end = first + get_bucket_bits(layout);
	size_t bit = first;

	do
	{
		uint64_t found =
			match_lanes(layout, load_bits(slots, bit), get_lane_mask(layout, end - bit), old);

		if (found)
		{
			size_t shift = bit % 8 + (size_t) __builtin_ctzll(found) - (layout.bits - 1);

			*(Word *) (slots + bit / 8) ^= (old ^ new) << shift;
			return true;
		}
		bit += LANES[layout.bits].span;
	} while (bit < end);
	return false;
}

CORE_INLINE uint64_t
get_slot_value(CuckooLayout layout, const uint8_t *slots, size_t bucket, size_t slot)
{
	return load_bits(slots, bucket * get_bucket_bits(layout) + slot * layout.bits) &
		   ((UINT64_C(1) << layout.bits) - 1);
}

/* The `evicted` entry has a new slot.  Moves each entry on the path into its successor's slot. */
CORE_INLINE void
shift_path(CuckooLayout layout, uint8_t *slots, const EvictionStep *steps, EvictionStep step,
		   uint64_t evicted, uint64_t fingerprint)
{
	for (; step.previous != NO_STEP; step = steps[step.previous])
	{
		uint64_t replacement =
			get_slot_value(layout, slots, steps[step.previous].bucket, step.slot);

		replace_in_bucket(layout, slots, step.bucket * get_bucket_bits(layout), evicted,
						  replacement);
		evicted = replacement;
	}
	replace_in_bucket(layout, slots, step.bucket * get_bucket_bits(layout), evicted, fingerprint);
}

/*
 * Searches breadth first, and moves nothing until it has a whole path.  So a
 * failure or a cancel loses no entry.  The first path found is a shortest one,
 * which passes through no bucket twice.
 */
static __attribute__((noinline)) bool
insert_with_eviction(CuckooTable *table, EvictionSearch *search, size_t left, uint64_t fingerprint)
{
	CuckooLayout layout = table->layout;
	uint8_t *slots = table->slots;
	size_t max_count = search->max_iterations;
	size_t queued = 2;

	if (search->steps == NULL)
		search->steps =
			host_alloc(search->arena, max_size(max_count, queued) * sizeof(EvictionStep));
	if (table->failure_count > MAX_FAILURE_COUNT(table))
		max_count = min_size(max_count, SHORT_SEARCH_ITERATIONS);

	EvictionStep *steps = search->steps;

	steps[0] = (EvictionStep){(uint32_t) left, NO_STEP, 0};
	steps[1] =
		(EvictionStep){(uint32_t) get_alternate_bucket(layout, left, fingerprint), NO_STEP, 0};
	for (uint32_t i = 0; i < min_size(queued, max_count); i++)
	{
		EvictionStep step = steps[i];

		for (uint32_t slot = 0; slot < layout.bucket_size; slot++)
		{
			uint64_t entry = get_slot_value(layout, slots, step.bucket, slot);
			size_t other = get_alternate_bucket(layout, step.bucket, entry);

			if (replace_in_bucket(layout, slots, other * get_bucket_bits(layout), EMPTY_SLOT,
								  entry))
			{
				shift_path(layout, slots, steps, step, entry, fingerprint);
				return true;
			}
			if (queued < max_count)
				steps[queued++] = (EvictionStep){(uint32_t) other, i, slot};
		}
		if (i % STEPS_PER_INTERRUPT_CHECK == STEPS_PER_INTERRUPT_CHECK - 1)
			host_check_interrupts();
	}
	table->failure_count++;
	return false;
}

/* Takes the first free slot of the left bucket, or else of the right one. */
CORE_INLINE bool
insert_into_free_slot(CuckooLayout layout, uint8_t *slots, BucketPair pair)
{
	if (get_bucket_bits(layout) >= MAX_FINGERPRINT_BITS)
		return replace_in_bucket(layout, slots, pair.left, EMPTY_SLOT, pair.fingerprint) ||
			   replace_in_bucket(layout, slots, pair.right, EMPTY_SLOT, pair.fingerprint);

	/* Whether the left bucket is full is unpredictable, so select the bucket with a mask. */
	uint64_t ones = get_lane_mask(layout, get_bucket_bits(layout));
	uint64_t left_free = match_lanes(layout, load_bits(slots, pair.left), ones, EMPTY_SLOT);
	uint64_t right_free = match_lanes(layout, load_bits(slots, pair.right), ones, EMPTY_SLOT);
	uint64_t right_mask = -(uint64_t) (left_free == 0);
	uint64_t free_lanes = left_free | (right_free & right_mask);
	size_t bit = pair.left ^ ((pair.left ^ pair.right) & right_mask);

	if (free_lanes == 0)
		return false;
	*(Word *) (slots + bit / 8) ^=
		pair.fingerprint << (bit % 8 + (size_t) __builtin_ctzll(free_lanes) - (layout.bits - 1));
	return true;
}

size_t
insert_batch_into_table(CuckooTable *table, EvictionSearch *search, const Word *hashes,
						size_t count)
{
	CuckooLayout layout = table->layout;
	uint8_t *slots = table->slots;
	size_t i = 0;

	for (; i < count && table->occupied < table->limit; i++, table->occupied++)
	{
		BucketPair pair = get_bucket_pair(layout, hashes[i]);

		if (!insert_into_free_slot(layout, slots, pair) &&
			!insert_with_eviction(table, search, 2 * get_home_row(layout, hashes[i]),
								  pair.fingerprint))
			break;
	}
	return i;
}

bool
remove_from_table(CuckooTable *table, uint64_t hash)
{
	CuckooLayout layout = table->layout;
	BucketPair pair = get_bucket_pair(layout, hash);

	if (!replace_in_bucket(layout, table->slots, pair.left, pair.fingerprint, EMPTY_SLOT) &&
		!replace_in_bucket(layout, table->slots, pair.right, pair.fingerprint, EMPTY_SLOT))
		return false;
	assert(table->occupied > 0);
	table->occupied--;
	table->failure_count -= table->failure_count > 0;
	return true;
}
