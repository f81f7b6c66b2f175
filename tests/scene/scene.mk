# build/scene writes the recordings that the tests of the screen replay. Unlike the workloads, it needs the library.
workloads: $(BUILD)/scene
.SECONDARY: $(BUILD)/tests/scene/scene.o

$(BUILD)/scene: $(BUILD)/tests/scene/scene.o $(BUILD)/libgrouptop.a
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)
