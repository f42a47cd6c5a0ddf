# Linters, over all code including the tests. "make format" applies clang-format.

LINT_PACKAGES = git clang-format clang-tidy shellcheck flake8 mypy python3-psycopg $(JAVA_PACKAGES)

list_files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $1))
C_FILES = $(call list_files,'*.c' '*.h' '*.cpp')
SHELL_FILES = $(shell grep -lE '^.!/(usr/bin/env ba|bin/)sh' $(call list_files))
PYTHON_FILES = $(call list_files,'*.py') tools/check-includes
JAVA_CLASSPATH = /usr/share/java/guava.jar:/usr/share/java/postgresql.jar:$(SPARK_SKETCH_JAR)
JAVA_FILES = $(filter-out $(if $(SPARK_SKETCH_JAR),,%/SparkPeer.java),$(call list_files,'*.java'))

lint:
	@tools/require $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory --keep-going \
		lint-format lint-includes lint-c lint-shell lint-python lint-java

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	@tools/check-includes src

lint-c:
	@printf '%s\n' $(call list_files,'*.c') | xargs -P "$$(nproc)" -I FILE \
		clang-tidy --quiet FILE -- -std=gnu11 -fno-caret-diagnostics \
		-D_GNU_SOURCE $(PG_CPPFLAGS) -isystem "$$($(PG_CONFIG) --includedir-server)"

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@$(DEV_PYTHON) -m flake8 --max-line-length=100 $(PYTHON_FILES)
	@$(DEV_PYTHON) -m mypy --strict --ignore-missing-imports --cache-dir=build/mypy \
		$(filter-out test/%,$(PYTHON_FILES))

lint-java:
	@for file in $(JAVA_FILES); do \
		javac -Xlint:all,-classfile,-path -Werror -cp $(JAVA_CLASSPATH) \
			-sourcepath "$$(dirname $$file)" -d build/java-lint $$file || exit; \
	done

.PHONY: lint format lint-format lint-includes lint-c lint-shell lint-python lint-java
