/* The pages to read: help, notices and the command line. */
#include "base/text.h"
#include "table/column_help.h"
#include "ui/state.h"

#define KEYS_COLUMNS 18
#define NAMES_FROM_WIDTH 100 /* action names are shown on terminals this wide */

static void add_heading(lines *text, const char *heading)
{
	if (text->n)
		(void)vec_push(text);
	line_add(vec_push(text), STYLE_STRONG, heading);
}

/* A term, with its meaning wrapped beside it. */
static void add_definition(const struct ui *ui, lines *text, const char *term, const char *name, const char *meaning)
{
	struct line *line = vec_push(text);
	int indent = MIN(KEYS_COLUMNS, ui->terminal.width / 3);
	lines wrapped = { 0 };

	line_addf(line, STYLE_ACCENT, "  %s ", term);
	if (line->width > indent)
		line = vec_push(text);
	line_pad(line, STYLE_PLAIN, indent);
	if (name)
		line_addf(line, STYLE_DIM, "%-18s", name);
	indent = line->width;
	lines_wrap(&wrapped, STYLE_PLAIN, meaning, ui->terminal.width - indent, 0);
	for (size_t i = 0; i < wrapped.n; i++) {
		line = i ? vec_push(text) : line;
		line_pad(line, STYLE_PLAIN, indent);
		line_add(line, STYLE_PLAIN, line_text(&wrapped.at[i]));
	}
	lines_free(&wrapped);
}

static void add_key(const struct ui *ui, lines *text, const struct action *action)
{
	char *keys = keymap_keys(&ui->keymap, action);

	add_definition(ui, text, *keys ? keys : "(no key)",
	               ui->terminal.width >= NAMES_FROM_WIDTH ? action->name : NULL, action->help);
	free(keys);
}

static void add_marks(const struct ui *ui, lines *text)
{
	static const enum count_state order[] = { COUNT_COUNTED,   COUNT_SCALED,  COUNT_PARTIAL,     COUNT_IDLE,
		                                  COUNT_ELSEWHERE, COUNT_STARVED, COUNT_UNSUPPORTED, COUNT_DENIED };

	add_heading(text, "Marks");
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		bool has_number = order[i] >= COUNT_COUNTED && count_has_value(order[i]);
		char *term = mem_printf("%s%s", cell_mark(order[i], ui->glyphs), has_number ? "1.20G" : "");
		char *meaning = mem_printf("%s: %s", count_state_name(order[i]), count_state_meaning(order[i]));

		add_definition(ui, text, term, NULL, meaning);
		free(term);
		free(meaning);
	}
	add_definition(ui, text, "~1G?", NULL,
	               "an estimate with too little evidence, biased or assumed; see the details");
	add_definition(ui, text, "?", NULL, "not known; the members beside it say why");
	add_definition(ui, text, "name:u", NULL, "counted in user mode only");
	add_definition(ui, text, "name!", NULL, "a formula whose inputs come from different groups");
	add_definition(ui, text, "104?", NULL, "a top-down share that cannot be: its formula does not hold here");
	add_definition(ui, text, "overhead", NULL,
	               "grouptop's own share of the machine, once above 2%: count less, or less often");
}

static bool is_explained_before(const struct table *table, const struct column *column)
{
	for (const struct column *earlier = table->columns.at; earlier < column; earlier++)
		if (earlier->x >= 0 && strcmp(earlier->header, column->header) == 0)
			return true;
	return false;
}

static void add_columns(const struct ui *ui, lines *text)
{
	const struct pane *pane = ui_pane(ui);

	if (!pane || !pane->report || !ui_screen(ui)->ops->is_table)
		return;
	add_heading(text, "The columns on the screen");
	vec_each(column, &pane->table.columns) {
		char *help = column->x < 0 || is_explained_before(&pane->table, column)
		                     ? NULL
		                     : column_help(pane->report, column->id);

		if (help)
			add_definition(ui, text, *column->header ? column->header : "(the bar)", NULL, help);
		free(help);
	}
}

static void add_meanings(const struct ui *ui, lines *text)
{
	size_t before = text->n;

	if (!ui->time.frame)
		return;
	vec_each(member, &ui->time.frame->layout->members) {
		if (member->meaning && text->n == before)
			add_heading(text, "On this CPU");
		if (member->meaning)
			add_definition(ui, text, member->name, NULL, member->meaning);
	}
}

/* They fit a small terminal, with the start of the columns below. */
static void add_first_keys(const struct ui *ui, lines *text)
{
	static const char *const names[] = { "findings", "open", "back",    "next-view",
		                             "filter",   "sort", "profile", "quit" };

	add_heading(text, "Keys to start with; all are further down");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		add_key(ui, text, action_find(names[i]));
}

static void fill_help(const struct ui *ui, lines *text)
{
	add_first_keys(ui, text);
	add_columns(ui, text);
	add_meanings(ui, text);
	for (const struct action *action = actions; action->help; action++) {
		if (action->name)
			add_key(ui, text, action);
		else
			add_heading(text, action->help);
	}
	add_marks(ui, text);
}

static void fill_notices(const struct ui *ui, lines *text)
{
	const notices *list = ui_screen(ui)->ops->notices(ui);

	add_heading(text, list && list->n ? "Notices" : "There are no notices.");
	for (size_t i = 0; list && i < list->n; i++) {
		(void)vec_push(text);
		lines_wrap(text, list->at[i].level == NOTICE_PROBLEM ? STYLE_WARN : STYLE_PLAIN, list->at[i].text,
		           ui->terminal.width, 2);
	}
}

/* Broken at the very edge, so that the lines put end to end are the command. */
static void fill_command_line(const struct ui *ui, lines *text)
{
	char *command = settings_command_line(ui->settings), *printable = text_printable(command, SIZE_MAX);

	add_heading(text, "This set-up, as a command line");
	(void)vec_push(text);
	for (const char *rest = printable; *rest;) {
		char *part = mem_strndup(rest, text_fit(rest, MAX(ui->terminal.width, 2)));

		line_add(vec_push(text), STYLE_PLAIN, part);
		rest += strlen(part);
		free(part);
	}
	free(printable);
	free(command);
}

enum redo show_help(struct ui *ui, int unused)
{
	(void)unused;
	return page_open(ui, fill_help);
}

enum redo show_notices(struct ui *ui, int unused)
{
	(void)unused;
	return page_open(ui, fill_notices);
}

enum redo show_command_line(struct ui *ui, int unused)
{
	(void)unused;
	return page_open(ui, fill_command_line);
}
