/* The actions that each screen carries out in its own way, and quitting. */
#include "ui/state.h"

enum redo move_cursor(struct ui *ui, int motion)
{
	return ui_screen(ui)->ops->move(ui, (enum motion)motion);
}

enum redo move_sideways(struct ui *ui, int step)
{
	return ui_screen(ui)->ops->move_sideways(ui, step);
}

enum redo open_row(struct ui *ui, int unused)
{
	(void)unused;
	return ui_screen(ui)->ops->open ? ui_screen(ui)->ops->open(ui) : REDO_DRAW;
}

enum redo go_back(struct ui *ui, int unused)
{
	(void)unused;
	return ui_screen(ui)->ops->back ? ui_screen(ui)->ops->back(ui) : REDO_DRAW;
}

static int take_quit(struct ui *ui, const char *text, struct error *error)
{
	(void)text, (void)error;
	ui->quit = true;
	return 0;
}

enum redo quit_program(struct ui *ui, int unused)
{
	struct prompt question = { .label = "Stop the command and quit? (y/n)",
		                   .hint = "The command is still running. Quitting stops it, and all that it started.",
		                   .take = take_quit,
		                   .yes_or_no = true };

	(void)unused;
	if (monitor_command_runs(ui->monitor))
		return prompt_open(ui, question, "");
	ui->quit = true;
	return REDO_DRAW;
}
