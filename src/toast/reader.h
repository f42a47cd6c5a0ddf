/*
 * Reading stored values without reading them whole each time.
 *
 * A reader fetches slices of a TOASTed value at first, and loads all of it
 * once the slices have cost as much.  It knows nothing of the bytes, and
 * serves any varlena type.  toast/value_cache.h says what stays in memory.
 */
#ifndef BLOOMFILTER_TOAST_READER_H
#define BLOOMFILTER_TOAST_READER_H

#include "compat.h"

#include "core/bytes.h"

/* A source has this much of its value in memory, or all of it. */
#define READER_HEAD_BYTES 440

/* As the number of probes: the whole value is needed. */
#define READ_WHOLE SIZE_MAX

typedef struct ToastReader
{
	ByteSource direct; /* of a value that was in memory already */
	MemoryContext context;
	struct ReaderState *state;
} ToastReader;

/* The reader keeps its latest value in memory until `context` is reset, or many other readers pin
 * values. */
extern void init_toast_reader(ToastReader *reader, MemoryContext context);

extern const ByteSource *open_toasted_value(ToastReader *reader, struct varlena *datum,
											size_t probe_count);

/* A source for a value about to get probe_count probes.  Valid until any reader's next call. */
static inline const ByteSource *
open_value(ToastReader *reader, Datum datum, size_t probe_count)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);

	if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
		return open_toasted_value(reader, value, probe_count);

	/* Field by field: GCC copies a whole struct by way of the stack, which stalls the CPU. */
	reader->direct.bytes = (const uint8 *) VARDATA_ANY(value);
	reader->direct.present = reader->direct.size = VARSIZE_ANY_EXHDR(value);
	return &reader->direct;
}

#endif
