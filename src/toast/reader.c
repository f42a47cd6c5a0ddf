#include "toast/reader.h"

#include "access/table.h"
#include "access/tableam.h"

#include "toast/value_cache.h"

/* One slice read takes about as long as reading this much more of a value. */
#define SLICE_COST_BYTES 8192

/* Evicting another value must save this many times the cost of the load. */
#define EVICTION_COST_FACTOR 4

/* Nothing tells a reader that its scan has ended, and a query has one for each partition. */
#define MAX_PINNING_READERS 32

typedef struct ReaderState
{
	dlist_node pinning_link; /* while `epoch` is not zero */
	CachedValue *pinned;
	uint64 epoch; /* of the pin; zero if there is none */
	MemoryContextCallback reset_callback;

	/* The last value that was compressed in its row, and its decompressed form. */
	struct varlena *compressed;
	struct varlena *decompressed;
} ReaderState;

void
init_toast_reader(ToastReader *reader, MemoryContext context)
{
	*reader = (ToastReader){.context = context};
}

static dlist_head pinning_readers = DLIST_STATIC_INIT(pinning_readers);
static int pinning_count;

static void
release_reader_pin(void *argument)
{
	ReaderState *state = argument;

	if (state->epoch == 0)
		return;
	if (state->epoch == value_cache_epoch)
		unpin_value(state->pinned);
	state->epoch = 0;
	dlist_delete(&state->pinning_link);
	pinning_count--;
}

static void
switch_pin(ReaderState *state, varatt_external pointer)
{
	/* Pin pointer before unpinning state->pinned, because unpinning can evict it. */
	CachedValue *value = pin_value(pointer);

	if (state->epoch == value_cache_epoch)
		unpin_value(state->pinned);
	else if (state->epoch == 0)
	{
		if (pinning_count == MAX_PINNING_READERS)
			release_reader_pin(dlist_tail_element(ReaderState, pinning_link, &pinning_readers));
		dlist_push_head(&pinning_readers, &state->pinning_link);
		pinning_count++;
	}
	state->pinned = value;
	state->epoch = value_cache_epoch;
}

static pg_noinline ReaderState *
create_reader_state(ToastReader *reader)
{
	ReaderState *state = MemoryContextAllocZero(reader->context, sizeof(ReaderState));

	state->reset_callback = (MemoryContextCallback){.func = release_reader_pin, .arg = state};
	MemoryContextRegisterResetCallback(reader->context, &state->reset_callback);
	return reader->state = state;
}

/* Unlike detoast_attr_slice(), this lets the caller allocate and align the output. */
static void
read_toast_slice(varatt_external pointer, size_t offset, size_t length, struct varlena *output)
{
	Relation toast = table_open(pointer.va_toastrelid, AccessShareLock);

	table_relation_fetch_toast_slice(toast, pointer.va_valueid,
									 (int32) VARATT_EXTERNAL_GET_EXTSIZE(pointer), (int32) offset,
									 (int32) length, output);
	table_close(toast, AccessShareLock);
}

static const uint8_t *
fetch_slice(const ByteSource *source, size_t offset, size_t length)
{
	CachedValue *value = (CachedValue *) source;

	if (offset + length > source->size)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("a stored filter is shorter than its header says"),
				errdetail("The value is %zu bytes, expected at least %zu.", source->size,
						  offset + length));
	read_toast_slice(value->pointer, offset, length, allocate_slice_buffer(value, length));
	value->slice_count++;
	return (const uint8_t *) value->slice->vl_dat;
}

static void
load_prefix(CachedValue *value, struct varlena *datum, size_t length)
{
	uint8 *bytes = allocate_value_buffer(length);

	if (VARATT_EXTERNAL_IS_COMPRESSED(value->pointer))
	{
		struct varlena *decompressed = detoast_attr(datum);

		memcpy(bytes, VARDATA(decompressed), length);
		pfree(decompressed);
	}
	else if (length > 0)
		read_toast_slice(value->pointer, 0, length, (struct varlena *) (bytes - VARHDRSZ));
	attach_value_buffer(value, bytes, length);
	value->source.fetch = fetch_slice;
}

/* If it returns true, it has also evicted enough for the value to fit. */
static bool
is_worth_loading(CachedValue *value, size_t probe_count)
{
	size_t size = value->source.size;
	size_t pending_cost = Min(probe_count, size) * SLICE_COST_BYTES;
	size_t total_cost = pending_cost + value->slice_count * SLICE_COST_BYTES;

	if (pending_cost >= size || VARATT_EXTERNAL_IS_COMPRESSED(value->pointer))
		return evict_for_value(value, PG_UINT64_MAX);
	if (total_cost < size)
		return false;
	if (total_cost < EVICTION_COST_FACTOR * size)
		return evict_for_value(value, 0);
	if (evict_for_value(value, value->slice_count_start))
		return true;
	value->slice_count = 0;
	value->slice_count_start = get_cache_clock();
	return false;
}

static pg_noinline void
load_more_bytes(CachedValue *value, struct varlena *datum, size_t probe_count)
{
	if (is_worth_loading(value, probe_count))
		load_prefix(value, datum, value->source.size);
	else if (value->source.present == 0)
		load_prefix(value, datum, Min(READER_HEAD_BYTES, value->source.size));
}

static void
replace_buffer(struct varlena **buffer, struct varlena *replacement)
{
	if (*buffer)
		pfree(*buffer);
	*buffer = replacement;
}

/* An inline compressed value is identified only by its bytes, which are at most a page. */
static struct varlena *
decompress_value(ToastReader *reader, struct varlena *value)
{
	ReaderState *state = reader->state;

	if (state->compressed == NULL || VARSIZE(state->compressed) != VARSIZE(value) ||
		memcmp(state->compressed, value, VARSIZE(value)) != 0)
	{
		MemoryContext old_context = MemoryContextSwitchTo(reader->context);

		replace_buffer(&state->compressed, NULL);
		replace_buffer(&state->decompressed, detoast_attr(value));
		state->compressed = memcpy(palloc(VARSIZE(value)), value, VARSIZE(value));
		MemoryContextSwitchTo(old_context);
	}
	return state->decompressed;
}

static pg_noinline const ByteSource *
open_in_memory(ToastReader *reader, struct varlena *value)
{
	value = VARATT_IS_EXTERNAL(value) ? detoast_attr(value) : decompress_value(reader, value);
	return open_value(reader, PointerGetDatum(value), 0);
}

const ByteSource *
open_toasted_value(ToastReader *reader, struct varlena *datum, size_t probe_count)
{
	ReaderState *state =
		likely(reader->state != NULL) ? reader->state : create_reader_state(reader);
	CachedValue *value = state->pinned;

	if (unlikely(!VARATT_IS_EXTERNAL_ONDISK(datum)))
		return open_in_memory(reader, datum);

	varatt_external pointer = get_toast_pointer(datum);

	if (state->epoch != value_cache_epoch || value->pointer.va_valueid != pointer.va_valueid ||
		value->pointer.va_toastrelid != pointer.va_toastrelid ||
		value->generation != get_cache_generation())
	{
		switch_pin(state, pointer);
		value = state->pinned;
	}
	if (unlikely(!is_source_in_memory(&value->source)))
		load_more_bytes(value, datum, probe_count);
	return &value->source;
}
