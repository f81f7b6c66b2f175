#include "ui/state.h"

const struct ui_screen *ui_screen(const struct ui *ui)
{
	return &ui->screens.at[ui->screens.n - 1];
}

/* A click that was typed ahead must not reach what the screen before has drawn. */
static void forget_drawing(struct ui *ui)
{
	ui->targets.n = 0;
	ui->header_y = ui->rows_end = 0;
}

void ui_push(struct ui *ui, struct ui_screen screen)
{
	*vec_push(&ui->screens) = screen;
	forget_drawing(ui);
}

void ui_pop(struct ui *ui)
{
	struct ui_screen screen = ui->screens.at[--ui->screens.n];

	forget_drawing(ui);
	if (screen.ops->close)
		screen.ops->close(ui, screen.state);
}

void ui_switch(struct ui *ui, const struct screen_ops *ops)
{
	ui->screens.at[ui->screens.n - 1].ops = ops;
	forget_drawing(ui);
}

/* The lowest screen that is kept up to date. */
static size_t first_current(const struct ui *ui)
{
	for (size_t at = 0; at < ui->screens.n; at++)
		if (ui->screens.at[at].holds_counts)
			return at;
	return 0;
}

bool ui_follows_frames(const struct ui *ui)
{
	return first_current(ui) == 0;
}

void ui_redo(struct ui *ui, enum redo redo)
{
	for (size_t at = first_current(ui); at < ui->screens.n; at++) {
		struct ui_screen screen = ui->screens.at[at];

		if (screen.ops->update)
			screen.ops->update(ui, &screen, redo);
	}
}
