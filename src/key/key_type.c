#include "key/key_type.h"

#include "lib/stringinfo.h"

/* The marker cannot occur in a name, where append_escaped() has encoded ';' and spaces. */
static size_t
get_name_length(KeyType key_type)
{
	const char *marker = strstr(key_type, LABELS_MARKER " ");

	return marker ? (size_t) (marker - key_type) : strlen(key_type);
}

const char *
find_label_lists(KeyType key_type)
{
	const char *name_end = key_type + get_name_length(key_type);

	return *name_end ? name_end + strlen(LABELS_MARKER) : NULL;
}

LabelList
read_label_list(const char **cursor)
{
	const char *fingerprints = *cursor + (**cursor == ' ');
	size_t length = strcspn(fingerprints, " ");

	*cursor = fingerprints + length;
	return (LabelList){fingerprints, length / LABEL_FINGERPRINT_LENGTH};
}

LabelMatch *
match_label_lists(LabelList shorter, LabelList longer)
{
	LabelMatch *matches = palloc(longer.count * sizeof(LabelMatch));
	size_t matched_count = 0;

	for (size_t i = 0; i < longer.count; i++)
	{
		const char *expected = shorter.fingerprints + matched_count * LABEL_FINGERPRINT_LENGTH;
		const char *actual = longer.fingerprints + i * LABEL_FINGERPRINT_LENGTH;

		matches[i] = LABEL_UNMATCHED;
		if (matched_count < shorter.count &&
			pg_strncasecmp(expected, actual, LABEL_FINGERPRINT_LENGTH) == 0)
		{
			matches[i] = *expected >= 'a' && *actual >= 'a' ? LABEL_COMMON : LABEL_MARKED;
			matched_count++;
		}
	}
	return matched_count == shorter.count ? matches : NULL;
}

const char *
get_key_type_name(KeyType key_type)
{
	return find_label_lists(key_type) ? pnstrdup(key_type, get_name_length(key_type)) : key_type;
}

bool
are_key_type_names_equal(KeyType a, KeyType b)
{
	size_t length = get_name_length(a);

	return length == get_name_length(b) && memcmp(a, b, length) == 0;
}

/* Appends the longer list.  Returns false if the other is not a subsequence of it. */
static bool
append_merged_list(StringInfo merged, LabelList a, LabelList b, bool marks_new_labels)
{
	LabelList longer = a.count >= b.count ? a : b;
	LabelMatch *matches = match_label_lists(a.count >= b.count ? b : a, longer);

	if (matches == NULL)
		return false;
	appendStringInfoChar(merged, ' ');
	for (size_t i = 0; i < longer.count * LABEL_FINGERPRINT_LENGTH; i++)
	{
		unsigned char letter = (unsigned char) longer.fingerprints[i];
		bool is_marked = marks_new_labels && matches[i / LABEL_FINGERPRINT_LENGTH] != LABEL_COMMON;

		appendStringInfoChar(
			merged, (char) (is_marked ? pg_ascii_toupper(letter) : pg_ascii_tolower(letter)));
	}
	return true;
}

static KeyType
merge_label_lists(KeyType a, KeyType b, const char *verb, bool marks_new_labels)
{
	if (!is_key_type_set(b) || are_key_types_equal(a, b))
		return a;
	if (!is_key_type_set(a))
		return b;
	if (!are_key_type_names_equal(a, b))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot %s a filter of %s keys and a filter of %s keys", verb,
					   get_key_type_name(a), get_key_type_name(b)),
				errhint("Cast the keys to one type when you build the filters."));

	const char *a_cursor = find_label_lists(a);
	const char *b_cursor = find_label_lists(b);
	StringInfoData merged;
	bool is_match = true;

	if (a_cursor == NULL || b_cursor == NULL)
		return b_cursor ? b : a;
	initStringInfo(&merged);
	appendBinaryStringInfo(&merged, a, (int) (a_cursor - a));
	while (is_match && (*a_cursor || *b_cursor))
		is_match = append_merged_list(&merged, read_label_list(&a_cursor),
									  read_label_list(&b_cursor), marks_new_labels);
	if (!is_match || merged.len >= MAX_KEY_TYPE_BYTES)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot %s filters of %s keys that were built with different enum labels",
					   verb, get_key_type_name(a)),
				errdetail("An enum label was renamed or reordered between the two builds."),
				errhint("Rebuild the older filter from its keys."));
	return strcmp(merged.data, a) == 0 ? a : copy_key_type(CurrentMemoryContext, merged.data);
}

/*
 * With no catalog, a label that only one side has may be a new one, or an old one renamed.  It is
 * marked, so that compare_enum_labels() decides when the result is used.
 */
KeyType
merge_key_types(KeyType a, KeyType b, const char *verb)
{
	return merge_label_lists(a, b, verb, true);
}

KeyType
extend_key_type(KeyType filter_type, KeyType key_type)
{
	return merge_label_lists(filter_type, key_type, "merge", false);
}
