/* The screen that lists the findings, and leads from each to its evidence. */
#include "frame/aggr.h"
#include "ui/views/bars.h"

#define NUMBER_WIDTH 3

static const struct screen_ops findings_screen;

static size_t cursor_of(const struct findings_shown *shown)
{
	for (size_t at = 0; at < shown->debounce.n_shown; at++)
		if (shown->debounce.all.at[at].serial == shown->selected)
			return at;
	return 0;
}

/* NULL while there are none. */
static const struct finding *selected(const struct ui *ui)
{
	const struct findings_shown *shown = &ui->findings;

	return shown->debounce.n_shown ? &shown->debounce.all.at[cursor_of(shown)].finding : NULL;
}

static enum redo move(struct ui *ui, enum motion motion)
{
	struct findings_shown *shown = &ui->findings;
	size_t n = shown->debounce.n_shown;

	if (n)
		shown->selected = shown->debounce.all.at[motion_apply(motion, cursor_of(shown), n, (int)n)].serial;
	return REDO_DRAW;
}

static enum redo leave(struct ui *ui)
{
	ui_pop(ui);
	return REDO_TABLE;
}

/* Leaves the list for the selected finding's row, with its details. False, and a message, where that is not there. */
static bool go_to_row(struct ui *ui)
{
	const struct finding *finding = selected(ui);

	if (!finding)
		return false;

	struct task_id task = finding->task;
	enum view view = finding->rule->of_steps ? VIEW_PROCESS : VIEW_THREAD;
	struct row_key fold = { aggr_short_lived_id(finding->name), VIEW_THREAD, ROW_FOLDED, SHORT_LIVED_ROW };

	ui_pop(ui);
	ui->counts.details.is_open = true;
	ui_redo(ui, id_is_folded(task.tid) ? counts_go_to_row(ui, fold, fold, "the findings")
	                                   : counts_go_to(ui, task, view, "the findings"));
	if (ui->counts.pane.report && report_find(ui->counts.pane.report, ui->counts.pane.selected))
		return true;
	ui_say(ui, "That task is not in the interval on show.");
	return false;
}

static enum redo open_evidence(struct ui *ui)
{
	static const char *const actions_of_views[] = {
		[SEE_TREE] = "top-down", [SEE_PROFILE] = "profile", [SEE_OFF_CPU] = "off-cpu"
	};
	const char *action = selected(ui) ? actions_of_views[selected(ui)->rule->evidence] : NULL;

	return go_to_row(ui) && action ? action_perform(ui, action_find(action)) : REDO_DRAW;
}

/* A second click opens what the first selected. */
static enum redo click(struct ui *ui, int position)
{
	struct findings_shown *shown = &ui->findings;

	if ((size_t)position == cursor_of(shown))
		return open_evidence(ui);
	if ((size_t)position < shown->debounce.n_shown)
		shown->selected = shown->debounce.all.at[position].serial;
	return REDO_DRAW;
}

static lines wrap_finding(const struct ui *ui, size_t position)
{
	const struct steady_finding *finding = &ui->findings.debounce.all.at[position];
	char *text = findings_text(finding), *numbered = mem_printf("%zu. %s", position + 1, text);
	lines wrapped = { 0 };

	lines_wrap(&wrapped, finding->missed ? STYLE_DIM : STYLE_PLAIN, numbered, ui->terminal.width, NUMBER_WIDTH);
	free(text);
	free(numbered);
	return wrapped;
}

/* So that the selected one is in sight. */
static void scroll_to_cursor(struct ui *ui, int room)
{
	struct findings_shown *shown = &ui->findings;
	size_t first = cursor_of(shown) + 1;

	while (first > 0 && first > shown->top) {
		lines wrapped = wrap_finding(ui, first - 1);

		room -= (int)wrapped.n + 1;
		lines_free(&wrapped);
		if (room < -1)
			break;
		first--;
	}
	shown->top = MIN(first, cursor_of(shown));
}

static int draw_findings(struct ui *ui, int y, int end)
{
	scroll_to_cursor(ui, end - y);
	for (size_t at = ui->findings.top; at < ui->findings.debounce.n_shown && y < end; at++, y++) {
		lines wrapped = wrap_finding(ui, at);

		for (size_t i = 0; i < wrapped.n && y < end; i++, y++) {
			if (at == cursor_of(&ui->findings)) {
				line_pad(&wrapped.at[i], STYLE_PLAIN, ui->terminal.width);
				line_restyle(&wrapped.at[i], STYLE_SELECTED);
			}
			terminal_put(&ui->terminal, y, &wrapped.at[i]);
			*vec_push(&ui->targets) =
				(struct target){ y, 0, ui->terminal.width, .run = click, .argument = (int)at };
		}
		lines_free(&wrapped);
	}
	return y;
}

static void draw(struct ui *ui, int y, int end)
{
	const struct findings_shown *shown = &ui->findings;
	char *unexamined = shown->unexamined ? mem_printf("Not looked at: %s.", shown->unexamined) : NULL;
	lines foot = { 0 };

	if (unexamined)
		lines_wrap(&foot, STYLE_DIM, unexamined, ui->terminal.width, 2);

	int foot_lines = MIN((int)foot.n, (end - y) / 3);

	if (shown->debounce.n_shown) {
		y = MIN(draw_findings(ui, y, end - foot_lines), end - foot_lines);
	} else if (y < end) {
		line_add(&ui->line, STYLE_PLAIN, findings_none(shown));
		terminal_put(&ui->terminal, y++, &ui->line);
	}
	for (int i = 0; i < foot_lines && y < end; i++)
		terminal_put(&ui->terminal, y++, &foot.at[i]);
	lines_free(&foot);
	free(unexamined);
}

enum redo show_findings(struct ui *ui, int unused)
{
	struct findings_shown *shown = &ui->findings;
	enum redo redo = REDO_DRAW;

	(void)unused;
	if (!ui->config.findings)
		return ui_say(ui, "Findings are turned off in the configuration.");
	if (ui_is_counting(ui) && shown->lacks_waits && !monitor_position(ui->monitor).paused) {
		if (!ui_counts_waits(ui)) {
			ui_say(ui, "The waits are counted too from now on; %s stops that.",
			       keymap_key(&ui->keymap, "toggle-waits").text);
			redo = toggle_waits(ui, 0);
		}
		shown->watched_ns = 0;
	}
	shown->was_listed = true;
	shown->selected = shown->top = 0;
	ui_push(ui, (struct ui_screen){ .ops = &findings_screen,
	                                .families = FOR_ANY | FOR_RUNS | FOR_TIME,
	                                .pane = &ui->counts.pane });
	return redo;
}

static enum redo stay(struct ui *ui, int step)
{
	(void)ui, (void)step;
	return REDO_DRAW;
}

static void tabs(struct ui *ui, int y, struct line *line)
{
	bar_add_tab(ui, "Findings", true, (struct target){ .y = y, .action = action_find("findings") }, line);
}

static void remarks(struct ui *ui, phrases *list)
{
	if (ui->findings.debounce.n_shown > 1)
		phrases_add(list, 1, STYLE_DIM, "the most time at stake first");
}

static void keys(struct ui *ui, phrases *list)
{
	static const char *const evidence[] = {
		[SEE_DETAILS] = "details", [SEE_TREE] = "top-down", [SEE_PROFILE] = "profile", [SEE_OFF_CPU] = "off-CPU"
	};

	bar_offer(ui, list, 9, "help", "help");
	if (selected(ui))
		bar_offer(ui, list, 6, "open", evidence[selected(ui)->rule->evidence]);
	if (selected(ui))
		bar_offer_task_actions(ui, list, 5);
	bar_offer_time(ui, list, 4);
	bar_offer(ui, list, 7, "back", "back");
	bar_offer(ui, list, 8, "quit", "quit");
}

/* What acts on the selected row acts on the selected finding's. */
#define ON_ROW(action)                                                                                                 \
	static enum redo action##_on_row(struct ui *ui, int argument)                                                  \
	{                                                                                                              \
		return go_to_row(ui) ? action(ui, argument) : REDO_DRAW;                                               \
	}
ON_ROW(move_task)
ON_ROW(renice_task)
ON_ROW(signal_task)
ON_ROW(toggle_profile)
ON_ROW(toggle_off_cpu)
ON_ROW(toggle_topdown)

static enum redo details_on_row(struct ui *ui, int unused)
{
	(void)unused;
	go_to_row(ui);
	return REDO_DRAW;
}

static const struct override overrides[] = {
	{ show_findings, go_back },
	{ toggle_details, details_on_row },
	{ move_task, move_task_on_row },
	{ renice_task, renice_task_on_row },
	{ signal_task, signal_task_on_row },
	{ toggle_profile, toggle_profile_on_row },
	{ toggle_off_cpu, toggle_off_cpu_on_row },
	{ toggle_topdown, toggle_topdown_on_row },
	{ 0 },
};

static const struct screen_ops findings_screen = {
	.refusal = "works outside the list of findings",
	.draw = draw,
	.move = move,
	.move_sideways = stay,
	.open = open_evidence,
	.back = leave,
	.keys = keys,
	.overrides = overrides,
	.title = counts_title,
	.draw_heading = counts_draw_meters,
	.tabs = tabs,
	.remarks = remarks,
	.notices = counts_notices,
};
