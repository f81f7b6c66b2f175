/* Shares the terminal's lines out, and draws the table. */
#include "ui/views/profile.h"
#include "ui/views/topdown.h"

#include <errno.h>

#define GAUGES_FROM_HEIGHT 20
#define METERS_FROM_HEIGHT 14
#define TABS_FROM_HEIGHT 8
#define TITLE_FROM_HEIGHT 5

void ui_add_rule(const struct ui *ui, struct line *line)
{
	while (line->width < ui->terminal.width)
		line_add(line, STYLE_DIM, ui->glyphs->rule);
}

static int draw_top(struct ui *ui)
{
	const struct terminal *terminal = &ui->terminal;
	int y = 0;

	if (terminal->height >= TITLE_FROM_HEIGHT) {
		title_line(ui, &ui->line);
		terminal_put(terminal, y++, &ui->line);
	}
	if (ui->page.fill || ui->menu.title)
		return y;
	if (ui->profile ? terminal->height >= TABS_FROM_HEIGHT : terminal->height >= METERS_FROM_HEIGHT) {
		(ui->profile ? profile_leader_line : meters_line)(ui, &ui->line);
		terminal_put(terminal, y++, &ui->line);
	}
	if (!ui->profile && terminal->height >= GAUGES_FROM_HEIGHT && gauges_need_a_line(ui)) {
		gauges_line(ui, &ui->line);
		terminal_put(terminal, y++, &ui->line);
	}
	if (terminal->height >= TABS_FROM_HEIGHT) {
		tabs_line(ui, y, &ui->line);
		terminal_put(terminal, y++, &ui->line);
	}
	return y;
}

static int draw_banner(struct ui *ui, int y)
{
	const notices *list = ui_notices(ui);
	size_t room =
		(size_t)(ui->terminal.height < METERS_FROM_HEIGHT ? ui->terminal.height / 5 : ui->terminal.height / 3);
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

static int draw_entry(struct ui *ui, const struct pane *pane, size_t position, int y, int end)
{
	for (int part = 0; part < pane->table.lines_per_row && y < end; part++) {
		table_row_line(&pane->table, &pane->table.entries.at[position], part, &ui->line);
		if (position == pane_position(pane)) {
			line_pad(&ui->line, STYLE_PLAIN, ui->terminal.width);
			line_restyle(&ui->line, STYLE_SELECTED);
		}
		terminal_put(&ui->terminal, y++, &ui->line);
	}
	return y;
}

/* Why the rows are not those that the view's name promises, or NULL. */
static const char *excuse(const struct ui *ui, const struct pane *pane)
{
	const struct frame *frame = pane->report->frame;

	if (frame && frame->source == SOURCE_CPU && !view_is_of_cpus(pane->report->view))
		return ui->settings->replay ? "This interval was recorded by CPU, and holds no tasks." : NULL;
	if (frame && frame->source == SOURCE_LAUNCH && ui->ended && pane->report->view != VIEW_PROCESS)
		return "The command was counted as one, and has ended.";
	if (ui->profile && ui->profile->loaded == -ENOENT)
		return "Nothing was sampled at this time.";
	if (ui->profile && ui->profile->source.function && pane->table.entries.n == 1 && !pane->filter)
		return "No sample has an address in this function.";
	return pane->table.entries.n == 1 && pane->filter ? "No row matches the filter." : NULL;
}

static void draw_table(struct ui *ui, int y, int end)
{
	struct pane *pane = ui_pane(ui);
	const struct table *table = &pane->table;

	if (end - y > 2) {
		table_group_line(table, &ui->line);
		terminal_put(&ui->terminal, y++, &ui->line);
	}
	if (y >= end)
		return;
	ui->header_y = y;
	ui->rows_end = end;
	table_member_line(table, &ui->line);
	line_pad(&ui->line, STYLE_HEADER, ui->terminal.width);
	terminal_put(&ui->terminal, y++, &ui->line);
	y = draw_entry(ui, pane, 0, y, end);
	pane_reveal(pane, (end - y) / table->lines_per_row);
	for (size_t position = pane->top; position < table->entries.n && y < end; position++)
		y = draw_entry(ui, pane, position, y, end);
	if (y < end && excuse(ui, pane)) {
		line_add(&ui->line, STYLE_DIM, excuse(ui, pane));
		terminal_put(&ui->terminal, y, &ui->line);
	}
}

static void draw_body(struct ui *ui, int y, int end)
{
	const struct pane *pane = ui_pane(ui);

	y = draw_banner(ui, y);
	if (!pane->report) {
		line_add(&ui->line, STYLE_DIM, ui->settings->replay ? "Waiting for the recording..." : "");
		terminal_put(&ui->terminal, y < end ? y : -1, &ui->line);
		return;
	}
	if (ui_in_topdown(ui)) {
		topdown_draw(ui, y, end);
		return;
	}
	/* A third of the table stays, and at least the headers, the total and two rows. */
	if (ui->details && !ui->profile)
		end -= details_draw(
			ui, end,
			end - y -
				(ui->heat_map ? (end - y) / 2 : MAX(2 + 3 * pane->table.lines_per_row, (end - y) / 3)));
	if (profile_shows(ui, TAB_BRANCHES))
		profile_draw_branches(ui, y, end);
	else if (profile_shows(ui, TAB_FLAME))
		flame_draw(ui, y, end);
	else if (ui->heat_map && !ui->profile)
		heat_map_draw(ui, y, end);
	else
		draw_table(ui, y, end);
}

/* Draws the message, or a prompt's hint, upwards from `end`, and gives the new end. */
static int draw_message(struct ui *ui, int end)
{
	const char *message = ui->message ? ui->message : ui->prompt.hint;
	lines text = { 0 };

	if (message)
		lines_wrap(&text, ui->message ? ui->message_style : STYLE_DIM, message, ui->terminal.width, 2);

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

	if (ui->menu.title) {
		cursor_x = menu_draw(ui, y, end);
		cursor_y = y;
	} else if (ui->page.fill) {
		page_draw(ui, y, end);
	} else {
		draw_body(ui, y, end);
	}
	if (ui->prompt.label) {
		line_addf(&ui->line, STYLE_STRONG, "%s: ", ui->prompt.label);
		cursor_x = field_draw(&ui->prompt.field, &ui->line, ui->terminal.width);
		cursor_y = bottom;
	} else {
		key_bar_line(ui, bottom, &ui->line);
	}
	line_pad(&ui->line, STYLE_PLAIN, ui->terminal.width);
	terminal_put(&ui->terminal, bottom, &ui->line);
	terminal_end_frame(cursor_x, cursor_y);
}
