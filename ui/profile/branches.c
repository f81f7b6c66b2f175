/* A profile's hot branches. */
#include "ui/profile/profile.h"

#define BRANCHES_SHOWN 1000
#define SHARE_WIDTH 6
#define MEAN_WIDTH 6

struct branch_columns {
	int place;  /* the width of FROM and of TO */
	int logged; /* how many members are in sight */
	int widths[LOGGED_MAX];
};

static struct branch_columns fit_branch_columns(const struct ui *ui)
{
	const struct branch_report *report = &profile_of(ui)->branches;
	struct branch_columns columns = { 0 };
	int room = ui->terminal.width - SHARE_WIDTH - (int)strlen("   | "), least = (int)strlen("FROM");

	for (int i = 0; i < report->n_logged; i++) {
		int width =
			MAX(MIN((int)strlen(profile_member_name(profile_of(ui), report->logged[i])), 24), MEAN_WIDTH);

		if (room - width < 2 * least)
			break;
		columns.widths[columns.logged++] = width;
		room -= width + 1;
	}
	columns.place = MIN(MAX(room / 2, least), 48);
	return columns;
}

static void add_places(const struct ui *ui, const struct branch_columns *columns, enum style style,
                       const char *const texts[3], struct line *line)
{
	for (int i = 0; i < 3; i++) {
		line_add_field(line, style, texts[i], i ? columns->place : SHARE_WIDTH, i ? ALIGN_LEFT : ALIGN_RIGHT,
		               ui->glyphs);
		line_add(line, style, " ");
	}
	if (columns->logged)
		line_add(line, style == STYLE_HEADER ? style : STYLE_DIM, ui->glyphs->bar);
}

static void add_branch(const struct ui *ui, const struct branch_columns *columns, const struct hot_branch *branch,
                       struct line *line)
{
	char text[64];

	snprintf(text, sizeof(text), "%.1f%%", 100 * branch->share);
	add_places(ui, columns, STYLE_PLAIN, (const char *const[]){ text, branch->from, branch->to }, line);
	for (int i = 0; i < columns->logged; i++) {
		const struct branch_counter *counter = &branch->counters[i];

		snprintf(text, sizeof(text), "%s%s", counter->saturated ? cell_mark(COUNT_PARTIAL, ui->glyphs) : "",
		         number_ratio(counter->mean).text);
		line_add_field(line, counter->saturated ? STYLE_ESTIMATE : STYLE_PLAIN, text, columns->widths[i] + 1,
		               ALIGN_RIGHT, ui->glyphs);
	}
}

static void draw(struct ui *ui, int y, int end)
{
	struct profile *profile = profile_of(ui);
	const struct branch_report *report = &profile->branches;
	struct branch_columns columns = fit_branch_columns(ui);
	struct line *line = &ui->line;
	const char *filter = profile->pane.filter;

	add_places(ui, &columns, STYLE_PLAIN, (const char *const[]){ "", "", "" }, line);
	if (columns.logged)
		line_add(line, STYLE_ACCENT, " between branches");
	terminal_put(&ui->terminal, y++, line);
	add_places(ui, &columns, STYLE_HEADER, (const char *const[]){ "SHARE", "FROM", "TO" }, line);
	for (int i = 0; i < columns.logged; i++) {
		line_add(line, STYLE_HEADER, " ");
		line_add_field(line, STYLE_HEADER, profile_member_name(profile, report->logged[i]), columns.widths[i],
		               ALIGN_RIGHT, ui->glyphs);
	}
	line_pad(line, STYLE_HEADER, ui->terminal.width);
	terminal_put(&ui->terminal, y++, line);
	profile->pane.page = end - y;
	for (size_t i = profile->branches_top; i < report->branches.n && y < end; i++) {
		const struct hot_branch *branch = &report->branches.at[i];

		if (filter && !strcasestr(branch->from, filter) && !strcasestr(branch->to, filter))
			continue;
		add_branch(ui, &columns, branch, line);
		terminal_put(&ui->terminal, y++, line);
	}
}

/* The pane has the functions, for the keys that need a table. */
static void update(struct ui *ui, const struct ui_screen *screen, enum redo redo)
{
	struct profile *profile = screen->state;

	functions_screen.update(ui, screen, redo);
	if (redo < REDO_REPORT || profile->tab != TAB_BRANCHES)
		return;
	branch_report_free(&profile->branches);
	profile->branches = profiler_branches(profile->profiler, profile->group, BRANCHES_SHOWN);
}

static enum redo move(struct ui *ui, enum motion motion)
{
	struct profile *profile = profile_of(ui);

	profile->branches_top =
		motion_apply(motion, profile->branches_top, profile->branches.branches.n, profile->pane.page);
	return REDO_DRAW;
}

static void keys(struct ui *ui, phrases *list)
{
	profile_offer_first(ui, list, "filter");
	bar_offer(ui, list, 3, "sort", "sort");
	bar_offer_split(ui, list);
	profile_offer_last(ui, list);
}

static const struct override overrides[] = {
	PROFILE_OVERRIDES, { toggle_branch, profile_do_nothing }, { toggle_source, profile_do_nothing }, { 0 }
};

const struct screen_ops branches_screen = {
	PROFILE_SCREEN_OPS,
	.update = update,
	.draw = draw,
	.move = move,
	.move_sideways = profile_do_nothing,
	.back = profile_back,
	.keys = keys,
	.overrides = overrides,
	.remarks = profile_remarks,
	.close = profile_close,
};
