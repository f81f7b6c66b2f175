/* The top-down tree of one row. While it is on show, only its open nodes' children are counted. */
#pragma once

#include "table/topdown_tree.h"
#include "ui/state.h"

struct topdown {
	struct row_key row;
	char *title;
	struct selection before; /* what was counted until then */
	bool counts;             /* it chooses what is counted; else it shows what the frames have */
	strings open;
	bool follows;             /* the open nodes are those of the paths, until the user opens or closes one */
	bool follows_with_cursor; /* until the user moves it */
	strings paths[TYPES_MAX]; /* to each core type's bottleneck */
	char *selected, *selected_parent;
	size_t top;
	int page;
};

/* All need ui->topdown. */
void topdown_free(struct ui *ui);
/* After each new report. True if that has changed what is counted, and dropped the report. */
bool topdown_update(struct ui *ui);
enum redo topdown_move(struct ui *ui, enum motion motion);
enum redo topdown_click(struct ui *ui, size_t position);
/* With `wanted` -1 it closes, or goes to the parent; with 1 it opens; with 0 it does the other of the two. */
enum redo topdown_toggle(struct ui *ui, int wanted);
/* The -e text of the event that locates the selected node, to be freed; NULL where there is none. */
char *topdown_sampled_event(const struct ui *ui);

/* The nodes in sight, and the place of the selected one. */
topdown_nodes topdown_shown(const struct ui *ui, size_t *cursor);
/* NULL while it is in no report. */
const struct row *topdown_row(const struct ui *ui);
/* The definition of a node on the core type that matters most to the row, and that type. */
const struct metric_def *topdown_definition(const struct ui *ui, const struct topdown_node *node, int *type);

/* topdown_draw.c */
void topdown_draw(struct ui *ui, int y, int end);
