#include "ui/views/diff.h"

#include "table/sheet_bands.h"
#include "ui/profile/profile.h"
#include "ui/views/bars.h"

#define NOTICE_LINES_MAX 3
#define TABS (VIEW_CGROUP + 1)

struct diff_view {
	struct diff *diff;
	size_t top, first; /* the first row after the total, less one; the first column */
	int page;
};

static struct diff_view *view_of(const struct ui *ui)
{
	return ui_screen(ui)->state;
}

static struct sheet_bands bands_from(const struct ui *ui, size_t first)
{
	return sheet_bands_new(sheet_of_diff(view_of(ui)->diff, ui->glyphs), ui->terminal.width, first);
}

static void title(const struct ui *ui, struct line *line)
{
	struct sheet sheet = sheet_of_diff(view_of(ui)->diff, ui->glyphs);

	sheet.add_title(&sheet, line);
}

static const notices *notices_of(const struct ui *ui)
{
	return &view_of(ui)->diff->notices;
}

/* Upwards from `end`. Returns the new end. */
static int draw_notices(struct ui *ui, int end)
{
	lines text = { 0 };

	vec_each(notice, notices_of(ui))
		lines_wrap(&text, STYLE_WARN, notice->text, ui->terminal.width, 2);

	int n = (int)MIN(text.n, NOTICE_LINES_MAX);

	for (int i = 0; i < n; i++)
		terminal_put(&ui->terminal, end - n + i, &text.at[i]);
	lines_free(&text);
	return end - n;
}

static void draw(struct ui *ui, int y, int end)
{
	struct diff_view *view = view_of(ui);
	size_t n = view->diff->rows.n;

	/* The terminal may have grown. */
	while (view->first && bands_from(ui, view->first - 1).end == view->diff->columns.n)
		view->first--;

	struct sheet_bands bands = bands_from(ui, view->first);

	sheet_bands_labels(&bands, &ui->line);
	terminal_put(&ui->terminal, y++, &ui->line);
	sheet_bands_header(&bands, &ui->line);
	line_pad(&ui->line, STYLE_HEADER, ui->terminal.width);
	terminal_put(&ui->terminal, y++, &ui->line);
	view->page = MAX(draw_notices(ui, end) - y, 1);
	view->top = MIN(view->top, n - MIN(n, (size_t)view->page));
	for (int i = 0; i < view->page && view->top + (size_t)i < n; i++) {
		sheet_bands_subject(&bands, i ? view->top + (size_t)i : 0, &ui->line);
		line_clip_words(&ui->line, ui->terminal.width);
		terminal_put(&ui->terminal, y + i, &ui->line);
	}
}

static void keys(struct ui *ui, phrases *list)
{
	struct sheet_bands bands = bands_from(ui, view_of(ui)->first);

	bar_offer(ui, list, 8, "quit", "quit");
	bar_offer(ui, list, 7, "next-view", view_of(ui)->diff->view == VIEW_SYMBOL ? "flame" : "view");
	bar_offer(ui, list, 5, "sort-next", "sort");
	bar_offer(ui, list, 4, "right", "scroll");
	if (bands.first)
		phrases_add(list, 6, STYLE_ACCENT, "%s %zu more", ui->glyphs->left, bands.first);
	if (bands.end < bands.n)
		phrases_add(list, 6, STYLE_ACCENT, "%zu more %s", bands.n - bands.end, ui->glyphs->right);
}

static enum redo move(struct ui *ui, enum motion motion)
{
	struct diff_view *view = view_of(ui);

	view->top = motion_apply(motion, view->top, view->diff->rows.n, view->page - 1);
	return REDO_DRAW;
}

static enum redo scroll_columns(struct ui *ui, int step)
{
	struct diff_view *view = view_of(ui);

	if (step < 0 && view->first)
		view->first--;
	else if (step > 0 && bands_from(ui, view->first).end < view->diff->columns.n)
		view->first++;
	return REDO_DRAW;
}

static void sort_by(struct ui *ui, size_t column)
{
	struct diff_view *view = view_of(ui);

	diff_sort(view->diff, column);
	view->top = 0;
	view->first = MIN(view->first, column);
	while (bands_from(ui, view->first).end <= column)
		view->first++;
}

static enum redo sort_by_next(struct ui *ui, int step)
{
	const struct diff *diff = view_of(ui)->diff;

	sort_by(ui, (diff->sorted + (step < 0 ? diff->columns.n - 1 : 1)) % diff->columns.n);
	return REDO_DRAW;
}

static enum redo change_view(struct ui *ui, int wanted)
{
	struct diff *diff = view_of(ui)->diff, other;
	size_t sorted = diff->sorted;
	struct error error;

	if (diff->view == VIEW_SYMBOL)
		return ui_say(ui, "A diff of profiles has its functions, and a flame graph.");
	if (diff_build(&other, diff->sides, (enum view)wanted, diff->is_of_totals, &error))
		return ui_complain(ui, &error);
	notices_extend(&other.notices, &diff->notices);
	diff_free(diff);
	*diff = other;
	sort_by(ui, sorted);
	return REDO_DRAW;
}

/* Past those that the recordings do not have. */
static enum redo change_to_next_view(struct ui *ui, int step)
{
	const struct diff *diff = view_of(ui)->diff;
	enum view before = diff->view;

	if (before == VIEW_SYMBOL) {
		profile_open_changes(ui, diff);
		return REDO_REPORT;
	}
	for (int tried = 1; tried < TABS && diff->view == before; tried++) {
		ui_unsay(ui);
		change_view(ui, ((int)MIN(before, VIEW_CGROUP) + TABS + tried * step) % TABS);
	}
	return REDO_DRAW;
}

static void close_view(struct ui *ui, void *state)
{
	(void)ui;
	free(state);
}

static const struct override overrides[] = {
	{ step_sort, sort_by_next },
	{ choose_sort, sort_by_next },
	{ show_view, change_view },
	{ next_view, change_to_next_view },
	{ 0 },
};

static const struct screen_ops diff_screen = {
	.refusal = "does not work in a diff",
	.draw = draw,
	.move = move,
	.move_sideways = scroll_columns,
	.keys = keys,
	.overrides = overrides,
	.title = title,
	.notices = notices_of,
	.close = close_view,
};

void diff_push(struct ui *ui, struct diff *diff)
{
	struct diff_view *view = mem_alloc(1, sizeof(*view));

	view->diff = diff;
	ui_push(ui, (struct ui_screen){ .ops = &diff_screen, .state = view, .families = FOR_ANY });
	sort_by(ui, diff->sorted);
}
