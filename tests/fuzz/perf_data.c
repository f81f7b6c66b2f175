/* perf's files. What they are turned into must replay with no damage. tests/harness/perf_data.py makes the seeds. */
#include "perfdata/import.h"
#include "profile/profiler.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void replay(const char *path)
{
	struct profiler *profiler = profiler_new(&(metric_defs){ 0 }, false);
	struct record_reader *reader;
	struct frame *frame;
	struct error error;
	int status = record_open(&reader, path, &error);

	while (status >= 0 && (status = record_read(reader, &frame, &error)) > 0) {
		bool is_sound = profiler_load(profiler, frame, frame->profiles.at, NULL);

		assert(is_sound);
		report_free(report_build(frame, &(metrics){ 0 }, &(struct query){ .view = VIEW_THREAD }));
		frame_unref(frame);
	}
	assert(status == 0);
	profiler_tick(profiler, AGEING_KEEP);

	struct profile_snapshot snapshot = profiler_snapshot(profiler, true);

	profile_snapshot_free(&snapshot);
	profiler_close(profiler);
	record_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int in = memfd_create("perf.data", 0), out = memfd_create("recording", 0);
	char *from = mem_printf("/proc/self/fd/%d", in), *to = mem_printf("/proc/self/fd/%d", out);
	struct record_writer *writer;
	notices damage = { 0 };
	struct error error;

	if (write(in, data, size) != (ssize_t)size || record_create(&writer, to, true, &error) < 0)
		abort();

	int status = perf_data_import(from, writer, 0, &damage, &error);

	if (record_finish(writer, &error) == 0 && status == 0)
		replay(to);
	notices_free(&damage);
	free(from);
	free(to);
	close(in);
	close(out);
	return 0;
}
