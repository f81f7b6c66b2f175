/* Recordings: frames in a file, a stream or a folder of files. docs/recording.md has the format. */
#pragma once

#include "metric/metric.h"

/* How the run was set up, beside what the layout says. Written before the first frame, and after each change. */
struct record_setup {
	enum view view;
	uint64_t interval_ns;
	metric_defs metrics;
	char *command_line;    /* the recorder's; or NULL */
	uint64_t origin_ticks; /* as the scope has it; only a folder needs it */
};

void record_setup_free(struct record_setup *setup);

/* Whether it ends in a slash, or is a folder already. */
bool record_is_folder_path(const char *path);
/* Whether its last part is named as the files in such a folder are. */
bool record_is_folder_file_name(const char *path);

struct record_writer;

/* What a folder keeps. */
struct folder_limits {
	uint64_t ns, bytes;
};

/* "-" is stdout. An existing regular file is refused unless `overwrite`. */
int record_create(struct record_writer **writer, const char *path, bool overwrite, struct error *error);
/* For a live run. Makes the folder if need be; -EBUSY if another recorder has it. */
int record_create_folder(struct record_writer **writer, const char *path, struct folder_limits limits,
                         struct error *error);
/* Takes effect with the next frame. Copies it. */
void record_set_setup(struct record_writer *writer, const struct record_setup *setup);
/* The same for a frame from another recording, whose formulas change only with its layout. */
void record_follow_setup(struct record_writer *writer, const struct record_setup *setup, const struct frame *frame);
/*
 * The frame is in the file when this returns. Its layout goes before it where that is new. A failure is final, but for
 * a folder's -EAGAIN: this frame is lost, and the next may be written.
 */
int record_write(struct record_writer *writer, const struct frame *frame, struct error *error);
/* Frees the writer, whatever it returns. */
int record_finish(struct record_writer *writer, struct error *error);

struct record_reader;

/* "-" is stdin. Does not wait for a stream's first bytes. */
int record_open(struct record_reader **reader, const char *path, struct error *error);
/* A second reader of the same file or folder, which has the same times. */
int record_open_again(struct record_reader **reader, const struct record_reader *first, struct error *error);
bool record_is_folder(const struct record_reader *reader);
/* What to poll for a stream; -1 for a file or a folder, which is always ready and can seek. */
int record_stream_fd(const struct record_reader *reader);
/*
 * 1 with a new frame; 0 at a clean end; -EAGAIN when a stream has no whole frame yet (it never blocks); -EBADMSG for
 * damage or a cut, described in `error`, after which reading may go on; any other negative errno is final.
 */
int record_read(struct record_reader *reader, struct frame **frame, struct error *error);
/*
 * Not for streams, and far quicker: the next interval's total row, with no metrics, and its time_ns. It passes over
 * damage in silence, and is NULL at the end. Seek before the next record_read.
 */
struct report *record_read_total(struct record_reader *reader, uint64_t *time_ns);
/* The set-up in force at the frame last read. */
const struct record_setup *record_setup(const struct record_reader *reader);
/* Not for streams. The next frame read is the first whose time_ns is at least this, or else the last. */
int record_seek(struct record_reader *reader, uint64_t time_ns, struct error *error);
/* Not for streams. The time_ns of the last frame before this time; or 0. Seek before the next read. */
uint64_t record_time_before(struct record_reader *reader, uint64_t time_ns);
/* The time_ns of the last frame; 0 for a stream. */
uint64_t record_duration(struct record_reader *reader);
void record_close(struct record_reader *reader);

/* The rest is for folders only. Takes in what has been recorded since, and returns whether a recorder is writing. */
bool record_look_again(struct record_reader *reader);
/* The time of day, from the epoch, at a time of the recording. */
uint64_t record_wall_at(const struct record_reader *reader, uint64_t time_ns);
/* The other way round; perhaps outside the recording. If the clock showed it twice, the nearer to what is expected. */
double record_time_at(const struct record_reader *reader, double wall_ns, double expected_ns);
