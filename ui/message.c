/* The message above the key bar, which stays until the next key. */
#include "ui/state.h"

#include <stdarg.h>
#include <stdio.h>

enum redo ui_say(struct ui *ui, const char *format, ...)
{
	va_list args;

	free(ui->message);
	va_start(args, format);
	if (vasprintf(&ui->message, format, args) < 0)
		ui->message = NULL;
	va_end(args);
	ui->message_style = STYLE_WARN;
	return REDO_DRAW;
}

enum redo ui_complain(struct ui *ui, const struct error *error)
{
	ui_say(ui, "%s", error->text);
	ui->message_style = STYLE_BAD;
	return REDO_DRAW;
}

void ui_unsay(struct ui *ui)
{
	free(ui->message);
	ui->message = NULL;
}

void ui_announce(struct ui *ui, const char *text)
{
	ui_say(ui, "%s", text);
	ui_draw(ui);
	ui_unsay(ui);
}
