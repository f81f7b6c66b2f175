/* Reading a recording, whether it is a file, a stream or a folder. */
#include "record/folder_reader.h"

#include <errno.h>
#include <sys/stat.h>

struct record_reader {
	char *path;
	struct file_reader file;
	struct folder_reader folder; /* with no timeline unless it is one */
};

bool record_is_folder_path(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 &&
	       ((*path && path[strlen(path) - 1] == '/') || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

bool record_is_folder_file_name(const char *path)
{
	return folder_file_number(basename(path));
}

static int open_path(struct record_reader **opened, const char *path, const struct record_reader *first,
                     struct error *error)
{
	struct record_reader *reader = mem_alloc(1, sizeof(*reader));
	int result = 0;

	reader->path = mem_strdup(path);
	if (first && record_is_folder(first))
		folder_reader_open_again(&reader->folder, &reader->file, &first->folder);
	else if (record_is_folder_path(path))
		result = folder_reader_open(&reader->folder, &reader->file, path, error);
	else
		result = file_reader_open(&reader->file, path, error);
	if (result < 0)
		record_close(reader);
	*opened = result < 0 ? NULL : reader;
	return result;
}

int record_open(struct record_reader **reader, const char *path, struct error *error)
{
	return open_path(reader, path, NULL, error);
}

int record_open_again(struct record_reader **reader, const struct record_reader *first, struct error *error)
{
	return open_path(reader, first->path, first, error);
}

void record_close(struct record_reader *reader)
{
	if (!reader)
		return;
	folder_reader_close(&reader->folder);
	file_reader_close(&reader->file);
	free(reader->path);
	free(reader);
}

bool record_is_folder(const struct record_reader *reader)
{
	return reader->folder.timeline;
}

int record_stream_fd(const struct record_reader *reader)
{
	return record_is_folder(reader) || reader->file.input.is_file ? -1 : reader->file.input.fd;
}

const struct record_setup *record_setup(const struct record_reader *reader)
{
	return &reader->file.setup;
}

int record_read(struct record_reader *reader, struct frame **frame, struct error *error)
{
	return record_is_folder(reader) ? folder_reader_read(&reader->folder, frame, error)
	                                : file_reader_read(&reader->file, frame, error);
}

struct report *record_read_total(struct record_reader *reader, uint64_t *time_ns)
{
	return record_is_folder(reader) ? folder_reader_read_total(&reader->folder, time_ns)
	                                : file_reader_read_total(&reader->file, time_ns);
}

int record_seek(struct record_reader *reader, uint64_t time_ns, struct error *error)
{
	if (record_stream_fd(reader) >= 0)
		return error_set(error, ESPIPE, "%s is a stream, and cannot be wound back", reader->file.input.name);
	if (record_is_folder(reader))
		folder_reader_seek(&reader->folder, time_ns);
	else
		file_reader_seek(&reader->file, time_ns);
	return 0;
}

uint64_t record_time_before(struct record_reader *reader, uint64_t time_ns)
{
	struct block last;

	if (record_is_folder(reader))
		return folder_reader_time_before(&reader->folder, time_ns);
	return input_bisect(&reader->file.input, time_ns, &last) ? last.time_ns : 0;
}

uint64_t record_duration(struct record_reader *reader)
{
	return record_is_folder(reader) ? reader->folder.timeline->duration_ns : file_reader_duration(&reader->file);
}

bool record_look_again(struct record_reader *reader)
{
	return folder_reader_look_again(&reader->folder);
}

uint64_t record_wall_at(const struct record_reader *reader, uint64_t time_ns)
{
	return folder_reader_wall_at(&reader->folder, time_ns);
}

double record_time_at(const struct record_reader *reader, double wall_ns, double expected_ns)
{
	return folder_reader_time_at(&reader->folder, wall_ns, expected_ns);
}
