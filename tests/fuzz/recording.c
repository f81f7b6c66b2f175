/*
 * Recordings. An input that starts like one is read as a file. No mutation gets past the checksums that way, so any
 * other input is taken as what lies behind them: two bytes of length, a key frame's payload, and another frame's.
 */
#include "output/prometheus.h"
#include "record/block.h"
#include "record/payload.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever the reader lets through must be safe to show. Frees the frame. */
static void show(struct frame *frame, const struct record_setup *setup)
{
	struct prometheus *exporter = prometheus_new();
	metrics bound = { 0 };
	struct error error;

	metrics_bind(&bound, &setup->metrics, frame->layout, true, &error);
	for (enum view view = VIEW_PROCESS; view < VIEW_SYMBOL; view++) {
		struct report *report = report_build(frame, &bound, &(struct query){ .view = view, .fold = view % 2 });

		prometheus_add(exporter, report);
		report_free(report);
	}
	prometheus_free(exporter);
	metrics_free(&bound);
	frame_unref(frame);
}

static void read_all(struct record_reader *reader)
{
	struct frame *frame;
	struct error error;
	int result;

	while ((result = record_read(reader, &frame, &error)) > 0 || result == -EBADMSG)
		if (result > 0)
			show(frame, record_setup(reader));
}

static void read_as_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", 0);
	char *path = mem_printf("/proc/self/fd/%d", fd);
	struct record_reader *reader;
	struct error error;

	if (write(fd, data, size) == (ssize_t)size && record_open(&reader, path, &error) == 0) {
		read_all(reader);
		record_seek(reader, record_duration(reader) / 2, &error);
		read_all(reader);
		record_close(reader);
	}
	free(path);
	close(fd);
}

/* What was accepted can be written, and then read again. */
static void check_round_trip(const struct frame *frame, const struct record_setup *setup)
{
	struct key_frame written = { 0 }, read = { 0 };
	struct record_setup setup_again = { 0 };
	bytes first = { 0 }, second = { 0 };

	payload_put(&first, frame, setup, &written);

	struct frame *again = payload_get(&first, &setup_again, &read);

	assert(again);
	payload_put(&second, again, &setup_again, &written);
	assert(first.n == second.n && memcmp(first.at, second.at, first.n) == 0);
	frame_unref(again);
	metric_defs_free(&setup_again.metrics);
	key_frame_free(&written);
	key_frame_free(&read);
	vec_free(&first);
	vec_free(&second);
}

static void read_as_payloads(const uint8_t *data, size_t size)
{
	size_t key_size = MIN(wire_load(data, 2), size - 2);
	const bytes payloads[] = { { (uint8_t *)data + 2, key_size, 0 },
		                   { (uint8_t *)data + 2 + key_size, size - 2 - key_size, 0 } };
	struct record_setup setup = { 0 };
	struct key_frame key = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(payloads); i++) {
		struct frame *frame = payload_get(&payloads[i], i ? NULL : &setup, &key);

		if (!frame)
			break;
		check_round_trip(frame, &setup);
		show(frame, &setup);
	}
	metric_defs_free(&setup.metrics);
	key_frame_free(&key);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2 || memcmp(data, record_magic, 2) == 0)
		read_as_file(data, size);
	else
		read_as_payloads(data, size);
	return 0;
}
