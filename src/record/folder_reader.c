#include "record/folder_reader.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

static uint64_t start_of(const struct folder_timeline *timeline, const struct folder_file *file)
{
	return since(file->label.start.timeline_ns, timeline->start_ns);
}

/* The next of the folder's own files; or NULL. Pass NULL for the first. */
static struct folder_file *own_after(const struct folder_timeline *timeline, const struct folder_file *file)
{
	const struct folder *folder = &timeline->folder;

	for (size_t i = file ? (size_t)(file - folder->files.at) + 1 : 0; i < folder->files.n; i++)
		if (folder_owns(folder, &folder->files.at[i]))
			return &folder->files.at[i];
	return NULL;
}

/* The last that starts before this time; or else the first. */
static struct folder_file *file_at(const struct folder_timeline *timeline, uint64_t time_ns)
{
	struct folder_file *file = own_after(timeline, NULL);

	for (struct folder_file *next; (next = own_after(timeline, file)) && start_of(timeline, next) < time_ns;)
		file = next;
	return file;
}

/* A recorder holds a lock on the file that it writes. */
static bool is_locked(const struct folder *folder, const struct folder_file *file)
{
	char *path = folder_file_path(folder, file);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };
	bool is_held = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	file_close(&fd);
	free(path);
	return is_held;
}

static void measure(struct folder_timeline *timeline)
{
	struct folder_file *newest = folder_newest(&timeline->folder);
	uint64_t end_ns = start_of(timeline, newest) + folder_file_duration(&timeline->folder, newest);

	timeline->duration_ns = MAX(timeline->duration_ns, end_ns);
	/* It may grow. */
	newest->duration_ns = 0;
}

bool folder_reader_look_again(struct folder_reader *reader)
{
	struct folder *folder = &reader->timeline->folder;

	folder_look(folder);
	measure(reader->timeline);
	return is_locked(folder, folder_newest(folder));
}

static int refuse_empty(const struct folder *folder, struct error *error)
{
	int failure = access(folder->path, R_OK | X_OK) ? errno : 0;

	vec_each(file, &folder->files)
		failure = failure ?: file->failure;
	if (failure)
		return error_set(error, failure, "cannot replay '%s': %s%s", folder->path, strerror(failure),
		                 failure == EACCES ? "\n  Only the user who has recorded it can read it." : "");
	if (folder->files.n)
		return error_set(error, EPROTO, "no file in '%s' holds a whole interval of its recording",
		                 folder->path);
	return error_set(error, EPROTO,
	                 "'%s' is a folder, and nothing has been recorded to it yet.\n"
	                 "  Name one recording, or fill it with --record FOLDER/.",
	                 folder->path);
}

int folder_reader_open(struct folder_reader *reader, struct file_reader *file, const char *path, struct error *error)
{
	struct folder_timeline *timeline = mem_alloc(1, sizeof(*timeline));

	*timeline = (struct folder_timeline){ .references = 1, .folder.path = folder_path_new(path) };
	*reader = (struct folder_reader){ .timeline = timeline, .file = file };
	file->is_in_folder = true;
	folder_look(&timeline->folder);
	if (!timeline->folder.id)
		return refuse_empty(&timeline->folder, error);
	timeline->start_ns = own_after(timeline, NULL)->label.start.timeline_ns;
	measure(timeline);
	return 0;
}

void folder_reader_open_again(struct folder_reader *reader, struct file_reader *file, const struct folder_reader *first)
{
	*reader = (struct folder_reader){ .timeline = first->timeline, .file = file };
	reader->timeline->references++;
	file->is_in_folder = true;
}

void folder_reader_close(struct folder_reader *reader)
{
	if (!reader->timeline || --reader->timeline->references)
		return;
	folder_clear(&reader->timeline->folder);
	free(reader->timeline->folder.path);
	free(reader->timeline);
}

static const struct folder_file *open_file(const struct folder_reader *reader)
{
	return &reader->timeline->folder.files.at[reader->next - 1];
}

/* -EBADMSG says what is left out. A file that the recorder has deleted since it was listed is passed over. */
static int open_next(struct folder_reader *reader, struct error *error)
{
	const struct folder *folder = &reader->timeline->folder;
	const struct folder_file *file = &folder->files.at[reader->next++];
	uint64_t start_ns = start_of(reader->timeline, file);
	char *path = folder_file_path(folder, file);
	int status = 0;

	if (folder_owns(folder, file) && start_ns >= reader->read_until)
		status = file_reader_open(reader->file, path, error);
	else if (file->failure)
		status = error_set(error, EBADMSG, "cannot replay '%s': %s", path, strerror(file->failure));
	else if (folder_owns(folder, file))
		status = error_set(error, EBADMSG, "'%s' is left out: its intervals come again", path);
	else
		status = error_set(error, EBADMSG,
		                   "'%s' is left out: it is damaged, or was not recorded to this folder", path);
	reader->is_open = status == 0 && reader->file->input.is_file;

	uint64_t missing_ns = reader->read_until ? since(start_ns, reader->read_until + file->label.gap_ns) : 0;

	if (reader->is_open && missing_ns)
		status = error_set(error, EBADMSG, "%.2f s of the recording are missing before '%s'",
		                   (double)missing_ns / NS_PER_SECOND, path);
	free(path);
	if (status == -ENOENT)
		reader->read_until = 0;
	return status && status != -ENOENT ? -EBADMSG : 0;
}

int folder_reader_read(struct folder_reader *reader, struct frame **frame, struct error *error)
{
	int status = 0;

	while (status == 0) {
		status = reader->is_open ? file_reader_read(reader->file, frame, error) : 0;
		/* A file is complete once the next is there, so it is looked at again before that is opened. */
		if (status || (reader->is_open && file_reader_look_again(reader->file)))
			continue;
		if (reader->next == reader->timeline->folder.files.n)
			return 0;
		status = open_next(reader, error);
	}
	if (status == 1)
		reader->read_until = (*frame)->time_ns += start_of(reader->timeline, open_file(reader));
	else if (reader->is_open)
		reader->read_until = 0;
	/* A file that the disk cannot give costs no other. */
	reader->is_open &= status == 1 || status == -EBADMSG;
	return status == 1 ? 1 : -EBADMSG;
}

struct report *folder_reader_read_total(struct folder_reader *reader, uint64_t *time_ns)
{
	struct report *report;
	struct error ignored;

	while (!(report = reader->is_open ? file_reader_read_total(reader->file, time_ns) : NULL)) {
		if (reader->is_open && file_reader_look_again(reader->file))
			continue;
		if (reader->next == reader->timeline->folder.files.n)
			return NULL;
		open_next(reader, &ignored);
	}
	reader->read_until = *time_ns += start_of(reader->timeline, open_file(reader));
	return report;
}

/* After a failure, the next read reports it. */
static bool go_to(struct folder_reader *reader, const struct folder_file *file)
{
	size_t place = (size_t)(file - reader->timeline->folder.files.at);
	struct error ignored;

	reader->read_until = 0;
	if (reader->is_open && reader->next == place + 1) {
		file_reader_look_again(reader->file);
		return true;
	}
	reader->next = place;
	open_next(reader, &ignored);
	reader->next -= !reader->is_open;
	return reader->is_open;
}

void folder_reader_seek(struct folder_reader *reader, uint64_t time_ns)
{
	const struct folder_file *file = file_at(reader->timeline, time_ns);
	uint64_t into_ns = since(time_ns, start_of(reader->timeline, file));

	if (!time_ns) {
		*reader = (struct folder_reader){ .timeline = reader->timeline, .file = reader->file };
		return;
	}
	if (!go_to(reader, file))
		return;
	if (into_ns > file_reader_duration(reader->file) && own_after(reader->timeline, file))
		reader->is_open = false;
	else
		file_reader_seek(reader->file, into_ns);
}

uint64_t folder_reader_time_before(struct folder_reader *reader, uint64_t time_ns)
{
	const struct folder *folder = &reader->timeline->folder;
	struct block last;

	for (size_t i = (size_t)(file_at(reader->timeline, time_ns) - folder->files.at) + 1; i--;) {
		uint64_t start_ns = start_of(reader->timeline, &folder->files.at[i]);

		if (go_to(reader, &folder->files.at[i]) &&
		    input_bisect(&reader->file->input, since(time_ns, start_ns), &last))
			return start_ns + last.time_ns;
	}
	return 0;
}

uint64_t folder_reader_wall_at(const struct folder_reader *reader, uint64_t time_ns)
{
	const struct folder_file *file = file_at(reader->timeline, time_ns + 1);

	return file->label.start.wall_ns + since(time_ns, start_of(reader->timeline, file));
}

/* Within a file, the time of day keeps step with the timeline. After its last interval it is taken to have gone on so.
 */
double folder_reader_time_at(const struct folder_reader *reader, double wall_ns, double expected_ns)
{
	const struct folder_timeline *timeline = reader->timeline;
	const struct folder_file *first = own_after(timeline, NULL);
	double shown = NAN, skipped = wall_ns - (double)first->label.start.wall_ns;

	for (const struct folder_file *file = first, *next; file; file = next) {
		double ns = wall_ns - (double)file->label.start.wall_ns + (double)start_of(timeline, file);

		next = own_after(timeline, file);
		if (ns < (double)start_of(timeline, file))
			continue;
		if (next && ns >= (double)start_of(timeline, next))
			skipped = (double)start_of(timeline, next);
		else if (isnan(shown) || fabs(ns - expected_ns) <= fabs(shown - expected_ns))
			shown = ns;
	}
	return isnan(shown) ? skipped : shown;
}
