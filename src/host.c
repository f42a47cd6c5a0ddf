/*
 * The core's memory, errors and interrupts, from PostgreSQL.
 */
#include "compat.h"

#include <sys/mman.h>
#include <unistd.h>

#include "miscadmin.h"

#include "core/bloom/filter.h"

#define HUGE_PAGE_BYTES ((size_t) 2 << 20)

/* Probes access memory at random, so with small pages TLB misses dominate their cost. */
static void *
advise_huge_pages(void *memory, size_t size)
{
#ifdef MADV_HUGEPAGE
	if (size >= HUGE_PAGE_BYTES)
	{
		size_t before = (uintptr_t) memory % (size_t) getpagesize();

		(void) madvise((char *) memory - before, before + size, MADV_HUGEPAGE);
	}
#endif
	return memory;
}

void *
host_alloc(Arena *arena, size_t size)
{
	return advise_huge_pages(MemoryContextAllocHuge(arena, size), size);
}

void *
host_realloc(void *memory, size_t size)
{
	return advise_huge_pages(repalloc_huge(memory, size), size);
}

void
host_free(void *memory)
{
	pfree(memory);
}

void
host_check_interrupts(void)
{
	CHECK_FOR_INTERRUPTS();
}

void
host_fail(Failure failure)
{
	switch (failure)
	{
		case FAILURE_TOO_LARGE:
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("a filter value cannot be larger than %zu MB", MAX_VALUE_BYTES >> 20),
					errhint("Lower the capacity, loosen the error rate, or use a named filter "
							"(bf_reserve or cf_reserve), which has no such limit."));
			break;
		case FAILURE_TOO_MANY_LAYERS:
			ereport(
				ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a filter value cannot have more than %d layers", MAX_LAYERS),
				errhint("Build with a capacity that holds all the keys, or a larger expansion "
						"for a cuckoofilter, or use a named filter (bf_reserve or cf_reserve)."));
	}
	pg_unreachable();
}
