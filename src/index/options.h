/*
 * The storage parameters of a filter index.  Only a build reads them.
 */
#ifndef BLOOMFILTER_INDEX_OPTIONS_H
#define BLOOMFILTER_INDEX_OPTIONS_H

#include "compat.h"

#include "utils/relcache.h"

typedef struct IndexOptions
{
	int32 varlena_header;
	double error_rate;
	double capacity; /* 0 if not set */
} IndexOptions;

extern void register_index_options(void);

/* The amoptions callback. */
extern bytea *parse_index_options(Datum reloptions, bool validate);

/* The parameters of a leaf index, with defaults for those that are not set. */
extern IndexOptions get_index_options(Relation index);

#endif
