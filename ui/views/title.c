/* The first two lines: what is being counted and how, and the meters of the core types. */
#include "base/clock.h"
#include "base/text.h"
#include "ui/views/phrases.h"
#include "ui/views/profile.h"

#include <inttypes.h>

#define CLOCK_FROM_WIDTH 70
#define SCOPE_COLUMNS 40
#define OVERHEAD_SHOWN 0.02

enum need {
	NEED_LITTLE,
	NEED_SOME,
	NEED_MUCH,
	NEED_ALWAYS, /* without it the numbers would be misread */
};

static void add_scope(phrases *list, const char *before, const char *scope)
{
	bool cut = strlen(scope) > SCOPE_COLUMNS;

	phrases_add(list, NEED_MUCH, STYLE_PLAIN, "%s%.*s%s", before, (int)text_fit(scope, SCOPE_COLUMNS), scope,
	            cut ? "..." : "");
}

static void add_interval(phrases *list, uint64_t interval_ns)
{
	double seconds = (double)interval_ns / (double)NS_PER_SECOND;

	phrases_add(list, NEED_SOME, STYLE_PLAIN, "every %.*fs",
	            interval_ns % (100 * NS_PER_MS) == 0  ? 1
	            : interval_ns % (10 * NS_PER_MS) == 0 ? 2
	                                                  : 3,
	            seconds);
}

static void add_position(const struct ui *ui, phrases *list)
{
	struct position position = monitor_position(ui->monitor);
	struct number now = number_clock(ui->shown ? ui->shown->time_ns : 0);

	if (ui->range.sum || (ui->profile && ui->profile->is_of_all_time)) {
		struct time_range range =
			ui->range.sum ? ui->range.time : (struct time_range){ position.start_ns, position.end_ns };

		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "totals of %s to %s", number_clock(range.from_ns).text,
		            number_clock(range.to_ns).text);
		return;
	}
	if (position.replay)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "replay %s/%s", now.text,
		            number_clock(position.end_ns).text);
	if (ui->range.is_open)
		phrases_add(list, NEED_MUCH, STYLE_WARN, "range from %s", number_clock(ui->range.time.from_ns).text);
	if (position.replay && position.speed != 1)
		phrases_add(list, NEED_MUCH, STYLE_ACCENT, "x%g", position.speed);
	if (position.replay && (position.paused || position.ended))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, position.paused ? "PAUSED" : "END");
	else if (position.paused && position.behind)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED at %s, %zu back", now.text, position.behind);
	else if (position.paused)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED at %s", now.text);
}

size_t cpus_of_type(const struct frame *frame, int type)
{
	size_t n = 0;

	vec_each(cpu, &frame->cpus)
		n += cpu->place.type == type;
	return n;
}

static void add_machine(phrases *list, const struct frame *frame)
{
	const struct layout *layout = frame->layout;
	char *text = NULL;

	for (int type = 0; type < layout->n_types; type++)
		mem_append(&text, "%s%zu %s", type ? " + " : "", cpus_of_type(frame, type),
		           layout->n_types > 1  ? layout->types[type]
		           : frame->cpus.n == 1 ? "CPU"
		                                : "CPUs");
	phrases_add(list, NEED_LITTLE, STYLE_PLAIN, "%s", text ? text : "");
	free(text);
}

static bool is_user_mode_only(const struct layout *layout)
{
	bool any = false;

	vec_each(member, &layout->members) {
		if (member->kind != MEMBER_COUNTER ||
		    !member_is_countable(layout, (int)(member - layout->members.at), TYPE_ALL))
			continue;
		if (member->kernel)
			return false;
		any = true;
	}
	return any;
}

static void add_unit(const struct ui *ui, phrases *list)
{
	const struct layout *layout = ui->shown->layout;

	if (ui->config.unit == UNIT_CUMULATIVE && ui->counts.report)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "cumulative %s",
		            number_clock(ui->counts.report->interval_ns).text);
	else if (ui->config.unit == UNIT_INTERVAL)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "per interval");
	else if (!layout->lacks_pmu || !layout->groups.n || layout->groups.at[0].origin != GROUP_OF_PRESET)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "per second");
}

static void describe_counts(const struct ui *ui, phrases *list)
{
	const struct frame *frame = ui->shown;
	struct error ignored;

	add_position(ui, list);
	if (ui->ended)
		phrases_add(list, NEED_ALWAYS, monitor_status(ui->monitor, &ignored) ? STYLE_BAD : STYLE_GOOD,
		            "EXITED %d", monitor_status(ui->monitor, &ignored));
	if (!frame)
		return;
	if (ui->settings->replay && frame->layout->host && *frame->layout->host)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "on %.32s", frame->layout->host);
	add_scope(list, "", frame->layout->scope);
	if (is_user_mode_only(frame->layout))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "user mode");
	add_machine(list, frame);
	if (!ui->ended)
		add_interval(list, ui->settings->interval_ns);
	if (ui->config.raw)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "raw");
	else if (!frame->layout->lacks_pmu)
		phrases_add(list, NEED_LITTLE, STYLE_PLAIN, "scaled");
	if (!ui->range.sum)
		add_unit(ui, list);
	phrases_add(list, NEED_SOME, STYLE_PLAIN, "%s", table_source_words(frame->source));
	if (frame->layout->lacks_pmu)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "no PMU");
}

static void describe_profile(const struct ui *ui, phrases *list)
{
	static const char *const ageings[UNIT_COUNT] = { "fading", "per interval", "cumulative" };
	const struct profile *profile = ui->profile;
	struct sample_stats stats = profiler_stats(profile->profiler);

	if (ui->settings->replay)
		add_position(ui, list);
	if (profile->paused)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED");
	if (ui->ended || profiler_has_ended(profile->profiler))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "EXITED");
	add_scope(list, "profile of ", profile->title ?: profiler_layout(profile->profiler)->scope);
	if (is_user_mode_only(profiler_layout(profile->profiler)))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "user mode");
	if (!ui->settings->replay) {
		add_interval(list, ui->settings->interval_ns);
		phrases_add(list, ui->config.unit == UNIT_RATE ? NEED_LITTLE : NEED_MUCH, STYLE_PLAIN, "%s",
		            ageings[ui->config.unit]);
	}
	phrases_add(list, NEED_MUCH, STYLE_PLAIN, "%s samples", number_count((double)stats.samples).text);
	phrases_add(list, stats.lost ? NEED_ALWAYS : NEED_MUCH, stats.lost ? STYLE_BAD : STYLE_PLAIN,
	            "%" PRIu64 " lost", stats.lost);
	phrases_add(list, stats.throttled ? NEED_ALWAYS : NEED_MUCH, stats.throttled ? STYLE_BAD : STYLE_PLAIN,
	            "%" PRIu64 " throttled", stats.throttled);
}

void title_line(const struct ui *ui, struct line *line)
{
	phrases list = { 0 };

	phrases_add(&list, NEED_MUCH, STYLE_STRONG, "grouptop");
	if (ui->profile)
		describe_profile(ui, &list);
	else
		describe_counts(ui, &list);
	if (monitor_overhead(ui->monitor) > OVERHEAD_SHOWN)
		phrases_add(&list, NEED_ALWAYS, STYLE_WARN, "overhead %.1f%%", 100 * monitor_overhead(ui->monitor));

	/* That of the interval on show, so also of a recorded one. */
	bool has_clock = ui->shown && ui->shown->wall_ns &&
	                 (!ui->profile || (ui->settings->replay && !ui->profile->is_of_all_time)) && !ui->range.sum &&
	                 ui->terminal.width >= CLOCK_FROM_WIDTH;
	struct number time = has_clock ? number_time_of_day(ui->shown->wall_ns) : (struct number){ "" };
	const char *clock = time.text;

	phrases_put(&list, line, ui->terminal.width - (*clock ? (int)strlen(clock) + PHRASE_GAP : 0));
	line_pad(line, STYLE_PLAIN, *clock ? ui->terminal.width - (int)strlen(clock) : 0);
	line_add(line, STYLE_PLAIN, clock);
}
