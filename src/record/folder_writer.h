/*
 * Recording to a folder: where each interval falls on the timeline, and when a new file begins.
 *
 * - A file's intervals follow each other with no gap, and the time of day keeps step with them.
 * - Files have rising numbers, and each starts on the timeline no earlier than the one before it ends.
 * - A file has its first interval from the moment that it has its name.
 */
#pragma once

#include "record/encoder.h"

struct folder_writer;

/* It borrows the encoder. */
int folder_writer_open(struct folder_writer **opened, const char *path, struct folder_limits limits,
                       struct encoder *encoder, struct error *error);
/* As record_write. */
int folder_writer_write(struct folder_writer *writer, const struct frame *frame, struct error *error);
/* Frees it. Fails if any interval was lost. */
int folder_writer_close(struct folder_writer *writer, struct error *error);
