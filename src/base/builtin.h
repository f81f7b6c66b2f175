/* Files compiled into the program: "keymaps/default", "presets/ipc.ini", "bpf/attribute.bpf.o". */
#pragma once

#include <stddef.h>

struct builtin {
	const char *name;
	const char *data; /* followed by a NUL */
	size_t size;
};

/* Sorted by name within a folder; ends with a NULL name. */
extern const struct builtin builtin_files[];

const struct builtin *builtin_find(const char *name);
