/* A table's lines. */
#include "base/command_line.h"
#include "base/text.h"
#include "table/command.h"
#include "table/function_name.h"
#include "table/internal.h"
#include "table/life_bar.h"

#include <math.h>

#define LIST_VALUE_WIDTH 15
#define LIST_MUX_WIDTH 4

/* Pads the line up to a column, with the bar where that opens a band. */
static void reach(const struct table *table, const struct column *column, int *band, enum style gap, struct line *line)
{
	if (column->band != *band) {
		line_pad(line, gap, column->x - 2);
		line_add(line, gap == STYLE_HEADER ? gap : STYLE_DIM, table->options.format.glyphs->bar);
	}
	*band = column->band;
	line_pad(line, gap, column->x);
}

/* A title may run up to the next bar in sight, or to the edge. */
static int title_room(const struct table *table, const struct column *first)
{
	for (const struct column *column = first; column < table->columns.at + table->columns.n; column++)
		if (column->x >= 0 && column->band != first->band)
			return column->x - 3 - first->x;
	return table->options.width == TABLE_ANY_WIDTH ? INT_MAX : table->options.width - first->x;
}

void table_group_line(const struct table *table, struct line *line)
{
	int band = -1;

	vec_each(column, &table->columns) {
		if (column->x < 0 || column->band == band)
			continue;
		reach(table, column, &band, STYLE_PLAIN, line);

		const struct band *shown = &table->bands.at[band];

		line_add_field(line, shown->countable ? STYLE_ACCENT : STYLE_DIM, shown->title,
		               MIN(text_width(shown->title), title_room(table, column)), ALIGN_LEFT,
		               table->options.format.glyphs);
	}
}

static const char *sort_mark(const struct table *table)
{
	enum column_kind kind = table->sort.column.kind;
	bool rising = (kind == COLUMN_ID || column_is_text(kind)) != table->sort.reversed;

	return rising ? table->options.format.glyphs->up : table->options.format.glyphs->down;
}

static void add_headers(const struct table *table, size_t n_columns, struct line *line)
{
	int band = -1;

	for (const struct column *column = table->columns.at; column < table->columns.at + n_columns; column++) {
		if (column->x < 0)
			continue;
		reach(table, column, &band, STYLE_HEADER, line);

		enum style style = column->sorted ? STYLE_SORTED : STYLE_HEADER;

		if (column_is_text(column->id.kind))
			line_add(line, style, column->header);
		else
			line_add_field(line, style, column->header, column->shown_width, ALIGN_RIGHT,
			               table->options.format.glyphs);
		if (column->sorted)
			line_add(line, style, sort_mark(table));
	}
}

void table_member_line(const struct table *table, struct line *line)
{
	add_headers(table, table->columns.n, line);
}

static void append_branches(char **text, const struct entry *entry, const struct glyphs *glyphs, int width)
{
	/* The deepest levels stay, and ten columns are kept for the name. */
	int depth = MIN(entry->depth, TREE_DEPTH_DRAWN), hidden = MAX(depth - MAX((width - 10) / 2, 1), 0);

	for (int level = hidden; level < depth; level++) {
		bool goes_on = entry->rails >> level & 1;

		if (hidden && level == hidden && level + 1 < depth)
			mem_append(text, "%s ", glyphs->cut);
		else if (level + 1 < depth)
			mem_append(text, "%s ", goes_on ? glyphs->rail : " ");
		else
			mem_append(text, "%s%s", goes_on ? glyphs->fork : glyphs->corner, glyphs->rule);
	}
}

/* Among threads, one that has taken a name of its own keeps it. */
static char *shorten_command(const struct table *table, const struct row *row, int width)
{
	char *command = command_shorten(row->command, width, table->options.format.glyphs);

	if (table->report->view != VIEW_THREAD || strstr(row->command, row->name))
		return command;

	char *name = text_printable(row->name, SIZE_MAX), *both = mem_printf("%s (%s)", name, command);

	free(name);
	free(command);
	return both;
}

static char *shorten_name(const struct table *table, const struct row *row, const char *words, int width)
{
	const struct glyphs *glyphs = table->options.format.glyphs;
	const char *file = row->command ? command_line_input_file(row->command) : NULL;

	if (row->command && row->key.id == (uint32_t)row->pid && table_shows_commands(table))
		return shorten_command(table, row, width);
	if (table->report->view == VIEW_SYMBOL && !table->report->is_of_lines)
		return function_name_shorten(words, width, glyphs->cut);
	if (!file || table->weight < 0 || table_is_for_screen(table))
		return text_printable(words, SIZE_MAX);

	char *brief = command_line_brief(row->command), *printable = text_printable(brief, SIZE_MAX);

	free(brief);
	return printable;
}

char *table_name_text(const struct table *table, const struct entry *entry, int width)
{
	const struct row *row = entry->row;
	const char *words = cell_words(table->report, row, COLUMN_NAME);
	char *text = mem_strdup("");

	/* Where nothing is cut, a whole path serves better than a drawing. */
	if (table->report->view == VIEW_CGROUP && table->options.width == TABLE_ANY_WIDTH && row->detail)
		words = row->detail;
	else
		append_branches(&text, entry, table->options.format.glyphs, width);
	if (table->report->view == VIEW_SYMBOL && table->options.tree && row->key.kind != ROW_TOTAL)
		mem_append(&text, "%s ", entry->closed ? "+" : entry->has_children ? "-" : " ");
	else if (entry->closed)
		mem_append(&text, "+");

	char *name = shorten_name(table, row, words, width - text_width(text));

	mem_append(&text, "%s", name);
	free(name);
	return text;
}

static enum style state_style(char state)
{
	if (state == 'R')
		return STYLE_GOOD;
	return state == 'D' ? STYLE_BAD : STYLE_DIM;
}

static void add_cell(const struct table *table, const struct entry *entry, const struct column *column, int part,
                     struct line *line)
{
	const struct cell_format *format = &table->options.format;
	struct column_id id = column->id;
	int width = column->shown_width;

	if (id.kind == COLUMN_TYPE) {
		line_add_field(line, STYLE_ACCENT, table->report->layout->types[part], width, ALIGN_LEFT,
		               format->glyphs);
	} else if (part > 0 && id.type != TYPE_OF_LINE) {
		return;
	} else if (id.kind == COLUMN_NAME) {
		char *name = table_name_text(table, entry, width);

		line_add_field(line, STYLE_PLAIN, name, width, ALIGN_LEFT, format->glyphs);
		free(name);
	} else if (column_is_text(id.kind)) {
		const char *words = cell_words(table->report, entry->row, id.kind);

		line_add_field(line, id.kind == COLUMN_STATE ? state_style(*words) : STYLE_DIM, words, width,
		               ALIGN_LEFT, format->glyphs);
	} else if (id.kind == COLUMN_LIFE) {
		char *bar = life_bar_text(table->report, entry->row, format->glyphs, width);

		line_add(line, STYLE_ACCENT, bar);
		free(bar);
	} else if (id.kind == COLUMN_BAR) {
		id.type = id.type == TYPE_OF_LINE ? part : id.type;
		topdown_bar_add(line, table->report, entry->row, id, format->glyphs, width);
	} else {
		id.type = id.type == TYPE_OF_LINE ? part : id.type;

		struct cell cell = cell_text(table->report, entry->row, id, format, width);

		/* A number that was cut would read as another number. */
		line_add_field(line, cell.style, text_width(cell.shown.text) <= width ? cell.shown.text : "#", width,
		               ALIGN_RIGHT, format->glyphs);
	}
}

void table_row_line(const struct table *table, const struct entry *entry, int part, struct line *line)
{
	enum row_kind kind = entry->row->key.kind;
	int band = -1;

	if (kind == ROW_HEADING) {
		line_add(line, STYLE_ACCENT, part ? "" : entry->row->name);
		return;
	}
	vec_each(column, &table->columns) {
		if (column->x < 0)
			continue;
		reach(table, column, &band, STYLE_PLAIN, line);
		if (kind != ROW_CONTEXT || column->id.kind == COLUMN_NAME)
			add_cell(table, entry, column, part, line);
	}
	if (entry->row->exited || kind == ROW_IDLE || kind == ROW_CONTEXT)
		line_restyle(line, STYLE_DIM);
	vec_each(span, &line->spans)
		if (entry->row->key.kind == ROW_TOTAL && span->style == STYLE_PLAIN)
			span->style = STYLE_STRONG;
}

static void add_list_fields(const struct table *table, const char *value, const char *mux, const char *label,
                            struct line *line)
{
	const struct glyphs *glyphs = table->options.format.glyphs;
	int band = -1;

	reach(table, &table->columns.at[table->n_identity], &band, STYLE_PLAIN, line);
	line_add_field(line, STYLE_PLAIN, value, MAX(text_width(value), LIST_VALUE_WIDTH), ALIGN_RIGHT, glyphs);
	line_add_field(line, STYLE_PLAIN, mux, LIST_MUX_WIDTH + 1, ALIGN_RIGHT, glyphs);
	line_addf(line, STYLE_PLAIN, "  %s", label);
}

void table_list_header(const struct table *table, struct line *line)
{
	add_headers(table, table->n_identity, line);
	add_list_fields(table, "VALUE", "MUX", "EVENT, unless 0", line);
}

/* What is left out reads as 0, so the total also lists the events that are not known to be. */
static bool is_worth_a_line(const struct table *table, const struct row *row, struct column_id id)
{
	if (id.kind < COLUMN_TIME || id.kind == COLUMN_MUX)
		return false;

	struct metric_value value = cell_value(table->report, row, id, &table->options.format);

	if (row->key.kind == ROW_TOTAL && id.kind == COLUMN_MEMBER && value.state >= COUNT_PARTIAL)
		return true;
	return count_has_value(value.state) && isfinite(value.value) && value.value != 0;
}

bool table_list_line(const struct table *table, const struct entry *entry, const struct column *column,
                     struct line *line)
{
	const struct report *report = table->report;
	struct column_id id = column->id;
	struct cell mux = { 0 };

	if (!is_worth_a_line(table, entry->row, id))
		return false;
	for (const struct column *identity = table->columns.at; identity->band < 0; identity++) {
		line_pad(line, STYLE_PLAIN, identity->x);
		add_cell(table, entry, identity, 0, line);
	}
	if (id.kind == COLUMN_MEMBER)
		mux = cell_text(report, entry->row,
		                (struct column_id){ COLUMN_MUX, layout_group_of(report->layout, id.index), id.type },
		                &table->options.format, LIST_MUX_WIDTH);

	char *label = table_column_label(table, column);
	struct cell value = cell_text(report, entry->row, id, &table->options.format, LIST_VALUE_WIDTH);

	add_list_fields(table, value.shown.text, mux.shown.text, label, line);
	free(label);
	return true;
}
