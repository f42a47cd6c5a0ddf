#include "index/options.h"

#include <float.h>

#include "access/reloptions.h"
#include "utils/rel.h"

#include "core/format.h"

#define DEFAULT_INDEX_RATE 0.001

static relopt_kind option_kind;

/* parse_index_options() checks the ranges, as PostgreSQL's message would print 1e-9 as 0. */
void
register_index_options(void)
{
	option_kind = add_reloption_kind();
	add_real_reloption(option_kind, "error_rate", "Maximum false-positive rate", DEFAULT_INDEX_RATE,
					   -DBL_MAX, DBL_MAX, ShareUpdateExclusiveLock);
	add_real_reloption(option_kind, "capacity", "Number of distinct keys to allocate space for", 0,
					   -DBL_MAX, DBL_MAX, ShareUpdateExclusiveLock);
}

static void
check_index_options(const IndexOptions *options)
{
	if (options->error_rate < MIN_RATE || options->error_rate > MAX_RATE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("error_rate %g is not between 1e-9 and 0.5", options->error_rate),
				errhint("Specify a fraction, such as 0.01 for 1%%."));
	if (options->capacity != 0 &&
		(options->capacity < 1 || options->capacity > (double) MAX_CAPACITY))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("capacity %g is not between 1 and %.0f", options->capacity,
					   (double) MAX_CAPACITY),
				errhint("Specify the expected number of distinct keys, or omit capacity."));
}

bytea *
parse_index_options(Datum reloptions, bool validate)
{
	static const relopt_parse_elt fields[] = {
		{.optname = "error_rate",
		 .opttype = RELOPT_TYPE_REAL,
		 .offset = offsetof(IndexOptions, error_rate)},
		{.optname = "capacity",
		 .opttype = RELOPT_TYPE_REAL,
		 .offset = offsetof(IndexOptions, capacity)},
	};
	IndexOptions *options = build_reloptions(reloptions, validate, option_kind,
											 sizeof(IndexOptions), fields, lengthof(fields));

	if (validate && options != NULL)
		check_index_options(options);
	return (bytea *) options;
}

IndexOptions
get_index_options(Relation index)
{
	return index->rd_options ? *(const IndexOptions *) index->rd_options
							 : (IndexOptions){.error_rate = DEFAULT_INDEX_RATE};
}
