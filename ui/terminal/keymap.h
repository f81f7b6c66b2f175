/* Which key does what. A keymap file has lines of `action = key key ...`, and each file is laid over those before. */
#pragma once

#include "base/error.h"
#include "ui/actions/action.h"
#include "ui/terminal/key.h"

struct binding {
	int key;
	const struct action *action;
	unsigned line; /* counts through all the files: a later line's keys are named first */
};

struct keymap {
	VEC(struct binding) bindings;
	unsigned n_lines;
};

/*
 * Lays over each other: the default; `choice` if that is a name; the user's own `keymap` file; `choice` if that is a
 * file. It may be NULL.
 */
int keymap_load(struct keymap *keymap, const char *choice, struct error *error);
/* -EINVAL, with the names that there are, unless keymap_load can find it. */
int keymap_check_choice(const char *choice, struct error *error);
void keymap_free(struct keymap *keymap);

const struct action *keymap_action(const struct keymap *keymap, int key);
/* The name of the action's foremost key; empty if it has none. */
struct key_label keymap_key(const struct keymap *keymap, const char *action);
/* All its keys, with spaces between; to be freed. */
char *keymap_keys(const struct keymap *keymap, const struct action *action);
