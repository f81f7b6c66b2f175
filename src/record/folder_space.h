/* A recorder's hold on a folder: its lock, the making of files, and the deleting of old ones. */
#pragma once

#include "record/folder.h"
#include "record/record.h"

struct folder_space {
	struct folder folder;
	struct folder_limits limits;
	int fd;         /* which holds the lock */
	uint64_t bytes; /* that its own files take up, as of the last listing and the writes since */
};

/* Close it even after a failure. */
int folder_space_open(struct folder_space *space, const char *path, struct folder_limits limits, struct error *error);
void folder_space_close(struct folder_space *space);
/* Lists the files anew, after making the folder again if it was removed. Returns a negative errno on failure. */
int folder_space_review(struct folder_space *space);
/* Deletes files that are too old by now, or leave no room for so many bytes more; oldest first, and not this one. */
void folder_space_make_room(struct folder_space *space, uint64_t more, struct folder_time now, uint64_t spared_number);
/* The file appears with these bytes in it, or not at all. Returns its descriptor, or a negative errno. */
int folder_space_add_file(struct folder_space *space, const struct file_label *label, const bytes *start);
/* To a file of this size. After a failure, which is a negative errno, it is as it was. */
int folder_space_append(struct folder_space *space, int fd, uint64_t size, const bytes *more);
