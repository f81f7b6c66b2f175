/* Hands keys and clicks to whatever has the keyboard. */
#include "base/clock.h"
#include "ui/state.h"
#include "ui/terminal/escape.h"

#define WHEEL_ROWS 3
#define SEQUENCE_GAP_NS (500 * NS_PER_MS) /* a slow link may cut an escape sequence in two */

static enum redo click_row(struct ui *ui, int y)
{
	struct pane *pane = ui_pane(ui);
	size_t below_total = (size_t)((y - ui->header_y - 1) / pane->table.lines_per_row);
	size_t position = below_total ? pane->top + below_total - 1 : 0;

	if (position >= pane->table.entries.n)
		return REDO_DRAW;
	/* A second click opens what the first selected. */
	if (pane->follows && position == pane_position(pane))
		return open_row(ui, 0);
	pane_select(pane, position);
	return REDO_DRAW;
}

static enum redo click(struct ui *ui, int x, int y)
{
	struct pane *pane = ui_pane(ui);

	vec_each(target, &ui->targets) {
		if (target->y != y || x < target->start || x >= target->end)
			continue;
		return target->action ? action_perform(ui, target->action) : target->run(ui, target->argument);
	}
	if (y < ui->header_y || y >= ui->rows_end || !pane->report)
		return REDO_DRAW;
	if (y > ui->header_y)
		return click_row(ui, y);

	const struct column *column = table_column_at(&pane->table, x);

	return column ? ui_sort_by(ui, table_sort_id(column)) : REDO_DRAW;
}

/* Moves the rows, and the selection with them. */
static enum redo turn_wheel(struct ui *ui, enum motion motion)
{
	struct pane *pane = ui_pane(ui);

	for (int i = 0; (!pane || pane->report) && i < WHEEL_ROWS; i++) {
		move_cursor(ui, motion);
		if (pane && ui_screen(ui)->ops->is_table)
			pane->top = motion_apply(motion, pane->top, pane->table.entries.n, 1);
	}
	return REDO_DRAW;
}

static enum redo dispatch(struct ui *ui, const struct input *input)
{
	if (ui->dialogs.prompt.label)
		return prompt_input(ui, input);
	if (ui->dialogs.menu.title)
		return menu_input(ui, input);
	if (ui->dialogs.page.fill)
		return page_input(ui, input);
	if (input->kind == INPUT_CLICK)
		return click(ui, input->x, input->y);
	if (input->kind != INPUT_KEY)
		return turn_wheel(ui, input->kind == INPUT_WHEEL_UP ? MOTION_UP : MOTION_DOWN);

	const struct action *action = keymap_action(&ui->keymap, input->key);

	return action ? action_perform(ui, action) : REDO_DRAW;
}

/* Terminals send Alt as an Esc before the key. Where that is not bound, the two are taken as typed. */
static bool is_alt_key(const struct ui *ui, const inputs *list, size_t i)
{
	return list->at[i].key == KEY_ESCAPE && i + 1 < list->n &&
	       keymap_action(&ui->keymap, list->at[i + 1].key | KEY_ALT);
}

/* What has been typed, after the start of a sequence that it may finish. */
static inputs gather(struct terminal *terminal)
{
	inputs list = terminal->unfinished;

	if (clock_now() - terminal->unfinished_at > SEQUENCE_GAP_NS)
		list.n = 0;
	terminal->unfinished = (inputs){ 0 };
	terminal->unfinished_at = clock_now();
	terminal_read(&list);
	return list;
}

void ui_take_input(struct ui *ui)
{
	inputs list = gather(&ui->terminal);

	for (size_t i = 0; i < list.n && !ui->quit; i++) {
		size_t length = escape_length(&list.at[i], list.n - i);

		/* Alt-[ and Alt-O look like the start of one. */
		if (length == ESCAPE_UNFINISHED && !(i + 2 == list.n && is_alt_key(ui, &list, i))) {
			while (i < list.n)
				*vec_push(&ui->terminal.unfinished) = list.at[i++];
		} else if (length && length != ESCAPE_UNFINISHED) {
			i += length - 1;
		} else if (key_has_name(list.at[i].key)) {
			if (is_alt_key(ui, &list, i))
				list.at[++i].key |= KEY_ALT;
			ui_unsay(ui);
			ui_redo(ui, dispatch(ui, &list.at[i]));
		}
	}
	vec_free(&list);
}
