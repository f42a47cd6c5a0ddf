/*
 * The result of validating untrusted bytes: a code, and the numbers that an
 * error message needs.
 */
#ifndef BLOOMFILTER_CORE_VALIDATION_H
#define BLOOMFILTER_CORE_VALIDATION_H

#include "core/bytes.h"

#define VALIDATION_MESSAGE_BYTES 200

typedef enum ValidationCode
{
	VALIDATION_OK,
	VALIDATION_BAD_MAGIC,
	VALIDATION_BAD_CHECKSUM,
	VALIDATION_BAD_SIZE,	 /* `actual` bytes are outside `minimum` to `maximum` */
	VALIDATION_OUT_OF_RANGE, /* the value `actual` of `field` is outside `minimum` to `maximum` */
	VALIDATION_MALFORMED,	 /* `field` is invalid at byte offset `actual` of the input */
} ValidationCode;

typedef struct ValidationResult
{
	ValidationCode code;
	const char *field; /* a capitalized noun phrase, such as "Layer count" */
	double actual;
	double minimum;
	double maximum;
} ValidationResult;

#define VALIDATION_PASSED ((ValidationResult){.code = VALIDATION_OK})

/* Returns from the calling validator if `call` fails. */
#define RETURN_IF_INVALID(call)                                                                    \
	do                                                                                             \
	{                                                                                              \
		ValidationResult result_ = (call);                                                         \
		if (result_.code != VALIDATION_OK)                                                         \
			return result_;                                                                        \
	} while (0)

/* Passes if minimum <= actual <= maximum.  NaN fails. */
extern ValidationResult validate_range(const char *field, double actual, double minimum,
									   double maximum);

/* The same for the size of the input.  `maximum` is SIZE_MAX for no upper bound. */
extern ValidationResult validate_size(size_t actual, size_t minimum, size_t maximum);

/* Passes if `is_valid`.  `offset` counts from the start of the input. */
extern ValidationResult validate_field(const char *field, size_t offset, bool is_valid);

/* Writes a failure as one sentence, such as "Input is 40 bytes, expected at least 48." */
extern void format_validation_result(ValidationResult result,
									 char message[VALIDATION_MESSAGE_BYTES]);

#endif
