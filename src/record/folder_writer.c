#include "record/folder_writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "frame/breakdown_trim.h"
#include "frame/short_lived.h"
#include "record/folder_space.h"
#include "record/task_starts.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)

#define FILE_NS_MAX NS_PER_HOUR
#define FILES_LEAST 16                      /* in a full folder, which so loses a small part at a time */
#define CLOCK_STEP_NS NS_PER_SECOND         /* clocks that part by less are still in step */
#define GAP_MAX_NS (NS_PER_HOUR * 24 * 365) /* between two boots; any more is a clock that was wrong */

struct folder_writer {
	struct folder_space space;
	struct encoder *encoder;
	struct task_starts starts;
	int fd;                  /* of the file that is being written; or -1 */
	struct file_label label; /* of that, or of the newest */
	struct folder_time end;  /* of the last interval in the folder; zeroed if it has none */
	uint64_t run_end_ns;     /* the same in the time of this run; 0 until it has recorded one */
	uint64_t lost;           /* intervals */
	bool is_failing;
	struct error failure; /* why the last of those was lost */
};

int folder_writer_open(struct folder_writer **opened, const char *path, struct folder_limits limits,
                       struct encoder *encoder, struct error *error)
{
	struct folder_writer *writer = mem_alloc(1, sizeof(*writer));
	int status = folder_space_open(&writer->space, path, limits, error);
	struct folder_file *newest = folder_newest(&writer->space.folder);

	writer->encoder = encoder;
	writer->fd = -1;
	if (newest) {
		writer->label = newest->label;
		writer->end =
			folder_time_after(newest->label.start, folder_file_duration(&writer->space.folder, newest));
	}
	if (status)
		folder_writer_close(writer, error);
	*opened = status ? NULL : writer;
	return status;
}

/*
 * When the frame's interval began. Within a boot the time since that boot gives the gap, whatever was done to the time
 * of day. Across boots there is only the time of day.
 */
static struct folder_time place_on_timeline(const struct folder_writer *writer, const struct frame *frame)
{
	struct folder_time start = { writer->end.timeline_ns, since(frame->wall_ns, frame->interval_ns), frame->boot,
		                     since(frame->boot_ns, frame->interval_ns) };
	uint64_t gap_ns = since(start.boot_ns, writer->end.boot_ns);
	bool follows_last = writer->run_end_ns && since(frame->time_ns, frame->interval_ns) <= writer->run_end_ns;

	if (!writer->label.folder || (follows_last && gap_ns < CLOCK_STEP_NS))
		return start;
	if (start.boot != writer->end.boot)
		gap_ns = MAX(MIN(since(start.wall_ns, writer->end.wall_ns), GAP_MAX_NS), start.boot_ns);
	start.timeline_ns += MAX(gap_ns, 1);
	return start;
}

/* By how much the time of day is ahead of where the newest file's start would have it. */
static int64_t clock_step(const struct folder_writer *writer, struct folder_time now)
{
	const struct folder_time *start = &writer->label.start;

	return (int64_t)(now.wall_ns - start->wall_ns - (now.timeline_ns - start->timeline_ns));
}

static bool was_clock_set(const struct folder_writer *writer, struct folder_time now)
{
	return writer->label.folder && (uint64_t)llabs(clock_step(writer, now)) >= CLOCK_STEP_NS;
}

/* To be freed. */
static char *duration_text(uint64_t ns)
{
	if (ns >= 2 * NS_PER_HOUR)
		return mem_printf("%.1f h", (double)ns / NS_PER_HOUR);
	if (ns >= 2 * NS_PER_MINUTE)
		return mem_printf("%.0f min", (double)ns / NS_PER_MINUTE);
	return mem_printf("%.1f s", (double)ns / NS_PER_SECOND);
}

static const char *cause_of_gap(const struct folder_writer *writer, struct folder_time start)
{
	if (start.boot != writer->end.boot)
		return "the machine was restarted";
	if (writer->is_failing)
		return writer->failure.text;
	return writer->run_end_ns ? "the machine was suspended, or counting had stopped"
	                          : "the recorder was not running";
}

static void tell_what_came_before(const struct folder_writer *writer, struct folder_time start, struct frame *frame)
{
	uint64_t gap_ns = start.timeline_ns - writer->end.timeline_ns;
	int64_t step_ns = clock_step(writer, start);
	char *gap = duration_text(gap_ns), *step = duration_text((uint64_t)llabs(step_ns));
	const char *cause = cause_of_gap(writer, start);

	if (gap_ns)
		notices_add(&frame->notices, NOTICE_INFO, "nothing was recorded for %s before this interval: %.*s", gap,
		            (int)strcspn(cause, "\n"), cause);
	if (was_clock_set(writer, start))
		notices_add(&frame->notices, NOTICE_INFO, "the clock was set %s by %s",
		            step_ns < 0 ? "back" : "forward", step);
	free(gap);
	free(step);
}

/* Somebody may have deleted it, or renamed it to keep it. */
static bool has_its_name(const struct folder_writer *writer)
{
	char *name = folder_file_name(&writer->label), *path = mem_printf("%s%s", writer->space.folder.path, name);
	struct stat named, held;
	bool is_same = lstat(path, &named) == 0 && fstat(writer->fd, &held) == 0 && named.st_dev == held.st_dev &&
	               named.st_ino == held.st_ino;

	free(path);
	free(name);
	return is_same;
}

/* Somebody may have emptied it. */
static bool is_as_written(const struct folder_writer *writer)
{
	struct stat status;

	return fstat(writer->fd, &status) == 0 && (uint64_t)status.st_size == writer->encoder->size;
}

static bool takes_more(const struct folder_writer *writer, struct folder_time start)
{
	const struct folder_limits *limits = &writer->space.limits;

	if (start.timeline_ns != writer->end.timeline_ns || was_clock_set(writer, start))
		return false;
	if (start.timeline_ns - writer->label.start.timeline_ns >= MIN(FILE_NS_MAX, limits->ns / FILES_LEAST))
		return false;
	return writer->encoder->size < limits->bytes / FILES_LEAST && has_its_name(writer) && is_as_written(writer);
}

static int append(struct folder_writer *writer)
{
	const struct encoder *encoder = writer->encoder;

	return folder_space_append(&writer->space, writer->fd, encoder->size - encoder->out.n, &encoder->out);
}

/* In a folder, a file that lacks its end mark has lost nothing. */
static void end_file(struct folder_writer *writer)
{
	if (writer->fd >= 0 && is_as_written(writer)) {
		encoder_put_end(writer->encoder);
		append(writer);
	}
	file_close(&writer->fd);
}

static struct file_label label_next_file(const struct folder_writer *writer, struct folder_time start)
{
	const struct folder *folder = &writer->space.folder;
	const struct file_label *last = &writer->label;
	uint64_t highest = folder->files.n ? folder->files.at[folder->files.n - 1].number : 0;
	bool is_same_boot = last->folder && last->start.boot == start.boot;

	return (struct file_label){
		.folder = last->folder ?: hash_bytes(&start, sizeof(start)) | 1,
		.number = MAX(highest, last->number) + 1,
		.start = start,
		.origin_ticks = is_same_boot ? last->origin_ticks : writer->encoder->setup.origin_ticks,
		.gap_ns = start.timeline_ns - writer->end.timeline_ns,
	};
}

static int encode(struct folder_writer *writer, const struct frame *frame, struct folder_time start,
                  const struct file_label *label, struct error *error)
{
	uint64_t run_origin = writer->encoder->setup.origin_ticks;
	struct frame *kept = frame_fold(frame);

	frame_trim_breakdowns(kept);
	task_starts_shift(&writer->starts, &kept, run_origin, label->origin_ticks);
	kept->time_ns = start.timeline_ns - label->start.timeline_ns + frame->interval_ns;
	tell_what_came_before(writer, start, kept);

	int status = encoder_put_frame(writer->encoder, kept, label, error);

	frame_unref(kept);
	return status;
}

static int write_interval(struct folder_writer *writer, const struct frame *frame, struct folder_time start,
                          struct error *error)
{
	bool begins_file = writer->fd < 0;
	int status = begins_file ? folder_space_review(&writer->space) : 0;
	struct file_label label = begins_file ? label_next_file(writer, start) : writer->label;

	if (begins_file)
		encoder_restart(writer->encoder);
	if (!status && encode(writer, frame, start, &label, error) < 0)
		return -EFBIG;
	if (!status) {
		writer->space.folder.id = label.folder;
		folder_space_make_room(&writer->space, writer->encoder->out.n,
		                       folder_time_after(start, frame->interval_ns), label.number);
		status = begins_file ? folder_space_add_file(&writer->space, &label, &writer->encoder->out)
		                     : append(writer);
	}
	if (status < 0) {
		file_close(&writer->fd);
		return error_set(error, -status, "cannot record to '%s': %s", writer->space.folder.path,
		                 status == -EBUSY ? "another grouptop is recording to it" : strerror(-status));
	}
	writer->fd = begins_file ? status : writer->fd;
	writer->label = label;
	return 0;
}

int folder_writer_write(struct folder_writer *writer, const struct frame *frame, struct error *error)
{
	struct folder_time start = place_on_timeline(writer, frame);

	if (writer->fd >= 0 && !takes_more(writer, start))
		end_file(writer);
	writer->is_failing = write_interval(writer, frame, start, error) < 0;
	if (writer->is_failing) {
		writer->failure = *error;
		writer->lost++;
		return -EAGAIN;
	}
	writer->end = folder_time_after(start, frame->interval_ns);
	writer->run_end_ns = frame->time_ns;
	return 0;
}

int folder_writer_close(struct folder_writer *writer, struct error *error)
{
	int status = writer->lost ? error_set(error, EIO, "%s\n  Intervals that were not recorded: %" PRIu64 ".",
	                                      writer->failure.text, writer->lost)
	                          : 0;

	end_file(writer);
	folder_space_close(&writer->space);
	task_starts_free(&writer->starts);
	free(writer);
	return status;
}
