#include "core/cuckoo/filter.h"

#define PREFETCH_AHEAD 16
#define KEYS_PER_INTERRUPT_CHECK 256
#define MAX_COPIES 4

/* The multiset is normalized when its unsorted tail exceeds its run by this many hashes. */
#define MIN_TAIL 64

/* Upper bounds on the header and descriptors, and on the tables that one add creates. */
#define SPARE_BYTES 4096
#define SPARE_TABLES 3

void
init_cuckoo_filter(CuckooFilter *filter, Arena *arena, FilterOptions options,
				   CuckooOptions cuckoo_options, KeyType key_type)
{
	*filter = (CuckooFilter){
		.options = options,
		.cuckoo_options = cuckoo_options,
		.key_type = NO_KEY_TYPE,
		.arena = arena,
		.search = {.max_iterations = cuckoo_options.max_iterations, .arena = arena},
		.is_normalized = true,
	};
	set_cuckoo_key_type(filter, key_type);
}

void
set_cuckoo_key_type(CuckooFilter *filter, KeyType key_type)
{
	if (!is_key_type_set(filter->key_type) && is_key_type_set(key_type))
		filter->key_type = copy_key_type(filter->arena, key_type);
}

void
load_cuckoo_filter(CuckooFilter *filter, Arena *arena, const CuckooView *from)
{
	init_cuckoo_filter(filter, arena, from->options, from->cuckoo_options, from->key_type);
	merge_into_multiset(&filter->multiset, arena, from->exact);
	if (from->table_count > 0)
		filter->tables = host_alloc(arena, from->table_count * sizeof(CuckooTable));
	for (int i = 0; i < from->table_count; i++)
	{
		CuckooLayout layout = from->tables[i].layout;
		const uint8_t *slots = from->tables[i].slots;

		host_check_interrupts();
		filter->tables[filter->table_count++] = (CuckooTable){
			.layout = layout,
			.slots =
				memcpy(host_alloc(arena, get_table_size(layout)), slots, get_table_size(layout)),
			.occupied = count_occupied_slots(layout, slots),
			.limit = get_max_occupancy(layout),
		};
	}
}

void
free_cuckoo_filter(CuckooFilter *filter)
{
	free_multiset(&filter->multiset);
	for (int i = 0; i < filter->table_count; i++)
		host_free(filter->tables[i].slots);
	if (filter->tables)
		host_free(filter->tables);
	if (filter->search.steps)
		host_free(filter->search.steps);
	if (is_key_type_set(filter->key_type))
		host_free((char *) filter->key_type);
}

/* Copies share two buckets, so many would crowd a table, and take more space than a count. */
static size_t
get_max_copies(CuckooOptions cuckoo_options)
{
	return min_size(cuckoo_options.bucket_size, MAX_COPIES);
}

static size_t
count_copies_in_tables(const CuckooFilter *filter, uint64_t hash)
{
	size_t copies = 0;

	for (int i = 0; i < filter->table_count; i++)
		copies += count_table_matches(filter->tables[i].layout, filter->tables[i].slots, hash);
	return copies;
}

/* Whether the tables may take this many more copies of a hash, if they have free slots. */
CORE_INLINE bool
belongs_in_tables(const CuckooFilter *filter, uint64_t hash, uint64_t copies)
{
	size_t max_count = get_max_copies(filter->cuckoo_options);

	return copies <= max_count &&
		   (filter->table_count == 0 || count_copies_in_tables(filter, hash) <= max_count - copies);
}

static size_t
count_table_slots(const CuckooFilter *filter, CountedRun run)
{
	size_t slots = 0;

	if (filter->table_count == 0 && run.count_bytes == 0)
		return run.length;
	for (size_t i = 0; i < run.length; i++)
	{
		if (i % KEYS_PER_INTERRUPT_CHECK == 0)
			host_check_interrupts();
		if (belongs_in_tables(filter, run.hashes[i], get_run_count(run, i)))
			slots += get_run_count(run, i);
	}
	return slots;
}

size_t
count_required_slots(CountedRun run, CuckooOptions cuckoo_options)
{
	return count_table_slots(&(CuckooFilter){.cuckoo_options = cuckoo_options}, run);
}

/* Whether a further table for this many entries would be smaller than their exact hashes. */
static bool
should_add_table(const CuckooFilter *filter, size_t entries, CuckooLayout *layout)
{
	if (entries == 0 || (filter->table_count > 0 && filter->cuckoo_options.expansion == 0))
		return false;
	*layout = choose_table_layout(filter->options, filter->cuckoo_options, filter->tables,
								  filter->table_count, entries);
	if (filter->table_count == 0 && filter->exact_limit > 0 && entries >= filter->exact_limit)
		return true;
	return get_table_size(*layout) <= entries * sizeof(Word);
}

CORE_INLINE bool
insert_into_any_table(CuckooTable *tables, int table_count, EvictionSearch *search, uint64_t hash)
{
	for (int i = 0; i < table_count; i++)
		if (insert_into_table(&tables[i], search, hash))
			return true;
	return false;
}

/* Inserts a run's hashes into `tables`, and returns those that do not fit. */
static HashMultiset
insert_run_into_tables(CuckooFilter *filter, CountedRun run, CuckooTable *tables, int table_count)
{
	HashMultiset overflow = {0};

	/* The common case: a first table, and no duplicates. */
	if (filter->table_count == 0 && run.count_bytes == 0)
	{
		assert(table_count == 1);
		for (size_t done = 0; done < run.length;)
		{
			size_t end = min_size(done + KEYS_PER_INTERRUPT_CHECK, run.length);

			host_check_interrupts();
			done += insert_batch_into_table(tables, &filter->search, run.hashes + done, end - done);
			if (done < end)
				extend_multiset(&overflow, filter->arena, run.hashes[done++], 1);
		}
		return overflow;
	}
	for (size_t i = 0; i < run.length; i++)
	{
		uint64_t hash = run.hashes[i];
		uint64_t copies = get_run_count(run, i);

		if (i % KEYS_PER_INTERRUPT_CHECK == 0)
			host_check_interrupts();
		if (belongs_in_tables(filter, hash, copies))
			while (copies > 0 && insert_into_any_table(tables, table_count, &filter->search, hash))
				copies--;
		if (copies > 0)
			extend_multiset(&overflow, filter->arena, hash, copies);
	}
	return overflow;
}

/*
 * If should_add_table() holds for the run, adds a table of its hashes, and returns
 * those that do not fit in `overflow`.  The filter is modified last, so a query
 * cancel leaves it unchanged.
 */
static bool
try_add_table(CuckooFilter *filter, CountedRun run, HashMultiset *overflow)
{
	size_t max_count =
		run.length * (run.count_bytes > 0 ? get_max_copies(filter->cuckoo_options) : 1);
	Arena *arena = filter->arena;
	CuckooTable table = {0};

	/* The first test usually avoids the probes of the second. */
	if (!should_add_table(filter, max_count, &table.layout) ||
		!should_add_table(filter, count_table_slots(filter, run), &table.layout))
		return false;
	if (filter->table_count == MAX_TABLES)
		host_fail(FAILURE_TOO_MANY_LAYERS);
	if (get_table_size(table.layout) > MAX_VALUE_BYTES)
		host_fail(FAILURE_TOO_LARGE);
	table.limit = get_max_occupancy(table.layout);
	table.slots =
		memset(host_alloc(arena, get_table_size(table.layout)), 0, get_table_size(table.layout));
	*overflow = insert_run_into_tables(filter, run, &table, 1);

	size_t size = (filter->table_count + 1) * sizeof(CuckooTable);

	filter->tables = filter->tables ? host_realloc(filter->tables, size) : host_alloc(arena, size);
	filter->tables[filter->table_count++] = table;
	return true;
}

static void
drop_empty_tables(CuckooFilter *filter)
{
	int kept_count = 0;

	for (int i = 0; i < filter->table_count; i++)
		if (filter->tables[i].occupied > 0)
			filter->tables[kept_count++] = filter->tables[i];
		else
			host_free(filter->tables[i].slots);
	filter->table_count = kept_count;
}

static void
normalize_filter(CuckooFilter *filter)
{
	HashMultiset overflow;

	if (filter->is_normalized)
		return;
	drop_empty_tables(filter);
	normalize_multiset(&filter->multiset, filter->arena);
	if (try_add_table(filter, get_multiset_run(&filter->multiset), &overflow))
	{
		free_multiset(&filter->multiset);
		filter->multiset = overflow;
	}
	filter->is_normalized = true;
}

CORE_INLINE void
prefetch_ahead(const CuckooFilter *filter, const Word *hashes, size_t index, size_t count)
{
	if (index % KEYS_PER_INTERRUPT_CHECK == KEYS_PER_INTERRUPT_CHECK - 1)
		host_check_interrupts();
	for (int i = 0; i < filter->table_count && index + PREFETCH_AHEAD < count; i++)
		prefetch_table_buckets(filter->tables[i].layout, filter->tables[i].slots,
							   hashes[index + PREFETCH_AHEAD]);
}

static void
insert_hashes(CuckooFilter *filter, const Word *hashes, size_t count)
{
	HashMultiset *multiset = &filter->multiset;
	bool was_under_limit = multiset->hash_set.count < filter->exact_limit;

	filter->is_normalized = false;
	if (filter->table_count == 0)
		append_to_hash_set(&multiset->hash_set, filter->arena, hashes, count);
	else
		for (size_t i = 0; i < count; i++)
		{
			prefetch_ahead(filter, hashes, i, count);
			if (!belongs_in_tables(filter, hashes[i], 1) ||
				!insert_into_any_table(filter->tables, filter->table_count, &filter->search,
									   hashes[i]))
				append_to_hash_set(&multiset->hash_set, filter->arena, &hashes[i], 1);
		}
	if (multiset->hash_set.count > 2 * multiset->hash_set.sorted + MIN_TAIL ||
		(was_under_limit && multiset->hash_set.count >= filter->exact_limit))
		normalize_filter(filter);
}

static size_t
sum_occupied_slots(const CuckooFilter *filter)
{
	size_t slots = 0;

	for (int i = 0; i < filter->table_count; i++)
		slots += filter->tables[i].occupied;
	return slots;
}

size_t
count_cuckoo_entries(CuckooFilter *filter)
{
	normalize_filter(filter);
	return sum_occupied_slots(filter) + filter->multiset.hash_set.count;
}

/* Whether this many more hashes, and the growth that they bring, might exceed a limit. */
static bool
is_near_limit(const CuckooFilter *filter, size_t count)
{
	const HashMultiset *multiset = &filter->multiset;
	size_t per_count = multiset->counts ? get_max_copies(filter->cuckoo_options) : 1;
	size_t slots = multiset->hash_set.count + count + multiset->hash_set.sorted * (per_count - 1);
	size_t bytes = SPARE_BYTES + slots * 2 * sizeof(Word);

	/* Once there is a table, a filter that may not grow keeps each count as one entry. */
	if (filter->cuckoo_options.expansion == 0 &&
		(filter->table_count == 0 ? slots
								  : sum_occupied_slots(filter) + multiset->hash_set.count + count) >
			filter->options.capacity)
		return true;
	for (int i = 0; i < filter->table_count; i++)
		bytes += get_table_size(filter->tables[i].layout);
	return bytes > MAX_VALUE_BYTES || filter->table_count + SPARE_TABLES > MAX_TABLES;
}

/* Duplicates may take no entry, so only inserting shows what fits.  A failure changes nothing. */
static bool
add_to_copy(CuckooFilter *filter, const Word *hashes, size_t count)
{
	CuckooView view;
	CuckooFilter copy;

	get_cuckoo_view(filter, &view);
	load_cuckoo_filter(&copy, filter->arena, &view);
	copy.exact_limit = filter->exact_limit;
	insert_hashes(&copy, hashes, count);
	get_cuckoo_view(&copy, &view);

	bool fits =
		copy.cuckoo_options.expansion > 0 || count_cuckoo_entries(&copy) <= copy.options.capacity;

	free_cuckoo_filter(fits ? filter : &copy);
	if (fits)
		*filter = copy;
	return fits;
}

bool
add_cuckoo_hashes(CuckooFilter *filter, const Word *hashes, size_t count)
{
	if (count == 0)
		return true;
	if (is_near_limit(filter, count))
		return add_to_copy(filter, hashes, count);
	insert_hashes(filter, hashes, count);
	return true;
}

void
add_cuckoo_run(CuckooFilter *filter, CountedRun run)
{
	HashMultiset overflow;

	assert(filter->cuckoo_options.expansion > 0);
	filter->is_normalized = false;
	if (filter->table_count > 0)
		overflow = insert_run_into_tables(filter, run, filter->tables, filter->table_count);
	else if (!try_add_table(filter, run, &overflow))
	{
		merge_into_multiset(&filter->multiset, filter->arena, run);
		return;
	}
	merge_into_multiset(&filter->multiset, filter->arena, get_multiset_run(&overflow));
	free_multiset(&overflow);
	normalize_filter(filter);
}

/* The most specific match goes first: see are_tables_nested(). */
static bool
remove_hash(CuckooFilter *filter, uint64_t hash)
{
	if (filter->multiset.hash_set.count > 0 &&
		remove_from_multiset(&filter->multiset, filter->arena, hash))
		return true;
	for (int i = filter->table_count - 1; i >= 0; i--)
		if (remove_from_table(&filter->tables[i], hash))
			return true;
	return false;
}

size_t
remove_cuckoo_hashes(CuckooFilter *filter, const Word *hashes, size_t count)
{
	size_t removed = 0;

	for (size_t i = 0; i < count; i++)
	{
		prefetch_ahead(filter, hashes, i, count);
		if (remove_hash(filter, hashes[i]))
		{
			filter->is_normalized = false;
			removed++;
		}
	}
	return removed;
}

uint64_t
count_cuckoo_hash(CuckooFilter *filter, uint64_t hash)
{
	return count_in_multiset(&filter->multiset, filter->arena, hash) +
		   count_copies_in_tables(filter, hash);
}

void
get_cuckoo_view(CuckooFilter *filter, CuckooView *view)
{
	normalize_filter(filter);
	view->options = filter->options;
	view->cuckoo_options = filter->cuckoo_options;
	view->key_type = filter->key_type;
	view->exact = get_multiset_run(&filter->multiset);
	view->table_count = filter->table_count;
	for (int i = 0; i < filter->table_count; i++)
		view->tables[i] = (CuckooTableView){filter->tables[i].layout, filter->tables[i].slots};
	if (get_cuckoo_view_size(view) + CHECKSUM_BYTES > MAX_VALUE_BYTES)
		host_fail(FAILURE_TOO_LARGE);
}

size_t
compute_full_cuckoo_size(FilterOptions options, CuckooOptions cuckoo_options)
{
	return sizeof(FilterHeader) + sizeof(Word) + sizeof(CuckooLayer) + CHECKSUM_BYTES +
		   get_table_size(choose_table_layout(options, cuckoo_options, NULL, 0, 0));
}
