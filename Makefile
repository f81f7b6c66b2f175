# make              build/grouptop
# make static       build/static/grouptop, which needs no library where it runs
# make BPF=0 DW=0   without libbpf, without libdw; each is used when found, and so is libiberty (IBERTY=0)
# make man          rewrites the options in docs/grouptop.1 from their table
# Tests and benchmarks: tests/tests.mk. Installing and packages: contrib/packaging.mk.

VERSION := 0.2.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CLANG ?= clang
CFLAGS ?= -O2 -g

found = $(shell $(PKG_CONFIG) --exists $(1) && $(or $(2),true) >/dev/null && echo 1 || echo 0)
ifndef BPF
BPF := $(call found,libbpf,command -v $(CLANG))
endif
ifndef DW
DW := $(call found,libdw)
endif
ifndef IBERTY
IBERTY := $(shell $(CC) $(CPPFLAGS) -E -include libiberty/demangle.h -xc /dev/null >/dev/null 2>&1 && echo $(DW) || echo 0)
endif
PACKAGES := ncursesw libcap inih zlib libzstd json-c $(if $(filter 1,$(BPF)),libbpf) $(if $(filter 1,$(DW)),libdw)

# The user's CFLAGS and LDFLAGS come last, so they win.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
FORTIFY := $(if $(findstring FORTIFY,$(CPPFLAGS) $(CFLAGS)),,$(if $(filter -O -O1 -O2 -O3 -Os,$(CFLAGS)),-D_FORTIFY_SOURCE=2))
ALL_CPPFLAGS := -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -DHAVE_BPF=$(BPF) -DHAVE_DW=$(DW) -DHAVE_IBERTY=$(IBERTY) \
	-Isrc -I. $(FORTIFY) $(filter-out -D_XOPEN_SOURCE%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 $(WARNINGS) -fPIE -fstack-protector-strong -fstack-clash-protection $(CFLAGS)
ALL_LDFLAGS := -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
libraries = $(shell $(PKG_CONFIG) $(1) --libs $(PACKAGES)) $(if $(filter 1,$(IBERTY)),-liberty) -lpfm -lm $(LDLIBS)
ALL_LDLIBS := $(call libraries)

SOURCES := $(filter-out %.bpf.c %_static.c,$(sort $(wildcard src/*/*.c src/*/*/*.c ui/*.c ui/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/builtin.o $(BUILD)/syscall_names.o
STATIC_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard src/*/*_static.c))) $(BUILD)/static/builtin.o
# The same programs with less in them: see src/source/bpf/task_scope.bpf.h.
BPF_VARIANTS := $(BUILD)/src/source/bpf/task_counts_common.bpf.o $(BUILD)/src/source/bpf/task_counts_only.bpf.o
BUILTIN := $(sort $(wildcard keymaps/* src/metric/presets/*.ini src/finding/rules/*.ini src/output/*.css)) \
	$(if $(filter 1,$(BPF)),$(patsubst %.c,$(BUILD)/%.o,$(wildcard src/source/bpf/*.bpf.c)) $(BPF_VARIANTS))
COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS)

# With -target bpf, clang does not search the folder that holds this architecture's asm/. The C compiler knows it.
ASM_PARENT := $(patsubst %/asm/types.h,%,$(filter %/asm/types.h, \
	$(shell $(CC) $(CPPFLAGS) -M -include asm/types.h -xc /dev/null)))
# clang 20 made v3 the default, and there __sync_fetch_and_add is an instruction that Linux knows only from 5.12.
BPF_FLAGS := -target bpf -mcpu=v1 -Isrc $(addprefix -idirafter ,$(ASM_PARENT))

.PHONY: all static man clean FORCE
all: $(BUILD)/grouptop
static: $(BUILD)/static/grouptop

$(BUILD)/grouptop: $(BUILD)/src/cli/main.o $(BUILD)/libgrouptop.a
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

# What STATIC_OBJECTS define is not taken from the archives. glibc has the linker warn of each call that would load a
# shared object, so a warning is an error. zlib comes first, since libelf.a may have a crc32 too.
$(BUILD)/static/grouptop: $(BUILD)/src/cli/main.o $(STATIC_OBJECTS) $(BUILD)/libgrouptop.a
	$(CC) $(ALL_CFLAGS) -static-pie -Wl,--strip-debug,--fatal-warnings,--wrap=getpwnam,--wrap=getpwuid,--wrap=dlopen \
		$(filter-out -pie,$(ALL_LDFLAGS)) -o $@ $^ -Wl,--start-group -lz $(call libraries,--static) -Wl,--end-group

# For a server with no terminfo: compiled descriptions, in the form that TERMINFO_DIRS takes.
TERMINALS := linux screen screen-256color tmux tmux-256color vt100 vt220 xterm xterm-256color
$(BUILD)/static/terminfo/%:
	@mkdir -p $(@D)
	description=$$(infocmp -0 -q -x -Q2 $*) && printf %s "$$description" >$@

# Everything but main, for the unit tests and fuzzers too.
$(BUILD)/libgrouptop.a: $(filter-out %/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

COMPILE_BPF = $(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra -Werror -MMD -MP
$(BUILD)/%.bpf.o: %.bpf.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE_BPF) -c -o $@ $<

$(BPF_VARIANTS): src/source/bpf/task_counts.bpf.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE_BPF) -DCOMMON_CASE $(if $(findstring _only,$(@F)),-DCOUNTS_ONLY) -c -o $@ $<

$(BUILD)/static/builtin.o: $(TERMINALS:%=$(BUILD)/static/terminfo/%)
$(BUILD)/builtin.o $(BUILD)/static/builtin.o: contrib/embed $(BUILTIN) $(BUILD)/flags
	contrib/embed $(BUILTIN) $(filter $(@D)/terminfo/%,$^) >$(@:.o=.c)
	$(COMPILE) -c -o $@ $(@:.o=.c)

$(BUILD)/syscall_names.o: contrib/name-syscalls src/machine/syscalls.h $(BUILD)/flags
	echo '#include <asm/unistd.h>' | $(COMPILE) -dM -E - | contrib/name-syscalls >$(BUILD)/syscall_names.c
	$(COMPILE) -c -o $@ $(BUILD)/syscall_names.c

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(ALL_LDFLAGS) $(ALL_LDLIBS) $(CLANG) $(BPF_FLAGS)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

man: $(BUILD)/grouptop
	{ sed '/^\.SH OPTIONS$$/q' docs/grouptop.1 && $< --help=man && sed -n '/^\.SH EVENTS$$/,$$p' docs/grouptop.1; } \
		>$(BUILD)/grouptop.1
	cp $(BUILD)/grouptop.1 docs/grouptop.1

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(STATIC_OBJECTS:.o=.d) $(wildcard $(BUILD)/src/source/bpf/*.bpf.d)
-include tests/tests.mk contrib/packaging.mk
