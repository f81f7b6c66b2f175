# make lint           clang-format, clang-tidy, shellcheck and flake8 on all code; mypy outside tests/; the layers
# make check-builds   gcc and clang with warnings as errors, no optional libraries, installs from a tarball and a clone
# make check-debian   the builds, the screen and `make test` on a bare system of each of SUITES; needs root

CODE = $(shell find .ci src ui contrib tests -type f -not -path '*/__pycache__/*' | sort)
# $(call scripts,INTERPRETER): files whose first line names it
scripts = $(shell awk 'FNR == 1 && /^.!.*[\/ ]($(1))$$/ { print FILENAME } { nextfile }' $(CODE))
# The lab's kernel module and register model need Linux's and QEMU's headers, so they are formatted and no more.
TIDY_FILES = $(filter-out tests/lab/%,$(filter %.c,$(CODE)))
PYTHON_FILES = $(sort $(filter %.py,$(CODE)) $(call scripts,python3))

LINTS := lint-format lint-tidy lint-shell lint-python lint-types lint-layers
BUILD_CHECKS := check-gcc check-clang check-minimal check-installs
SUITES ?= bookworm trixie testing
.PHONY: lint check-builds check-debian $(LINTS) $(BUILD_CHECKS)
lint: $(LINTS)
check-builds: $(BUILD_CHECKS)

check-installs:
	$(PYTEST) tests/e2e/test_packaging.py -m builds

lint-format:
	@clang-format --dry-run --Werror $(filter %.c %.h,$(CODE))

lint-tidy:
	+@$(MAKE) -s $(TIDY_FILES:%=tidy/%)

tidy/%:
	@report=$$(clang-tidy --quiet $* -- -std=gnu11 \
		$(if $(filter %.bpf.c,$*),$(BPF_FLAGS),$(ALL_CPPFLAGS) -U_FORTIFY_SOURCE) 2>&1) || \
		{ echo "$$report"; false; }

lint-shell:
	@shellcheck $(call scripts,sh|bash) $(filter %.bash,$(CODE))

lint-python:
	@flake8 $(PYTHON_FILES)

# tests/harness is unannotated, and scripts may borrow its terminal.
lint-types:
	@for file in $(filter-out tests/%,$(PYTHON_FILES)); do \
		mypy --cache-dir=$(BUILD)/mypy --disallow-untyped-defs --ignore-missing-imports $$file || exit; done

lint-layers:
	@awk -f tests/layers.awk docs/architecture.md $(filter src/%.c src/%.h ui/%.c ui/%.h,$(CODE))

# cmocka 2 deprecates assertions whose successors Debian 12's cmocka does not have.
$(BUILD)/tests/unit/%.o: private ALL_CPPFLAGS += -DCMOCKA_DISABLE_DEPRECATION_WARNINGS

check-gcc check-clang: check-%:
	+$(MAKE) BUILD=$(BUILD)/$* CC=$* CFLAGS='-O2 -Werror'
	$(BUILD)/$*/grouptop --version

check-minimal:
	+$(MAKE) BUILD=$(BUILD)/minimal BPF=0 DW=0 CFLAGS='-O0 -Werror' all workloads
	BUILD=$(BUILD)/minimal $(PYTHON) -m pytest -q tests/minimal.py

# One at a time, since some tests depend on time.
check-debian:
	@failed=; for suite in $(SUITES); do tests/check-debian $$suite || failed="$$failed $$suite"; done; \
		[ -z "$$failed" ] || { echo "check-debian failed on:$$failed" >&2; false; }
