/* Below the title: a meter for each core type, and the machine's gauges. */
#include "ui/views/title.h"

#include <math.h>

#define METERS_FROM_HEIGHT 14
#define GAUGES_FROM_HEIGHT 20
#define METER_BLOCKS_MAX 32
#define GAUGES_WIDTH 66 /* as a rule; those that matter least are left out where they come to more */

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
	if (!frame->cpus.n)
		return NAN;
	return end > first && frame->interval_ns ? busy / (double)(end - first) / (double)frame->interval_ns : 0;
}

/* That of the total row, so of the scope rather than the machine. Empty where there is none. */
static struct cell ipc_of_type(const struct ui *ui, int type)
{
	const struct report *report = ui->counts.pane.report;

	for (size_t i = 0; report && !ui->counts.query.has_within && i < report->metrics->n; i++) {
		struct column_id id = { COLUMN_METRIC, (int)i, report->layout->n_types > 1 ? type : TYPE_ALL };
		const struct cell_format *format = &ui->counts.pane.table.options.format;

		if (strcmp(report->metrics->at[i].name, "ipc") == 0 && type < report->layout->n_types &&
		    isfinite(cell_value(report, &report->total, id, format).value))
			return cell_text(report, &report->total, id, format, 5);
	}
	return (struct cell){ 0 };
}

static void add_meter(const struct ui *ui, int type, int end, struct line *line)
{
	const struct frame *frame = ui->time.frame;
	size_t n = cpus_of_type(frame, type);
	struct cell ipc = ipc_of_type(ui, type);

	line_addf(line, STYLE_ACCENT, "%s ", frame->layout->types[type]);

	int room = end - line->width - (int)strlen(" 100%"), ipc_width = (int)strlen("  IPC ~2.00");
	bool shows_ipc = room - ipc_width >= (int)MIN(n, 4);
	size_t blocks = MIN(MIN(n, METER_BLOCKS_MAX), (size_t)MAX(shows_ipc ? room - ipc_width : room, 0));

	double busy = busy_share(frame, type, 0, n);

	for (size_t i = 0; i < blocks && !isnan(busy); i++) {
		double share = busy_share(frame, type, i * n / blocks, (i + 1) * n / blocks);

		line_add(line, share > 0.85 ? STYLE_WARN : STYLE_GOOD, glyphs_level(ui->glyphs, share));
	}
	if (isnan(busy))
		line_add(line, STYLE_DIM, "n/a");
	else
		line_addf(line, STYLE_PLAIN, " %.0f%%", 100 * busy);
	if (shows_ipc && *ipc.shown.text) {
		line_add(line, STYLE_PLAIN, "  IPC ");
		line_add(line, ipc.style, ipc.shown.text);
	}
}

/* Metrics of the whole machine, which stand among the gauges while they are counted. */
static const struct {
	const char *name, *label, *unit;
} headline[] = {
	{ "package_watts", "pkg", "W" },         { "dram_watts", "dram", "W" },
	{ "read_gb_per_s", "read", "GB/s" },     { "write_gb_per_s", "write", "GB/s" },
	{ "memory_gb_per_s", "memory", "GB/s" },
};

/* Gives the width that they may take. `list` may be NULL. */
static int add_headline(const struct ui *ui, phrases *list)
{
	const struct report *report = ui->counts.pane.report;
	int width = 0;

	for (size_t i = 0; report && !ui->counts.query.has_within && i < ARRAY_SIZE(headline); i++) {
		vec_each(metric, report->metrics) {
			struct column_id id = { COLUMN_METRIC, (int)(metric - report->metrics->at), TYPE_ALL };
			const struct cell_format format = { .glyphs = ui->glyphs };

			if (strcmp(metric->name, headline[i].name) != 0 ||
			    !isfinite(cell_value(report, &report->total, id, &format).value))
				continue;
			width += (int)(strlen(headline[i].label) + strlen(" ~12.3 ") + strlen(headline[i].unit)) +
			         PHRASE_GAP;
			if (list)
				phrases_add(list, 5, STYLE_STRONG, "%s %s %s", headline[i].label,
				            cell_text(report, &report->total, id, &format, 6).shown.text,
				            headline[i].unit);
		}
	}
	return width;
}

/* Any that /proc does not have is left out. */
static void add_gauges(const struct ui *ui, struct line *line, int width)
{
	const struct frame *frame = ui->time.frame;
	static const char *const resources[] = { "cpu", "io", "mem" };
	const uint64_t *gauges = frame->gauges;
	double steal = frame_gauge_percent(frame, GAUGE_STEAL), highest = 0;
	char *pressure = NULL;
	phrases list = { 0 };

	add_headline(ui, &list);
	if (gauges[GAUGE_STEAL] != COUNT_UNKNOWN)
		phrases_add(&list, steal >= 1 ? 3 : 0, steal >= 5 ? STYLE_WARN : STYLE_PLAIN, "steal %.0f%%", steal);
	if (gauges[GAUGE_LOAD] != COUNT_UNKNOWN)
		phrases_add(&list, 1, STYLE_PLAIN, "load %.1f", (double)gauges[GAUGE_LOAD] / 100);
	if (gauges[GAUGE_MEMORY_USED] != COUNT_UNKNOWN)
		phrases_add(&list, 4, STYLE_PLAIN, "mem %s/%s", number_bytes((double)gauges[GAUGE_MEMORY_USED]).text,
		            number_bytes((double)gauges[GAUGE_MEMORY_TOTAL]).text);
	for (enum gauge gauge = GAUGE_CPU_PRESSURE; gauge <= GAUGE_MEMORY_PRESSURE; gauge++) {
		if (gauges[gauge] == COUNT_UNKNOWN)
			continue;
		mem_append(&pressure, " %s %.0f%%", resources[gauge - GAUGE_CPU_PRESSURE],
		           frame_gauge_percent(frame, gauge));
		highest = fmax(highest, frame_gauge_percent(frame, gauge));
	}
	if (pressure)
		phrases_add(&list, 2, highest >= 25 ? STYLE_WARN : STYLE_PLAIN, "pressure%s", pressure);
	free(pressure);
	phrases_put(&list, line, width);
}

/* With a block for each CPU. It does not depend on any value, so that nothing moves. */
static int meter_width(const struct ui *ui, int type)
{
	const struct layout *layout = ui->time.frame->layout;
	bool has_ipc = false;

	vec_each(member, &layout->members)
		has_ipc |= strcmp(member->canonical, "instructions") == 0 && member->support[type] == SUPPORT_YES;
	return (int)(strlen(layout->types[type]) + MIN(cpus_of_type(ui->time.frame, type), METER_BLOCKS_MAX) +
	             strlen("  100%") + (has_ipc ? strlen("  IPC ~2.00") : 0)) +
	       PHRASE_GAP;
}

static int meters_width(const struct ui *ui)
{
	int width = 0;

	for (int type = 0; type < ui->time.frame->layout->n_types; type++)
		width += meter_width(ui, type);
	return width;
}

/* Else the gauges stand beside the meters. */
static bool gauges_need_a_line(const struct ui *ui)
{
	return ui->time.frame && ui->time.frame->has_gauges &&
	       meters_width(ui) + add_headline(ui, NULL) + GAUGES_WIDTH > ui->terminal.width + PHRASE_GAP;
}

static void meters_line(const struct ui *ui, struct line *line)
{
	int n_types = ui->time.frame ? ui->time.frame->layout->n_types : 0, start = 0;

	for (int type = 0; type < n_types; type++) {
		bool fits = meters_width(ui) <= ui->terminal.width + PHRASE_GAP;
		int width = fits ? meter_width(ui, type) : ui->terminal.width / n_types;

		line_pad(line, STYLE_PLAIN, MAX(start, type ? line->width + PHRASE_GAP : 0));
		start += width;
		add_meter(ui, type, start - PHRASE_GAP, line);
	}
	if (!n_types || !ui->time.frame->has_gauges || gauges_need_a_line(ui))
		return;
	line_pad(line, STYLE_PLAIN, MAX(start - 1, line->width + 1));
	add_gauges(ui, line, ui->terminal.width);
}

int counts_draw_meters(struct ui *ui, int y)
{
	if (ui->terminal.height >= METERS_FROM_HEIGHT) {
		meters_line(ui, &ui->line);
		terminal_put(&ui->terminal, y++, &ui->line);
	}
	if (ui->terminal.height >= GAUGES_FROM_HEIGHT && gauges_need_a_line(ui)) {
		add_gauges(ui, &ui->line, ui->terminal.width);
		terminal_put(&ui->terminal, y++, &ui->line);
	}
	return y;
}

int counts_draw_heading(struct ui *ui, int y)
{
	return findings_draw_line(ui, counts_draw_meters(ui, y));
}
