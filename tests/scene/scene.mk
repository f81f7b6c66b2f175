# These write the recordings that tests replay. Unlike the workloads, they need the library.
RECORDING_TOOLS := $(BUILD)/scene $(BUILD)/lengthen
workloads: $(RECORDING_TOOLS)

$(RECORDING_TOOLS): $(BUILD)/%: $(BUILD)/tests/scene/%.o $(BUILD)/libgrouptop.a
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)
