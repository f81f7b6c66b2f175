/*
 * Brings what formulas refer to into a set-up: constants, and the vendors' metrics with the events that they need. Each
 * becomes a definition, so that a recording works them out with no tables and on any machine.
 */
#pragma once

#include "event/pack.h"
#include "metric/metric.h"

struct import {
	const struct machine *machine;
	struct plan *plan;
	metric_defs *defs;
	struct packer *packer;
	bool keeps_upper_levels; /* from multiplexing */
	struct error *error;
	strings left_out;
	strings causes, names; /* of that, and for each the metrics */
};

/* Whether the tables have a metric or a group of this name for any core type. */
bool import_knows(const struct machine *machine, const char *name);
/* A metric, or all of a group. One that cannot be had is an error if it is named, and else gets a notice. */
int import_metrics(struct import *import, const char *name);
/* Whether the tables have a top-down tree for any core type. */
bool import_has_tree(const struct machine *machine);
void import_tree(struct import *import, int levels);

enum import_wish {
	IMPORT_CONSTANTS,  /* the tables are not read */
	IMPORT_REFERENCES, /* the formula waits for its inputs to be counted */
	IMPORT_EVENTS,     /* it brings them, if it refers to a vendor's metric */
};

/*
 * For the formula of defs[index]. `plain` gets its inputs if it brings none itself. -ENOENT for a name that means
 * nothing here, which is left in `unknown`, to be freed.
 */
int import_formula(struct import *import, size_t index, enum import_wish wish, strings *plain, char **unknown);
/* Adds the groups. */
int import_pack(struct import *import);
/* Adds the notices, and frees all that it holds. */
void import_finish(struct import *import);
