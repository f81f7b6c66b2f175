/*
 * lengthen FOLDER START {RECORDING SECONDS}...: makes a folder of recordings that begins at START, in seconds from the
 * epoch. It has so many seconds of each recording, whose intervals are repeated and given new times.
 */
#include "base/clock.h"
#include "record/record.h"

#include <stdio.h>

struct lengthening {
	struct record_writer *writer;
	uint64_t start_ns, time_ns;
	struct error error;
};

static int write_later(struct lengthening *all, const struct record_setup *setup, struct frame *frame)
{
	all->time_ns += frame->interval_ns;
	frame->time_ns = frame->boot_ns = all->time_ns;
	frame->wall_ns = all->start_ns + all->time_ns;
	frame->boot = 1;
	record_follow_setup(all->writer, setup, frame);
	return record_write(all->writer, frame, &all->error);
}

static int repeat(struct lengthening *all, const char *path, uint64_t ns)
{
	uint64_t end_ns = all->time_ns + ns;
	struct record_reader *reader;
	struct frame *frame;
	int status = record_open(&reader, path, &all->error);

	while (status == 0 && all->time_ns < end_ns) {
		status = record_read(reader, &frame, &all->error);
		if (status == 1) {
			status = write_later(all, record_setup(reader), frame);
			frame_unref(frame);
		} else if (status == 0) {
			status = record_seek(reader, 0, &all->error);
		}
	}
	record_close(reader);
	return status;
}

int main(int argc, char **argv)
{
	struct folder_limits all_of_it = { UINT64_MAX, UINT64_MAX };
	struct lengthening all = { 0 };

	if (argc < 5 || argc % 2 == 0)
		return fputs("usage: lengthen FOLDER START {RECORDING SECONDS}...\n", stderr), 2;
	all.start_ns = strtoull(argv[2], NULL, 10) * NS_PER_SECOND;

	int status = record_create_folder(&all.writer, argv[1], all_of_it, &all.error);

	for (int i = 3; i < argc && status == 0; i += 2)
		status = repeat(&all, argv[i], strtoull(argv[i + 1], NULL, 10) * NS_PER_SECOND);
	if (all.writer)
		status = record_finish(all.writer, &all.error) ?: status;
	if (status)
		fprintf(stderr, "lengthen: %s\n", all.error.text);
	return status != 0;
}
