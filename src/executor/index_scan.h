/*
 * The node that runs its child, a scan of one table, only if a filter index contains the key.
 */
#ifndef BLOOMFILTER_EXECUTOR_INDEX_SCAN_H
#define BLOOMFILTER_EXECUTOR_INDEX_SCAN_H

#include "executor/index_probe.h"

#define INDEX_SCAN_NAME "Bloom Filter"

extern const CustomScanMethods INDEX_SCAN_METHODS;

#endif
