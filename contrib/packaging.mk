# make install, make uninstall   below $(DESTDIR)$(PREFIX)
# make setcap GROUP=name         installs, and lets that group's members count the whole machine
# make tables [FROM=...]         Linux's event tables, into build/pmu-events; install and deb then carry them
# make dist, make deb            build/grouptop-VERSION.tar.gz, build/grouptop_VERSION_ARCH.deb

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/grouptop
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
GROUP ?= grouptop
# The program looks for them from where it is.
TABLESDIR := $(dir $(BINDIR:/=))share/grouptop/pmu-events

# Presets, rules and keymaps are compiled in; their copies are examples to start from.
DOCS := README.md $(wildcard CHANGELOG.md docs/*.md docs/*.png)
EXAMPLES := contrib/grouptop.service contrib/grafana.json contrib/emulated-hybrid.rec
KEYMAPS := $(wildcard keymaps/*)
PRESETS := $(wildcard src/metric/presets/*.ini)
RULES := $(wildcard src/finding/rules/*.ini)
DIST_FILES := Makefile $(wildcard LICENSE README.md CHANGELOG.md docs keymaps) .ci .clang-format .clang-tidy .flake8 contrib src tests ui

# $(call install_in,FOLDER,FILES) and $(call remove_from,FOLDER,FILES)
install_in = install -D -m 644 -t '$(DESTDIR)$(1)' $(2)
remove_from = rm -f $(foreach file,$(notdir $(2)),'$(DESTDIR)$(1)/$(file)')
define data_files
$(call $(1),$(MANDIR)/man1,docs/grouptop.1 docs/grouptop-get-tables.1)
$(call $(1),$(MANDIR)/man5,docs/grouptop.5)
$(call $(1),$(UNITDIR),contrib/grouptop-recorder.service)
$(call $(1),$(ZSHDIR),contrib/completion/_grouptop)
$(call $(1),$(DOCDIR),$(filter-out docs/%,$(DOCS)))
$(call $(1),$(DOCDIR)/docs,$(filter docs/%,$(DOCS)))
$(call $(1),$(DOCDIR)/examples,$(EXAMPLES))
$(call $(1),$(DOCDIR)/examples/keymaps,$(KEYMAPS))
$(call $(1),$(DOCDIR)/examples/presets,$(PRESETS))
$(call $(1),$(DOCDIR)/examples/rules,$(RULES))
endef

.PHONY: tables install uninstall setcap dist deb
tables:
	contrib/grouptop-get-tables -o $(BUILD)/pmu-events $(if $(FROM),'$(FROM)')

install: all
	install -D -m 755 $(BUILD)/grouptop '$(DESTDIR)$(BINDIR)/grouptop'
	install -m 755 contrib/grouptop-get-tables '$(DESTDIR)$(BINDIR)'
	[ ! -d $(BUILD)/pmu-events ] || contrib/grouptop-get-tables -o '$(DESTDIR)$(TABLESDIR)' $(BUILD)/pmu-events
	install -D -m 644 contrib/completion/grouptop.bash '$(DESTDIR)$(BASHDIR)/grouptop'
	install -D -m 644 LICENSE '$(DESTDIR)$(DOCDIR)/copyright'
	$(call data_files,install_in)
	sed -i 's|^ExecStart=[^ ]*|ExecStart=$(BINDIR)/grouptop|' '$(DESTDIR)$(DOCDIR)/examples/grouptop.service' \
		'$(DESTDIR)$(UNITDIR)/grouptop-recorder.service'

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/grouptop' '$(DESTDIR)$(BASHDIR)/grouptop' '$(DESTDIR)$(DOCDIR)/copyright'
	rm -f '$(DESTDIR)$(BINDIR)/grouptop-get-tables'
	rm -rf '$(DESTDIR)$(TABLESDIR)'
	[ ! -d '$(DESTDIR)$(dir $(TABLESDIR))' ] || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(dir $(TABLESDIR))'
	$(call data_files,remove_from)
	[ ! -d '$(DESTDIR)$(DOCDIR)' ] || find '$(DESTDIR)$(DOCDIR)' -depth -type d -empty -delete

# The capabilities come last: changing the group would clear them, and nobody else may run it by then.
setcap: install
	@getent group '$(GROUP)' >/dev/null || { echo "There is no group '$(GROUP)'. Make it with" \
		"'groupadd --system $(GROUP)', or name another with GROUP=." >&2; false; }
	chgrp '$(GROUP)' '$(DESTDIR)$(BINDIR)/grouptop'
	chmod 750 '$(DESTDIR)$(BINDIR)/grouptop'
	PATH="$$PATH:/usr/sbin:/sbin" setcap cap_perfmon,cap_bpf=p '$(DESTDIR)$(BINDIR)/grouptop'
	@echo "Members of '$(GROUP)' can now count every process, where kernel.perf_event_paranoid is 2 or less."

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/grouptop-$(VERSION).tar.gz --transform 's|^|grouptop-$(VERSION)/|S' --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=go-w --exclude=__pycache__ $(DIST_FILES)

deb: all
	rm -rf $(BUILD)/deb
	+$(MAKE) --old-file=all install DESTDIR=$(BUILD)/deb/debian/grouptop PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions
	contrib/make-deb $(BUILD)/deb $(VERSION) $(BUILD)
