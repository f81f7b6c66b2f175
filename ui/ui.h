/* The screen, as the command line sees it. */
#pragma once

#include "compare/diff.h"
#include "monitor/monitor.h"

struct ui;

/* Reads the configuration and keymaps, and fills in the settings that the command line left open. Draws nothing. */
int ui_open(struct ui **opened, struct settings *settings, bool fold, struct error *error);
/* Takes the terminal, calls monitor_start, and runs until quit or until a live run ends. Restores the terminal. */
int ui_run(struct ui *ui, struct monitor *monitor, struct error *error);
/* The same for a diff, which it may build again for another view. The monitor only waits for keys and signals. */
int ui_run_diff(struct ui *ui, struct monitor *monitor, struct diff *diff, struct error *error);
/* The settings borrow from it until then. */
void ui_close(struct ui *ui);
