/* One column of the CPU view as a grid: with numbers while they fit, and as bars alone for hundreds of CPUs. */
#include "ui/views/table_view.h"

#include <inttypes.h>
#include <math.h>

#define LABEL_WIDTH 5
#define NUMBER_CELL 9 /* a bar, seven columns of number, and a space */

struct map {
	struct ui *ui;
	const struct table *table;
	struct column_id column;
	double highest;
	int cell_width, per_line;
};

static struct column_id heat_map_column(struct ui *ui)
{
	return table_can_sort(&ui->counts.pane.table, ui->counts.heat_column)
	               ? ui->counts.heat_column
	               : (struct column_id){ COLUMN_CPU, 0, TYPE_ALL };
}

static struct metric_value value_at(const struct map *map, size_t position)
{
	return cell_value(map->table->report, map->table->entries.at[position].row, map->column,
	                  &map->table->options.format);
}

static struct cell text_at(const struct map *map, size_t position)
{
	return cell_text(map->table->report, map->table->entries.at[position].row, map->column,
	                 &map->table->options.format, NUMBER_CELL - 2);
}

static bool starts_type(const struct map *map, size_t position)
{
	const struct entry *entries = map->table->entries.at;

	return map->table->report->layout->n_types > 1 &&
	       (position == 1 || entries[position].row->type != entries[position - 1].row->type);
}

/* The lines that the entries up to and including `last` take, with the types' headings. */
static int lines_through(const struct map *map, size_t last)
{
	int n = 0, filled = 0;

	for (size_t position = 1; position <= last; position++) {
		if (starts_type(map, position)) {
			n++;
			filled = 0;
		}
		n += filled++ % map->per_line == 0;
	}
	return n;
}

static void choose_cells(struct map *map, int room)
{
	static const int widths[] = { NUMBER_CELL, 3, 2, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		int fit = (map->ui->terminal.width - LABEL_WIDTH) / widths[i];

		/* A power of two, as cores and caches come. */
		map->cell_width = widths[i];
		for (map->per_line = 1; 2 * map->per_line <= fit;)
			map->per_line *= 2;
		if (lines_through(map, map->table->entries.n - 1) <= room)
			return;
	}
}

static enum style heat_style(double share)
{
	return STYLE_HEAT + (int)fmin(fmax(share * HEAT_LEVELS, 0), HEAT_LEVELS - 1);
}

static void add_cell(const struct map *map, size_t position, struct line *line)
{
	const struct glyphs *glyphs = map->ui->glyphs;
	struct metric_value value = value_at(map, position);
	double share = map->highest > 0 ? value.value / map->highest : 0;
	enum style style = isnan(value.value) ? STYLE_DIM : heat_style(share);
	int end = line->width + map->cell_width, bars = map->cell_width == 3 ? 2 : 1;
	const char *no_bar = map->cell_width == NUMBER_CELL ? " " : "?";

	if (position == pane_position(&map->ui->counts.pane))
		style = STYLE_SELECTED;
	if (map->cell_width == NUMBER_CELL)
		line_add_field(line, style, text_at(map, position).shown.text, NUMBER_CELL - 2, ALIGN_RIGHT, glyphs);
	for (int i = 0; i < bars; i++)
		line_add(line, style, isnan(value.value) ? no_bar : glyphs_level(glyphs, share));
	line_pad(line, STYLE_PLAIN, end);
}

static void add_legend(const struct map *map, size_t hottest, struct line *line)
{
	const struct pane *pane = &map->ui->counts.pane;
	char *column = table_describe(map->table, map->column), *selected = row_title(pane_entry(pane)->row);

	line_add(line, STYLE_STRONG, selected);
	line_addf(line, STYLE_PLAIN, " %s   0 ", text_at(map, pane_position(pane)).shown.text);
	for (int i = 0; i < GLYPH_LEVELS; i++)
		line_add(line, heat_style((i + 0.5) / GLYPH_LEVELS), map->ui->glyphs->levels[i]);
	line_addf(line, STYLE_PLAIN, " %s  ", hottest ? text_at(map, hottest).shown.text : "100");
	line_add(line, STYLE_ACCENT, column);
	line_clip_words(line, map->ui->terminal.width);
	free(column);
	free(selected);
}

/* Sets the top of the scale, and gives the entry that has it; or 0 where it is all of one CPU's time. */
static size_t find_highest(struct map *map)
{
	size_t hottest = MIN(1, map->table->entries.n - 1);

	if (map->column.kind == COLUMN_CPU && map->table->report->view == VIEW_CPU) {
		map->highest = 100;
		return 0;
	}
	for (size_t position = 1; position < map->table->entries.n; position++) {
		if (value_at(map, position).value > map->highest) {
			map->highest = value_at(map, position).value;
			hottest = position;
		}
	}
	return hottest;
}

static void put_between(struct ui *ui, int y, int first, int end)
{
	terminal_put(&ui->terminal, y >= first && y < end ? y : -1, &ui->line);
}

static enum redo click(struct ui *ui, int position)
{
	if (ui->counts.pane.report)
		pane_select(&ui->counts.pane, (size_t)position);
	return REDO_DRAW;
}

static void draw_map(struct ui *ui, int first, int end)
{
	struct map map = { .ui = ui, .table = &ui->counts.pane.table, .column = heat_map_column(ui) };
	struct line *line = &ui->line;

	add_legend(&map, find_highest(&map), line);
	put_between(ui, first, first, end);
	first++;
	choose_cells(&map, end - first);
	ui->counts.pane.page = map.per_line;

	int y = first - MAX(lines_through(&map, pane_position(&ui->counts.pane)) - (end - first), 0);

	for (size_t position = 1; position < map.table->entries.n; y++) {
		const struct row *row = map.table->entries.at[position].row;

		if (starts_type(&map, position)) {
			line_add(line, STYLE_ACCENT, cell_words(map.table->report, row, COLUMN_NAME));
			put_between(ui, y++, first, end);
		}
		if (row->key.kind == ROW_PLAIN)
			line_addf(line, STYLE_DIM, "%*" PRIu64, LABEL_WIDTH - 1, row->key.id);
		line_pad(line, STYLE_PLAIN, LABEL_WIDTH);
		for (int i = 0;
		     i < map.per_line && position < map.table->entries.n && !(i && starts_type(&map, position)); i++) {
			if (y >= first && y < end)
				*vec_push(&ui->targets) = (struct target){ y, line->width, line->width + map.cell_width,
					                                   .run = click, .argument = (int)position };
			add_cell(&map, position++, line);
		}
		put_between(ui, y, first, end);
	}
}

static void draw(struct ui *ui, int y, int end)
{
	if (ui->counts.details.is_open)
		end -= details_draw(ui, end, end - y - (end - y) / 2);
	draw_map(ui, y, end);
}

/* The pane's page is one line of the map. */
static enum redo move(struct ui *ui, enum motion motion)
{
	if (motion == MOTION_UP || motion == MOTION_DOWN)
		return table_view_move(ui, motion == MOTION_UP ? MOTION_PAGE_UP : MOTION_PAGE_DOWN);
	return counts_move(ui, motion);
}

static enum redo move_along_line(struct ui *ui, int step)
{
	return table_view_move(ui, step < 0 ? MOTION_UP : MOTION_DOWN);
}

static bool can_map(const struct report *report, struct column_id column)
{
	(void)report;
	return column.kind != COLUMN_ID && column.kind != COLUMN_TIME && !column_is_text(column.kind);
}

static void take_column(struct ui *ui, struct column_id column)
{
	ui->counts.heat_column = column;
}

enum redo toggle_heat_map(struct ui *ui, int unused)
{
	(void)unused;
	if (!view_is_of_cpus(ui->counts.query.view))
		show_view(ui, VIEW_CPU);
	ui_switch(ui, ui_screen(ui)->ops == &heat_map_screen ? &counts_screen : &heat_map_screen);
	return REDO_REPORT;
}

const struct screen_ops heat_map_screen = {
	COUNTS_SCREEN_OPS,
	.draw = draw,
	.move = move,
	.move_sideways = move_along_line,
	.column_choice = &(const struct column_choice){ "Map", heat_map_column, can_map, take_column },
};
