/* The screen's life: set-up, the loop that waits and draws, and the way out. */
#include "base/quit.h"
#include "ui/views/profile.h"
#include "ui/views/topdown.h"

#include <errno.h>

int ui_open(struct ui **opened, struct settings *settings, struct error *error)
{
	struct ui *ui = mem_alloc(1, sizeof(*ui));

	ui->settings = settings;
	ui->glyphs = glyphs_for_locale();

	int status = config_load(&ui->config, settings, error) ?: keymap_load(&ui->keymap, settings->keymap, error);

	if (status < 0)
		ui_close(ui);
	*opened = status < 0 ? NULL : ui;
	return status;
}

/* Only the user's mistake keeps the screen from opening: anything else is said on it. */
static int open_first_profile(struct ui *ui, struct error *error)
{
	int status = profile_open(ui, monitor_scope(ui->monitor), &ui->settings->selection, error);

	if (status < 0) {
		ui->settings->profile = false;
		ui_complain(ui, error);
	}
	return status == -EINVAL ? status : 0;
}

/* That of a whole file stands still until a key moves in time. */
static void open_recorded_profile(struct ui *ui)
{
	struct row_key all = { .kind = ROW_TOTAL };
	bool is_file = monitor_position(ui->monitor).is_file;
	struct error error;

	ui->awaits_profile = false;
	if (profile_open_recorded(ui, all, NULL, is_file, &error) < 0)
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

	if (ui->profile && !ui->settings->replay) {
		ui->ended = true;
		ui->profile->next_tick = 0;
	} else if (stays_for_totals(ui)) {
		ui->ended = true;
		ui->config.unit = UNIT_CUMULATIVE;
		monitor_pause(ui->monitor, false);
		/* The question whether to stop the command has lost its point, and so has any other. */
		prompt_close(ui);
		menu_close(ui);
		ui_redo(ui, REDO_REPORT);
	} else if (!ui->settings->replay || !monitor_frame(ui->monitor, 0)) {
		ui->quit = true;
	} else if (monitor_status(ui->monitor, &error) && *error.text) {
		ui_complain(ui, &error);
	}
}

static uint64_t next_deadline(const struct ui *ui)
{
	if (timeline_is_pending(ui))
		return 0;
	if (ui->profile)
		return profile_deadline(ui);
	return ui->history.unfinished ? 0 : WAIT_FOREVER;
}

/* Returns whether there is anything new to draw. */
static bool take_wake(struct ui *ui, unsigned wake)
{
	bool changed =
		wake & (WAKE_FRAME | WAKE_ENDED | WAKE_INPUT) || ui->history.unfinished || timeline_is_pending(ui);

	ui->history.unfinished = false;
	if (wake & WAKE_STOP)
		terminal_suspend(&ui->terminal);
	if (quit_requested_at())
		return false;
	if (wake & (WAKE_STOP | WAKE_RESIZE | WAKE_RESUME)) {
		ui_redo(ui, redraw_screen(ui, 0));
		changed = true;
	}
	if (wake & WAKE_FRAME && (!ui->profile || ui->settings->replay) && monitor_frame(ui->monitor, 0) != ui->shown)
		ui_redo(ui, REDO_REPORT);
	if (ui->awaits_profile && ui->shown && ui->shown->profiles.n)
		open_recorded_profile(ui);
	if (wake & WAKE_ENDED)
		take_end(ui);
	if (ui->profile && profile_poll(ui, wake & WAKE_FRAME)) {
		ui_redo(ui, REDO_REPORT);
		changed = true;
		ui->quit |= ui->settings->iterations && ui->profile->ticks > ui->settings->iterations;
	}
	if (wake & WAKE_INPUT)
		ui_take_input(ui);
	return changed;
}

static void run_loop(struct ui *ui)
{
	bool changed = true;

	ui->query.view = ui->settings->view;
	ui_redo(ui, REDO_REPORT);
	ui->awaits_profile = ui->settings->profile && ui->settings->replay;
	if (ui->awaits_profile && monitor_position(ui->monitor).is_file)
		open_recorded_profile(ui);
	while (!ui->quit && !quit_requested_at()) {
		if (changed)
			ui_draw(ui);
		monitor_show_details(ui->monitor, ui->details);

		unsigned wake = monitor_wait(ui->monitor, fileno(ui->terminal.keyboard), next_deadline(ui));

		if (wake & WAKE_QUIT)
			return;
		changed = take_wake(ui, wake);
	}
}

int ui_run(struct ui *ui, struct monitor *monitor, struct error *error)
{
	ui->monitor = monitor;

	int status = ui->settings->profile && !ui->settings->replay ? open_first_profile(ui, error) : 0;

	status = status ?: terminal_open(&ui->terminal, ui->config.theme, ui->config.mouse, error);
	if (status == 0 && !quit_requested_at() && (status = monitor_start(monitor, error)) == 0)
		run_loop(ui);
	terminal_close(&ui->terminal);
	if (ui->profile)
		profile_close(ui, false);
	pane_load(&ui->counts, NULL);
	return status;
}

void ui_close(struct ui *ui)
{
	if (!ui)
		return;
	prompt_close(ui);
	menu_close(ui);
	ui_leave_levels(ui);
	if (ui->topdown)
		topdown_free(ui);
	pane_free(&ui->counts);
	history_clear(&ui->history);
	overview_free(&ui->overview);
	frame_unref(ui->range.sum);
	listing_free(&ui->listing);
	keymap_free(&ui->keymap);
	config_free(&ui->config);
	line_free(&ui->line);
	if (ui->shown)
		frame_unref(ui->shown);
	vec_each(history, &ui->histories)
		strings_free(&history->entries);
	vec_free(&ui->histories);
	vec_free(&ui->sort_choices);
	vec_free(&ui->targets);
	free(ui->added);
	free(ui->message);
	free(ui);
}
