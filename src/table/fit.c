/* How wide columns are, and where they stand. Widths follow from headers and the terminal, never from values. */
#include "base/text.h"
#include "table/internal.h"

#define COMMAND_WIDTH 48
#define NARROW_WIDTH 80
#define BAND_GAP 2       /* the bar, and a space */
#define TITLE_START 12   /* enough of a title to tell core types apart */
#define SQUEEZED_WIDTH 7 /* holds any number, and any state's word */

static bool ends_band(const struct table *table, size_t i)
{
	return i + 1 == table->columns.n || table->columns.at[i + 1].band != table->columns.at[i].band;
}

static int mark_width(const struct column *column)
{
	return column->sorted && !column_is_text(column->id.kind);
}

/* The sort mark hangs after a header: in the gap before a bar, or else in a place of its own. */
static int gap_after(const struct table *table, size_t i)
{
	return 1 + (ends_band(table, i) ? 0 : mark_width(&table->columns.at[i]));
}

/* What a column needs in order to be shown whole, and with a legible title if it is the first of a band. */
static int room_needed(const struct table *table, const struct column *column, bool opens_band)
{
	int title = opens_band ? MIN(text_width(table->bands.at[column->band].title), TITLE_START) : 0;

	return MAX(column->width + mark_width(column), title);
}

/* Places the columns within a width, and returns how many are left over on the right. */
static size_t place(struct table *table, size_t hidden, int limit)
{
	size_t first = table->n_identity + hidden;
	int x = 0, band = -1;

	vec_each(column, &table->columns)
		column->x = -1;
	for (size_t i = 0; i < table->columns.n; i++) {
		struct column *column = &table->columns.at[i];

		if (i >= table->n_identity && i < first)
			continue;

		bool opens_band = column->band != band;

		x += opens_band ? BAND_GAP : 0;
		band = column->band;

		int room = limit - x - mark_width(column);

		/* Half a number would be a wrong number. Only the first column may give up some of its header. */
		if (i == first ? room < MIN(column->width, SQUEEZED_WIDTH)
		               : room_needed(table, column, opens_band) > limit - x)
			return table->columns.n - MAX(i, first);
		column->x = x;
		column->shown_width = MIN(column->width, room);
		x += column->shown_width + gap_after(table, i);
	}
	return 0;
}

static int placed_width(const struct table *table)
{
	int width = 0, band = -1;

	vec_each(column, &table->columns) {
		if (column->x < 0)
			continue;
		width = MAX(width, column->x + room_needed(table, column, column->band != band));
		band = column->band;
	}
	return width;
}

int table_width_of(const struct table *table, size_t n_columns)
{
	int width = 0;

	for (size_t i = 0; i < n_columns; i++)
		width += table->columns.at[i].width + gap_after(table, i);
	return width + BAND_GAP * (n_columns ? table->columns.at[n_columns - 1].band + 1 : 0) - 1;
}

static int measure(const struct table *table, const struct column *column, const struct entry *entry)
{
	struct column_id id = column->id;
	char *text;

	if (id.kind == COLUMN_NAME)
		text = table_name_text(table, entry, INT_MAX);
	else if (id.kind == COLUMN_DETAIL)
		text = text_printable(cell_words(table->report, entry->row, id.kind), SIZE_MAX);
	else
		text = mem_strdup(
			cell_text(table->report, entry->row, id, &table->options.format, column->width).shown.text);

	int width = text_width(text);

	free(text);
	return width;
}

/* With no terminal to fit, nothing is cut. */
static void widen_for_values(struct table *table)
{
	vec_each(column, &table->columns) {
		bool varies = column_is_text(column->id.kind) ||
		              (column->id.kind == COLUMN_MEMBER && table->options.format.exact);

		if (!varies || column->id.type == TYPE_OF_LINE)
			continue;
		vec_each(entry, &table->entries) {
			int width = measure(table, column, entry);

			column->width = MAX(column->width, width);
		}
	}
}

/* Headers over no numbers must not push all the numbers out of sight. */
static void squeeze_uncountable(struct table *table)
{
	place(table, 0, table->options.width);
	vec_each(column, &table->columns) {
		if (column->band < 0 || !table->bands.at[column->band].countable)
			continue;
		if (column->x >= 0)
			return;
		break;
	}
	if (table_width_of(table, table->columns.n) <= table->options.width)
		return;
	vec_each(column, &table->columns)
		if (column->band >= 0 && !table->bands.at[column->band].countable)
			column->width = MIN(column->width, (int)strlen("denied"));
}

static int name_width_wanted(const struct table *table)
{
	if (table->report->view == VIEW_SYMBOL)
		return table->options.is_listing ? 110 : 56;
	if (table_shows_commands(table))
		return COMMAND_WIDTH;
	if (table->options.tree || table->report->view == VIEW_CGROUP)
		return 36;
	return view_is_of_cpus(table->report->view) ? 0 : TASK_NAME_SIZE - 1;
}

static void widen_name(struct table *table, int spare, int most)
{
	vec_each(column, &table->columns)
		if (column->id.kind == COLUMN_NAME)
			column->width = MAX(column->width, MIN(column->width + spare, most));
}

/* The name goes before the inputs, and a fifth of a wide line before all but what is essential. Then it gets what whole
 * columns leave. */
static void share_room(struct table *table)
{
	int width = table->options.width, wanted = name_width_wanted(table), marks = table->report->layout->n_types;

	if (table_is_for_screen(table) && width > NARROW_WIDTH)
		widen_name(table, width - marks - table_width_of(table, table->n_essential), MIN(wanted, width / 5));
	widen_name(table, width - table_width_of(table, table->n_answers), wanted);
	place(table, 0, width);
	widen_name(table, width - placed_width(table), table_shows_commands(table) ? INT_MAX : wanted);
}

void table_fit(struct table *table)
{
	vec_each(column, &table->columns)
		if (column_is_text(column->id.kind) && column->id.kind != COLUMN_STATE)
			column->width = MAX(column->width, text_width(column->header) + 1);
	if (table->options.width == TABLE_ANY_WIDTH) {
		widen_for_values(table);
	} else {
		squeeze_uncountable(table);
		share_room(table);
	}
}

void table_scroll(struct table *table, size_t hidden)
{
	int limit = table->options.width == TABLE_ANY_WIDTH ? INT_MAX : table->options.width;
	size_t n_scrolling = table->columns.n - table->n_identity;

	hidden = MIN(hidden, MAX(n_scrolling, 1) - 1);
	while (hidden > 0 && place(table, hidden - 1, limit) == 0)
		hidden--;
	table->hidden_left = hidden;
	table->hidden_right = place(table, hidden, limit);
}

const struct column *table_column_at(const struct table *table, int x)
{
	vec_each(column, &table->columns)
		if (column->x >= 0 && x >= column->x && x <= column->x + column->shown_width)
			return column;
	return NULL;
}
