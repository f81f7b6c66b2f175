#include "table/internal.h"
#include "table/life_bar.h"

#include <strings.h>

static void arrange(struct table *table, enum arrangement arrangement)
{
	table_drop_columns(table);
	table->arrangement = arrangement;
	table->lines_per_row = arrangement == ARRANGE_STACKED ? table->report->layout->n_types : 1;
	table_choose_columns(table);
}

/* With room for the sort marks wherever they are, so that sorting never changes the arrangement. */
static bool fits(const struct table *table)
{
	return table->options.width == TABLE_ANY_WIDTH ||
	       table_width_of(table, table->n_essential) + table->report->layout->n_types <= table->options.width;
}

/* Each step gives something up, until what is essential fits. What is left over goes to the tasks' details. */
static void choose_arrangement(struct table *table)
{
	enum view view = table->report->view;
	/* A CPU or a core has one type, so half of each row would be empty. */
	bool has_no_split = table->options.arrangement == ARRANGE_SPLIT && (view == VIEW_CPU || view == VIEW_CORE);

	arrange(table,
	        table->report->layout->n_types > 1 && !has_no_split ? table->options.arrangement : ARRANGE_MERGED);
	if (table->arrangement == ARRANGE_SPLIT && !fits(table))
		arrange(table, ARRANGE_COMPACT);
	if (!table_is_for_screen(table))
		return;
	table->is_tight = !fits(table);
	table->has_room_for_details = !table->is_tight;
	arrange(table, table->arrangement);
	if (table->is_tight || fits(table))
		return;
	table->has_room_for_details = false;
	arrange(table, table->arrangement);
}

static bool has_many_processes(const struct report *report)
{
	int32_t first = 0;

	vec_each(row, &report->rows) {
		if (row->key.kind == ROW_PLAIN && first && row->pid != first)
			return true;
		first = row->key.kind == ROW_PLAIN ? row->pid : first;
	}
	return false;
}

void table_build(struct table *table, const struct report *report, const struct table_options *options)
{
	*table = (struct table){ .report = report, .options = *options };
	table->options.format.whole_shares = table_is_for_screen(table);
	table->has_many_processes = report->view == VIEW_THREAD && has_many_processes(report);
	table->weight = life_bar_weight(report, &options->format);
	choose_arrangement(table);
	table_choose_sort(table);
	table_order_rows(table);
	table_fit(table);
	table_scroll(table, 0);
}

void table_free(struct table *table)
{
	table_drop_columns(table);
	vec_free(&table->entries);
	*table = (struct table){ 0 };
}

bool table_options_set_hybrid(struct table_options *options, const struct layout *layout, const char *hybrid)
{
	bool merge = hybrid && strcasecmp(hybrid, "merge") == 0;

	options->arrangement = merge ? ARRANGE_MERGED : ARRANGE_SPLIT;
	if (!hybrid || merge || strcasecmp(hybrid, "split") == 0)
		return true;
	for (int type = 0; type < layout->n_types; type++) {
		if (strcasecmp(hybrid, layout->types[type]) == 0) {
			options->arrangement = ARRANGE_ONE_TYPE;
			options->type = type;
			return true;
		}
	}
	return false;
}

const char *table_source_words(const struct frame *frame)
{
	static const char *const sources[] = { [SOURCE_CPU] = "by CPU",
		                               [SOURCE_BPF] = "by BPF",
		                               [SOURCE_THREAD] = "by thread",
		                               [SOURCE_LAUNCH] = "by launch",
		                               [SOURCE_PERF] = "from perf's samples" };

	return frame_is_sampled(frame) ? "by BPF, sampled" : sources[frame->source];
}

size_t table_find(const struct table *table, struct row_key key)
{
	for (size_t i = 0; i < table->entries.n; i++)
		if (row_key_equal(table->entries.at[i].row->key, key))
			return i;
	return INDEX_NONE;
}

/* Whether a column that stands for something else has the same header. */
static bool has_namesake(const struct table *table, const struct column *column)
{
	vec_each(other, &table->columns)
		if ((other->id.kind != column->id.kind || other->id.index != column->id.index) &&
		    strcmp(other->header, column->header) == 0)
			return true;
	return false;
}

char *table_describe(const struct table *table, struct column_id id)
{
	const struct layout *layout = table->report->layout;

	vec_each(column, &table->columns) {
		if (column->id.kind != id.kind || column->id.index != id.index)
			continue;

		char *text = mem_printf("%s%s%s", column->header, id.type >= 0 ? " on " : "",
		                        id.type >= 0 ? layout->types[id.type] : "");

		if (id.kind >= COLUMN_MEMBER && has_namesake(table, column))
			mem_append(&text, " in %s", layout->groups.at[column_group(table->report, id)].name);
		return text;
	}
	return mem_strdup(table_column_name(table->report, id));
}
