/* The kernel's functions: those in /proc/kallsyms, and those of modules and BPF programs that come later. */
#pragma once

#include "event/sample.h"
#include "symbol/build_id.h"
#include "symbol/symtab.h"

#include <stdio.h>

struct ksymbol {
	uint64_t start, size;
	char *name;
};

/* Zeroed has none. */
struct kallsyms {
	bool sought;
	struct symtab symtab;             /* empty where the kernel hides its addresses */
	uint64_t image_first, image_last; /* the functions that are in no module */
	uint64_t modules, round;          /* a hash of those that were loaded, and when it was last compared */
	VEC(struct ksymbol) registered;
	/* For samples of another boot, at which the kernel lay elsewhere and had other modules: */
	const char *anchor; /* the name of a symbol; borrowed. Or NULL */
	uint64_t anchor_then, anchor_here;
};

/* Replaces the table with that of a file like /proc/kallsyms. */
void kallsyms_read(struct kallsyms *kallsyms, FILE *in);
/* This takes long enough for rings to fill, so it comes before sampling starts. */
void kallsyms_load(struct kallsyms *kallsyms);
/* For the next, while the capability to see addresses is still held. */
void kallsyms_open_ahead(void);
/* With an anchor: those of the kernel with this build id, if it runs or perf has kept them. Returns whether so. */
bool kallsyms_load_recorded(struct kallsyms *kallsyms, const struct build_id *id);
void kallsyms_follow(struct kallsyms *kallsyms, const struct ksymbol_record *record);
/* Adds the address's function and gives its start, or is 0. Modules are looked for once in a round. */
uint64_t kallsyms_function(struct kallsyms *kallsyms, uint64_t address, uint64_t round, struct functions *functions,
                           uint64_t *start);
void kallsyms_free(struct kallsyms *kallsyms);
