/* A table on the screen: its report, where it is scrolled to, and which row is selected. */
#pragma once

#include "table/table.h"

typedef VEC(uint64_t) ids;

/* Zeroed, it has no report. */
struct pane {
	struct report *report; /* owned */
	struct table table;
	struct sort sort;
	char *filter;
	ids closed; /* ids of the tree's rows that are closed */

	size_t cursor; /* in table.entries; may lie past the end while there are few rows */
	bool follows;  /* the cursor stays with `selected` rather than with its place */
	struct row_key selected;
	size_t top;    /* the first entry in sight below the total */
	size_t hidden; /* columns scrolled out of sight */
	int id_width;
	int page; /* entries that fit below the total, as last drawn */
};

/* Takes over a report, or NULL. The table is empty until pane_arrange. */
void pane_load(struct pane *pane, struct report *report);
/* Builds the table from these options and the pane's own. */
void pane_arrange(struct pane *pane, struct table_options options);
/* For rows of another kind: the first is selected, and the filter is kept. */
void pane_rewind(struct pane *pane);
void pane_free(struct pane *pane);

/* Both need a report. */
size_t pane_position(const struct pane *pane);
const struct entry *pane_entry(const struct pane *pane);
void pane_select(struct pane *pane, size_t position);
/* Makes room for so many entries below the total, and scrolls the selected one into sight. */
void pane_reveal(struct pane *pane, int page);
void pane_scroll_sideways(struct pane *pane, size_t hidden);
/* Scrolls sideways until this column of its table is in sight. */
void pane_reveal_column(struct pane *pane, const struct column *column);
void pane_set_filter(struct pane *pane, const char *filter);
