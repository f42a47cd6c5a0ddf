#include "core/cuckoo/hash_multiset.h"

#include "core/exact/search.h"
#include "core/exact/sort.h"

void
free_multiset(HashMultiset *multiset)
{
	free_hash_set(&multiset->hash_set);
	if (multiset->counts)
		host_free(multiset->counts);
	*multiset = (HashMultiset){0};
}

void
extend_multiset(HashMultiset *multiset, Arena *arena, uint64_t hash, uint64_t count)
{
	HashSet *hash_set = &multiset->hash_set;

	assert(hash_set->sorted == hash_set->count);
	assert(hash_set->count == 0 || hash_set->hashes[hash_set->count - 1] < hash);
	if (hash_set->count == hash_set->allocated)
	{
		reserve_hash_set(hash_set, arena, 1);

		size_t size = hash_set->allocated * sizeof(Word);

		multiset->counts =
			multiset->counts ? host_realloc(multiset->counts, size) : host_alloc(arena, size);
	}
	multiset->counts[hash_set->sorted++] = count;
	append_to_multiset(multiset, hash);
}

/* A run being written.  Its counts are left untouched, and cost no memory, while all are one. */
typedef struct RunWriter
{
	uint64_t *hashes;
	uint64_t *counts;
	size_t length;
	bool has_counts;
} RunWriter;

CORE_INLINE void
append_to_run(RunWriter *out, uint64_t hash, uint64_t count)
{
	bool is_duplicate = out->length > 0 && out->hashes[out->length - 1] == hash;

	if (count == 0)
		return;
	if (__builtin_expect(!out->has_counts && (is_duplicate || count > 1), 0))
	{
		for (size_t i = 0; i < out->length; i++)
			out->counts[i] = 1;
		out->has_counts = true;
	}
	if (is_duplicate)
		count = min_size(count + out->counts[--out->length], MAX_COUNT);
	if (out->has_counts)
		out->counts[out->length] = count;
	out->hashes[out->length++] = hash;
}

/*
 * Makes the multiset the sum of its run and `other`, in its own allocation.  `other`
 * may be its tail: the output never overtakes that, so only the run needs a copy.
 */
static void
merge_runs(HashMultiset *multiset, Arena *arena, CountedRun other)
{
	HashSet *hash_set = &multiset->hash_set;
	CountedRun own = get_multiset_run(multiset);
	size_t own_bytes = own.length * sizeof(Word);
	RunWriter out = {
		.hashes = hash_set->hashes,
		.counts = host_alloc(arena, (own.length + other.length) * sizeof(Word)),
	};
	uint64_t *copy = memcpy(host_alloc(arena, own_bytes), own.hashes, own_bytes);
	size_t next = 0;

	for (size_t i = 0; i < other.length; i++)
	{
		for (; next < own.length && copy[next] <= other.hashes[i]; next++)
			append_to_run(&out, copy[next], get_run_count(own, next));
		append_to_run(&out, other.hashes[i], get_run_count(other, i));
	}
	for (; next < own.length; next++)
		append_to_run(&out, copy[next], get_run_count(own, next));

	host_free(copy);
	if (multiset->counts)
		host_free(multiset->counts);
	if (!out.has_counts)
		host_free(out.counts);
	multiset->counts = out.has_counts ? out.counts : NULL;
	multiset->has_zeros = false;
	hash_set->count = hash_set->sorted = out.length;
	hash_set->scanned = 0;
}

void
merge_into_multiset(HashMultiset *multiset, Arena *arena, CountedRun run)
{
	if (run.length == 0)
		return;
	normalize_multiset(multiset, arena);
	reserve_hash_set(&multiset->hash_set, arena, run.length);
	merge_runs(multiset, arena, run);
}

static bool
has_duplicates(const uint64_t *sorted, size_t count)
{
	bool found = false;

	for (size_t i = 1; i < count; i++)
		found |= sorted[i - 1] == sorted[i];
	return found;
}

void
normalize_multiset(HashMultiset *multiset, Arena *arena)
{
	HashSet *hash_set = &multiset->hash_set;

	if (hash_set->count == hash_set->sorted && !multiset->has_zeros)
		return;

	/* Sorting a short run again is cheaper than merging it. */
	if (multiset->counts == NULL && hash_set->sorted < hash_set->count / 8)
		hash_set->sorted = 0;

	CountedRun tail = {.hashes = hash_set->hashes + hash_set->sorted,
					   .length = hash_set->count - hash_set->sorted};

	sort_hashes(hash_set->hashes + hash_set->sorted, tail.length);
	if (hash_set->sorted == 0 && multiset->counts == NULL &&
		!has_duplicates(hash_set->hashes, hash_set->count))
		hash_set->sorted = hash_set->count;
	else
		merge_runs(multiset, arena, tail);
}

/* The hash's index in the run.  The caller scans the tail, until that has cost a merge. */
static size_t
find_in_run(HashMultiset *multiset, Arena *arena, uint64_t hash)
{
	HashSet *hash_set = &multiset->hash_set;

	hash_set->scanned += hash_set->count - hash_set->sorted;
	if (hash_set->scanned > 4 * hash_set->count)
		normalize_multiset(multiset, arena);

	ByteSource run = make_memory_source(hash_set->hashes, hash_set->sorted * sizeof(Word));

	return search_hashes(&run, 0, hash_set->sorted, hash);
}

uint64_t
count_in_multiset(HashMultiset *multiset, Arena *arena, uint64_t hash)
{
	size_t index = find_in_run(multiset, arena, hash);
	uint64_t count = index == NOT_FOUND ? 0 : get_run_count(get_multiset_run(multiset), index);

	for (size_t i = multiset->hash_set.sorted; i < multiset->hash_set.count; i++)
		count += multiset->hash_set.hashes[i] == hash;
	return count;
}

bool
remove_from_multiset(HashMultiset *multiset, Arena *arena, uint64_t hash)
{
	HashSet *hash_set = &multiset->hash_set;
	size_t index = find_in_run(multiset, arena, hash);

	for (size_t i = hash_set->sorted; i < hash_set->count; i++)
		if (hash_set->hashes[i] == hash)
		{
			hash_set->hashes[i] = hash_set->hashes[--hash_set->count];
			return true;
		}
	if (index == NOT_FOUND || get_run_count(get_multiset_run(multiset), index) == 0)
		return false;
	if (multiset->counts == NULL)
	{
		multiset->counts = host_alloc(arena, hash_set->sorted * sizeof(Word));
		for (size_t i = 0; i < hash_set->sorted; i++)
			multiset->counts[i] = 1;
	}
	multiset->has_zeros |= --multiset->counts[index] == 0;
	return true;
}
