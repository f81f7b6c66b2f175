/* Prompts and pages. */
#include "ui/state.h"

bool dialog_motion(const struct ui *ui, const struct input *input, enum motion *motion)
{
	const struct action *action = input->kind == INPUT_KEY ? keymap_action(&ui->keymap, input->key) : NULL;

	if (input->kind == INPUT_WHEEL_UP || input->kind == INPUT_WHEEL_DOWN)
		*motion = input->kind == INPUT_WHEEL_UP ? MOTION_UP : MOTION_DOWN;
	else if (action && action->run == move_cursor)
		*motion = (enum motion)action->argument;
	else
		return false;
	return true;
}

enum redo prompt_open(struct ui *ui, struct prompt prompt, const char *text)
{
	ui->prompt = prompt;
	field_set(&ui->prompt.field, text);
	return REDO_DRAW;
}

void prompt_close(struct ui *ui)
{
	field_free(&ui->prompt.field);
	ui->prompt = (struct prompt){ 0 };
}

enum redo prompt_input(struct ui *ui, const struct input *input)
{
	struct prompt *prompt = &ui->prompt;
	struct error error;
	enum motion motion;

	if (prompt->yes_or_no) {
		if (input->key == 'y' || input->key == 'Y')
			prompt->take(ui, "y", &error);
		prompt_close(ui);
		return REDO_DRAW;
	}
	if (input->key == KEY_ESCAPE || input->key == KEY_CONTROL('g')) {
		if (prompt->incremental)
			prompt->take(ui, "", &error);
		prompt_close(ui);
		return REDO_TABLE;
	}
	if (input->key == '\r') {
		if (*field_text(&prompt->field) && prompt->take(ui, field_text(&prompt->field), &error) < 0)
			ui_complain(ui, &error);
		else
			prompt_close(ui);
		return REDO_REPORT;
	}
	if (field_edit(&prompt->field, input->key)) {
		if (!prompt->incremental)
			return REDO_DRAW;
		prompt->take(ui, field_text(&prompt->field), &error);
		return REDO_TABLE;
	}
	return ui_pane(ui)->report && dialog_motion(ui, input, &motion) ? move_cursor(ui, motion) : REDO_DRAW;
}

enum redo page_open(struct ui *ui, page_fill *fill)
{
	ui->page = (struct page){ .fill = fill, .n_positions = SIZE_MAX };
	return REDO_DRAW;
}

/* Any key that does not scroll closes the page. */
enum redo page_input(struct ui *ui, const struct input *input)
{
	struct page *page = &ui->page;
	enum motion motion = MOTION_PAGE_DOWN;

	if (input->key == ' ' || dialog_motion(ui, input, &motion))
		page->top = motion_apply(motion, page->top, page->n_positions, page->page);
	else if (input->kind == INPUT_KEY)
		page->fill = NULL;
	return REDO_DRAW;
}

void page_draw(struct ui *ui, int y, int end)
{
	struct page *page = &ui->page;
	lines text = { 0 };

	page->fill(ui, &text);
	page->page = MAX(end - y, 1);
	page->n_positions = text.n - MIN(text.n, (size_t)page->page) + 1;
	page->top = MIN(page->top, page->n_positions - 1);
	for (size_t i = page->top; i < text.n && y < end; i++)
		terminal_put(&ui->terminal, y++, &text.at[i]);
	lines_free(&text);
}
