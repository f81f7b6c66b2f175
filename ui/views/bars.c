#include "ui/views/bars.h"

#include "base/text.h"

void ui_add_key_hint(const struct ui *ui, struct line *line, const char *action, const char *label)
{
	struct key_label key = keymap_key(&ui->keymap, action);

	if (!*key.text)
		return;
	line_add(line, STYLE_ACCENT, key.text);
	line_addf(line, STYLE_PLAIN, ":%s", label);
}

void bar_add_tab(struct ui *ui, const char *label, bool chosen, struct target target, struct line *line)
{
	target.start = line->width;
	line_addf(line, chosen ? STYLE_STRONG : STYLE_DIM, chosen ? "[%s]" : " %s ", label);
	target.end = line->width;
	*vec_push(&ui->targets) = target;
}

/* What is out of sight. */
static void add_what_is_unseen(const struct ui *ui, phrases *list)
{
	const struct ui_screen *screen = ui_screen(ui);
	const notices *said = screen->ops->notices(ui);
	struct key_label key = keymap_key(&ui->keymap, "notices");

	if (said && said->n)
		phrases_add(list, 0, STYLE_DIM, "%s%s%zu notice%s", key.text, *key.text ? ":" : "", said->n,
		            said->n > 1 ? "s" : "");
	if (!screen->ops->is_table)
		return;
	if (screen->pane->table.hidden_left)
		phrases_add(list, 1, STYLE_ACCENT, "%s %zu more", ui->glyphs->left, screen->pane->table.hidden_left);
	if (screen->pane->table.hidden_right)
		phrases_add(list, 1, STYLE_ACCENT, "%zu more %s", screen->pane->table.hidden_right, ui->glyphs->right);
}

void bar_add_filter(const struct ui *ui, phrases *list, const char *name)
{
	if (ui_pane(ui)->filter)
		phrases_add(list, 3, STYLE_WARN, "%s: %.40s", name, ui_pane(ui)->filter);
}

void tabs_line(struct ui *ui, int y, struct line *line)
{
	phrases list = { 0 };

	ui_screen(ui)->ops->tabs(ui, y, line);
	line_add(line, STYLE_PLAIN, " ");
	ui_screen(ui)->ops->remarks(ui, &list);
	add_what_is_unseen(ui, &list);
	phrases_fit(&list, ui->terminal.width - line->width);

	int needed = -PHRASE_GAP;

	vec_each(phrase, &list)
		needed += text_width(phrase->text) + PHRASE_GAP;
	line_pad(line, STYLE_PLAIN, ui->terminal.width - MAX(needed, 0));
	phrases_put(&list, line, ui->terminal.width);
}

void bar_offer(const struct ui *ui, phrases *list, int need, const char *action, const char *label)
{
	struct key_label key = keymap_key(&ui->keymap, action);

	if (*key.text)
		phrases_add(list, need, STYLE_PLAIN, "%s:%s", key.text, label)->tag = action_find(action);
}

void bar_offer_split(const struct ui *ui, phrases *list)
{
	if (ui_pane(ui)->report && ui_pane(ui)->report->layout->n_types > 1)
		bar_offer(ui, list, 2, "toggle-split", "split/merge");
}

void bar_offer_time(const struct ui *ui, phrases *list, int need_of_peaks)
{
	const struct marked_range *range = &ui->time.range;

	if (ui_screen(ui)->holds_counts || !ui->ended)
		bar_offer(ui, list, ui_is_replay(ui) ? 3 : 0, "pause", "pause");
	if (ui_is_replay(ui))
		bar_offer(ui, list, 3, "seek", "seek");
	if (!monitor_position(ui->monitor).is_file)
		return;
	bar_offer(ui, list, need_of_peaks, "next-peak", "peak");
	if (monitor_position(ui->monitor).is_folder) {
		bar_offer(ui, list, need_of_peaks, "timeline-findings",
		          ui->time.shows_findings ? "column" : "findings");
		bar_offer(ui, list, 3, "zoom-in", "zoom");
	}
	if (ui->time.zoomed.to_ns)
		bar_offer(ui, list, 4, "zoom-out", "zoom out");
	if (range->is_open || range->sum) {
		bar_offer(ui, list, 7, "mark-range", range->sum ? "drop range" : "end range");
		bar_offer(ui, list, 6, "save-range", "save");
	} else {
		bar_offer(ui, list, 2, "mark-range", "range");
	}
}

static void offer_for_dialog(const struct ui *ui, phrases *list)
{
	if (ui->dialogs.menu.title) {
		phrases_add(list, 0, STYLE_PLAIN, "Type:search");
		if (ui->dialogs.menu.can_mark)
			phrases_add(list, 1, STYLE_PLAIN, "Tab:mark for a group");
		phrases_add(list, 2, STYLE_PLAIN, "Enter:%s", ui->dialogs.menu.verb);
		phrases_add(list, 3, STYLE_PLAIN, ui->dialogs.menu.stays ? "Esc:close" : "Esc:cancel");
		return;
	}
	if (ui->dialogs.page.top + 1 < ui->dialogs.page.n_positions)
		phrases_add(list, 0, STYLE_PLAIN, "Space:more");
	phrases_add(list, 1, STYLE_PLAIN, "Esc:close");
}

void key_bar_line(struct ui *ui, int y, struct line *line)
{
	phrases list = { 0 };

	if (ui_is_covered(ui))
		offer_for_dialog(ui, &list);
	else
		ui_screen(ui)->ops->keys(ui, &list);
	phrases_fit(&list, ui->terminal.width);
	vec_each(phrase, &list) {
		const char *label = strrchr(phrase->text, ':') ?: phrase->text + strlen(phrase->text);
		int start = line->width;

		line_addf(line, STYLE_ACCENT, "%.*s", (int)(label - phrase->text), phrase->text);
		line_add(line, STYLE_PLAIN, label);
		if (phrase->tag)
			*vec_push(&ui->targets) =
				(struct target){ .y = y, .start = start, .end = line->width, .action = phrase->tag };
		line_pad(line, STYLE_PLAIN, line->width + PHRASE_GAP);
	}
	phrases_free(&list);
}

void bar_offer_task_actions(const struct ui *ui, phrases *list, int need)
{
	if (!ui->config.actions || !ui_is_counting(ui))
		return;
	bar_offer(ui, list, need, "move", "move");
	bar_offer(ui, list, need - 1, "renice", "renice");
	bar_offer(ui, list, need - 1, "signal", "signal");
}
