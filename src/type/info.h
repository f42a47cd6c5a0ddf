/*
 * The row that describes a filter of any kind.
 */
#ifndef BLOOMFILTER_TYPE_INFO_H
#define BLOOMFILTER_TYPE_INFO_H

#include "compat.h"

#include "core/format.h"

typedef struct FilterInfo
{
	KeyType key_type;
	FilterOptions options;
	double current_rate;
	int64 cardinality;
	bool is_exact;
	int layers;
	int64 bytes;
} FilterInfo;

/* The result of a function that has bf_info's OUT parameters. */
extern Datum build_info_tuple(FunctionCallInfo fcinfo, const FilterInfo *info);

#endif
