# make bench: every script here, each a ratio to a peer in the same run. All run, even after one misses a target.
BENCHES ?= $(basename $(notdir $(wildcard tests/bench/*.py)))

.PHONY: bench
bench: all workloads
	@status=0; for name in $(BENCHES); do \
		echo "== $$name"; BUILD=$(BUILD) $(PYTHON) tests/bench/$$name.py || status=1; \
	done; exit $$status
