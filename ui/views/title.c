#include "ui/views/title.h"

#include "base/clock.h"
#include "base/text.h"

#define CLOCK_FROM_WIDTH 70
#define SCOPE_COLUMNS 40
#define OVERHEAD_SHOWN 0.02

phrases title_begin(void)
{
	phrases list = { 0 };

	phrases_add(&list, NEED_MUCH, STYLE_STRONG, "grouptop");
	return list;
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

void title_add_scope(phrases *list, const char *before, const char *scope, const struct layout *layout)
{
	bool cut = strlen(scope) > SCOPE_COLUMNS;

	phrases_add(list, NEED_MUCH, STYLE_PLAIN, "%s%.*s%s", before, (int)text_fit(scope, SCOPE_COLUMNS), scope,
	            cut ? "..." : "");
	if (is_user_mode_only(layout))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "user mode");
}

void title_add_interval(phrases *list, uint64_t interval_ns)
{
	int decimals = 1;

	for (uint64_t step_ns = 100 * NS_PER_MS; step_ns > NS_PER_MS && interval_ns % step_ns; step_ns /= 10)
		decimals++;
	phrases_add(list, NEED_SOME, STYLE_PLAIN, "every %.*fs", decimals, (double)interval_ns / (double)NS_PER_SECOND);
}

static bool is_following(const struct ui *ui)
{
	struct position position = monitor_position(ui->monitor);

	return position.is_being_written && !position.paused &&
	       ui->time.frame->time_ns + 2 * ui->settings->interval_ns > position.end_ns;
}

void title_add_position(const struct ui *ui, phrases *list)
{
	struct position position = monitor_position(ui->monitor);
	struct number now = number_clock(ui->time.frame ? ui->time.frame->time_ns : 0);

	if (ui->time.range.sum || ui->time.is_whole_file) {
		struct time_range range = ui->time.range.sum
		                                  ? ui->time.range.time
		                                  : (struct time_range){ position.start_ns, position.end_ns };

		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "totals of %s to %s", ui_time_text(ui, range.from_ns).text,
		            ui_time_text(ui, range.to_ns).text);
		return;
	}
	if (position.is_folder && ui->time.frame)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "%s %s", is_following(ui) ? "following" : "replay",
		            number_date(ui->time.frame->wall_ns).text);
	else if (ui_is_replay(ui))
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "replay %s/%s", now.text,
		            number_clock(position.end_ns).text);
	if (ui->time.range.is_open)
		phrases_add(list, NEED_MUCH, STYLE_WARN, "range from %s",
		            ui_time_text(ui, ui->time.range.time.from_ns).text);
	if (ui_is_replay(ui) && position.speed != 1)
		phrases_add(list, NEED_MUCH, STYLE_ACCENT, "x%g", position.speed);
	if (ui_is_replay(ui) && (position.paused || position.ended))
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
	const char *cpus = frame->cpus.n == 1 ? "CPU" : "CPUs";
	char *text = NULL;

	for (int type = 0; type < layout->n_types; type++)
		mem_append(&text, "%s%zu %s", type ? " + " : "", cpus_of_type(frame, type),
		           layout->n_types > 1 ? layout->types[type] : cpus);
	if (text && frame->cpus.n)
		phrases_add(list, NEED_LITTLE, STYLE_PLAIN, "%s", text);
	free(text);
}

static void add_unit(const struct ui *ui, phrases *list)
{
	const struct layout *layout = ui->time.frame->layout;

	if (ui->config.unit == UNIT_CUMULATIVE && ui->counts.pane.report)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "cumulative %s",
		            number_clock(ui->counts.pane.report->interval_ns).text);
	else if (ui->config.unit == UNIT_INTERVAL)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "per interval");
	else if (!layout->lacks_pmu || !layout->groups.n || layout->groups.at[0].origin != GROUP_OF_PRESET)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "per second");
}

static void describe_counts(const struct ui *ui, phrases *list)
{
	const struct frame *frame = ui->time.frame;
	struct error ignored;

	title_add_position(ui, list);
	if (ui->ended)
		phrases_add(list, NEED_ALWAYS, monitor_status(ui->monitor, &ignored) ? STYLE_BAD : STYLE_GOOD,
		            "EXITED %d", monitor_status(ui->monitor, &ignored));
	if (!frame)
		return;
	if (ui_is_replay(ui) && frame->layout->host && *frame->layout->host)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "on %.32s", frame->layout->host);
	title_add_scope(list, "", frame->layout->scope, frame->layout);
	add_machine(list, frame);
	if (!ui->ended)
		title_add_interval(list, ui->settings->interval_ns);
	if (ui->config.raw)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "raw");
	else if (!frame->layout->lacks_pmu)
		phrases_add(list, NEED_LITTLE, STYLE_PLAIN, "scaled");
	if (!ui->time.range.sum)
		add_unit(ui, list);
	if (frame_is_sampled(frame))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "%s", table_source_words(frame));
	else
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "%s", table_source_words(frame));
	if (frame->layout->lacks_pmu)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "no PMU");
}

void title_finish(const struct ui *ui, phrases *list, bool has_clock, struct line *line)
{
	const struct frame *frame = ui->time.frame;

	if (monitor_overhead(ui->monitor) > OVERHEAD_SHOWN)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "overhead %.1f%%", 100 * monitor_overhead(ui->monitor));
	if (!has_clock || monitor_position(ui->monitor).is_folder || !frame || !frame->wall_ns || ui->time.range.sum ||
	    ui->terminal.width < CLOCK_FROM_WIDTH) {
		phrases_put(list, line, ui->terminal.width);
		return;
	}

	struct number clock = number_time_of_day(frame->wall_ns);
	int start = ui->terminal.width - (int)strlen(clock.text);

	phrases_put(list, line, start - PHRASE_GAP);
	line_pad(line, STYLE_PLAIN, start);
	line_add(line, STYLE_PLAIN, clock.text);
}

void counts_title(const struct ui *ui, struct line *line)
{
	phrases list = title_begin();

	describe_counts(ui, &list);
	title_finish(ui, &list, true, line);
}
