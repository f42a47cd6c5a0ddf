#include "core/exact/directory.h"

/* Few enough that a bucket and the adjacent hashes nearly always fit a search window. */
#define BUCKET_HASHES 6

/* One probe without the directory costs as much as indexing this many hashes. */
#define PROBE_COST_HASHES 16

static void
build_directory(HashDirectory *directory)
{
	size_t buckets = directory->count / BUCKET_HASHES;
	uint32_t *starts = host_alloc(directory->arena, buckets * sizeof(uint32_t));
	uint32_t previous_last = 0;

	memset(starts, 0, buckets * sizeof(uint32_t));
	for (size_t i = 0; i < directory->count; i++)
		starts[((directory->sorted[i] >> 32) * buckets) >> 32] = (uint32_t) i;
	for (size_t bucket = 0; bucket < buckets; bucket++)
	{
		uint32_t last = starts[bucket];

		starts[bucket] = (uint32_t) min_size(previous_last, directory->count - SEARCH_WINDOW);
		previous_last = last > previous_last ? last : previous_last;
	}
	if (directory->starts)
		host_free(directory->starts);
	directory->starts = starts;
	directory->buckets = buckets;
}

void
count_directory_probe(HashDirectory *directory, const Word *sorted, size_t count)
{
	if (directory->sorted != sorted || directory->count != count)
		*directory = (HashDirectory){directory->arena, sorted, count, .starts = directory->starts};
	else if (++directory->probes > BATCH_KEYS + count / PROBE_COST_HASHES)
		build_directory(directory);
}
