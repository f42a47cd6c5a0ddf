/*
 * The external form of either filter type: its stored bytes and a checksum, as hex text, in
 * binary or as a bytea.  Output does not depend on the type, so both types declare
 * filter_out() and filter_send() directly.
 */
#ifndef BLOOMFILTER_TYPE_TYPE_IO_H
#define BLOOMFILTER_TYPE_TYPE_IO_H

#include "type/filter_type.h"

/* The bodies of a type's input function, receive function and cast from bytea. */
extern Datum read_text_input(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);
extern Datum read_binary_input(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);
extern Datum read_bytea_input(FunctionCallInfo fcinfo, const FilterTypeMethods *methods);

#endif
