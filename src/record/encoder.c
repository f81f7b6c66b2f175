#include "record/encoder.h"

#include "record/description.h"
#include "record/total.h"

#include <errno.h>

/* Damage loses the intervals up to the next key frame, so this many at most. */
#define FRAMES_PER_KEY 16

void encoder_set_setup(struct encoder *encoder, const struct record_setup *setup)
{
	record_setup_free(&encoder->setup);
	encoder->setup = (struct record_setup){ .view = setup->view,
		                                .interval_ns = setup->interval_ns,
		                                .command_line = mem_strdup(setup->command_line),
		                                .origin_ticks = setup->origin_ticks };
	metric_defs_extend(&encoder->setup.metrics, &setup->metrics);
	encoder->needs_key = true;
}

static void put_block(struct encoder *encoder, struct block *block)
{
	encoder->out.n = 0;
	if (!encoder->size)
		preamble_put(&encoder->out);
	block_put(&encoder->packer, &encoder->out, block, &encoder->payload, &encoder->trailer);
	encoder->size += encoder->out.n;
}

/* A total that does not fit is left out, and is worked out from the payload when it is wanted. */
static void put_trailer(struct encoder *encoder, const struct frame *frame, const struct file_label *label)
{
	encoder->trailer.n = 0;
	file_label_put(&encoder->trailer, label);

	size_t label_size = encoder->trailer.n;

	total_put(&encoder->trailer, frame, encoder->description);
	if (encoder->trailer.n > BLOCK_TRAILER_MAX)
		encoder->trailer.n = label_size;
}

int encoder_put_frame(struct encoder *encoder, const struct frame *frame, const struct file_label *label,
                      struct error *error)
{
	bool is_key = frame->layout != encoder->key.layout || encoder->needs_key ||
	              encoder->frames - encoder->key_number >= FRAMES_PER_KEY;
	uint64_t offset = MAX(encoder->size, PREAMBLE_SIZE);

	encoder->payload.n = 0;
	payload_put(&encoder->payload, frame, is_key ? &encoder->setup : NULL, &encoder->key);
	if (encoder->payload.n > BLOCK_PLAIN_MAX ||
	    !payload_fits(frame->layout, frame->slices.n + frame->tasks.n + frame->cgroups.n + frame->cpus.n)) {
		key_frame_free(&encoder->key);
		return error_set(error, EFBIG,
		                 "an interval with %zu threads and %zu members is too large for a recording.\n"
		                 "  Narrow the scope, or count fewer events%s.",
		                 frame->tasks.n, frame->layout->members.n,
		                 frame->profiles.n ? ", or shorten the interval of a profile" : "");
	}
	if (is_key) {
		encoder->description = (uint32_t)description_hash(frame->layout, &encoder->setup);
		encoder->key_number = encoder->frames;
		encoder->key_offset = offset;
		encoder->needs_key = false;
	}
	put_trailer(encoder, frame, is_key ? label : NULL);
	put_block(encoder, &(struct block){ .kind = is_key ? BLOCK_KEY : BLOCK_DELTA,
	                                    .number = encoder->frames,
	                                    .time_ns = frame->time_ns,
	                                    .key_distance = (uint32_t)(offset - encoder->key_offset) });
	encoder->frames++;
	encoder->time_ns = frame->time_ns;
	return 0;
}

void encoder_put_end(struct encoder *encoder)
{
	encoder->payload.n = encoder->trailer.n = 0;
	put_block(encoder,
	          &(struct block){ .kind = BLOCK_END, .number = encoder->frames, .time_ns = encoder->time_ns });
}

void encoder_restart(struct encoder *encoder)
{
	encoder->size = encoder->frames = 0;
	encoder->needs_key = true;
}

void encoder_free(struct encoder *encoder)
{
	record_setup_free(&encoder->setup);
	key_frame_free(&encoder->key);
	block_packer_free(&encoder->packer);
	vec_free(&encoder->payload);
	vec_free(&encoder->trailer);
	vec_free(&encoder->out);
}
