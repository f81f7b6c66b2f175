#include "ui/views/pane.h"

void pane_load(struct pane *pane, struct report *report)
{
	table_free(&pane->table);
	report_free(pane->report);
	pane->report = report;
}

void pane_arrange(struct pane *pane, struct table_options options)
{
	table_free(&pane->table);
	if (!pane->report)
		return;
	options.filter = pane->filter;
	options.closed = pane->closed.at;
	options.n_closed = pane->closed.n;
	options.id_width = pane->id_width;
	table_build(&pane->table, pane->report, &options);
	pane_scroll_sideways(pane, pane->hidden);
	if (pane->table.columns.at[0].id.kind == COLUMN_ID)
		pane->id_width = pane->table.columns.at[0].width;

	/* A row that is missing for a while is selected again when it returns. */
	size_t found = pane->follows ? table_find(&pane->table, pane->selected) : INDEX_NONE;

	if (found != INDEX_NONE)
		pane->cursor = found;
	else if (!pane->follows)
		pane->cursor = pane->table.n_leading;
}

void pane_rewind(struct pane *pane)
{
	pane->follows = false;
	pane->top = 0;
	pane->id_width = 0;
	pane->closed.n = 0;
}

void pane_free(struct pane *pane)
{
	pane_load(pane, NULL);
	free(pane->filter);
	vec_free(&pane->closed);
}

size_t pane_position(const struct pane *pane)
{
	return MIN(pane->cursor, pane->table.entries.n - 1);
}

const struct entry *pane_entry(const struct pane *pane)
{
	return &pane->table.entries.at[pane_position(pane)];
}

void pane_select(struct pane *pane, size_t position)
{
	pane->cursor = position;
	pane->selected = pane_entry(pane)->row->key;
	pane->follows = true;
}

void pane_reveal(struct pane *pane, int page)
{
	size_t room = (size_t)MAX(page, 1), position = pane_position(pane), n = pane->table.entries.n;

	pane->page = page;
	pane->top = MIN(MIN(pane->top, position), n - MIN(n, room));
	if (position >= pane->top + room)
		pane->top = position + 1 - room;
	pane->top = MAX(pane->top, 1);
}

void pane_scroll_sideways(struct pane *pane, size_t hidden)
{
	table_scroll(&pane->table, hidden);
	pane->hidden = pane->table.hidden_left;
}

void pane_reveal_column(struct pane *pane, const struct column *column)
{
	size_t before = (size_t)(column - pane->table.columns.at) - pane->table.n_identity;

	for (size_t hidden = MIN(pane->hidden, before); column->band >= 0 && column->x < 0 && hidden <= before;
	     hidden++)
		pane_scroll_sideways(pane, hidden);
}

void pane_set_filter(struct pane *pane, const char *filter)
{
	char *copy = filter && *filter ? mem_strdup(filter) : NULL;

	free(pane->filter);
	pane->filter = copy;
}
