/* Writing a recording: one write for each frame, and nothing held back, so a kill loses no frame. */
#include "base/output_file.h"
#include "record/block.h"
#include "record/description.h"
#include "record/payload.h"
#include "record/total.h"

#include <errno.h>

/* Damage to a key frame loses this many intervals; damage to any other loses one. */
#define FRAMES_PER_KEY 16

struct record_writer {
	struct output_file *file;
	char *name;
	int failure; /* errno of the write that left a cut */
	uint64_t size, time_ns;
	uint32_t frames;
	struct record_setup setup;
	bool setup_changed;
	struct key_frame key;
	struct block key_block;
	uint64_t key_offset;
	uint32_t description; /* a hash of the last key frame's */
	bytes payload, total, out;
};

static int open_output(struct record_writer *writer, const char *path, bool overwrite, struct error *error)
{
	int failure = -output_file_open(&writer->file, path,
	                                OUTPUT_PRIVATE | OUTPUT_IS_DATA | (overwrite ? 0 : OUTPUT_IS_NEW));

	writer->name = strcmp(path, "-") == 0 ? mem_strdup("standard output") : mem_printf("'%s'", path);
	if (failure == EEXIST)
		return error_set(error, EEXIST, "%s exists already.\n  Choose another name, or add --overwrite.",
		                 writer->name);
	if (failure)
		return error_set(error, failure, "cannot record to %s: %s", writer->name,
		                 output_file_strerror(-failure));
	if (output_file_is_terminal(writer->file))
		return error_set(error, EINVAL,
		                 "a recording is binary, and %s is a terminal.\n  Name a file, or use a pipe.",
		                 writer->name);
	return 0;
}

static void writer_free(struct record_writer *writer)
{
	output_file_close(writer->file);
	record_setup_free(&writer->setup);
	key_frame_free(&writer->key);
	vec_free(&writer->payload);
	vec_free(&writer->total);
	vec_free(&writer->out);
	free(writer->name);
	free(writer);
}

int record_create(struct record_writer **writer, const char *path, bool overwrite, struct error *error)
{
	*writer = mem_alloc(1, sizeof(**writer));

	int result = open_output(*writer, path, overwrite, error);

	if (result < 0) {
		writer_free(*writer);
		*writer = NULL;
	}
	return result;
}

void record_set_setup(struct record_writer *writer, const struct record_setup *setup)
{
	record_setup_free(&writer->setup);
	writer->setup = (struct record_setup){ .view = setup->view,
		                               .interval_ns = setup->interval_ns,
		                               .command_line = mem_strdup(setup->command_line) };
	metric_defs_extend(&writer->setup.metrics, &setup->metrics);
	writer->setup_changed = true;
}

void record_follow_setup(struct record_writer *writer, const struct record_setup *setup, const struct frame *frame)
{
	if (frame->layout != writer->key.layout || setup->view != writer->setup.view ||
	    setup->interval_ns != writer->setup.interval_ns)
		record_set_setup(writer, setup);
}

static int failed(const struct record_writer *writer, struct error *error)
{
	return error_set(error, writer->failure, "cannot record to %s: %s.\n  Intervals recorded whole: %u.",
	                 writer->name, strerror(writer->failure), writer->frames);
}

static int write_block(struct record_writer *writer, struct block *block, struct error *error)
{
	writer->out.n = 0;
	if (!writer->size)
		preamble_put(&writer->out);
	block_put(&writer->out, block, &writer->payload, &writer->total);
	writer->failure = -output_file_write(writer->file, writer->out.at, writer->out.n);
	writer->size += writer->out.n;
	return writer->failure ? failed(writer, error) : 0;
}

int record_write(struct record_writer *writer, const struct frame *frame, struct error *error)
{
	bool is_key = frame->layout != writer->key.layout || writer->setup_changed ||
	              writer->frames - writer->key_block.number >= FRAMES_PER_KEY;
	struct block block = { .kind = is_key ? BLOCK_KEY : BLOCK_DELTA,
		               .number = writer->frames,
		               .time_ns = frame->time_ns };
	uint64_t offset = MAX(writer->size, PREAMBLE_SIZE);

	if (writer->failure)
		return failed(writer, error);
	writer->payload.n = writer->total.n = 0;
	payload_put(&writer->payload, frame, is_key ? &writer->setup : NULL, &writer->key);
	if (writer->payload.n > BLOCK_PLAIN_MAX ||
	    !payload_fits(frame->layout, frame->slices.n + frame->tasks.n + frame->cgroups.n + frame->cpus.n)) {
		key_frame_free(&writer->key);
		return error_set(error, EFBIG,
		                 "an interval with %zu threads and %zu members is too large for a recording.\n"
		                 "  Narrow the scope, or count fewer events%s.",
		                 frame->tasks.n, frame->layout->members.n,
		                 frame->profiles.n ? ", or shorten the interval of a profile" : "");
	}
	if (is_key)
		writer->description = (uint32_t)description_hash(frame->layout, &writer->setup);
	total_put(&writer->total, frame, writer->description);
	if (!is_key) {
		block.key_distance = (uint32_t)(offset - writer->key_offset);
		block.key_checksum = writer->key_block.checksum;
	}
	if (write_block(writer, &block, error) < 0)
		return -writer->failure;
	if (is_key) {
		writer->key_block = block;
		writer->key_offset = offset;
		writer->setup_changed = false;
	}
	writer->frames++;
	writer->time_ns = frame->time_ns;
	return 0;
}

static int write_end(struct record_writer *writer, struct error *error)
{
	struct block end = { .kind = BLOCK_END, .number = writer->frames, .time_ns = writer->time_ns };

	writer->payload.n = writer->total.n = 0;
	if (write_block(writer, &end, error) < 0)
		return -writer->failure;
	/* Network file systems report a full disk only now. */
	writer->failure = -output_file_close(writer->file);
	writer->file = NULL;
	return writer->failure ? failed(writer, error) : 0;
}

int record_finish(struct record_writer *writer, struct error *error)
{
	int result = 0;

	if (writer->failure)
		result = failed(writer, error);
	else if (writer->frames)
		result = write_end(writer, error);
	writer_free(writer);
	return result;
}
