/*
 * Comparing and merging key types, with no catalog access.
 *
 * A key type is a name.  If the type contains enums, ";labels" follows, and for each enum a
 * space and a label list: the fingerprints of its labels, in sort order.  Enum values are hashed
 * by label, and the lists are what detects ALTER TYPE ... RENAME VALUE.  A filter stored by
 * version 0.1.0 has no lists.  docs/keys.md specifies the format.
 */
#ifndef BLOOMFILTER_KEY_KEY_TYPE_H
#define BLOOMFILTER_KEY_KEY_TYPE_H

#include "compat.h"

#include "core/format.h"

#define MAX_KEY_TYPE_NAME_BYTES 1024
#define LABELS_MARKER ";labels"

/* A fingerprint is this many letters: in upper case if some input of a union lacked the label. */
#define LABEL_FINGERPRINT_LENGTH 6

typedef struct LabelList
{
	const char *fingerprints;
	size_t count;
} LabelList;

typedef enum LabelMatch
{
	LABEL_UNMATCHED,
	LABEL_MARKED, /* in both lists, and in upper case in at least one */
	LABEL_COMMON,
} LabelMatch;

/* Returns a cursor for read_label_list(), or NULL if key_type has no label lists. */
extern const char *find_label_lists(KeyType key_type);

/* Returns the list at *cursor and advances it.  Past the last list, returns empty ones. */
extern LabelList read_label_list(const char **cursor);

/* Returns a LabelMatch for each label of `longer`, or NULL if `shorter` is not a subsequence. */
extern LabelMatch *match_label_lists(LabelList shorter, LabelList longer);

/* Returns the name without label lists, for messages.  It may allocate. */
extern const char *get_key_type_name(KeyType key_type);

extern bool are_key_type_names_equal(KeyType a, KeyType b);

/*
 * Returns the key type of a filter that has the keys of filters of key types a and b: a itself if
 * that does not change.  Raises "cannot `verb` ..." if they do not match.  It may allocate.
 */
extern KeyType merge_key_types(KeyType a, KeyType b, const char *verb);

/* merge_key_types() for a filter_type that hash_key() has accepted for keys of key_type. */
extern KeyType extend_key_type(KeyType filter_type, KeyType key_type);

/* Raises the error of merge_key_types(), if any. */
static inline void
check_key_types_match(KeyType a, KeyType b, const char *verb)
{
	(void) merge_key_types(a, b, verb);
}

/* Sets *field to a copy of key_type in context, unless it is equal already. */
static inline void
assign_key_type(KeyType *field, MemoryContext context, KeyType key_type)
{
	if (!are_key_types_equal(*field, key_type))
		*field = copy_key_type(context, key_type);
}

#endif
