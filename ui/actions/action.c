#include "ui/state.h"

#include <strings.h>

#define HEADING_ROW(text) { .help = (text) },
#define ACTION_ROW(...) { __VA_ARGS__ },

const struct action actions[] = { ACTION_LIST(HEADING_ROW, ACTION_ROW){ 0 } };

const struct action *action_find(const char *name)
{
	for (const struct action *action = actions; action->help; action++)
		if (action->name && strcasecmp(action->name, name) == 0)
			return action;
	return NULL;
}

static action_run *own_function(const struct screen_ops *ops, const struct action *action)
{
	for (const struct override *override = ops->overrides; override && override->usual; override++)
		if (override->usual == action->run)
			return override->own;
	return NULL;
}

enum redo action_perform(struct ui *ui, const struct action *action)
{
	const struct ui_screen *screen = ui_screen(ui);
	action_run *own = own_function(screen->ops, action);
	bool is_live = monitor_is_live(ui->monitor);

	if (!own && !(screen->families & action->family))
		return ui_say(ui, "'%s' %s.", action->name,
		              action->family == FOR_PROFILES ? "works in a profile" : screen->ops->refusal);
	if ((action->needs & LIVE_ONLY) && !is_live)
		return ui_say(ui, "'%s' needs live counters, and this is a replay.", action->name);
	if ((action->needs & LIVE_ONLY) && ui->ended && !screen->holds_counts)
		return ui_say(ui, "'%s' needs live counters, and the command has ended.", action->name);
	if ((action->needs & FILE_ONLY) && !monitor_position(ui->monitor).is_file)
		return ui_say(ui, "'%s' works in the replay of a file.", action->name);
	if ((action->needs & NEEDS_TABLE) && screen->pane && !screen->pane->report)
		return REDO_DRAW;
	return (own ?: action->run)(ui, action->argument);
}

size_t motion_apply(enum motion motion, size_t position, size_t count, int page)
{
	size_t last = MAX(count, 1) - 1;
	size_t step = motion == MOTION_UP || motion == MOTION_DOWN ? 1 : (size_t)MAX(page, 1);

	if (motion == MOTION_FIRST || motion == MOTION_LAST)
		return motion == MOTION_FIRST ? 0 : last;
	if (motion == MOTION_UP || motion == MOTION_PAGE_UP)
		return MIN(position - MIN(position, step), last);
	return MIN(position + step, last);
}
