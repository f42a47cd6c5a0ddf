/*
 * What the core needs from the program that links it: memory, error reports
 * and interrupt checks.  PostgreSQL's side is src/host.c.
 *
 * Any of these calls may leave by longjmp.  The core keeps its structures
 * consistent at each of them, and the arena reclaims any leaked memory.
 */
#ifndef BLOOMFILTER_CORE_HOST_H
#define BLOOMFILTER_CORE_HOST_H

#include <assert.h>
#include <stddef.h>

/* A memory context in PostgreSQL; opaque to the core. */
typedef void Arena;

typedef enum Failure
{
	FAILURE_TOO_LARGE,		 /* a value would exceed MAX_VALUE_BYTES */
	FAILURE_TOO_MANY_LAYERS, /* a value would exceed MAX_LAYERS */
} Failure;

/* Memory is aligned to 8 bytes, and never NULL. */
extern void *host_alloc(Arena *arena, size_t size);
extern void *host_realloc(void *memory, size_t size);
extern void host_free(void *memory);

extern void host_fail(Failure failure) __attribute__((noreturn));
extern void host_check_interrupts(void);

#endif
