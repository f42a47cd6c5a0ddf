# The core without PostgreSQL: its library, for benchmarks and fuzzers, and its tests.
# CORE_CC and CORE_FLAGS choose a compiler or a sanitizer, and CORE_RUN an emulator.

CORE_CC = gcc
CORE_COMPILE = $(CORE_CC) -g -Wall $(PG_CPPFLAGS) $(PG_CFLAGS) $(CORE_CFLAGS) $(COPT) $(CORE_FLAGS)
CORE_BUILD := build/core-$(call hash_text,$(CORE_COMPILE))

CORE_OBJS = $(patsubst %.c,$(CORE_BUILD)/%.o,$(filter src/core/%,$(SOURCES)))
CORE_TEST_SOURCES := $(wildcard test/core/test_*.c)
CORE_SUPPORT_OBJS := \
	$(patsubst %.c,$(CORE_BUILD)/%.o,$(filter-out $(CORE_TEST_SOURCES),$(wildcard test/core/*.c)))
CORE_TESTS := $(patsubst %.c,$(CORE_BUILD)/%,$(wildcard test/core/test_$(or $(ONLY),*).c))

$(CORE_BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@$(CORE_COMPILE) -MMD -MP -c -o $@ $<

$(CORE_TESTS): %: %.o $(CORE_SUPPORT_OBJS) $(CORE_OBJS)
	@$(CORE_COMPILE) -o $@ $^ -lm

-include $(wildcard $(CORE_BUILD)/*/core/*.d $(CORE_BUILD)/src/core/*/*.d)

test-core: $(CORE_TESTS)
	$(if $^,,$(error no core test matches "$(ONLY)"))
	@tools/run-tap '$(CORE_RUN)' $^

# Prints the objects that a standalone program links to use the core.
core-objects: $(CORE_OBJS)
	@echo $^

.PHONY: test-core core-objects
