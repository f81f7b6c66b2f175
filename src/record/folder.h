/* The files of a folder of recordings: their names, and which there are. */
#pragma once

#include "base/error.h"
#include "record/file_label.h"

struct folder_file {
	char *name;
	uint64_t number;
	struct file_label label; /* zeroed where it has none, or one that does not go with its name */
	int failure;             /* errno, if it cannot be opened */
	uint64_t size;
	uint64_t duration_ns; /* 0 until it is asked for */
};

/* Set the path, and the rest is zeroed. */
struct folder {
	char *path;                    /* ends in a slash */
	VEC(struct folder_file) files; /* the regular files that are named as ours, by number */
	uint64_t id;                   /* that of the newest file with a label; or 0 */
};

/* To be freed. */
char *folder_path_new(const char *typed);
char *folder_file_name(const struct file_label *label);
char *folder_file_path(const struct folder *folder, const struct folder_file *file);
/* 0 for a name that is not as ours are. */
uint64_t folder_file_number(const char *name);

/* Adds the files whose numbers are above all that it has. */
void folder_look(struct folder *folder);
/* Forgets its files. */
void folder_clear(struct folder *folder);
/* Up to the end of its last whole interval. */
uint64_t folder_file_duration(const struct folder *folder, struct folder_file *file);
/* The newest that has a label; or NULL. */
struct folder_file *folder_newest(const struct folder *folder);

/* Whether a recorder has written the file to this folder. */
static inline bool folder_owns(const struct folder *folder, const struct folder_file *file)
{
	return file->label.folder && file->label.folder == folder->id;
}
