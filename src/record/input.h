/* The bytes of a recording, from a file or a stream, through a window of bounded size. */
#pragma once

#include "base/error.h"
#include "record/block.h"

struct input {
	int fd;
	char *name; /* for messages, with its quotes */
	bool is_file;
	uint64_t size;  /* UINT64_MAX until a stream has ended */
	uint64_t start; /* the offset of the window */
	bytes window;
};

int input_open(struct input *input, const char *path, struct error *error);
/* For a file that may have grown, or been cut back. Returns whether its size has changed. */
bool input_look_again(struct input *input);
void input_close(struct input *input);

/*
 * 1 with `*data` good until the next call; 0 where the input ends first; -EAGAIN while a stream lacks the bytes; or
 * another negative errno. Offsets in a stream only grow.
 */
int input_peek(struct input *input, uint64_t offset, size_t size, const uint8_t **data);
/* Moves *offset on to the next sound block header that starts before `limit`. Returns as input_peek does. */
int input_find_block(struct input *input, uint64_t *offset, uint64_t limit, struct block *block);
/* A block's trailer, with as little else read as may be. Returns as input_peek does. */
int input_trailer(struct input *input, const struct block *block, uint64_t offset, struct cursor *trailer);
/* The last whole frame of a file whose time is below `time_ns`, as its offset; 0 for none. It needs no index. */
uint64_t input_bisect(struct input *input, uint64_t time_ns, struct block *found);
/* The time_ns of a file's last whole frame; or 0. */
uint64_t input_duration(struct input *input);
