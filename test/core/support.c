#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Block
{
	struct Block *previous;
	struct Block *next;
	size_t size;
} Block;

jmp_buf *failure_jump_buffer;

static int failure_count;
static Block blocks = {&blocks, &blocks, 0};
static size_t allocated_bytes;
static size_t max_allocated_bytes;

void
report_test(bool passed, const char *format, ...)
{
	va_list arguments;

	printf("%s - ", passed ? "ok" : "not ok");
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
	failure_count += !passed;
}

int
finish_tests(void)
{
	free_all_allocations();
	return failure_count > 0;
}

/* SplitMix64. */
uint64_t
get_next_random(uint64_t *state)
{
	uint64_t z = *state += UINT64_C(0x9E3779B97F4A7C15);

	z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
	return z ^ (z >> 31);
}

static void *
link_block(Block *block, size_t size)
{
	if (block == NULL)
		abort();
	*block = (Block){&blocks, blocks.next, size};
	blocks.next = block->next->previous = block;
	allocated_bytes += size;
	max_allocated_bytes = max_size(max_allocated_bytes, allocated_bytes);
	return block + 1;
}

static Block *
unlink_block(void *memory)
{
	Block *block = (Block *) memory - 1;

	block->previous->next = block->next;
	block->next->previous = block->previous;
	allocated_bytes -= block->size;
	return block;
}

void *
host_alloc(Arena *arena, size_t size)
{
	(void) arena;
	return link_block(malloc(sizeof(Block) + size), size);
}

void *
host_realloc(void *memory, size_t size)
{
	return link_block(realloc(unlink_block(memory), sizeof(Block) + size), size);
}

void
host_free(void *memory)
{
	free(unlink_block(memory));
}

void
free_all_allocations(void)
{
	for (Block *block = blocks.next, *next; block != &blocks; block = next)
	{
		next = block->next;
		free(block);
	}
	blocks.next = blocks.previous = &blocks;
	allocated_bytes = max_allocated_bytes = 0;
}

size_t
get_peak_bytes(void)
{
	return max_allocated_bytes;
}

void
host_fail(Failure failure)
{
	if (failure_jump_buffer)
		longjmp(*failure_jump_buffer, (int) failure + 1);
	printf("not ok - unexpected failure %d\n", (int) failure);
	abort();
}

void
host_check_interrupts(void)
{
}
