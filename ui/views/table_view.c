#include "ui/views/table_view.h"

struct table_options ui_table_options(const struct ui *ui, const struct layout *layout)
{
	struct table_options options = { .format = { .glyphs = ui->glyphs, .within_error = true },
		                         .width = MAX(ui->terminal.width, 1) };

	table_options_set_hybrid(&options, layout, ui->settings->hybrid);
	if (ui->config.stack)
		options.arrangement = ARRANGE_STACKED;
	return options;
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

void table_view_draw(struct ui *ui, int y, int end, const char *excuse)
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
	if (!excuse && table->entries.n == 1 && pane->filter)
		excuse = "No row matches the filter.";
	if (y < end && excuse) {
		line_add(&ui->line, STYLE_DIM, excuse);
		terminal_put(&ui->terminal, y, &ui->line);
	}
}

enum redo table_view_move(struct ui *ui, enum motion motion)
{
	struct pane *pane = ui_pane(ui);

	pane_select(pane, motion_apply(motion, pane_position(pane), pane->table.entries.n, pane->page));
	return REDO_DRAW;
}

enum redo table_view_scroll(struct ui *ui, int step)
{
	struct pane *pane = ui_pane(ui);

	pane_scroll_sideways(pane, step > 0 ? pane->hidden + 1 : MAX(pane->hidden, 1) - 1);
	return REDO_DRAW;
}

bool table_view_clear_filter(struct ui *ui)
{
	bool had_one = ui_pane(ui)->filter;

	pane_set_filter(ui_pane(ui), NULL);
	return had_one;
}

static void toggle_id(ids *list, uint64_t id)
{
	for (size_t i = 0; i < list->n; i++) {
		if (list->at[i] == id) {
			vec_remove(list, i);
			return;
		}
	}
	*vec_push(list) = id;
}

bool table_view_toggle_branch(struct ui *ui, ids *list)
{
	struct pane *pane = ui_pane(ui);
	const struct entry *entry = pane_entry(pane);

	if (!entry->has_children) {
		ui_say(ui, pane->table.options.tree ? "There is nothing below this row." : "This works in a tree.");
		return false;
	}
	pane_select(pane, pane_position(pane));
	toggle_id(list, entry->row->key.id);
	return true;
}
