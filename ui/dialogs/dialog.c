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
	ui->dialogs.prompt = prompt;
	field_set(&ui->dialogs.prompt.field, text);
	return REDO_DRAW;
}

void prompt_close(struct ui *ui)
{
	field_free(&ui->dialogs.prompt.field);
	free(ui->dialogs.prompt.draft);
	ui->dialogs.prompt = (struct prompt){ 0 };
}

static strings *history_of_prompt(struct ui *ui)
{
	vec_each(history, &ui->dialogs.histories)
		if (strcmp(history->label, ui->dialogs.prompt.label) == 0)
			return &history->entries;
	*vec_push(&ui->dialogs.histories) = (struct prompt_history){ .label = ui->dialogs.prompt.label };
	return &ui->dialogs.histories.at[ui->dialogs.histories.n - 1].entries;
}

/* A mistake too, so that it can be mended later. */
static void remember(struct ui *ui)
{
	strings *history = history_of_prompt(ui);
	const char *text = field_text(&ui->dialogs.prompt.field);

	if (*text && (!history->n || strcmp(history->at[history->n - 1], text) != 0))
		strings_add(history, text);
	ui->dialogs.prompt.back = 0;
}

/* False where there is no more to go to. A filter's Up and Down move among its rows once something has been typed. */
static bool recall(struct ui *ui, enum motion motion)
{
	struct prompt *prompt = &ui->dialogs.prompt;
	const strings *history = history_of_prompt(ui);

	if (!history->at || (motion == MOTION_UP ? prompt->back == history->n : motion != MOTION_DOWN || !prompt->back))
		return false;
	if (!prompt->back && prompt->incremental && *field_text(&prompt->field))
		return false;
	if (!prompt->back) {
		free(prompt->draft);
		prompt->draft = mem_strdup(field_text(&prompt->field));
	}
	prompt->back = motion == MOTION_UP ? prompt->back + 1 : prompt->back - 1;
	field_set(&prompt->field, prompt->back ? history->at[history->n - prompt->back] : prompt->draft);
	return true;
}

/* The answer may lead to a question of its own, which stays open. */
static enum redo take_answer(struct ui *ui)
{
	struct prompt *prompt = &ui->dialogs.prompt;
	prompt_take *take = prompt->take;
	char *text = mem_strdup(field_text(&prompt->field));
	struct error error;

	if (*text && take(ui, text, &error) < 0)
		ui_complain(ui, &error);
	else if (prompt->take == take)
		prompt_close(ui);
	free(text);
	return REDO_REPORT;
}

enum redo prompt_input(struct ui *ui, const struct input *input)
{
	struct prompt *prompt = &ui->dialogs.prompt;
	struct error error;
	enum motion motion;

	if (prompt->yes_or_no) {
		if (input->key == 'y' || input->key == 'Y')
			prompt->take(ui, "y", &error);
		prompt_close(ui);
		return REDO_REPORT;
	}
	if (input->key == KEY_ESCAPE || input->key == KEY_CONTROL('g')) {
		if (prompt->incremental)
			prompt->take(ui, "", &error);
		prompt_close(ui);
		return REDO_TABLE;
	}
	if (input->key == '\r') {
		remember(ui);
		return take_answer(ui);
	}
	if (field_edit(&prompt->field, input->key) ||
	    (input->kind == INPUT_KEY && dialog_motion(ui, input, &motion) && recall(ui, motion))) {
		if (!prompt->incremental)
			return REDO_DRAW;
		prompt->take(ui, field_text(&prompt->field), &error);
		return REDO_TABLE;
	}
	return ui_pane(ui) && ui_pane(ui)->report && dialog_motion(ui, input, &motion) ? move_cursor(ui, motion)
	                                                                               : REDO_DRAW;
}

enum redo page_open(struct ui *ui, page_fill *fill)
{
	ui->dialogs.page = (struct page){ .fill = fill, .n_positions = SIZE_MAX };
	return REDO_DRAW;
}

/* Any key that does not scroll closes the page. */
enum redo page_input(struct ui *ui, const struct input *input)
{
	struct page *page = &ui->dialogs.page;
	enum motion motion = MOTION_PAGE_DOWN;

	if (input->key == ' ' || dialog_motion(ui, input, &motion))
		page->top = motion_apply(motion, page->top, page->n_positions, page->page);
	else if (input->kind == INPUT_KEY)
		page->fill = NULL;
	return REDO_DRAW;
}

void page_draw(struct ui *ui, int y, int end)
{
	struct page *page = &ui->dialogs.page;
	lines text = { 0 };

	page->fill(ui, &text);
	page->page = MAX(end - y, 1);
	page->n_positions = text.n - MIN(text.n, (size_t)page->page) + 1;
	page->top = MIN(page->top, page->n_positions - 1);
	for (size_t i = page->top; i < text.n && y < end; i++)
		terminal_put(&ui->terminal, y++, &text.at[i]);
	lines_free(&text);
}
