/*
 * The transition and combine functions that the aggregates of both filter types share.
 *
 * An aggregate's arguments are its state, a key or filter, and up to two options.
 */
#ifndef BLOOMFILTER_TYPE_AGGREGATE_H
#define BLOOMFILTER_TYPE_AGGREGATE_H

#include "compat.h"

#include "key/batch.h"
#include "type/call_state.h"
#include "type/final_state.h"
#include "type/options.h"

#define FIRST_OPTION_ARGUMENT 2

/* The bit patterns of an aggregate's two options, which must be the same on every row. */
typedef struct OptionArguments
{
	uint64 first;
	uint64 second;
} OptionArguments;

/* The first member of a type's own state. */
typedef struct AggregateState
{
	OptionArguments arguments;
} AggregateState;

/* Validates the options in a transition function's fcinfo, and returns an empty state. */
typedef AggregateState *(*CreateStateFunction)(FunctionCallInfo fcinfo, MemoryContext context);

/* The counterpart of FilterTypeMethods for aggregate states, also passed as a constant. */
typedef struct FilterAggregateMethods
{
	CreateStateFunction create_state;
	KeyType *(*get_key_type_field)(AggregateState *state);
	void (*add_hash)(AggregateState *state, uint64 hash);
	void (*add_hashes)(AggregateState *state, const uint64 *hashes, size_t count);

	/* Merges the body of allocate_partial_state() into state, which it creates if NULL. */
	AggregateState *(*merge_partial_state)(AggregateState *state, MemoryContext context,
										   const uint8 *serialized);
} FilterAggregateMethods;

extern void report_changed_options(void) __attribute__((noreturn));

static inline uint64
get_option_bits(FunctionCallInfo fcinfo, int argument)
{
	uint64 bits = PG_UINT64_MAX; /* a NaN, which is no valid option */

	if (is_argument_given(fcinfo, argument))
		memcpy(&bits, &(double){PG_GETARG_FLOAT8(argument)}, sizeof(bits));
	return bits;
}

/* Argument `first` and the next, each of which is a double precision, NULL or missing. */
static inline OptionArguments
get_option_arguments(FunctionCallInfo fcinfo, int first)
{
	return (OptionArguments){get_option_bits(fcinfo, first), get_option_bits(fcinfo, first + 1)};
}

static inline void
check_options_unchanged(OptionArguments previous, OptionArguments current)
{
	if (unlikely(previous.first != current.first || previous.second != current.second))
		report_changed_options();
}

/* Returns the state in argument 0, or on the first row a new one. */
static pg_attribute_always_inline AggregateState *
get_transition_state(FunctionCallInfo fcinfo, CreateStateFunction create_state)
{
	AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);

	if (unlikely(PG_ARGISNULL(0)))
	{
		state = create_state(fcinfo, get_aggregate_context(fcinfo));
		state->arguments = get_option_arguments(fcinfo, FIRST_OPTION_ARGUMENT);
	}
	check_options_unchanged(state->arguments, get_option_arguments(fcinfo, FIRST_OPTION_ARGUMENT));
	return state;
}

/* The body of a transition function that takes keys. */
static pg_attribute_always_inline Datum
add_aggregate_key(FunctionCallInfo fcinfo, const FilterAggregateMethods *methods)
{
	AggregateState *state = get_transition_state(fcinfo, methods->create_state);

	if (likely(!PG_ARGISNULL(1)))
	{
		KeyHasher *hasher = &get_call_state(fcinfo, 1, ONE_KEY)->keys;
		KeyType *key_type = methods->get_key_type_field(state);
		uint64 hash = hash_key(hasher, PG_GETARG_DATUM(1), *key_type);
		KeyType new_key_type = get_key_type_after_add(hasher, *key_type);

		if (unlikely(new_key_type != *key_type))
			assign_key_type(key_type, get_aggregate_context(fcinfo), new_key_type);
		methods->add_hash(state, hash);
	}
	PG_RETURN_POINTER(state);
}

/* The batch form of add_aggregate_key(), under the rules of BatchTransitionFunction. */
extern bool try_add_aggregate_batch(FunctionCallInfo fcinfo, const FilterAggregateMethods *methods,
									const KeyVector *keys);

/* Allocates a serial function's result.  The caller writes body_size bytes at *body. */
extern bytea *allocate_partial_state(const AggregateState *state, size_t body_size, uint8 **body);

/* The body of a combine function. */
extern Datum combine_aggregate_states(FunctionCallInfo fcinfo,
									  const FilterAggregateMethods *methods);

#endif
