/* Frames from a recording: all at once in batch mode, as they come from a stream, or in their own time from a file. */
#include "base/clock.h"
#include "base/file.h"
#include "frame/aggr.h"
#include "frame/task_stats.h"
#include "monitor/state.h"
#include "perfdata/import.h"

#include <errno.h>

/* Loaded before a frame that is sought, for sparklines and for steps back. */
#define LEAD_IN_FRAMES 60
#define DAMAGE_NOTICES_MAX 8
#define LOOK_AGAIN_NS (500 * NS_PER_MS)

static const struct monitor_ops file_ops;

/* A formula may refer to the user's others, and to those that were recorded. */
static bool fits(const struct metric_def *def, const metric_defs *own, const struct record_setup *setup,
                 const struct layout *layout, struct error *error)
{
	metric_defs others = { 0 };

	metric_defs_extend(&others, own);
	metric_defs_extend(&others, &setup->metrics);

	bool fitted = def->optional || metric_check(def, &others, layout, error) == 0;

	metric_defs_free(&others);
	return fitted;
}

static int gather_formulas(metric_defs *formulas, const struct selection *selection, struct error *error)
{
	if (selection->events.n || selection->presets.n)
		return error_set(error, EINVAL,
		                 "a recording has its groups and their formulas already, so it takes no -e or -P; add "
		                 "formulas with -M");
	metric_defs_extend(formulas, &selection->metrics);
	return 0;
}

static int replay_select(struct monitor *monitor, const struct selection *selection, struct error *error)
{
	const struct frame *shown = timeline_frame(&monitor->timeline, 0);
	metric_defs formulas = { 0 };

	vec_each(def, &selection->metrics)
		if (shown && !fits(def, &selection->metrics, &monitor->replay.excerpt.setup, shown->layout, error))
			return -EINVAL;
	if (gather_formulas(&formulas, selection, error))
		return -EINVAL;
	metric_defs_free(&monitor->replay.formulas);
	monitor->replay.formulas = formulas;
	bindings_redo(&monitor->bindings, &formulas);
	return 0;
}

static void stop(struct monitor *monitor, int code, const struct error *error)
{
	monitor->replay.at_end = true;
	if (code) {
		monitor->failure = *error;
		monitor->status = code == -EINVAL ? 2 : 1;
	}
	monitor_end(monitor);
}

/* Whether groups that were added later in a recorded file give the formula its inputs. */
static bool fits_later(const struct metric_def *def, const metric_defs *own, const char *path)
{
	struct record_reader *reader;
	struct frame *frame;
	struct error ignored;
	bool fitted = false;
	int status;

	if (strcmp(path, "-") == 0 || record_open(&reader, path, &ignored) < 0)
		return false;
	while (!fitted && ((status = record_read(reader, &frame, &ignored)) == 1 || status == -EBADMSG)) {
		if (status == 1) {
			fitted = fits(def, own, record_setup(reader), frame->layout, &ignored);
			frame_unref(frame);
		}
	}
	record_close(reader);
	return fitted;
}

static bool fits_profile(const struct metric_def *def, const metric_defs *own, const struct frame *frame,
                         struct error *error)
{
	struct profiler *profiler = profiler_new(own, false);
	bool fitted = profiler_load(profiler, frame, frame->profiles.at, NULL) &&
	              profiler_check_formula(profiler, def, error) == 0;

	profiler_close(profiler);
	return fitted;
}

/* A profile has groups of its own. The screen and a report show both kinds, so there either will do. */
static int check_formulas(struct monitor *monitor, const struct frame *first, struct error *error)
{
	const struct settings *settings = monitor->settings;
	const metric_defs *own = &monitor->replay.formulas;
	bool shows_both = settings->needs.is_interactive || settings->needs.details;
	bool shows_profile = first->profiles.n && (settings->profile.kind || shows_both);
	bool shows_counts = !shows_profile || shows_both;

	vec_each(def, own) {
		if (shows_profile && fits_profile(def, own, first, error))
			continue;
		if (shows_counts && fits(def, own, &monitor->replay.excerpt.setup, first->layout, error))
			continue;
		if (!shows_counts || !monitor_is_of_file(monitor) ||
		    !fits_later(def, own, monitor->replay.excerpt.path))
			return -EINVAL;
	}
	return 0;
}

/* What the first frame settles: the view, and whether the user's wishes fit the recording. */
static int begin(struct monitor *monitor, const struct frame *frame, struct error *error)
{
	struct settings *settings = monitor->settings;

	if (!settings->view_given)
		settings->view = monitor->replay.excerpt.setup.view;
	else if (!aggr_can_show(frame, settings->view))
		return error_set(error, EINVAL,
		                 "this recording has no %s view: it was made with the %s source, in the %s view",
		                 view_name(settings->view), source_kind_name(frame->source),
		                 view_name(monitor->replay.excerpt.setup.view));
	if (settings->needs.breakdown && !(task_stats_wanted(frame->layout) & MEMBERS_OF_WAITS))
		notices_add(&monitor->command_notices, NOTICE_INFO,
		            "--details has nothing to show where no waits were recorded. Record with -P waits");

	return check_formulas(monitor, frame, error) ?: monitor_check_hybrid(settings, frame->layout, error);
}

static void note_damage(struct monitor *monitor, const char *text)
{
	notices *damage = &monitor->replay.damage;

	if (damage->n >= DAMAGE_NOTICES_MAX)
		return;
	notices_add(damage, NOTICE_PROBLEM, "%s", text);
	monitor->status = 1;
	monitor->failure.text[0] = '\0';
	vec_each(notice, damage)
		error_set(&monitor->failure, 0, "%s%s%s", monitor->failure.text, notice == damage->at ? "" : "\n  ",
		          notice->text);
}

/* At the end. On the screen, the table says that it is empty. */
static int check_found(const struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;

	if (!monitor->intervals && !monitor->status && (settings->replay.from || settings->replay.to))
		return error_set(error, EINVAL, "no interval of the recording has its middle between --from and --to");
	if (monitor->intervals && !settings->needs.is_interactive && settings_has_scope(settings) &&
	    !monitor->replay.excerpt.found)
		return error_set(error, EINVAL, "the recording has nothing in the scope: %s%s",
		                 monitor->replay.excerpt.narrowed->scope,
		                 scope_names_tasks(&settings->scope) && record_is_folder(monitor->replay.excerpt.reader)
		                         ? "\n  A folder has no ids for short-lived tasks. Give -p their name."
		                         : "");
	return 0;
}

void replay_bind(struct monitor *monitor, const struct excerpt *excerpt, struct frame *frame)
{
	if (!bindings_find(&monitor->bindings, frame->layout))
		bindings_set(&monitor->bindings, frame->layout, &monitor->replay.formulas, &excerpt->setup.metrics);
}

const char *monitor_recorded_command(const struct monitor *monitor)
{
	return monitor->replay.excerpt.setup.command_line;
}

/* Reads one more frame into the timeline. False if there is none. */
static bool replay_advance(struct monitor *monitor)
{
	struct replay *replay = &monitor->replay;
	struct frame *frame = NULL;
	struct error error;
	int status = 0;

	while (!replay->at_end && (status = excerpt_read(&replay->excerpt, &frame, &error)) == -EBADMSG)
		note_damage(monitor, error.text);
	if (status == 1 && !monitor->intervals && begin(monitor, frame, &error) < 0) {
		frame_unref(frame);
		status = -EINVAL;
	}
	if (status == 1 && monitor->writer &&
	    excerpt_write(&replay->excerpt, monitor->writer, frame, &replay->saved_from_ns, &error) < 0) {
		frame_unref(frame);
		status = -EIO;
	}
	if (status == 0 && monitor->intervals && replay->is_being_written)
		status = -EAGAIN;
	if (status == 0 && !replay->at_end)
		status = check_found(monitor, &error);
	if (status != 1) {
		if (status != -EAGAIN)
			stop(monitor, status, &error);
		return false;
	}
	monitor->settings->interval_ns = MIN(MAX(replay->excerpt.setup.interval_ns, INTERVAL_MIN_NS), INTERVAL_MAX_NS);
	replay_bind(monitor, &replay->excerpt, frame);
	if (replay->excerpt.step_ns && replay->excerpt.step_ns < replay->excerpt.setup.interval_ns)
		notices_add(&frame->notices, NOTICE_INFO,
		            "-d cannot cut intervals up: these were recorded every %.9g s",
		            (double)replay->excerpt.setup.interval_ns / NS_PER_SECOND);
	if (!aggr_can_show(frame, monitor->settings->view))
		notices_add(&frame->notices, NOTICE_INFO, "this part of the recording has no %s view",
		            view_name(monitor->settings->view));
	/* Batch output stays as it was recorded; there the damage is reported at the end. */
	if (monitor->settings->needs.is_interactive)
		notices_extend(&frame->notices, &replay->damage);
	monitor->intervals++;
	monitor_take(monitor, frame);
	if (!monitor->settings->needs.is_interactive && monitor->intervals == monitor->settings->iterations)
		stop(monitor, 0, NULL);
	return true;
}

static void replay_schedule(struct monitor *monitor)
{
	monitor->due = clock_now() + (uint64_t)((double)monitor->settings->interval_ns / monitor->replay.speed);
}

static int convert_perf_data(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;
	struct replay *replay = &monitor->replay;
	struct record_writer *writer;
	notices damage = { 0 };
	struct error later;

	replay->converted_fd = file_open_temporary();
	replay->converted = mem_printf("/proc/self/fd/%d", replay->converted_fd);
	if (record_create(&writer, replay->converted, true, error) < 0)
		return -EIO;

	int status = perf_data_import(settings->replay.path, writer,
	                              settings->interval_given ? settings->interval_ns : 0, &damage, error);
	int finished = record_finish(writer, status ? &later : error);

	vec_each(notice, &damage)
		note_damage(monitor, notice->text);
	notices_free(&damage);
	return status ?: finished;
}

static void replay_load(struct monitor *monitor, uint64_t time_ns);

/* Takes in what has been recorded to a folder meanwhile. */
static void look_again(struct monitor *monitor)
{
	struct replay *replay = &monitor->replay;
	const struct excerpt *excerpt = &replay->excerpt;
	bool was_being_written = replay->is_being_written, is_locked = record_look_again(excerpt->reader);
	uint64_t duration_ns = MIN(record_duration(excerpt->reader), excerpt->range.to_ns);
	const struct frame *newest = timeline_newest(&monitor->timeline);

	replay->looks_at = clock_now() + LOOK_AGAIN_NS;
	replay->is_being_written = is_locked && duration_ns < excerpt->range.to_ns;
	if (duration_ns == replay->duration_ns && replay->is_being_written == was_being_written)
		return;
	/* Whoever has seen the newest interval is shown the next at once. */
	if (newest && newest->time_ns >= replay->duration_ns && !monitor->timeline.behind)
		monitor->due = 0;
	replay->duration_ns = duration_ns;
	replay->at_end = monitor->ended = false;
	monitor->pending |= WAKE_FRAME;
}

static int replay_open(struct monitor *monitor, struct error *error)
{
	struct replay *replay = &monitor->replay;
	int status = gather_formulas(&replay->formulas, &monitor->settings->selection, error);

	if (!status && monitor->settings->replay.is_perf_data)
		status = convert_perf_data(monitor, error);
	status = status
	                 ?: excerpt_open(&replay->excerpt, replay->converted ?: monitor->settings->replay.path,
	                                 monitor->settings, error);
	replay->saved_from_ns = UINT64_MAX;
	replay->looks_at = WAIT_FOREVER;
	if (!status && monitor->settings->record.path)
		status = record_create(&monitor->writer, monitor->settings->record.path,
		                       monitor->settings->record.overwrite, error);
	if (status || record_stream_fd(replay->excerpt.reader) >= 0)
		return status;
	monitor->ops = &file_ops;
	if (monitor->settings->needs.is_interactive)
		replay->duration_ns = MIN(record_duration(replay->excerpt.reader), replay->excerpt.range.to_ns);
	if (monitor->settings->needs.is_interactive && record_is_folder(replay->excerpt.reader))
		look_again(monitor);
	if (replay_advance(monitor)) {
		if (replay->is_being_written && !monitor->settings->replay.from)
			replay_load(monitor, replay->duration_ns);
		replay_schedule(monitor);
		return 0;
	}
	return error_set(error, monitor->status == 2 ? EINVAL : EIO, "%s",
	                 monitor->failure.text[0] ? monitor->failure.text : "the recording has no frames");
}

static void replay_load(struct monitor *monitor, uint64_t time_ns)
{
	struct replay *replay = &monitor->replay;
	struct timeline before = monitor->timeline;
	/* From the interval before, since a gap may lie between the two. */
	uint64_t before_ns = record_time_before(replay->excerpt.reader, time_ns);
	bool paused = monitor->paused;
	struct error error;

	excerpt_seek(&replay->excerpt, since(before_ns, (LEAD_IN_FRAMES - 1) * monitor->settings->interval_ns), &error);
	monitor->timeline = (struct timeline){ .most = before.most };
	frame_unref(monitor->total);
	monitor->total = NULL;
	replay->at_end = monitor->ended = monitor->paused = false;
	while (replay_advance(monitor) && timeline_newest(&monitor->timeline)->time_ns < time_ns)
		;
	if (monitor->timeline.frames.n)
		timeline_clear(&before);
	else
		monitor->timeline = before;
	monitor->paused = paused;
}

static void play_next(struct monitor *monitor)
{
	if (monitor->timeline.behind) {
		monitor->timeline.behind--;
		monitor->pending |= WAKE_FRAME;
	} else {
		replay_advance(monitor);
	}
	replay_schedule(monitor);
}

static unsigned replay_wait(struct monitor *monitor, int keyboard, uint64_t deadline_ns)
{
	struct replay *replay = &monitor->replay;
	int stream = replay->at_end ? -1 : record_stream_fd(replay->excerpt.reader);
	bool paced = monitor_is_of_file(monitor) && monitor->settings->needs.is_interactive;
	bool plays = paced && !monitor->paused && (monitor->timeline.behind || !replay->at_end);

	/* Signals and keys are looked at between frames, however fast those come. */
	if (!paced && !replay->at_end && (replay_advance(monitor) || replay->at_end))
		deadline_ns = 0;

	deadline_ns = MIN(deadline_ns, replay->looks_at);

	unsigned wake = waiter_wait(&monitor->waiter, plays ? MIN(deadline_ns, monitor->due) : deadline_ns, keyboard,
	                            &stream, 1);

	if (clock_now() >= replay->looks_at)
		look_again(monitor);
	if (plays && clock_now() >= monitor->due)
		play_next(monitor);
	if ((wake & WAKE_QUIT) && !monitor->settings->needs.is_interactive)
		stop(monitor, 0, NULL);
	return wake;
}

static void replay_close(struct monitor *monitor)
{
	excerpt_close(&monitor->replay.excerpt);
	metric_defs_free(&monitor->replay.formulas);
	notices_free(&monitor->replay.damage);
	if (monitor->replay.converted)
		file_close(&monitor->replay.converted_fd);
	free(monitor->replay.converted);
}

static int replay_open_profile(struct monitor *monitor, const struct profile_target *target, struct error *error)
{
	(void)target, (void)error;
	monitor->profiler = profiler_new(&monitor->replay.formulas, monitor->settings->profile.comm);
	return 0;
}

/* Those of a stream, until replay_open finds that it is a file. */
const struct monitor_ops replay_ops = {
	.open = replay_open,
	.wait = replay_wait,
	.select = replay_select,
	.open_profile = replay_open_profile,
	.close = replay_close,
};

static const struct monitor_ops file_ops = {
	.wait = replay_wait,
	.select = replay_select,
	.open_profile = replay_open_profile,
	.close = replay_close,
	.read_next = replay_advance,
	.load = replay_load,
	.schedule = replay_schedule,
};
