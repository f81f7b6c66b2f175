/* What only the profile screen draws: its line on the leader, and the table of branches. */
#include "ui/views/profile.h"

#define SHARE_WIDTH 6
#define MEAN_WIDTH 6

static const struct layout_group *group_of(const struct profile *profile)
{
	return &profiler_layout(profile->profiler)->groups.at[profile->group];
}

static const char *member_name(const struct profile *profile, int member)
{
	return profiler_layout(profile->profiler)->members.at[group_of(profile)->first + member].name;
}

void profile_leader_line(const struct ui *ui, struct line *line)
{
	const struct profile *profile = ui->profile;
	int leader = profiler_leader(profile->profiler, profile->group);
	bool any = false;

	if (profiler_is_off_cpu(profile->profiler)) {
		line_add(line, STYLE_ACCENT, "off-CPU");
		line_add(line, STYLE_PLAIN, ": time blocked, by the stack that waits");
	} else {
		line_add(line, STYLE_ACCENT, leader < 0 ? "cpu-clock" : member_name(profile, leader));
		line_add(line, STYLE_PLAIN, " samples");
	}
	for (int i = 0; i < group_of(profile)->n_members; i++) {
		if (!profile->estimates[i])
			continue;
		line_add(line, STYLE_PLAIN, any ? ", " : "; estimates (~): ");
		line_add(line, STYLE_ESTIMATE, member_name(profile, i));
		any = true;
	}
}

struct branch_columns {
	int place;  /* the width of FROM and of TO */
	int logged; /* how many members are in sight */
	int widths[LOGGED_MAX];
};

static struct branch_columns fit_branch_columns(const struct ui *ui)
{
	const struct branch_report *report = &ui->profile->branches;
	struct branch_columns columns = { 0 };
	int room = ui->terminal.width - SHARE_WIDTH - (int)strlen("   | "), least = (int)strlen("FROM");

	for (int i = 0; i < report->n_logged; i++) {
		int width = MAX(MIN((int)strlen(member_name(ui->profile, report->logged[i])), 24), MEAN_WIDTH);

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

void profile_draw_branches(struct ui *ui, int y, int end)
{
	struct profile *profile = ui->profile;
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
		line_add_field(line, STYLE_HEADER, member_name(profile, report->logged[i]), columns.widths[i],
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
