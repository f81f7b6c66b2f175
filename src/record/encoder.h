/* Frames as the bytes of one file. Whoever uses it writes `out` after each call. */
#pragma once

#include "record/block.h"
#include "record/file_label.h"
#include "record/payload.h"

/* Zeroed stands at the start of a file. */
struct encoder {
	bytes out;
	uint64_t size; /* of the file, with `out` */
	uint32_t frames;
	struct record_setup setup;
	bool needs_key;

	uint64_t time_ns;
	struct key_frame key;
	uint32_t key_number;
	uint64_t key_offset;
	uint32_t description; /* a hash of the last key frame's */
	struct block_packer packer;
	bytes payload, trailer;
};

/* Copies it. */
void encoder_set_setup(struct encoder *encoder, const struct record_setup *setup);
/* `label` is NULL outside a folder. -EFBIG, with nothing to write, if the frame is too large. */
int encoder_put_frame(struct encoder *encoder, const struct frame *frame, const struct file_label *label,
                      struct error *error);
void encoder_put_end(struct encoder *encoder);
/* What comes next starts another file, with the same set-up. */
void encoder_restart(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
