/* The screen's life: set-up, the loop that waits and draws, and the way out. */
#include "base/quit.h"
#include "ui/profile/profile.h"
#include "ui/views/diff.h"

#include <errno.h>

int ui_open(struct ui **opened, struct settings *settings, bool fold, struct error *error)
{
	struct ui *ui = mem_alloc(1, sizeof(*ui));

	ui->settings = settings;
	ui->glyphs = glyphs_for_locale();

	int status = config_load(&ui->config, settings, error) ?: keymap_load(&ui->keymap, settings->keymap, error);

	ui->config.fold |= fold;
	if (status == 0 && ui->config.findings)
		status = rules_load(&settings->rules, error);
	if (status < 0)
		ui_close(ui);
	*opened = status < 0 ? NULL : ui;
	return status;
}

/* Only the user's mistake keeps the screen from opening: anything else is said on it. */
static int open_first_profile(struct ui *ui, struct error *error)
{
	struct profile_target target = { ui->settings->profile.kind, monitor_scope(ui->monitor),
		                         &ui->settings->selection };
	int status = profile_open_live(ui, &target, error);

	if (status < 0)
		ui_complain(ui, error);
	return status == -EINVAL ? status : 0;
}

/* That of a whole file stands still until a key moves in time. */
static void open_awaited_profile(struct ui *ui)
{
	const struct profile_kind *kind = ui->awaited_profile;
	bool is_file = monitor_position(ui->monitor).is_file;
	struct error error;

	if (!kind || !ui->time.frame || (!is_file && !ui->time.frame->profiles.n))
		return;
	ui->awaited_profile = NULL;
	if (monitor_profiler(ui->monitor))
		return;
	ui->time.is_whole_file = is_file;
	if (profile_open_recorded(ui, kind, (struct row_key){ .kind = ROW_TOTAL }, NULL, &error) < 0)
		ui_complain(ui, &error);
	else if (is_file)
		monitor_pause(ui->monitor, true);
	ui_redo(ui, REDO_REPORT);
}

/* With -n it is a script that runs the screen. */
static bool stays_for_totals(struct ui *ui)
{
	return !ui->settings->iterations && !monitor_command_runs(ui->monitor) && monitor_command_total(ui->monitor);
}

static void take_end(struct ui *ui)
{
	struct error error;

	if (!ui_follows_frames(ui)) {
		ui->ended = true;
	} else if (stays_for_totals(ui)) {
		ui->ended = true;
		ui->config.unit = UNIT_CUMULATIVE;
		monitor_pause(ui->monitor, false);
		/* The question whether to stop the command has lost its point, and so has any other. */
		prompt_close(ui);
		menu_close(ui);
		ui_redo(ui, REDO_REPORT);
	} else if (!ui_is_replay(ui) || !monitor_frame(ui->monitor, 0)) {
		ui->quit = true;
	} else if (monitor_status(ui->monitor, &error) && *error.text) {
		ui_complain(ui, &error);
	}
}

/* Whether drawing has stopped some long work so as not to keep a key waiting. */
static bool has_unfinished_work(const struct ui *ui)
{
	return ui->counts.details.history.unfinished || timeline_is_pending(ui);
}

static uint64_t next_deadline(const struct ui *ui)
{
	const struct screen_ops *ops = ui_screen(ui)->ops;

	if (has_unfinished_work(ui))
		return 0;
	return ops->deadline ? ops->deadline(ui) : WAIT_FOREVER;
}

/* Returns whether there is anything new to draw. */
static bool take_wake(struct ui *ui, unsigned wake)
{
	bool changed = wake & (WAKE_FRAME | WAKE_ENDED | WAKE_INPUT) || has_unfinished_work(ui);

	ui->counts.details.history.unfinished = false;
	if (wake & WAKE_STOP)
		terminal_suspend(&ui->terminal);
	if (quit_requested_at())
		return false;
	if (wake & (WAKE_STOP | WAKE_RESIZE | WAKE_RESUME)) {
		ui_redo(ui, redraw_screen(ui, 0));
		changed = true;
	}
	if (wake & WAKE_FRAME && ui_follows_frames(ui) && monitor_frame(ui->monitor, 0) != ui->time.frame)
		ui_redo(ui, REDO_REPORT);
	open_awaited_profile(ui);
	if (wake & WAKE_ENDED)
		take_end(ui);
	if (ui_screen(ui)->ops->poll && ui_screen(ui)->ops->poll(ui, wake & (WAKE_FRAME | WAKE_ENDED))) {
		ui_redo(ui, REDO_REPORT);
		changed = true;
	}
	if (wake & WAKE_INPUT)
		ui_take_input(ui);
	return changed;
}

static void run_loop(struct ui *ui)
{
	bool changed = true;

	ui_redo(ui, REDO_REPORT);
	open_awaited_profile(ui);
	while (!ui->quit && !quit_requested_at()) {
		if (changed)
			ui_draw(ui);
		monitor_show_details(ui->monitor, ui->counts.details.is_open || findings_want_causes(ui));

		unsigned wake = monitor_wait(ui->monitor, fileno(ui->terminal.keyboard), next_deadline(ui));

		if (wake & WAKE_QUIT)
			return;
		changed = take_wake(ui, wake);
	}
}

/* The screens borrow from the monitor, so none outlasts the run. */
static void finish(struct ui *ui)
{
	terminal_close(&ui->terminal);
	ui->quit = true;
	while (ui->screens.n)
		ui_pop(ui);
}

int ui_run(struct ui *ui, struct monitor *monitor, struct error *error)
{
	int status = 0;

	ui->monitor = monitor;
	counts_push(ui);
	if (ui_is_replay(ui))
		ui->awaited_profile = ui->settings->profile.kind;
	else if (ui->settings->profile.kind)
		status = open_first_profile(ui, error);
	status = status ?: terminal_open(&ui->terminal, ui->config.theme, ui->config.mouse, error);
	if (status == 0 && !quit_requested_at() && (status = monitor_start(monitor, error)) == 0)
		run_loop(ui);
	finish(ui);
	return status;
}

int ui_run_diff(struct ui *ui, struct monitor *monitor, struct diff *diff, struct error *error)
{
	int status = terminal_open(&ui->terminal, ui->config.theme, ui->config.mouse, error);

	ui->monitor = monitor;
	if (status == 0 && !quit_requested_at()) {
		diff_push(ui, diff);
		run_loop(ui);
	}
	finish(ui);
	return status;
}

static void close_dialogs(struct ui *ui)
{
	prompt_close(ui);
	menu_close(ui);
	vec_each(history, &ui->dialogs.histories)
		strings_free(&history->entries);
	vec_free(&ui->dialogs.histories);
	vec_free(&ui->dialogs.columns);
	strings_free(&ui->dialogs.names);
	listing_free(&ui->dialogs.listing);
}

void ui_close(struct ui *ui)
{
	if (!ui)
		return;
	close_dialogs(ui);
	findings_shown_free(&ui->findings);
	task_actions_free(&ui->tasks);
	overview_free(&ui->time.overview);
	frame_unref(ui->time.range.sum);
	frame_unref(ui->time.frame);
	keymap_free(&ui->keymap);
	config_free(&ui->config);
	line_free(&ui->line);
	vec_free(&ui->screens);
	vec_free(&ui->targets);
	free(ui->message);
	free(ui);
}
