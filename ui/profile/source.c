/* One function's source with the costs of its lines, and below it that of the functions that were inlined in it. */
#include "base/file.h"
#include "symbol/files.h"
#include "table/function_name.h"
#include "ui/profile/profile.h"

#include <inttypes.h>

#define CONTEXT_LINES 3
#define FILE_SIZE_MAX (16 << 20)
#define LINE_LENGTH_MAX 512
#define FILES_KEPT 256
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TAB_WIDTH 4
#define HEADING_NAME_WIDTH 48

/* Less its line end, and with spaces for tabs. */
static char *tidy_line(const char *text)
{
	char line[LINE_LENGTH_MAX + TAB_WIDTH];
	size_t length = 0;

	for (; *text && *text != '\n' && *text != '\r' && length < LINE_LENGTH_MAX; text++) {
		do
			line[length++] = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && length % TAB_WIDTH);
	}
	return mem_strndup(line, length);
}

static void read_source(struct source_file *file)
{
	struct stat status;
	int fd = file_open_regular(-1, file->path, 0, &status);
	FILE *in = fd >= 0 && status.st_size && status.st_size <= FILE_SIZE_MAX ? fdopen(fd, "r") : NULL;
	char *text = NULL;
	size_t room = 0;

	if (!in) {
		file_close(&fd);
		return;
	}
	file->changed = (uint64_t)MAX(status.st_mtime, 0);
	for (size_t skipped = strlen(BYTE_ORDER_MARK); getline(&text, &room, in) > 0; skipped = 0)
		*vec_push(&file->lines) =
			tidy_line(text + (strncmp(text, BYTE_ORDER_MARK, skipped) == 0 ? skipped : 0));
	free(text);
	fclose(in);
}

static const struct source_file *find_file(struct source_view *view, const char *path)
{
	static const struct source_file none;

	vec_each(file, &view->files)
		if (path && strcmp(file->path, path) == 0)
			return file;
	if (!path || view->files.n == FILES_KEPT)
		return &none;
	vec_push(&view->files)->path = mem_strdup(path);
	read_source(&view->files.at[view->files.n - 1]);
	return &view->files.at[view->files.n - 1];
}

struct source_sheet {
	struct source_view *view;
	struct line_report costs;
	VEC(size_t) rows; /* of that report, in the order that they are shown */
	/* The section under way: one file's lines of one function. */
	const struct source_line *first;
	const struct source_file *file;
	size_t indent;
	uint64_t next; /* the number after the last line that was added */
};

static int compare_sections(const struct source_line *a, const struct source_line *b)
{
	int order = strcmp(a->function ?: "", b->function ?: "");

	if (!order)
		order = COMPARE(!a->file, !b->file);
	return order ? order : strcmp(a->file ?: "", b->file ?: "");
}

static int by_place(const void *a, const void *b, void *context)
{
	const struct source_line *all = context, *x = &all[*(const size_t *)a], *y = &all[*(const size_t *)b];

	return compare_sections(x, y) ?: COMPARE(x->number, y->number);
}

static void add_row(struct source_sheet *sheet, enum row_kind kind, uint64_t number, char *text)
{
	struct source_line place = *sheet->first;

	place.number = number;
	report_add_row(sheet->costs.report, (struct row_key){ source_line_hash(&place), VIEW_SYMBOL, kind, 0 }, text);
	*vec_push(&sheet->rows) = sheet->costs.report->rows.n - 1;
	free(text);
}

static const char *text_of(const struct source_sheet *sheet, uint64_t number)
{
	return number && number <= sheet->file->lines.n ? sheet->file->lines.at[number - 1] : NULL;
}

static char *numbered(const struct source_sheet *sheet, uint64_t number)
{
	const char *text = text_of(sheet, number);

	return mem_printf("%4" PRIu64 " %s", number, text + MIN(sheet->indent, strspn(text, " ")));
}

static void add_context(struct source_sheet *sheet, uint64_t end)
{
	for (; sheet->next < end && text_of(sheet, sheet->next); sheet->next++)
		add_row(sheet, ROW_CONTEXT, sheet->next, numbered(sheet, sheet->next));
}

static const char *remark_on(const struct source_line *line, const struct source_file *file)
{
	if (!line->file)
		return "no debug data, so by address";
	if (!file->lines.n)
		return "source not found";
	return file->changed > line->built ? "changed since the build, so lines may have moved" : NULL;
}

static void add_heading(struct source_sheet *sheet)
{
	const struct source_line *line = sheet->first;
	char *name = function_name_shorten(line->function ?: sheet->view->name, HEADING_NAME_WIDTH, "...");
	char *text = mem_printf("%s%s", line->function ? "inlined: " : "", name);
	const char *remark = remark_on(line, sheet->file);

	if (remark)
		mem_append(&text, "  (%s)", remark);
	if (line->file)
		mem_append(&text, "  %s", line->file);
	add_row(sheet, ROW_HEADING, 0, text);
	free(name);
}

static void add_section(struct source_sheet *sheet, const size_t *places, size_t n)
{
	const struct source_line *all = sheet->costs.lines.at;

	sheet->first = &all[places[0]];
	sheet->file = find_file(sheet->view, sheet->first->file);
	sheet->next = 0;
	sheet->indent = SIZE_MAX;
	for (size_t i = 0; i < n; i++) {
		uint64_t number = all[places[i]].number;

		for (uint64_t near = number - MIN(number, CONTEXT_LINES);
		     near <= number + CONTEXT_LINES && sheet->file->lines.n; near++) {
			const char *text = text_of(sheet, near);

			sheet->indent =
				text && text[strspn(text, " ")] ? MIN(sheet->indent, strspn(text, " ")) : sheet->indent;
		}
	}
	add_heading(sheet);
	for (size_t i = 0; i < n; i++) {
		uint64_t number = all[places[i]].number;
		struct row *row;

		if (text_of(sheet, number)) {
			add_context(sheet, MIN(sheet->next + CONTEXT_LINES, number));
			sheet->next = MAX(sheet->next, number - MIN(number - 1, CONTEXT_LINES));
			add_context(sheet, number);
			sheet->next = number + 1;
			row = &sheet->costs.report->rows.at[places[i]];
			free(row->name);
			row->name = numbered(sheet, number);
		}
		*vec_push(&sheet->rows) = places[i];
	}
	add_context(sheet, sheet->next + CONTEXT_LINES);
}

static void select_hottest(struct pane *pane)
{
	const struct row *hottest = NULL;

	vec_each(row, &pane->report->rows) {
		const struct coverage *own = report_coverage(pane->report, row, PROFILE_CHILDREN, TYPE_ALL);

		if (row->key.kind == ROW_PLAIN &&
		    (!hottest || (COMPARE(row->cpu_ns, hottest->cpu_ns)
		                          ?: COMPARE(own->time.enabled,
		                                     report_coverage(pane->report, hottest, PROFILE_CHILDREN, TYPE_ALL)
		                                             ->time.enabled)) > 0))
			hottest = row;
	}
	pane->follows = hottest;
	pane->selected = hottest ? hottest->key : pane->selected;
}

static void load(struct profile *profile)
{
	struct source_view *view = &profile->source;
	struct source_sheet sheet = { view, profiler_lines(profile->profiler, profile->group, view->function),
		                      .next = 0 };
	size_t n = sheet.costs.lines.n, *places = mem_alloc(n, sizeof(*places));

	for (size_t i = 0; i < n; i++)
		places[i] = i;
	qsort_r(places, n, sizeof(*places), by_place, sheet.costs.lines.at);
	for (size_t first = 0, end = 0; first < n; first = end) {
		while (end < n &&
		       compare_sections(&sheet.costs.lines.at[places[first]], &sheet.costs.lines.at[places[end]]) == 0)
			end++;
		add_section(&sheet, places + first, end - first);
	}
	report_keep_rows(sheet.costs.report, sheet.rows.at, sheet.rows.n);
	pane_load(&view->pane, sheet.costs.report);
	if (!view->pane.follows)
		select_hottest(&view->pane);
	sheet.costs.report = NULL;
	line_report_free(&sheet.costs);
	vec_free(&sheet.rows);
	free(places);
}

static void close_source(struct ui *ui, void *state)
{
	struct source_view *view = &((struct profile *)state)->source;

	(void)ui;
	vec_each(file, &view->files) {
		free(file->path);
		strings_free(&file->lines);
	}
	vec_free(&view->files);
	pane_free(&view->pane);
	free(view->name);
	*view = (struct source_view){ 0 };
}

static void update(struct ui *ui, const struct ui_screen *screen, enum redo redo)
{
	struct profile *profile = screen->state;
	struct pane *pane = &profile->source.pane;

	if (redo >= REDO_REPORT)
		load(profile);
	if (redo >= REDO_TABLE && pane->report) {
		struct table_options options = profile_table_options(ui, profile, pane);

		options.is_listing = true;
		pane_arrange(pane, options);
	}
}

static void draw(struct ui *ui, int y, int end)
{
	const struct pane *pane = ui_pane(ui);
	const char *excuse = profile_of(ui)->excuse;

	if (!excuse && pane->table.entries.n == 1 && !pane->filter)
		excuse = "No sample has an address in this function.";
	table_view_draw(ui, y, end, excuse);
}

enum redo toggle_source(struct ui *ui, int unused)
{
	struct profile *profile = profile_of(ui);
	const struct row *row = pane_entry(&profile->pane)->row;
	struct ui_screen screen = *ui_screen(ui);

	(void)unused;
	if (row->key.kind != ROW_PLAIN)
		return ui_say(ui, "Select a function first.");
	pane_select(&profile->pane, pane_position(&profile->pane));
	ui_announce(ui, "Reading debug data...");
	profile->source.function = row->function;
	profile->source.name = mem_strdup(row->name);
	screen.ops = &source_screen;
	screen.pane = &profile->source.pane;
	ui_push(ui, screen);
	return REDO_REPORT;
}

static enum redo leave(struct ui *ui, int unused)
{
	(void)unused;
	ui_pop(ui);
	return REDO_REPORT;
}

static enum redo back(struct ui *ui)
{
	return table_view_clear_filter(ui) ? REDO_TABLE : leave(ui, 0);
}

static void keys(struct ui *ui, phrases *list)
{
	profile_offer_first(ui, list, "filter");
	bar_offer_split(ui, list);
	profile_offer_last(ui, list);
}

static const struct override overrides[] = { PROFILE_OVERRIDES, { toggle_source, leave }, { 0 } };

const struct screen_ops source_screen = {
	PROFILE_SCREEN_OPS,
	.update = update,
	.draw = draw,
	.move = table_view_move,
	.move_sideways = table_view_scroll,
	.back = back,
	.keys = keys,
	.overrides = overrides,
	.remarks = profile_remarks,
	.is_table = true,
	.close = close_source,
};
