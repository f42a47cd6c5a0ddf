#include "core/cuckoo/sizing.h"

#include <math.h>

/* The rest of the declared rate is for collisions of whole hashes, which can be 32 bits wide. */
#define TABLES_SHARE 0.96
#define FIRST_TABLE_SHARE 0.94

/* A narrower window fills less well, and a wider one makes a probe read a longer slice. */
#define WINDOW_BUCKET_SLOTS 4096
#define MIN_WINDOW 8

/* A few points under the load at which no placement exists, where searches get long. */
static double
get_max_load_factor(unsigned bucket_size)
{
	static const double SMALL_BUCKETS[] = {[1] = 0.42, 0.84, 0.92, 0.95};

	return bucket_size <= 4 ? SMALL_BUCKETS[bucket_size] : 0.97;
}

size_t
get_max_occupancy(CuckooLayout layout)
{
	return (size_t) ((double) get_slot_count(layout) * get_max_load_factor(layout.bucket_size));
}

double
estimate_table_rate(CuckooLayout layout, size_t entries)
{
	double fingerprints = (double) (UINT64_C(1) << layout.bits);

	/* Fingerprint 1 also stands for 0, so it is twice as common and matches twice as much. */
	return (double) entries / ((double) layout.rows * fingerprints) * (1 + 2 / fingerprints);
}

/* An odd ratio of intervals would split the pair that fingerprint 1 stands for. */
bool
are_tables_nested(CuckooLayout earlier, CuckooLayout later)
{
	uint64_t ratio = later.rows / earlier.rows;

	if (later.rows % earlier.rows != 0 || later.bits < earlier.bits)
		return false;
	return later.bits > earlier.bits || ratio == 1 || ratio % 2 == 0;
}

static uint64_t
compute_row_count(size_t entries, unsigned bucket_size)
{
	/* Small tables fill less evenly, and get more slack. */
	double slots = ((double) entries + sqrt((double) entries)) / get_max_load_factor(bucket_size);

	return (uint64_t) (slots / (2 * bucket_size)) + 1;
}

/* Later tables take a half, a third, a quarter... of what is left, so widths grow slowly. */
static double
compute_rate_budget(double declared_rate, const CuckooTable *tables, int table_count)
{
	double remaining_rate = declared_rate * TABLES_SHARE;

	if (table_count == 0)
		return declared_rate * FIRST_TABLE_SHARE;
	for (int i = 0; i < table_count; i++)
		remaining_rate -= estimate_table_rate(tables[i].layout, tables[i].limit);
	return remaining_rate / (table_count + 1);
}

CuckooLayout
choose_table_layout(FilterOptions options, CuckooOptions cuckoo_options, const CuckooTable *tables,
					int table_count, size_t entries)
{
	CuckooLayout layout = {.bucket_size = (uint8_t) cuckoo_options.bucket_size,
						   .bits = MIN_FINGERPRINT_BITS};
	const CuckooLayout *last = table_count > 0 ? &tables[table_count - 1].layout : NULL;
	double budget = compute_rate_budget(options.rate, tables, table_count);

	layout.rows =
		compute_row_count(last ? entries : max_size(entries, options.capacity), layout.bucket_size);
	if (last)
	{
		layout.rows =
			last->rows * max_size(cuckoo_options.expansion, (layout.rows - 1) / last->rows + 1);
		layout.bits = last->bits;
	}
	while (layout.bits < MAX_FINGERPRINT_BITS &&
		   (estimate_table_rate(layout, get_max_occupancy(layout)) > budget ||
			(last && !are_tables_nested(*last, layout))))
		layout.bits++;
	if (last && !are_tables_nested(*last, layout))
		layout.rows += last->rows;
	assert(last == NULL || are_tables_nested(*last, layout));
	layout.window = (uint16_t) min_size(
		layout.rows, max_size(MIN_WINDOW, WINDOW_BUCKET_SLOTS / layout.bucket_size));
	return layout;
}
