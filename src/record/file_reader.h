/* Reading one file or stream: frames in order, a report for each stretch of damage, and seeking by bisection. */
#pragma once

#include "record/input.h"
#include "record/payload.h"

/* How far a file has been read. */
struct file_progress {
	uint32_t version; /* 0 until the preamble has been read */
	bool ended;
	uint64_t offset;      /* where to look next */
	uint64_t sound_end;   /* the end of the last sound block: damage lies between this and the next */
	uint64_t suspect_end; /* the claimed end of the last damaged block */
	uint32_t next_number;
	uint64_t last_wall_ns, last_time_ns; /* of the last frame that was accepted */
	uint64_t repeats;                    /* frames left out since then */
	bool finished;                       /* the last sound block was the end mark */
	uint64_t duration_ns;
};

/* Zeroed has no file. */
struct file_reader {
	struct input input;
	bool is_in_folder; /* so its recorder may have been killed, or may still write it */
	struct file_progress at;
	struct frame *held; /* read already, and due after the report of the damage before it */

	struct block_unpacker unpacker;
	struct key_frame key;
	uint32_t key_checksum;
	struct record_setup setup;
	bytes payload;
	uint64_t total_description; /* plus one: that of the totals which go with the key frame; 0 if unknown */
};

/* It may have had another file, whose layout frames then go on sharing. Close it even after a failure. */
int file_reader_open(struct file_reader *reader, const char *path, struct error *error);
void file_reader_close(struct file_reader *reader);
/* At the end of a file. Returns whether there may be more to read now. */
bool file_reader_look_again(struct file_reader *reader);

/* These are as their namesakes in record.h. */
int file_reader_read(struct file_reader *reader, struct frame **frame, struct error *error);
struct report *file_reader_read_total(struct file_reader *reader, uint64_t *time_ns);
void file_reader_seek(struct file_reader *reader, uint64_t time_ns);
uint64_t file_reader_duration(struct file_reader *reader);
