#include "monitor/excerpt.h"

#include "base/clock.h"
#include "frame/check.h"
#include "frame/sum.h"
#include "monitor/narrow.h"
#include "monitor/time_spec.h"
#include "table/number.h"

#include <errno.h>
#include <math.h>

#define CLOCK_PRECISION_NS NS_PER_MS /* far finer than times are typed, and than an interval */

static bool is_file(const struct excerpt *excerpt)
{
	return record_stream_fd(excerpt->reader) < 0;
}

static uint64_t start_by_clock(const struct frame *frame)
{
	return since(frame->wall_ns, frame->time_ns);
}

/* That of the frame at a time in a file; or 0. */
static uint64_t start_by_clock_at(struct excerpt *excerpt, uint64_t time_ns)
{
	struct frame *frame;
	struct error ignored;
	int status = record_seek(excerpt->reader, time_ns, &ignored);

	while (status >= 0 && (status = record_read(excerpt->reader, &frame, &ignored)) == -EBADMSG)
		status = 0;
	if (status != 1)
		return 0;

	uint64_t start = start_by_clock(frame);

	frame_unref(frame);
	return start;
}

/* The end of an interval is that interval's, and not the next one's. */
uint64_t excerpt_wall_at(struct excerpt *excerpt, uint64_t time_ns)
{
	if (record_is_folder(excerpt->reader))
		return record_wall_at(excerpt->reader, time_ns);

	uint64_t start = start_by_clock_at(excerpt, since(time_ns, 1));

	return start ? start + time_ns : 0;
}

/* A time of the run, and the time of day at which the run would have begun by the clock as it stood then. */
struct clock_probe {
	uint64_t time_ns;
	double start;
};

static struct clock_probe probe_clock(struct excerpt *excerpt, uint64_t time_ns, struct run_span run)
{
	return (struct clock_probe){ time_ns, (double)(start_by_clock_at(excerpt, time_ns) ?: run.wall_ns) };
}

/* The text is read by the clock as it stood at run.near_ns. */
static double find_time_in_folder(const struct excerpt *excerpt, const char *text, struct run_span run)
{
	uint64_t within_ns = (uint64_t)fmin(fmax(run.near_ns, 0), (double)run.end_ns);

	run.is_folder = true;
	run.wall_ns = since(record_wall_at(excerpt->reader, within_ns), within_ns);

	struct time_spec spec = time_spec_parse(text, run);

	return spec.is_clock && !isnan(spec.ns)
	               ? record_time_at(excerpt->reader, spec.ns + (double)run.wall_ns, spec.ns)
	               : spec.ns;
}

/*
 * The time of day may have been set, and goes on while the machine sleeps or --control has counting disabled. So this
 * bisects until it has a stretch through which the two clocks went together, or the point at which they parted.
 */
double excerpt_find_time(struct excerpt *excerpt, const char *text, struct run_span run)
{
	if (record_is_folder(excerpt->reader))
		return find_time_in_folder(excerpt, text, run);
	run = (struct run_span){ .wall_ns = run.wall_ns, .end_ns = run.end_ns };

	struct time_spec spec = time_spec_parse(text, run);

	if (!spec.is_clock || !is_file(excerpt))
		return spec.ns;

	double wall_ns = spec.ns + (double)run.wall_ns;
	uint64_t last_ns = since(record_duration(excerpt->reader), 1);
	struct clock_probe low = probe_clock(excerpt, 0, run), high = probe_clock(excerpt, last_ns, run);

	while (fabs(high.start - low.start) > CLOCK_PRECISION_NS && high.time_ns - low.time_ns > CLOCK_PRECISION_NS) {
		struct clock_probe middle = probe_clock(excerpt, low.time_ns + (high.time_ns - low.time_ns) / 2, run);

		if (middle.start + (double)middle.time_ns <= wall_ns)
			low = middle;
		else
			high = middle;
	}
	return high.time_ns < last_ns ? fmin(wall_ns - low.start, (double)high.time_ns) : wall_ns - low.start;
}

static int find_range(struct excerpt *excerpt, uint64_t wall_ns, struct error *error)
{
	const struct settings *settings = excerpt->settings;
	uint64_t end_ns = record_duration(excerpt->reader);
	struct run_span run = { .wall_ns = wall_ns, .end_ns = end_ns, .near_ns = (double)end_ns };
	double from = settings->replay.from ? excerpt_find_time(excerpt, settings->replay.from, run) : 0;

	run.is_after_near = settings->replay.from;
	run.near_ns = run.is_after_near ? fmin(from, (double)end_ns) : (double)end_ns;

	double to = settings->replay.to ? excerpt_find_time(excerpt, settings->replay.to, run) : INFINITY;

	excerpt->has_range = true;
	excerpt->range =
		(struct time_range){ (uint64_t)fmin(fmax(from, 0), 0x1p63), (uint64_t)fmin(fmax(to, 0), 0x1p63) };
	if (to < 0 || (run.end_ns && from >= (double)run.end_ns))
		return error_set(error, EINVAL, "%s %.40s is %s the recording, which starts at %s%s%s",
		                 to < 0 ? "--to" : "--from", to < 0 ? settings->replay.to : settings->replay.from,
		                 to < 0 ? "before" : "after", number_date(wall_ns).text,
		                 run.end_ns ? " and lasts " : "", run.end_ns ? number_clock(run.end_ns).text : "");
	return from < to ? 0 : error_set(error, EINVAL, "--to must be later than --from");
}

int excerpt_open(struct excerpt *excerpt, const char *path, const struct settings *settings, struct error *error)
{
	*excerpt = (struct excerpt){ .path = path,
		                     .settings = settings,
		                     .range.to_ns = UINT64_MAX,
		                     .has_range = !settings->replay.from && !settings->replay.to,
		                     .step_ns = settings->interval_given ? settings->interval_ns : 0,
		                     .wants_profiles = settings->needs.is_interactive || settings->profile.kind ||
		                                       settings_stores_profile(settings) };

	int status = record_open(&excerpt->reader, path, error);

	if (status || excerpt->has_range || !is_file(excerpt))
		return status;
	return find_range(excerpt, start_by_clock_at(excerpt, 0), error) ?: excerpt_seek(excerpt, 0, error);
}

int excerpt_open_part(struct excerpt *part, const struct excerpt *whole, struct time_range range, struct error *error)
{
	*part = (struct excerpt){
		.path = whole->path,
		.settings = whole->settings,
		.range = { MAX(range.from_ns, whole->range.from_ns), MIN(range.to_ns, whole->range.to_ns) },
		.has_range = true,
		.found = true,
		.wants_profiles = true,
	};
	return record_open_again(&part->reader, whole->reader, error) ?: excerpt_seek(part, 0, error);
}

int excerpt_seek(struct excerpt *excerpt, uint64_t time_ns, struct error *error)
{
	uint64_t into = since(time_ns, excerpt->range.from_ns);

	frame_unref(excerpt->sum);
	frame_unref(excerpt->next);
	excerpt->sum = excerpt->next = NULL;
	excerpt->is_over = false;
	/* To the start of a step, so that it is added up as it would be without the seek. */
	into -= excerpt->step_ns ? into % excerpt->step_ns : 0;
	time_ns = excerpt->range.from_ns + into;

	/* Who descends from whom is known only from all that came before. A folder has too much of that. */
	bool is_folder = record_is_folder(excerpt->reader);
	bool reads_up = !is_folder && family_is_wanted(excerpt->settings) && excerpt->family.read_until_ns < time_ns;

	if (is_folder)
		family_start_again(&excerpt->family);
	excerpt->skips_until_ns = excerpt->step_ns ? time_ns : excerpt->range.from_ns;
	if (reads_up && !excerpt->step_ns)
		excerpt->skips_until_ns = MAX(excerpt->skips_until_ns, since(time_ns, excerpt->setup.interval_ns));
	return record_seek(excerpt->reader, reads_up ? excerpt->family.read_until_ns : time_ns, error);
}

/* Takes over the frame. */
static struct frame *narrow(struct excerpt *excerpt, struct frame *frame)
{
	if (frame->layout != excerpt->recorded) {
		layout_unref(excerpt->recorded);
		layout_unref(excerpt->narrowed);
		excerpt->recorded = layout_ref(frame->layout);
		excerpt->narrowed = narrow_layout(frame, excerpt->settings);
	}

	struct frame *part = narrow_frame(frame, excerpt->settings, &excerpt->family, excerpt->narrowed,
	                                  excerpt->wants_profiles, &excerpt->found);

	frame_unref(frame);
	return part;
}

/* The next of the recorded intervals that are in the range. */
static int read_interval(struct excerpt *excerpt, struct frame **frame, struct error *error)
{
	bool has_scope = settings_has_scope(excerpt->settings);

	while (!excerpt->is_over) {
		int status = record_read(excerpt->reader, frame, error);

		if (status != 1)
			return status;
		if (family_is_wanted(excerpt->settings))
			family_add_frame(&excerpt->family, *frame, excerpt->settings);
		status = excerpt->has_range ? 0 : find_range(excerpt, start_by_clock(*frame), error);
		if (!status && has_scope && !excerpt->recorded && !excerpt->found)
			status = narrow_check(*frame, excerpt->settings, error);

		uint64_t middle = interval_middle((*frame)->time_ns, (*frame)->interval_ns);

		excerpt->is_over = status || middle > excerpt->range.to_ns;
		if (!excerpt->is_over && middle >= MAX(excerpt->range.from_ns, excerpt->skips_until_ns)) {
			*frame = has_scope ? narrow(excerpt, *frame) : *frame;
			return 1;
		}
		frame_unref(*frame);
		if (status)
			return status;
	}
	return 0;
}

/* For the frame that the reader gave last. Formulas are copied only when they may have changed. */
static void take_setup(struct excerpt *excerpt, struct frame *frame)
{
	const struct record_setup *setup = record_setup(excerpt->reader);

	if (frame->layout != excerpt->described) {
		layout_unref(excerpt->described);
		excerpt->described = layout_ref(frame->layout);
		record_setup_free(&excerpt->setup);
		metric_defs_extend(&excerpt->setup.metrics, &setup->metrics);
		excerpt->setup.command_line = mem_strdup(setup->command_line);
	}
	excerpt->setup.view = setup->view;
	excerpt->setup.interval_ns = MAX(setup->interval_ns, excerpt->step_ns);
}

static uint64_t step_at(const struct excerpt *excerpt, uint64_t time_ns)
{
	return since(time_ns, excerpt->range.from_ns) / excerpt->step_ns;
}

/* Takes over the frame, unless it belongs to the next step. Returns whether the step is complete. */
static bool add_to_step(struct excerpt *excerpt, struct frame *frame)
{
	uint64_t step = step_at(excerpt, interval_middle(frame->time_ns, frame->interval_ns));
	struct frame *sum = excerpt->sum;

	if (sum && (sum->layout != frame->layout || !frame_sum_continues(sum, frame) || step != excerpt->step)) {
		excerpt->next = frame;
		return true;
	}
	take_setup(excerpt, frame);
	frame_check(frame, false);
	frame_sum_add(&excerpt->sum, frame, EXITED_KEPT);
	vec_each(stored, &frame->profiles)
		if (excerpt->wants_profiles)
			frame_add_profile(excerpt->sum, stored->bytes, stored->size);
	excerpt->step = step;
	frame_unref(frame);
	/* A stream's next interval is not worth waiting for if it will be in the next step. */
	return !is_file(excerpt) &&
	       step_at(excerpt, excerpt->sum->time_ns + record_setup(excerpt->reader)->interval_ns / 4) > step;
}

int excerpt_read(struct excerpt *excerpt, struct frame **frame, struct error *error)
{
	int status;

	do {
		*frame = excerpt->next;
		excerpt->next = NULL;
		status = *frame ? 1 : read_interval(excerpt, frame, error);
	} while (status == 1 && excerpt->step_ns && !add_to_step(excerpt, *frame));
	if (status == 1 && !excerpt->step_ns)
		take_setup(excerpt, *frame);
	if (status < 0 || !excerpt->sum)
		return status;
	*frame = excerpt->sum;
	excerpt->sum = NULL;
	return 1;
}

int excerpt_write(const struct excerpt *excerpt, struct record_writer *writer, struct frame *frame, uint64_t *start_ns,
                  struct error *error)
{
	uint64_t time_ns = frame->time_ns;
	struct record_setup setup = excerpt->setup;

	if (excerpt->settings->view_given)
		setup.view = excerpt->settings->view;
	*start_ns = MIN(*start_ns, since(time_ns, frame->interval_ns));
	frame->time_ns -= *start_ns;
	record_follow_setup(writer, &setup, frame);

	int status = record_write(writer, frame, error);

	frame->time_ns = time_ns;
	return status;
}

void excerpt_close(struct excerpt *excerpt)
{
	family_free(&excerpt->family);
	record_close(excerpt->reader);
	frame_unref(excerpt->sum);
	frame_unref(excerpt->next);
	layout_unref(excerpt->recorded);
	layout_unref(excerpt->narrowed);
	layout_unref(excerpt->described);
	record_setup_free(&excerpt->setup);
	*excerpt = (struct excerpt){ 0 };
}
