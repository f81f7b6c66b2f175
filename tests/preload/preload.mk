# Libraries that tests put in LD_PRELOAD. They are never sanitized, and load into a grouptop that is.
workloads: $(patsubst tests/preload/%.c,$(BUILD)/preload/%.so,$(wildcard tests/preload/*.c))

$(BUILD)/preload/%.so: tests/preload/%.c $(wildcard tests/preload/*.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -U_FORTIFY_SOURCE -std=gnu11 $(WARNINGS) -O2 -g -fPIC -shared $(LDFLAGS) -o $@ $<
