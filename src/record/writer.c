/* Writing a recording: one write for each frame, and nothing held back, so a kill loses no frame. */
#include "base/output_file.h"
#include "record/folder_writer.h"

#include <errno.h>

struct record_writer {
	struct encoder encoder;
	struct folder_writer *folder; /* or else the rest is in use */
	struct output_file *file;
	char *name;
	int failure;     /* errno of the write that left a cut */
	uint32_t frames; /* that were written whole */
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
	encoder_free(&writer->encoder);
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

int record_create_folder(struct record_writer **writer, const char *path, struct folder_limits limits,
                         struct error *error)
{
	*writer = mem_alloc(1, sizeof(**writer));

	int result = folder_writer_open(&(*writer)->folder, path, limits, &(*writer)->encoder, error);

	if (result < 0) {
		writer_free(*writer);
		*writer = NULL;
	}
	return result;
}

void record_set_setup(struct record_writer *writer, const struct record_setup *setup)
{
	encoder_set_setup(&writer->encoder, setup);
}

void record_follow_setup(struct record_writer *writer, const struct record_setup *setup, const struct frame *frame)
{
	const struct encoder *encoder = &writer->encoder;

	if (frame->layout != encoder->key.layout || setup->view != encoder->setup.view ||
	    setup->interval_ns != encoder->setup.interval_ns)
		record_set_setup(writer, setup);
}

static int failed(const struct record_writer *writer, struct error *error)
{
	return error_set(error, writer->failure, "cannot record to %s: %s.\n  Intervals recorded whole: %u.",
	                 writer->name, strerror(writer->failure), writer->frames);
}

static int write_encoded(struct record_writer *writer, struct error *error)
{
	writer->failure = -output_file_write(writer->file, writer->encoder.out.at, writer->encoder.out.n);
	return writer->failure ? failed(writer, error) : 0;
}

int record_write(struct record_writer *writer, const struct frame *frame, struct error *error)
{
	if (writer->folder)
		return folder_writer_write(writer->folder, frame, error);
	if (writer->failure)
		return failed(writer, error);

	int result = encoder_put_frame(&writer->encoder, frame, NULL, error) ?: write_encoded(writer, error);

	writer->frames += result == 0;
	return result;
}

static int write_end(struct record_writer *writer, struct error *error)
{
	encoder_put_end(&writer->encoder);
	if (write_encoded(writer, error) < 0)
		return -writer->failure;
	/* Network file systems report a full disk only now. */
	writer->failure = -output_file_close(writer->file);
	writer->file = NULL;
	return writer->failure ? failed(writer, error) : 0;
}

int record_finish(struct record_writer *writer, struct error *error)
{
	int result = 0;

	if (writer->folder)
		result = folder_writer_close(writer->folder, error);
	else if (writer->failure)
		result = failed(writer, error);
	else if (writer->frames)
		result = write_end(writer, error);
	writer_free(writer);
	return result;
}
