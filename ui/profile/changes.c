/* A diff of profiles as a flame graph: the second profile's, coloured by the change. */
#include "compare/profile_diff.h"
#include "table/change.h"
#include "table/sheet.h"
#include "ui/profile/profile.h"

#include <math.h>

static void load(struct ui *ui, struct profile *profile)
{
	struct flame_view *view = &profile->flame;

	(void)ui;
	report_free(view->before.report);
	view->before = flame_before(profile->diff, profile_diff_member(profile->diff),
	                            view->zooms.n ? view->zooms.at[view->zooms.n - 1] : 0);
}

static const struct profile_feed diff_feed = { .load = load };

static void title(const struct ui *ui, struct line *line)
{
	struct sheet sheet = sheet_of_diff(profile_of(ui)->diff, ui->glyphs);

	sheet.add_title(&sheet, line);
}

static int draw_heading(struct ui *ui, int y)
{
	const struct flame_box *box = flame_selected_box(profile_of(ui));

	if (box) {
		line_addf(&ui->line, isnan(box->change) ? STYLE_DIM : STYLE_STRONG, "%s ",
		          isnan(box->change) ? "no known change" : change_percent(box->change).text);
		line_addf(&ui->line, STYLE_PLAIN, "in %s, with all that it calls", box->row->name);
	}
	terminal_put(&ui->terminal, y, &ui->line);
	return y + 1;
}

static const notices *notices_of(const struct ui *ui)
{
	return &profile_of(ui)->diff->notices;
}

static void keys(struct ui *ui, phrases *list)
{
	bar_offer(ui, list, 4, "filter", "search");
	bar_offer(ui, list, 7, "next-view", "table");
	bar_offer(ui, list, 6, "open", "zoom");
	bar_offer(ui, list, 5, "back", "back");
	bar_offer(ui, list, 8, "quit", "quit");
}

static const struct override overrides[] = {
	{ open_row, open_row },
	{ go_back, go_back },
	{ next_view, profile_quit },
	{ edit_filter, flame_search },
	{ step_sort, profile_do_nothing },
	{ choose_sort, profile_do_nothing },
	{ show_view, profile_do_nothing },
	{ toggle_branch, profile_do_nothing },
	{ 0 },
};

void profile_open_changes(struct ui *ui, const struct diff *diff)
{
	static struct screen_ops changes_screen;
	const struct diff_column *column = profile_diff_member(diff);
	struct profile *profile = profile_push(ui, &diff_feed);

	changes_screen = flame_screen;
	changes_screen.refusal = "does not work in a diff";
	changes_screen.title = title;
	changes_screen.draw_heading = draw_heading;
	changes_screen.tabs = NULL;
	changes_screen.notices = notices_of;
	changes_screen.keys = keys;
	changes_screen.overrides = overrides;
	changes_screen.column_choice = NULL;
	changes_screen.deadline = NULL;
	changes_screen.poll = NULL;
	ui_switch(ui, &changes_screen);
	ui->screens.at[ui->screens.n - 1].families = FOR_ANY;
	profile->diff = diff;
	profile->profiler = diff->sides[1].profiler;
	profile->group = column->groups[1];
	profile->tab = TAB_FLAME;
	profile->flame.member = column->members[1] + 1;
}
