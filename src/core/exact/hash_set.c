#include "core/exact/hash_set.h"

#include <math.h>

#include "core/exact/search.h"
#include "core/exact/sort.h"
#include "core/simd/kernels.h"

#define SAMPLE_DIVISOR 64
#define MIN_ALLOCATED 8
#define MOVE_BLOCK_HASHES 16
#define DUPLICATE_TRIALS 3
#define SMALL_TAIL 65536
#define INTERRUPT_INTERVAL 65536

void
resize_hash_set(HashSet *hash_set, Arena *arena, size_t allocated)
{
	size_t size = allocated * sizeof(uint64_t);

	hash_set->hashes =
		hash_set->hashes ? host_realloc(hash_set->hashes, size) : host_alloc(arena, size);
	hash_set->allocated = allocated;
}

void
reserve_hash_set(HashSet *hash_set, Arena *arena, size_t extra_count)
{
	if (hash_set->allocated - hash_set->count < extra_count)
		resize_hash_set(
			hash_set, arena,
			max_size(hash_set->count + max_size(extra_count, hash_set->count), MIN_ALLOCATED));
}

void
append_to_hash_set(HashSet *hash_set, Arena *arena, const Word *hashes, size_t count)
{
	if (count == 0)
		return;
	reserve_hash_set(hash_set, arena, count);
	memcpy(hash_set->hashes + hash_set->count, hashes, count * sizeof(Word));
	hash_set->count += count;
}

void
free_hash_set(HashSet *hash_set)
{
	if (hash_set->hashes)
		host_free(hash_set->hashes);
	*hash_set = (HashSet){0};
}

size_t
deduplicate_prefixes(uint64_t *sorted, size_t count, uint64_t prefix_mask)
{
	uint64_t previous = count > 0 ? ~sorted[0] : 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
	{
		uint64_t prefix = sorted[i] & prefix_mask;

		sorted[kept] = prefix;
		kept += prefix != previous;
		previous = prefix;
	}
	return kept;
}

void
shuffle_hash_set(HashSet *hash_set, size_t first)
{
	uint64_t *hashes = hash_set->hashes;

	hash_set->sorted = min_size(hash_set->sorted, first);
	for (size_t i = first; i < hash_set->count; i++)
	{
		uint64_t hash = hashes[i];

		/* Fisher-Yates.  The low bits of a hash are independent of its sort position. */
		size_t other = first + (((uint32_t) hash * (i - first + 1)) >> 32);

		hashes[i] = hashes[other];
		hashes[other] = hash;
		if (i % INTERRUPT_INTERVAL == 0)
			host_check_interrupts();
	}
}

size_t
remove_marked_hashes(uint64_t *hashes, size_t count, const bool *marked)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
	{
		hashes[kept] = hashes[i];
		kept += !marked[i];
	}
	return kept;
}

static void
remove_sorted_duplicates(HashSet *hash_set, size_t first)
{
	bool found[BATCH_KEYS];
	size_t kept = first;

	for (size_t done = first; done < hash_set->count; done += BATCH_KEYS)
	{
		size_t batch = min_size(BATCH_KEYS, hash_set->count - done);

		memset(found, false, batch);
		kernels->search_sorted_batch(hash_set->hashes, hash_set->sorted, hash_set->hashes + done,
									 batch, found);
		batch = remove_marked_hashes(hash_set->hashes + done, batch, found);
		memmove(hash_set->hashes + kept, hash_set->hashes + done, batch * sizeof(uint64_t));
		kept += batch;
	}
	hash_set->count = kept;
}

void
remove_duplicate_hashes(HashSet *hash_set, size_t first)
{
	/* A run that is a small part of the set would find few of the duplicates. */
	if (hash_set->sorted <= first / 4 || first < hash_set->sorted)
		return;
	for (size_t i = first; i < min_size(hash_set->count, first + DUPLICATE_TRIALS); i++)
		if (kernels->search_sorted(hash_set->hashes, hash_set->sorted, hash_set->hashes[i]))
		{
			remove_sorted_duplicates(hash_set, i);
			return;
		}
}

/* Merges from the back, so that only the tail needs a copy. */
static void
merge_tail(HashSet *hash_set, Arena *arena)
{
	uint64_t *hashes = hash_set->hashes;
	size_t run_left = hash_set->sorted;
	size_t tail_left = hash_set->count - hash_set->sorted;
	uint64_t *tail = host_alloc(arena, tail_left * sizeof(uint64_t));

	memcpy(tail, hashes + run_left, tail_left * sizeof(uint64_t));
	while (run_left > 0 && tail_left > 0)
	{
		uint64_t from_tail = tail[tail_left - 1];

		/* A short tail leaves long blocks of the run that move together. */
		while (run_left >= MOVE_BLOCK_HASHES && hashes[run_left - MOVE_BLOCK_HASHES] > from_tail)
		{
			run_left -= MOVE_BLOCK_HASHES;
			memmove(hashes + run_left + tail_left, hashes + run_left,
					MOVE_BLOCK_HASHES * sizeof(uint64_t));
		}
		if (run_left == 0)
			break;

		uint64_t from_run = hashes[run_left - 1];
		bool run_is_larger = from_run > from_tail;

		hashes[run_left + tail_left - 1] = run_is_larger ? from_run : from_tail;
		run_left -= run_is_larger;
		tail_left -= !run_is_larger;
	}
	memcpy(hashes, tail, tail_left * sizeof(uint64_t));
	host_free(tail);
}

void
normalize_hash_set(HashSet *hash_set, Arena *arena)
{
	size_t run = hash_set->sorted;

	hash_set->scanned = 0;
	if (run == hash_set->count)
		return;

	/* A tail that is longer than the run would be sorted twice. */
	if (hash_set->count - run > max_size(run, SMALL_TAIL))
		run = hash_set->sorted = 0;
	sort_hashes(hash_set->hashes + run, hash_set->count - run);
	hash_set->count =
		run + deduplicate_prefixes(hash_set->hashes + run, hash_set->count - run, UINT64_MAX);
	if (run > 0)
	{
		remove_sorted_duplicates(hash_set, run);
		/* A merge copies the tail, so a long one is sorted in place instead. */
		if (hash_set->count - run <= max_size(hash_set->count / 4, SMALL_TAIL))
			merge_tail(hash_set, arena);
		else
		{
			hash_set->sorted = 0;
			sort_hashes(hash_set->hashes, hash_set->count);
		}
	}
	hash_set->sorted = hash_set->count;
}

bool
should_sort_before_search(HashSet *hash_set)
{
	/* Scan the tail until that has cost as much as merging it would. */
	hash_set->scanned += hash_set->count - hash_set->sorted;
	return hash_set->scanned > hash_set->count;
}

bool
search_hash_prefix(const HashSet *hash_set, uint64_t hash, uint64_t prefix_mask)
{
	const uint64_t *hashes = hash_set->hashes;
	bool found = false;

	if (prefix_mask == UINT64_MAX)
		found = kernels->search_sorted(hashes, hash_set->sorted, hash);
	else if (hash_set->sorted > 0)
		found = ((hashes[find_floor_index(hashes, hash_set->sorted, hash | ~prefix_mask)] ^ hash) &
				 prefix_mask) == 0;
	for (size_t i = hash_set->sorted; i < hash_set->count; i++)
		found |= ((hashes[i] ^ hash) & prefix_mask) == 0;
	return found;
}

DistinctEstimate
extend_sample(HashSample *sample, const Word *hashes, size_t count, Arena *arena)
{
	HashSet *taken = &sample->taken;

	for (size_t batch; sample->read < count; sample->read += batch)
	{
		/* Sorting first keeps a key with many duplicates from bloating the sample. */
		if (taken->allocated - taken->count < BATCH_KEYS)
		{
			size_t expected = (count - sample->read) / SAMPLE_DIVISOR;

			normalize_hash_set(taken, arena);
			resize_hash_set(taken, arena,
							taken->count + expected + expected / 4 + 2 * (size_t) BATCH_KEYS);
		}

		const Word *next = hashes + sample->read;
		size_t end = taken->count;

		batch = min_size(BATCH_KEYS, count - sample->read);
		for (size_t i = 0; i < batch; i++)
		{
			taken->hashes[end] = next[i];
			end += next[i] % SAMPLE_DIVISOR == 0;
		}
		taken->count = end;
	}
	normalize_hash_set(taken, arena);

	size_t likely = taken->count * SAMPLE_DIVISOR;
	size_t deviation = (size_t) sqrt((double) (taken->count + 1)) * SAMPLE_DIVISOR;

	/* A wrong `low` would cost a filter its canonical bytes; a wrong `high` only makes it grow. */
	return (DistinctEstimate){
		.low = likely - min_size(likely, 7 * deviation),
		.likely = likely,
		.high = likely + 4 * deviation,
	};
}

DistinctEstimate
estimate_distinct(const Word *hashes, size_t count, Arena *arena)
{
	HashSample sample = {0};
	DistinctEstimate estimate = extend_sample(&sample, hashes, count, arena);

	free_hash_set(&sample.taken);
	return estimate;
}
