#include "core/cuckoo/view.h"

#include "core/exact/search.h"

/* Buckets further apart than this, as when a window wraps around, are fetched one by one. */
#define MAX_SLICE_BITS (16384 * 8)

_Static_assert(sizeof(CuckooOptions) == sizeof(((FilterHeader *) NULL)->parameters),
			   "CuckooOptions must match the header's parameters");

/* The fewest bytes that hold each of the run's counts. */
static size_t
compute_count_width(CountedRun run)
{
	uint64_t all_bits = 1;

	for (size_t i = 0; run.count_bytes > 0 && i < run.length; i++)
		all_bits |= get_run_count(run, i);
	return all_bits == 1 ? 0 : (size_t) (71 - __builtin_clzll(all_bits)) / 8;
}

static ValidationResult
validate_descriptor(CuckooLayer layer, int index)
{
	RETURN_IF_INVALID(validate_range("Layer kind", layer.kind,
									 index == 0 ? CUCKOO_EXACT : CUCKOO_TABLE, CUCKOO_TABLE));
	RETURN_IF_INVALID(validate_range("Layer length", layer.length, 1, UINT32_MAX));
	if (layer.kind == CUCKOO_EXACT)
	{
		RETURN_IF_INVALID(validate_range("Count width", layer.width, 0, MAX_COUNT_BYTES));
		return validate_range("Window of the exact layer", layer.window, 0, 0);
	}
	RETURN_IF_INVALID(validate_range("Fingerprint width", layer.width, MIN_FINGERPRINT_BITS,
									 MAX_FINGERPRINT_BITS));
	return validate_range("Table window", layer.window, 1, layer.length);
}

static ValidationResult
validate_exact_layer(const uint8_t *stored, CountedRun run)
{
	for (size_t i = 0; i < run.length; i++)
	{
		if (i > 0 && run.hashes[i - 1] >= run.hashes[i])
			return validate_field("Order of exact hashes",
								  (size_t) ((const uint8_t *) &run.hashes[i] - stored), false);
		if (get_run_count(run, i) == 0)
			return validate_range("Count of an exact hash", 0, 1, (double) MAX_COUNT);
	}

	double expected_width = (double) compute_count_width(run);

	return validate_range("Count width", (double) run.count_bytes, expected_width, expected_width);
}

static ValidationResult
validate_table(const uint8_t *stored, const CuckooView *view, int index)
{
	CuckooTableView table = view->tables[index];
	size_t end_bit = get_slot_count(table.layout) * table.layout.bits;
	const uint8_t *last_word = table.slots + get_table_size(table.layout) - sizeof(Word);

	RETURN_IF_INVALID(validate_field(
		"Nesting of tables", (size_t) (table.slots - stored),
		index == 0 || are_tables_nested(view->tables[index - 1].layout, table.layout)));
	return validate_field("Table padding", (size_t) (last_word - stored),
						  *(const Word *) last_word >> ((end_bit - 1) % 8 + 1) == 0);
}

static ValidationResult
validate_body(const uint8_t *stored, size_t size)
{
	const FilterHeader *header = (const FilterHeader *) stored;
	const CuckooLayer *layers = (const CuckooLayer *) (stored + get_body_offset(header));
	size_t expected_size = get_body_offset(header) + header->layer_count * sizeof(CuckooLayer);
	CuckooOptions options = get_cuckoo_options(header);
	int table_count = 0;
	CuckooView view;

	RETURN_IF_INVALID(validate_range("Bucket size", options.bucket_size, 1, MAX_BUCKET_SIZE));
	RETURN_IF_INVALID(
		validate_range("Iteration limit", options.max_iterations, 1, MAX_MAX_ITERATIONS));
	RETURN_IF_INVALID(validate_range("Expansion", options.expansion, 0, MAX_EXPANSION));
	RETURN_IF_INVALID(validate_stored_size(size, expected_size, SIZE_MAX));
	for (int i = 0; i < header->layer_count; i++)
	{
		RETURN_IF_INVALID(validate_descriptor(layers[i], i));
		expected_size += get_cuckoo_layer_size(header, layers[i]);
		table_count += layers[i].kind == CUCKOO_TABLE;
	}
	RETURN_IF_INVALID(validate_range("Table count", table_count, 0, MAX_TABLES));
	RETURN_IF_INVALID(validate_stored_size(size, expected_size, expected_size));
	open_cuckoo_view(&view, stored);
	for (int i = 0; i < view.table_count; i++)
		RETURN_IF_INVALID(validate_table(stored, &view, i));
	return validate_exact_layer(stored, view.exact);
}

const ValueFormat CUCKOO_VALUE_FORMAT = {CUCKOO_MAGIC, 1, validate_body};

void
open_cuckoo_view(CuckooView *view, const uint8_t *stored)
{
	const FilterHeader *header = (const FilterHeader *) stored;
	const CuckooLayer *layer = (const CuckooLayer *) (stored + get_body_offset(header));
	const CuckooLayer *end = layer + header->layer_count;

	view->options = get_header_options(header);
	view->cuckoo_options = get_cuckoo_options(header);
	view->key_type = (KeyType) (stored + sizeof(FilterHeader));
	view->exact = (CountedRun){0};
	view->table_count = 0;
	for (const uint8_t *data = (const uint8_t *) end; layer < end;
		 data += get_cuckoo_layer_size(header, *layer++))
		if (layer->kind == CUCKOO_EXACT)
			view->exact = (CountedRun){(const Word *) data, layer->length,
									   data + layer->length * sizeof(Word), layer->width};
		else
			view->tables[view->table_count++] =
				(CuckooTableView){get_table_layout(header, *layer), data};
}

size_t
get_cuckoo_view_size(const CuckooView *view)
{
	size_t size = sizeof(FilterHeader) + get_key_type_size(view->key_type);

	if (view->exact.length > 0)
		size += sizeof(CuckooLayer) +
				view->exact.length * (sizeof(Word) + compute_count_width(view->exact));
	for (int i = 0; i < view->table_count; i++)
		size += sizeof(CuckooLayer) + get_table_size(view->tables[i].layout);
	return size;
}

static uint8_t *
write_exact_layer(CuckooLayer *layer, CountedRun exact, uint8_t *out)
{
	size_t width = compute_count_width(exact);

	*layer = (CuckooLayer){CUCKOO_EXACT, (uint8_t) width, 0, (uint32_t) exact.length};
	memcpy(out, exact.hashes, exact.length * sizeof(Word));
	out += exact.length * sizeof(Word);
	for (size_t i = 0; width > 0 && i < exact.length; i++)
		for (size_t byte = 0; byte < width; byte++)
			*out++ = (uint8_t) (get_run_count(exact, i) >> (8 * byte));
	return out;
}

void
write_cuckoo_view(const CuckooView *view, uint8_t *out)
{
	int layer_count = (view->exact.length > 0) + view->table_count;
	CuckooLayer *next =
		(CuckooLayer *) write_header(out, CUCKOO_MAGIC, view->options, view->key_type, layer_count);
	uint8_t *data = (uint8_t *) (next + layer_count);

	*(CuckooOptions *) ((FilterHeader *) out)->parameters = view->cuckoo_options;
	if (view->exact.length > 0)
		data = write_exact_layer(next++, view->exact, data);
	for (int i = 0; i < view->table_count; i++)
	{
		CuckooLayout layout = view->tables[i].layout;

		*next++ = (CuckooLayer){CUCKOO_TABLE, layout.bits, layout.window, (uint32_t) layout.rows};
		memcpy(data, view->tables[i].slots, get_table_size(layout));
		data += get_table_size(layout);
	}
}

CuckooStats
estimate_cuckoo_stats(const CuckooView *view)
{
	CuckooStats stats = {.rate = (double) view->exact.length / 0x1p64};

	for (size_t i = 0; i < view->exact.length; i++)
		stats.copies = min_size(stats.copies + get_run_count(view->exact, i), MAX_COUNT);
	for (int i = 0; i < view->table_count; i++)
	{
		size_t entries = count_occupied_slots(view->tables[i].layout, view->tables[i].slots);
		double rate = estimate_table_rate(view->tables[i].layout, entries);

		stats.copies += entries;
		stats.rate = stats.rate + rate < 1 ? stats.rate + rate : 1;
	}
	return stats;
}

static uint64_t
count_exact_matches(const ByteSource *source, size_t offset, CuckooLayer layer, uint64_t hash)
{
	size_t index = search_hashes(source, offset, layer.length, hash);

	if (index == NOT_FOUND || layer.width == 0)
		return index != NOT_FOUND;

	size_t counts = offset + layer.length * sizeof(Word);
	const uint8_t *count = read_source(source, counts + index * layer.width, layer.width);

	return get_run_count((CountedRun){.counts = count, .count_bytes = layer.width}, 0);
}

/* Reads from the bucket at bit `first` to the one at `last`, and counts in those one or two. */
static size_t
count_slice_matches(const ByteSource *source, size_t offset, CuckooLayout layout, size_t first,
					size_t last, uint64_t fingerprint)
{
	size_t skipped = first / 8;
	size_t size = get_bucket_bits(layout);

	first -= skipped * 8;
	last -= skipped * 8;

	const uint8_t *slice = read_source(source, offset + skipped, get_load_size(last + size));
	size_t count = count_matching_slots(layout, slice, first, first + size, fingerprint);

	return last == first
			   ? count
			   : count + count_matching_slots(layout, slice, last, last + size, fingerprint);
}

static size_t
count_stored_table_matches(const ByteSource *source, size_t offset, CuckooLayout layout,
						   uint64_t hash)
{
	if (is_source_in_memory(source))
		return count_table_matches(layout, source->bytes + offset, hash);

	BucketPair pair = get_bucket_pair(layout, hash);
	size_t first = min_size(pair.left, pair.right);
	size_t last = max_size(pair.left, pair.right);

	if (last - first <= MAX_SLICE_BITS)
		return count_slice_matches(source, offset, layout, first, last, pair.fingerprint);
	return count_slice_matches(source, offset, layout, first, first, pair.fingerprint) +
		   count_slice_matches(source, offset, layout, last, last, pair.fingerprint);
}

uint64_t
count_stored_copies(const ByteSource *source, uint64_t hash)
{
	const FilterHeader *header = get_source_header(source);
	size_t list = get_body_offset(header);
	size_t list_size = header->layer_count * sizeof(CuckooLayer);
	const CuckooLayer *layers = (const CuckooLayer *) read_source(source, list, list_size);
	CuckooLayer fetched[MAX_LAYERS];
	size_t data = list + list_size;
	uint64_t count = 0;

	if (data > source->present)
		layers = memcpy(fetched, layers, list_size);
	for (int i = 0; i < header->layer_count; data += get_cuckoo_layer_size(header, layers[i++]))
		count += layers[i].kind == CUCKOO_TABLE
					 ? count_stored_table_matches(source, data, get_table_layout(header, layers[i]),
												  hash)
					 : count_exact_matches(source, data, layers[i], hash);
	return count;
}

#define PROBE_BATCH_KEYS 128

/* Prefetches for all hashes first, so that their cache misses overlap. */
static void
probe_table_batch(CuckooTableView table, const Word *hashes, size_t count, bool *found)
{
	BucketPair pairs[PROBE_BATCH_KEYS];

	assert(count <= PROBE_BATCH_KEYS);
	for (size_t i = 0; i < count; i++)
	{
		pairs[i] = get_bucket_pair(table.layout, hashes[i]);
		__builtin_prefetch(table.slots + pairs[i].left / 8);
		__builtin_prefetch(table.slots + pairs[i].right / 8);
	}
	for (size_t i = 0; i < count; i++)
		found[i] |= probe_bucket_pair(table.layout, table.slots, pairs[i]);
}

void
probe_cuckoo_batch(const ByteSource *source, const Word *hashes, size_t count, bool *found)
{
	CuckooView view;

	if (!is_source_in_memory(source))
	{
		for (size_t i = 0; i < count; i++)
		{
			host_check_interrupts();
			found[i] = count_stored_copies(source, hashes[i]) > 0;
		}
		return;
	}
	open_cuckoo_view(&view, source->bytes);
	memset(found, false, count);
	for (size_t done = 0; done < count; done += PROBE_BATCH_KEYS)
	{
		size_t batch_count = min_size(PROBE_BATCH_KEYS, count - done);

		host_check_interrupts();
		for (size_t i = done; view.exact.length > 0 && i < done + batch_count; i++)
			found[i] = kernels->search_sorted(view.exact.hashes, view.exact.length, hashes[i]);
		for (int i = 0; i < view.table_count; i++)
			probe_table_batch(view.tables[i], hashes + done, batch_count, found + done);
	}
}
