/* Shares the terminal's lines out. */
#include "ui/views/bars.h"

#define FULL_BANNER_FROM_HEIGHT 14
#define TABS_FROM_HEIGHT 8
#define TITLE_FROM_HEIGHT 5

void ui_add_rule(const struct ui *ui, struct line *line)
{
	while (line->width < ui->terminal.width)
		line_add(line, STYLE_DIM, ui->glyphs->rule);
}

static int draw_top(struct ui *ui)
{
	const struct screen_ops *ops = ui_screen(ui)->ops;
	const struct terminal *terminal = &ui->terminal;
	int y = 0;

	if (terminal->height >= TITLE_FROM_HEIGHT) {
		ops->title(ui, &ui->line);
		terminal_put(terminal, y++, &ui->line);
	}
	if (ui_is_covered(ui) || terminal->height < TABS_FROM_HEIGHT)
		return y;
	if (ops->draw_heading)
		y = ops->draw_heading(ui, y);
	if (ops->tabs) {
		tabs_line(ui, y, &ui->line);
		terminal_put(terminal, y++, &ui->line);
	}
	return y;
}

static int draw_banner(struct ui *ui, int y)
{
	const notices *list = ui_screen(ui)->ops->notices(ui);
	size_t room = (size_t)(ui->terminal.height < FULL_BANNER_FROM_HEIGHT ? ui->terminal.height / 5
	                                                                     : ui->terminal.height / 3);
	lines text = { 0 };

	for (size_t i = 0; list && !ui->banner_hidden && i < list->n && text.n <= room; i++)
		if (list->at[i].level == NOTICE_PROBLEM)
			lines_wrap(&text, STYLE_WARN, list->at[i].text, ui->terminal.width, 2);
	if (text.n > room && room > 2) {
		line_clear(&text.at[room - 1]);
		line_addf(&text.at[room - 1], STYLE_WARN, "  %s ", ui->glyphs->cut);
		ui_add_key_hint(ui, &text.at[room - 1], "notices", "read all");
	}
	for (size_t i = 0; i < MIN(text.n, room); i++)
		terminal_put(&ui->terminal, y++, &text.at[i]);
	lines_free(&text);
	return y;
}

/* A screen with no pane has no banner either, and shows its notices itself. */
static void draw_body(struct ui *ui, int y, int end)
{
	const struct ui_screen *screen = ui_screen(ui);

	if (screen->pane)
		y = draw_banner(ui, y);
	if (!screen->pane || screen->pane->report) {
		screen->ops->draw(ui, y, end);
	} else if (ui_is_replay(ui) && y < end) {
		line_add(&ui->line, STYLE_DIM, "Waiting for the recording...");
		terminal_put(&ui->terminal, y, &ui->line);
	}
}

/* Draws the message, or a prompt's hint, upwards from `end`, and gives the new end. */
static int draw_message(struct ui *ui, int end)
{
	const char *message = ui->message ? ui->message : ui->dialogs.prompt.hint;
	enum style of_hint = ui->dialogs.prompt.yes_or_no ? STYLE_WARN : STYLE_DIM;
	lines text = { 0 };

	if (message)
		lines_wrap(&text, ui->message ? ui->message_style : of_hint, message, ui->terminal.width, 2);

	int n = (int)MIN(text.n, (size_t)(end + 1) / 2);

	for (int i = 0; i < n; i++)
		terminal_put(&ui->terminal, end - n + i, &text.at[i]);
	lines_free(&text);
	return end - n;
}

void ui_draw(struct ui *ui)
{
	int bottom = ui->terminal.height - 1, cursor_x = 0, cursor_y = -1;

	terminal_begin_frame();
	ui->targets.n = 0;
	ui->header_y = ui->rows_end = 0;

	int y = draw_top(ui), end = draw_message(ui, bottom - timeline_draw(ui, bottom));

	if (ui->dialogs.menu.title) {
		cursor_x = menu_draw(ui, y, end);
		cursor_y = y;
	} else if (ui->dialogs.page.fill) {
		page_draw(ui, y, end);
	} else {
		draw_body(ui, y, end);
	}
	if (ui->dialogs.prompt.label) {
		line_addf(&ui->line, STYLE_STRONG, "%s: ", ui->dialogs.prompt.label);
		cursor_x = field_draw(&ui->dialogs.prompt.field, &ui->line, ui->terminal.width);
		cursor_y = bottom;
	} else {
		key_bar_line(ui, bottom, &ui->line);
	}
	line_pad(&ui->line, STYLE_PLAIN, ui->terminal.width);
	terminal_put(&ui->terminal, bottom, &ui->line);
	terminal_end_frame(cursor_x, cursor_y);
}
