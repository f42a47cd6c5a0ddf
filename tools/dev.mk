# Development targets. docs/development.md describes them.

export PG_CONFIG

# The other targets install PostgreSQL if it is missing.
ifeq ($(PGXS),)
all install installcheck uninstall:
	$(error cannot find PGXS through "$(PG_CONFIG)": see docs/install.md, or try "make demo")
endif
.DEFAULT_GOAL := all

# Debian's python3-* packages serve this interpreter only.
DEV_PYTHON = /usr/bin/python3 -B

JAVA_PACKAGES = default-jdk-headless libguava-java libpostgresql-jdbc-java
TEST_PACKAGES = python3-pytest python3-psycopg python3-asyncpg python3-redis \
	python3-xxhash git $(JAVA_PACKAGES)

# The comparison with Spark is skipped without this jar.
export SPARK_SKETCH_JAR := $(or $(SPARK_SKETCH_JAR),$(shell tools/find-spark-jar))

# FILE is a path, so make must not expand it.
unexport FILE
demo: export DEMO_FILE := $(value FILE)
demo:
	@tools/require $(if $(value FILE),,wamerican-insane)
	@tools/with-server tools/demo/run "$$DEMO_FILE"

psql:
	@tools/require
	@tools/with-server psql

test:
	@tools/require $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory --keep-going test-core test-regress test-isolation test-server

test-regress:
	@tools/with-server tools/installcheck ISOLATION= $(if $(ONLY),REGRESS='$(ONLY)')

test-isolation:
	@tools/with-server tools/installcheck REGRESS= $(if $(ONLY),ISOLATION='$(ONLY)')

test-server:
	@$(DEV_PYTHON) -m pytest test/server -m 'not packaging' $(if $(ONLY),-k '$(ONLY)')

test-packaging:
	@tools/require $(TEST_PACKAGES) $(DEB_PACKAGES) wamerican-insane
	@$(DEV_PYTHON) -m pytest test/server -m packaging $(if $(ONLY),-k '$(ONLY)')

VERSIONS = 14 15 16 17 18

test-versions:
	@tools/require $(TEST_PACKAGES)
	@for version in $(VERSIONS); do \
		echo "# PostgreSQL $$version"; \
		pg_config=$$(tools/find-postgres --install $$version) && \
		$(MAKE) --no-print-directory --keep-going PG_CONFIG="$$pg_config" \
			test-regress test-isolation test-server || failed="$$failed $$version"; \
	done; \
	test -z "$$failed" || { echo "Failed on PostgreSQL$$failed"; exit 1; }

# The pytest files that cover the index, named filters and batch scans, where assertions find most.
CASSERT_TESTS = test_index or test_named or test_random_plans or test_upgrade_data

test-cassert:
	@tools/require $(TEST_PACKAGES)
	@pg_config=$$(tools/find-postgres --install cassert) || exit; \
	$(MAKE) --no-print-directory --keep-going PG_CONFIG="$$pg_config" test-regress test-isolation; \
	status=$$?; \
	$(MAKE) --no-print-directory PG_CONFIG="$$pg_config" test-server ONLY='$(CASSERT_TESTS)' && \
	exit $$status

bench: export SERVER_OPTIONS ?= -c shared_buffers=2GB -c max_wal_size=8GB -c autovacuum=off
bench:
	@tools/require python3-psycopg
	@tools/with-server $(DEV_PYTHON) test/bench/run.py --only '$(ONLY)' --scale '$(or $(SCALE),1)'

# Installs the packages of all checks, so that the checks can then run concurrently.
require-all:
	@tools/require $(TEST_PACKAGES) $(LINT_PACKAGES) $(DEB_PACKAGES) wamerican-insane

.PHONY: demo psql bench require-all
.PHONY: test test-regress test-isolation test-server test-packaging test-versions test-cassert

include $(addprefix tools/,core.mk fuzz.mk lint.mk package.mk)
