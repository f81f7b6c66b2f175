# make test            test-unit and test-host. PYTEST_FLAGS='-k name' picks tests.
# make test-lab        the tests in QEMU guests, on the few machines that differ most. The first run builds QEMU.
# make test-matrix     the same on every machine and kernel
# make test-sanitize   test-unit and test-host again, built with ASan and UBSan in build/sanitize
# make arm64           build/arm64/grouptop and the workloads, for the lab's arm guest
# docs/testing.md has the rest.

PYTHON ?= /usr/bin/python3
PYTEST = BUILD=$(BUILD) $(PYTHON) -m pytest -q $(PYTEST_FLAGS)
HOST_TESTS = not (lab or downloads or builds $(if $(findstring -fsanitize,$(CFLAGS)),or unsanitized))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
# Any other C file in tests/unit is shared by the tests.
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
WORKLOADS := $(patsubst tests/workloads/%.c,$(BUILD)/workloads/%,$(wildcard tests/workloads/*.c))
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all -U_FORTIFY_SOURCE

.PHONY: test test-unit test-host test-lab test-matrix test-sanitize test-programs lab-programs workloads arm64 sanitize
.SECONDARY: $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/tests/%.o) $(UNIT_SUPPORT)

# $(call host_tests,FOLDERS): those that judge times have the CPUs to themselves, and then the others share them.
# PYTEST_FLAGS may pick none of one kind, for which pytest's status is 5.
host_tests = $(PYTEST) $(1) -m '$(HOST_TESTS) and not untimed'; timed=$$?; \
	$(PYTEST) tests/e2e -m '$(HOST_TESTS) and untimed' -n 4; \
	case $$timed$$? in 00 | 05 | 50) ;; *) false ;; esac

test: test-programs
	$(call host_tests,tests/unit tests/e2e)

test-programs: all workloads $(UNIT_TESTS)
workloads: $(WORKLOADS)

test-unit: $(UNIT_TESTS)
	$(PYTEST) tests/unit

test-host: all workloads
	$(call host_tests,tests/e2e)

lab-programs: all static workloads arm64

test-lab: lab-programs
	$(PYTEST) tests/e2e -m '(lab or downloads) and not matrix'

test-matrix: lab-programs
	$(PYTEST) tests/e2e -m 'lab or downloads'

# clang, since gcc's UBSan ignores log_path when ASan is linked too, and the tests look for reports there.
SANITIZE_MAKE = $(MAKE) BUILD=$(BUILD)/sanitize CC=$(CLANG) CFLAGS='$(SANITIZE)'
sanitize:
	+$(SANITIZE_MAKE) test-programs

test-sanitize:
	+$(SANITIZE_MAKE) test

arm64:
	+root=$$(tests/lab/lab sysroot) && libs=$$root/usr/lib/aarch64-linux-gnu && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$libs/pkgconfig $(MAKE) BUILD=$(BUILD)/arm64 \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" AR=aarch64-linux-gnu-ar \
		LDFLAGS="-L$$libs -L$$root/lib/aarch64-linux-gnu" all workloads

$(BUILD)/unit/%: $(BUILD)/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/libgrouptop.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS) -lcmocka

# Static, so that next to nothing runs before it has chosen its rates.
$(BUILD)/workloads/work: WORKLOAD_FLAGS = -static

# Never sanitized: tests count their system calls and faults, and unwind their stacks.
$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Isrc -std=gnu11 $(WARNINGS) -O2 -g -fno-omit-frame-pointer -pthread $(WORKLOAD_FLAGS) \
		$(LDFLAGS) -o $@ $<

# make fuzz: each target in turn. What they find is kept in build/fuzz, and the corpus grows from run to run.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_MAKE = $(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'

.PHONY: fuzz fuzzers soak soak-model soak-screen selftest demo
fuzzers:
	+$(FUZZ_MAKE) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/fuzz-%)

fuzz: $(FUZZ_TARGETS:%=fuzz-%)
fuzz-%: fuzzers
	@mkdir -p $(BUILD)/fuzz/corpus/$*
	$(if $(filter perf_data,$*),PYTHONPATH=tests $(PYTHON) -m harness.perf_data $(BUILD)/fuzz/corpus/$*)
	$(BUILD)/fuzz/fuzz-$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(BUILD)/fuzz/$*- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(FUZZ_FLAGS) $(BUILD)/fuzz/corpus/$* $(wildcard tests/fuzz/$*)

$(BUILD)/fuzz-%: tests/fuzz/%.c $(BUILD)/libgrouptop.a
	$(COMPILE) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

SOAK_SECONDS ?= 600
SOAK_SCENARIOS ?= 500
soak: soak-model soak-screen

soak-model: all workloads
	BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m model $(SOAK_SCENARIOS) $(SOAK_SEED:%=--seed %) $(SOAK_MACHINES:%=--machine %)

soak-screen: all workloads
	BUILD=$(BUILD) $(PYTHON) tests/soak.py $(SOAK_SECONDS) $(SOAK_SOURCES)

selftest: all $(BUILD)/workloads/fixed
	@PATH="$(abspath $(BUILD)):$(abspath $(BUILD))/workloads:$$PATH" contrib/selftest

demo: all $(BUILD)/workloads/fixed
	@echo 'Booting a guest with a hybrid CPU. Its PMUs are emulated, and count at fixed rates. q quits.'
	@tests/lab/lab -i -t 86400 -a $(BUILD)/grouptop -a $(BUILD)/workloads/fixed -a contrib/demo 'exec demo'

include tests/lint.mk
-include $(wildcard $(BUILD)/tests/*/*.d) tests/scene/scene.mk tests/bench/bench.mk tests/preload/preload.mk
