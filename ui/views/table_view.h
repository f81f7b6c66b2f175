/* What the screens that show a pane as a table have in common. */
#pragma once

#include "ui/state.h"

struct table_options ui_table_options(const struct ui *ui, const struct layout *layout);
/* `excuse` says why the rows are not those that were promised; or NULL. */
void table_view_draw(struct ui *ui, int y, int end, const char *excuse);
enum redo table_view_move(struct ui *ui, enum motion motion);
enum redo table_view_scroll(struct ui *ui, int step);
/* Whether the pane had a filter. */
bool table_view_clear_filter(struct ui *ui);
/* Opens or closes the selected row of a tree, by toggling its id in the list. False, with a message, if it is a leaf.
 */
bool table_view_toggle_branch(struct ui *ui, ids *list);
