#include "core/validation.h"

#include <stdio.h>

ValidationResult
validate_range(const char *field, double actual, double minimum, double maximum)
{
	if (actual >= minimum && actual <= maximum)
		return VALIDATION_PASSED;
	return (ValidationResult){VALIDATION_OUT_OF_RANGE, field, actual, minimum, maximum};
}

ValidationResult
validate_size(size_t actual, size_t minimum, size_t maximum)
{
	if (actual >= minimum && actual <= maximum)
		return VALIDATION_PASSED;
	return (ValidationResult){VALIDATION_BAD_SIZE, NULL, (double) actual, (double) minimum,
							  (double) maximum};
}

ValidationResult
validate_field(const char *field, size_t offset, bool is_valid)
{
	if (is_valid)
		return VALIDATION_PASSED;
	return (ValidationResult){VALIDATION_MALFORMED, field, .actual = (double) offset};
}

void
format_validation_result(ValidationResult result, char message[VALIDATION_MESSAGE_BYTES])
{
	const size_t size = VALIDATION_MESSAGE_BYTES;
	bool is_below = result.actual < result.minimum;
	bool has_one_value = result.minimum == result.maximum;

	switch (result.code)
	{
		case VALIDATION_OK:
			(void) snprintf(message, size, "Input is valid.");
			break;
		case VALIDATION_BAD_MAGIC:
			(void) snprintf(message, size, "Input does not start with the magic number \"%s\".",
							result.field);
			break;
		case VALIDATION_BAD_CHECKSUM:
			(void) snprintf(message, size,
							"Checksum does not match the %.0f bytes of input, which is truncated "
							"or corrupted.",
							result.actual);
			break;
		case VALIDATION_BAD_SIZE:
			(void) snprintf(message, size, "Input is %.0f bytes, expected %s%.0f.", result.actual,
							has_one_value ? "" : (is_below ? "at least " : "at most "),
							is_below ? result.minimum : result.maximum);
			break;
		case VALIDATION_OUT_OF_RANGE:
			if (has_one_value)
				(void) snprintf(message, size, "%s is %.15g, expected %.15g.", result.field,
								result.actual, result.minimum);
			else
				(void) snprintf(message, size, "%s is %.15g, expected %.15g to %.15g.",
								result.field, result.actual, result.minimum, result.maximum);
			break;
		case VALIDATION_MALFORMED:
			(void) snprintf(message, size, "%s is invalid at byte offset %.0f.", result.field,
							result.actual);
			break;
	}
}
