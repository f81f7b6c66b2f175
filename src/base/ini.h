/* The INI files that users write: presets, keymaps and the configuration. */
#pragma once

#include "base/error.h"

#define INI_FILE_MAX ((size_t)256 * 1024)
#define INI_LINE_MAX 16384

struct ini_entry {
	const char *section; /* "" before the first */
	const char *key;     /* both as typed: compare them without regard to case */
	const char *value;
	int line;
};

/* Returns negative, with the cause in `error`, to stop. The file's name and line are put before the message. */
typedef int ini_visit(void *context, const struct ini_entry *entry, struct error *error);

/* Comments are whole lines that start with # or ;. Lines may be indented. A mistake is -EINVAL. */
int ini_read_text(const char *name, const char *text, ini_visit *visit, void *context, struct error *error);
/* -ENOENT where there is no such file. */
int ini_read_file(const char *path, ini_visit *visit, void *context, struct error *error);
/* A path below $XDG_CONFIG_HOME/grouptop, or below ~/.config/grouptop; NULL with no home. */
char *ini_user_path(const char *relative);

/* The position of the value in a list that ends with NULL; else -EINVAL. */
int ini_choose(const struct ini_entry *entry, const char *const *words, struct error *error);
/* yes or no, in any of the usual words. */
int ini_take_switch(bool *value, const struct ini_entry *entry, struct error *error);

/* The rest is for files NAME.ini in a folder such as "presets/", where the user's go before the built-in ones. */
/* "waits" for "presets/waits.ini"; to be freed. */
char *ini_name_of(const char *path);
/* Sorted. */
strings ini_names(const char *folder);
/* The path of the user's, to be freed; or NULL. */
char *ini_find_user_file(const char *folder, const char *name);
/* *file gets what messages call it, to be freed. -ENOENT, and no message, where there is none. */
int ini_read_named(const char *folder, const char *name, char **file, ini_visit *visit, void *context,
                   struct error *error);
