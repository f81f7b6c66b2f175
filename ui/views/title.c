/* The first two lines: what is being counted and how, and the meters of the core types. */
#include "base/clock.h"
#include "base/text.h"
#include "ui/views/phrases.h"
#include "ui/views/profile.h"

#include <inttypes.h>
#include <math.h>

#define SCOPE_COLUMNS 40
#define METER_BLOCKS_MAX 32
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

	if (position.replay)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "replay %s/%s", now.text,
		            number_clock(position.end_ns).text);
	if (position.replay && position.speed != 1)
		phrases_add(list, NEED_MUCH, STYLE_ACCENT, "x%g", position.speed);
	if (position.replay && (position.paused || position.ended))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, position.paused ? "PAUSED" : "END");
	else if (position.paused && position.behind)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED at %s, %zu back", now.text, position.behind);
	else if (position.paused)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED at %s", now.text);
}

static size_t cpus_of_type(const struct frame *frame, int type)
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

static void describe_counts(const struct ui *ui, phrases *list)
{
	const struct frame *frame = ui->shown;

	add_position(ui, list);
	if (!frame)
		return;
	if (ui->settings->replay && frame->layout->host && *frame->layout->host)
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "on %.32s", frame->layout->host);
	add_scope(list, "", frame->layout->scope);
	if (is_user_mode_only(frame->layout))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "user mode");
	add_machine(list, frame);
	add_interval(list, ui->settings->interval_ns);
	if (ui->config.raw)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "raw");
	else
		phrases_add(list, NEED_LITTLE, STYLE_PLAIN, "scaled");
	if (ui->config.unit == UNIT_CUMULATIVE && ui->counts.report)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "cumulative %s",
		            number_clock(ui->counts.report->interval_ns).text);
	else if (ui->config.unit == UNIT_INTERVAL)
		phrases_add(list, NEED_ALWAYS, STYLE_ACCENT, "per interval");
	else
		phrases_add(list, NEED_SOME, STYLE_PLAIN, "per second");
	phrases_add(list, NEED_SOME, STYLE_PLAIN, "%s", table_source_words(frame->source));
}

static void describe_profile(const struct ui *ui, phrases *list)
{
	static const char *const ageings[UNIT_COUNT] = { "fading", "per interval", "cumulative" };
	const struct profile *profile = ui->profile;
	struct sample_stats stats = profiler_stats(profile->profiler);

	if (profile->paused)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED");
	if (ui->ended || profiler_has_ended(profile->profiler))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "EXITED");
	add_scope(list, "profile of ", profiler_layout(profile->profiler)->scope);
	if (is_user_mode_only(profiler_layout(profile->profiler)))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "user mode");
	add_interval(list, ui->settings->interval_ns);
	phrases_add(list, ui->config.unit == UNIT_RATE ? NEED_LITTLE : NEED_MUCH, STYLE_PLAIN, "%s",
	            ageings[ui->config.unit]);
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
	phrases_put(&list, line, ui->terminal.width);
}

/* How busy a type's CPUs were, from the first to before the end, counting that type's only. */
static double busy_share(const struct frame *frame, int type, size_t first, size_t end)
{
	double busy = 0;
	size_t at = 0;

	vec_each(cpu, &frame->cpus) {
		if (cpu->place.type != type)
			continue;
		if (at >= first && at < end)
			busy += cpu->busy_ns == COUNT_UNKNOWN ? NAN : (double)MIN(cpu->busy_ns, frame->interval_ns);
		at++;
	}
	return end > first && frame->interval_ns ? busy / (double)(end - first) / (double)frame->interval_ns : 0;
}

/* That of the total row, so of the scope rather than the machine. Empty where there is none. */
static struct cell ipc_of_type(const struct ui *ui, int type)
{
	const struct report *report = ui->counts.report;

	for (size_t i = 0; report && !ui->query.has_within && i < report->metrics->n; i++) {
		struct column_id id = { COLUMN_METRIC, (int)i, report->layout->n_types > 1 ? type : TYPE_ALL };
		const struct cell_format *format = &ui->counts.table.options.format;

		if (strcmp(report->metrics->at[i].name, "ipc") == 0 && type < report->layout->n_types &&
		    isfinite(cell_value(report, &report->total, id, format).value))
			return cell_text(report, &report->total, id, format, 5);
	}
	return (struct cell){ 0 };
}

static void add_meter(const struct ui *ui, int type, int end, struct line *line)
{
	const struct frame *frame = ui->shown;
	size_t n = cpus_of_type(frame, type);
	struct cell ipc = ipc_of_type(ui, type);

	line_addf(line, STYLE_ACCENT, "%s ", frame->layout->types[type]);

	int room = end - line->width - (int)strlen(" 100% busy"), ipc_width = (int)strlen("  IPC ~2.00");
	bool shows_ipc = room - ipc_width >= (int)MIN(n, 4);
	size_t blocks = MIN(MIN(n, METER_BLOCKS_MAX), (size_t)MAX(shows_ipc ? room - ipc_width : room, 0));

	double busy = busy_share(frame, type, 0, n);

	for (size_t i = 0; i < blocks && !isnan(busy); i++) {
		double share = busy_share(frame, type, i * n / blocks, (i + 1) * n / blocks);

		line_add(line, share > 0.85 ? STYLE_WARN : STYLE_GOOD, glyphs_level(ui->glyphs, share));
	}
	if (isnan(busy))
		line_add(line, STYLE_DIM, "busy n/a");
	else
		line_addf(line, STYLE_PLAIN, " %3.0f%% busy", 100 * busy);
	if (shows_ipc && *ipc.shown.text) {
		line_add(line, STYLE_PLAIN, "  IPC ");
		line_add(line, ipc.style, ipc.shown.text);
	}
}

void meters_line(const struct ui *ui, struct line *line)
{
	int n_types = ui->shown ? ui->shown->layout->n_types : 0;

	for (int type = 0; type < n_types; type++) {
		int each = MIN(ui->terminal.width / n_types, 2 * METER_BLOCKS_MAX);

		line_pad(line, STYLE_PLAIN, MAX(type * each, type ? line->width + PHRASE_GAP : 0));
		add_meter(ui, type, (type + 1) * each - PHRASE_GAP, line);
	}
}
