/* Presets: ready groups and formulas, from INI files that are built in or in the user's configuration folder. */
#pragma once

#include "frame/metric.h"

struct preset {
	char *name, *title;
	struct preset_body *body;
};

/* The user's presets and the built-in ones, sorted. */
strings preset_names(void);
/* By name, or by path if it has a slash. */
int preset_load(struct preset *preset, const char *name, struct error *error);
/* Appends the groups and metrics of those sections that fit this machine. A mistake names the file and line. */
int preset_apply(const struct preset *preset, const struct machine *machine, struct plan *plan, metric_defs *defs,
                 struct error *error);
/* A few lines on how to read it on this machine, to be freed. With no machine, those that hold everywhere. */
char *preset_help(const struct preset *preset, const struct machine *machine);
/* The name of a preset that gives a formula for this metric, to be freed; or NULL. */
char *preset_with_metric(const char *metric);
void preset_free(struct preset *preset);
