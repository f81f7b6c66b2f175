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

extern const struct screen_ops topdown_screen;

/* The rest need that screen on top. */
static inline struct topdown *topdown_of(const struct ui *ui)
{
	return ui_screen(ui)->state;
}

enum redo topdown_click(struct ui *ui, int clicked);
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
