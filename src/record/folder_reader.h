/* The files of a folder as one recording. Its time runs from the start of the oldest, and through the gaps. */
#pragma once

#include "record/file_reader.h"
#include "record/folder.h"

/* All readers of a folder share this, so that their times agree although files come and go meanwhile. */
struct folder_timeline {
	int references;
	struct folder folder; /* files are only added */
	uint64_t start_ns;    /* on the labels' timeline */
	uint64_t duration_ns;
};

struct folder_reader {
	struct folder_timeline *timeline;
	struct file_reader *file;
	size_t next;         /* the place of the file that is to be opened next */
	bool is_open;        /* the one before that is */
	uint64_t read_until; /* the end of the last interval; 0 after a seek, or damage that has been reported */
};

int folder_reader_open(struct folder_reader *reader, struct file_reader *file, const char *path, struct error *error);
void folder_reader_open_again(struct folder_reader *reader, struct file_reader *file,
                              const struct folder_reader *first);
void folder_reader_close(struct folder_reader *reader);

/* These are as their namesakes in record.h. */
int folder_reader_read(struct folder_reader *reader, struct frame **frame, struct error *error);
struct report *folder_reader_read_total(struct folder_reader *reader, uint64_t *time_ns);
void folder_reader_seek(struct folder_reader *reader, uint64_t time_ns);
uint64_t folder_reader_time_before(struct folder_reader *reader, uint64_t time_ns);
bool folder_reader_look_again(struct folder_reader *reader);
uint64_t folder_reader_wall_at(const struct folder_reader *reader, uint64_t time_ns);
double folder_reader_time_at(const struct folder_reader *reader, double wall_ns, double expected_ns);
