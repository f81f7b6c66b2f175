/* The configuration file. It is for the screen only, so that no script's output depends on who runs it. */
#pragma once

#include "monitor/settings.h"
#include "ui/terminal/theme.h"

enum unit {
	UNIT_RATE,
	UNIT_INTERVAL,
	UNIT_CUMULATIVE,
	UNIT_COUNT,
};

/* How the screen starts. */
struct config {
	enum theme theme;
	enum unit unit;
	bool raw, tree, fold, stack, mouse, kernel_threads, findings, actions;
	strings hidden, shown; /* columns, by name */
	char *keymap, *hybrid; /* settings may point to these */
};

/* Reads the user's file, if there is one, and fills in those settings that the command line left open. */
int config_load(struct config *config, struct settings *settings, struct error *error);
void config_free(struct config *config);

/* "0.5", "2s", "500ms" */
int config_parse_interval(const char *text, uint64_t *interval_ns, struct error *error);
