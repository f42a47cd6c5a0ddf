/*
 * Detecting that an enum label was renamed after a filter was built.
 *
 * A value is hashed by its label, because a dump and restore changes the OIDs.  RENAME VALUE
 * therefore changes a hash, so the key type records the labels.  If they no longer agree with
 * the catalog, a probe for a value that may have been renamed raises an error, and so does
 * any modification.
 */
#ifndef BLOOMFILTER_KEY_ENUM_H
#define BLOOMFILTER_KEY_ENUM_H

#include "key/method.h"

typedef struct EnumLabelChecker
{
	List *enums;			  /* as in KeyHasherBuildState */
	KeyType key_type;		  /* with the current labels */
	KeyType checked_key_type; /* the last one that compare_enum_labels() compared, or NULL */
	bool last_key_matched;	  /* the last key was hashed for a filter of exactly key_type */
	MemoryContext context;
} EnumLabelChecker;

/* Appends the label lists of KeyHasherBuildState.enums, if any, to a key type's name. */
extern void append_label_lists(StringInfo key_type, const List *enums);

/*
 * If filter_type differs from checker->key_type only in its label lists, compares those with
 * the catalog and returns true.  hash_key_checking_labels() then hashes keys for that filter, and
 * raises an error for one with a label that may have been renamed.
 */
extern bool compare_enum_labels(EnumLabelChecker *checker, KeyType filter_type);
extern uint64 hash_key_checking_labels(EnumLabelChecker *checker, const KeyHashMethod *method,
									   Datum key);

/* Returns filter_type with the labels added since, or raises an error if one was renamed. */
extern KeyType record_new_enum_labels(EnumLabelChecker *checker, KeyType filter_type);

#endif
