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
