/* A profile's functions as a table, with the callees or the callers below each. */
#include "ui/profile/profile.h"

static void update(struct ui *ui, const struct ui_screen *screen, enum redo redo)
{
	struct profile *profile = screen->state;

	if (redo >= REDO_REPORT) {
		if (!profile_view_load(ui, profile))
			return;

		struct tree_query query = { .direction = profile->tab == TAB_CALLERS ? TREE_CALLERS : TREE_CALLEES,
			                    .expanded = profile->expanded.at,
			                    .n_expanded = profile->expanded.n };

		pane_load(&profile->pane, profiler_report(profile->profiler, profile->group, &query));
	}
	if (redo >= REDO_TABLE && profile->pane.report) {
		struct table_options options = profile_table_options(ui, profile, &profile->pane);

		options.tree = true;
		pane_arrange(&profile->pane, options);
	}
}

static void draw(struct ui *ui, int y, int end)
{
	table_view_draw(ui, y, end, profile_of(ui)->excuse);
}

static enum redo open_source(struct ui *ui)
{
	return toggle_source(ui, 0);
}

static enum redo expand(struct ui *ui, int unused)
{
	(void)unused;
	return table_view_toggle_branch(ui, &profile_of(ui)->expanded) ? REDO_REPORT : REDO_DRAW;
}

static void keys(struct ui *ui, phrases *list)
{
	const struct pane *pane = ui_pane(ui);

	profile_offer_first(ui, list, "filter");
	bar_offer(ui, list, 3, "sort", "sort");
	bar_offer_split(ui, list);
	if (pane->report) {
		bar_offer(ui, list, 6, "open", "source");
		bar_offer(ui, list, 5, "toggle-branch",
		          pane_entry(pane)->has_children && !pane_entry(pane)->closed ? "close" : "expand");
	}
	profile_offer_last(ui, list);
}

static const struct override overrides[] = { PROFILE_OVERRIDES, { toggle_branch, expand }, { 0 } };

const struct screen_ops functions_screen = {
	PROFILE_SCREEN_OPS,
	.update = update,
	.draw = draw,
	.move = table_view_move,
	.move_sideways = table_view_scroll,
	.open = open_source,
	.back = profile_back,
	.keys = keys,
	.overrides = overrides,
	.remarks = profile_remarks,
	.is_table = true,
	.close = profile_close,
};
