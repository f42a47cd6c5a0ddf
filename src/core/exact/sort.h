/*
 * Sorts hashes in place.  They are uniform, so a radix sort takes a few
 * nanoseconds per hash where a comparison sort takes tens.  Any other
 * distribution also takes linear time.
 */
#ifndef BLOOMFILTER_CORE_EXACT_SORT_H
#define BLOOMFILTER_CORE_EXACT_SORT_H

#include "core/bytes.h"

/* Allocates no memory.  If it is interrupted, the array still holds the same hashes. */
extern void sort_hashes(uint64_t *hashes, size_t count);

#endif
