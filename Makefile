PG_CONFIG ?= pg_config

# contrib's bloom index owns bloom.control and bloom.so, so this extension installs under this name.
EXTNAME = bloomfilter
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" bloom.control)

SOURCES := $(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c))
SCRIPT_PARTS := $(sort $(shell find src/sql -type f))

MODULE_big = $(EXTNAME)
OBJS = $(patsubst %.c,$(BUILD)/%.o,$(SOURCES))
SHLIB_LINK = -lm
SHLIB_EXPORTS = build/exports.txt

# PGXS's EXTENSION variable would require a top-level control file with the installed name.
MODULEDIR = extension
DATA_built = build/$(EXTNAME).control build/$(EXTNAME)--$(EXTVERSION).sql \
	$(patsubst src/sql/upgrade/%,build/$(EXTNAME)--%,$(wildcard src/sql/upgrade/*.sql))

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTNAME) --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = $(REGRESS_OPTS) --inputdir=test/isolation

PG_CPPFLAGS = -Isrc -DBLOOMFILTER_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement -fno-semantic-interposition -fno-plt
# A fused multiply-add rounds differently, and sizing must give the same bytes on every CPU.
CORE_CFLAGS = -O3 -ffp-contract=off

# Each combination of PostgreSQL and compiler flags has its own object directory.
hash_text = $(firstword $(shell printf %s '$(subst ',,$1)' | cksum))
BUILD := build/pg-$(call hash_text,$(shell $(PG_CONFIG) --version --includedir-server 2>/dev/null) \
	$(PG_CPPFLAGS) $(PG_CFLAGS) $(CORE_CFLAGS) $(COPT) $(filter-out cc gcc,$(CC)))
EXTRA_CLEAN = build

# The JIT could inline none of the kernels, and bitcode would make clang a build dependency.
override with_llvm = no

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
include $(PGXS)

# PGXS records the tools that built the server, such as gawk and GCC 14, which may be missing here.
AWK = awk
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS)) -idirafter tools/include

# PostgreSQL's own headers and macros are not written for -Wextra.
override CPPFLAGS += -isystem $(includedir_server)

# The core's assert() is enabled together with the server's Assert().
ifeq ($(findstring --enable-cassert,$(shell $(PG_CONFIG) --configure 2>/dev/null)),)
override CPPFLAGS += -DNDEBUG
endif

$(BUILD)/src/core/%.o: override CFLAGS += $(CORE_CFLAGS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJS:.o=.d)

# Rewritten when a file is added or removed, or PG_CONFIG changes: timestamps show neither.
build/inputs: FORCE
	@mkdir -p $(@D)
	@echo $(OBJS) $(SCRIPT_PARTS) | cmp -s - $@ || echo $(OBJS) $(SCRIPT_PARTS) > $@

# The server loads every library into one namespace, so export only the symbols that it looks up.
build/exports.txt: $(OBJS) build/inputs
	nm -g $(OBJS) | $(AWK) '$$2 == "T" && match($$3, /(pg_finfo_.*|Pg_magic_func|_PG_init)$$/) \
		{ name = substr($$3, RSTART); print name; if (sub(/^pg_finfo_/, "", name)) print name }' > $@

build/$(EXTNAME).control: bloom.control build/inputs
	cp $< $@

EXPAND_SCRIPT = $(AWK) -v source_directory=src/sql -f src/sql/expand.awk $< > $@

build/$(EXTNAME)--$(EXTVERSION).sql: src/sql/install.sql $(SCRIPT_PARTS) build/inputs
	$(EXPAND_SCRIPT)

build/$(EXTNAME)--%.sql: src/sql/upgrade/%.sql $(SCRIPT_PARTS) build/inputs
	$(EXPAND_SCRIPT)

.PHONY: FORCE
.DELETE_ON_ERROR:

# The targets that need no installation: demo, psql, test, bench, lint, fuzz, dist and deb.
include tools/dev.mk
