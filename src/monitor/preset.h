/* Presets: ready groups and formulas, from INI files that are built in or in the user's configuration folder. */
#pragma once

#include "frame/metric.h"

struct preset {
	char *name, *title;
	char *help; /* a few lines on how to read it */
	struct preset_body *body;
};

/* The user's presets and the built-in ones, sorted. */
strings preset_names(void);
/* By name, or by path if it has a slash. */
int preset_load(struct preset *preset, const char *name, struct error *error);
void preset_free(struct preset *preset);
