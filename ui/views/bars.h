/* The two lines that can be clicked: the tabs, and the key bar. */
#pragma once

#include "ui/state.h"

/* Each appends to an empty line, which goes on line y. */
void tabs_line(struct ui *ui, int y, struct line *line);
void key_bar_line(struct ui *ui, int y, struct line *line);

/* For a screen's tabs. The target needs no start or end. */
void bar_add_tab(struct ui *ui, const char *label, bool chosen, struct target target, struct line *line);
/* For its remarks: the pane's filter, if it has one, under this name. */
void bar_add_filter(const struct ui *ui, phrases *list, const char *name);
/* For its keys. Where room is short, those with the least need go. */
void bar_offer(const struct ui *ui, phrases *list, int need, const char *action, const char *label);
void bar_offer_split(const struct ui *ui, phrases *list);
void bar_offer_time(const struct ui *ui, phrases *list, int need_of_peaks);
void bar_offer_task_actions(const struct ui *ui, phrases *list, int need);
/* Appends "key:label" to any line, unless the action has no key. */
void ui_add_key_hint(const struct ui *ui, struct line *line, const char *action, const char *label);
