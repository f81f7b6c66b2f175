/* Reading a recording: frames in order, a report for each stretch of damage, and seeking by bisection. */
#include "frame/check.h"
#include "record/input.h"
#include "record/payload.h"
#include "record/total.h"

#include <errno.h>
#include <inttypes.h>

/* How much of a stream's damage is passed over before the caller gets its turn again. */
#define STREAM_SKIP_MAX ((uint64_t)1 << 20)

struct record_reader {
	struct input input;
	bool has_preamble, ended;
	uint64_t offset;      /* where to look next */
	uint64_t sound_end;   /* the end of the last sound block: damage lies between this and the next */
	uint64_t suspect_end; /* the claimed end of the last damaged block */
	uint32_t next_number;
	uint64_t last_wall_ns, last_time_ns; /* of the last frame that was accepted */
	uint64_t repeats;                    /* frames left out since then */
	bool finished;                       /* the last sound block was the end mark */
	struct frame *held;                  /* read already, and due after the report of the damage before it */

	struct key_frame key;
	uint32_t key_checksum;
	struct record_setup setup;
	bytes payload;
	uint64_t total_description; /* plus one: that of the totals which go with the key frame; 0 if unknown */
	uint64_t duration_ns;
};

static int cannot_read(const struct record_reader *reader, int result, struct error *error)
{
	return result == -EAGAIN
	               ? result
	               : error_set(error, -result, "cannot read %s: %s", reader->input.name, strerror(-result));
}

static int check_preamble(struct record_reader *reader, struct error *error)
{
	struct input *input = &reader->input;
	const uint8_t *preamble;
	int result = input_peek(input, 0, PREAMBLE_SIZE, &preamble);
	size_t size = MIN(input->size, PREAMBLE_SIZE);

	if (!size)
		return error_set(error, EPROTO, "%s is empty: it holds no recording", input->name);
	if (result == 0)
		result = input_peek(input, 0, size, &preamble);
	if (result <= 0)
		return cannot_read(reader, result ? result : -EIO, error);
	if (size >= strlen("PERFILE2") && memcmp(preamble, "PERFILE2", strlen("PERFILE2")) == 0)
		return error_set(error, EPROTO,
		                 "%s is perf's, and cannot be shown as it arrives.\n  Save it, and name the file.",
		                 input->name);
	if (memcmp(preamble, record_magic, MIN(size, RECORD_MAGIC_SIZE)) != 0)
		return error_set(error, EPROTO, "%s is not a grouptop recording.\n  Make one with --record FILE.",
		                 input->name);
	if (size < PREAMBLE_SIZE)
		return error_set(error, EPROTO, "%s is cut short before its first interval", input->name);

	uint64_t version = wire_load(preamble + RECORD_MAGIC_SIZE, 4);

	if (!version || version > RECORD_VERSION)
		return error_set(error, EPROTO,
		                 "%s is a version %" PRIu64
		                 " recording, and this grouptop reads up to version %d.\n  %s",
		                 input->name, version, RECORD_VERSION,
		                 version ? "Replay it with a newer grouptop." : "It is damaged.");
	reader->has_preamble = true;
	reader->offset = reader->sound_end = PREAMBLE_SIZE;
	return 0;
}

int record_open(struct record_reader **reader, const char *path, struct error *error)
{
	*reader = mem_alloc(1, sizeof(**reader));

	int result = input_open(&(*reader)->input, path, error);

	if (result == 0 && (*reader)->input.is_file)
		result = check_preamble(*reader, error);
	if (result < 0) {
		record_close(*reader);
		*reader = NULL;
	}
	return result;
}

void record_close(struct record_reader *reader)
{
	if (!reader)
		return;
	if (reader->held)
		frame_unref(reader->held);
	input_close(&reader->input);
	key_frame_free(&reader->key);
	record_setup_free(&reader->setup);
	vec_free(&reader->payload);
	free(reader);
}

int record_stream_fd(const struct record_reader *reader)
{
	return reader->input.is_file ? -1 : reader->input.fd;
}

const struct record_setup *record_setup(const struct record_reader *reader)
{
	return &reader->setup;
}

static uint64_t block_end(const struct block *block, uint64_t offset)
{
	return offset + BLOCK_HEADER_SIZE + block->packed_size;
}

/* Into reader->payload. 1, or 0 if it is damaged or cut, or a negative errno. */
static int unpack(struct record_reader *reader, const struct block *block, uint64_t offset)
{
	const uint8_t *data;
	int result = input_peek(&reader->input, offset, BLOCK_HEADER_SIZE + block->packed_size, &data);

	return result <= 0 ? result : block_unpack(block, data + BLOCK_HEADER_SIZE, &reader->payload);
}

/* From reader->payload. NULL if it makes no sense, or its key frame is lost. */
static struct frame *decode(struct record_reader *reader, const struct block *block)
{
	struct record_setup setup = { 0 };
	bool is_key = block->kind == BLOCK_KEY;

	if (!is_key && (!reader->key.layout || block->key_checksum != reader->key_checksum))
		return NULL;

	struct frame *frame = payload_get(&reader->payload, is_key ? &setup : NULL, &reader->key);

	if (frame)
		frame->time_ns = block->time_ns;
	if (frame && is_key) {
		record_setup_free(&reader->setup);
		reader->setup = setup;
		reader->key_checksum = block->checksum;
		reader->total_description = 0;
	} else {
		record_setup_free(&setup);
	}
	return frame;
}

/*
 * A damaged block may be shorter than it claims, so the search goes on inside it. Not so inside another damaged
 * block, or a file of nothing but headers would take quadratic time.
 */
static void pass_damaged(struct record_reader *reader, const struct block *block)
{
	uint64_t end = block_end(block, reader->offset);

	reader->offset = reader->offset < reader->suspect_end && end <= reader->input.size ? end : reader->offset + 1;
	if (end <= reader->input.size)
		reader->suspect_end = end;
}

/* Moves to the next sound block, and holds its frame if it has one. 1, or 0 at the end, or a negative errno. */
static int find_sound_block(struct record_reader *reader, struct block *block)
{
	uint64_t limit = reader->input.is_file ? UINT64_MAX : reader->offset + STREAM_SKIP_MAX;
	int result;

	while ((result = input_find_block(&reader->input, &reader->offset, limit, block)) > 0) {
		result = unpack(reader, block, reader->offset);
		if (result < 0)
			return result;
		if (result == 0)
			pass_damaged(reader, block);
		else if (block->kind == BLOCK_END || (reader->held = decode(reader, block)))
			return 1;
		else
			reader->offset = block_end(block, reader->offset);
	}
	return result == 0 && reader->offset >= limit ? -EAGAIN : result;
}

static int report_end(struct record_reader *reader, struct error *error)
{
	const char *name = reader->input.name;
	uint64_t rest = reader->input.size - MIN(reader->sound_end, reader->input.size);

	reader->ended = true;
	if (rest)
		return error_set(error, EBADMSG,
		                 "%s is cut short or damaged: its last %" PRIu64 " bytes hold no whole interval", name,
		                 rest);
	if (!reader->finished)
		return error_set(error, EBADMSG,
		                 "%s is cut short: it has no end mark, so its recorder was stopped or still runs",
		                 name);
	return 0;
}

/* A stretch that is there twice must not be counted twice. Another run's frames that were appended are no repeat. */
static bool is_repeat(const struct record_reader *reader, const struct block *block)
{
	return reader->held && block->number < reader->next_number && reader->held->wall_ns <= reader->last_wall_ns &&
	       reader->last_wall_ns - reader->held->wall_ns <= reader->last_time_ns;
}

/* Steps over the sound block just found. -EBADMSG if anything is missing before it. */
static int accept_block(struct record_reader *reader, const struct block *block, struct error *error)
{
	uint64_t from = reader->sound_end, to = reader->offset;
	uint32_t expected = reader->next_number;

	reader->offset = reader->sound_end = block_end(block, to);
	if (is_repeat(reader, block)) {
		frame_unref(reader->held);
		reader->held = NULL;
		return reader->repeats++
		               ? 0
		               : error_set(error, EBADMSG,
		                           "%s is damaged at byte %" PRIu64 ": intervals that come again are left out",
		                           reader->input.name, from);
	}
	reader->repeats = 0;
	if (reader->held) {
		reader->last_wall_ns = reader->held->wall_ns;
		reader->last_time_ns = reader->held->time_ns;
	}
	reader->finished = block->kind == BLOCK_END;
	reader->next_number = block->number + 1;
	if (from == to && block->number == expected)
		return 0;
	if (block->number <= expected)
		return error_set(error, EBADMSG, "%s is damaged at byte %" PRIu64, reader->input.name, from);
	return error_set(error, EBADMSG, "%s is damaged at byte %" PRIu64 ": %" PRIu32 " interval%s lost",
	                 reader->input.name, from, block->number - expected, block->number - expected == 1 ? "" : "s");
}

int record_read(struct record_reader *reader, struct frame **frame, struct error *error)
{
	int result = reader->has_preamble ? 0 : check_preamble(reader, error);

	while (result == 0 && !reader->held && !reader->ended) {
		struct block block;

		result = find_sound_block(reader, &block);
		if (result < 0)
			return cannot_read(reader, result, error);
		result = result ? accept_block(reader, &block, error) : report_end(reader, error);
	}
	if (result < 0 || !reader->held)
		return result;
	*frame = reader->held;
	reader->held = NULL;
	return 1;
}

/* The last whole frame whose time is below `time_ns`; 0 for none. Needs no index, so it works on a cut file too. */
static uint64_t bisect(struct input *input, uint64_t time_ns, struct block *found)
{
	uint64_t low = PREAMBLE_SIZE, high = input->size, best = 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2, offset = middle;
		struct block block;

		if (input_find_block(input, &offset, high, &block) <= 0 || block.kind == BLOCK_END ||
		    block.time_ns >= time_ns || block_end(&block, offset) > input->size) {
			high = middle;
			continue;
		}
		*found = block;
		best = offset;
		low = offset + 1;
	}
	return best;
}

uint64_t record_duration(struct record_reader *reader)
{
	struct block last;

	if (!reader->duration_ns && reader->input.is_file && bisect(&reader->input, UINT64_MAX, &last))
		reader->duration_ns = last.time_ns;
	return reader->duration_ns;
}

/* Failure shows later, as damage to the frames that lean on it. */
static void load_key(struct record_reader *reader, const struct block *block, uint64_t offset)
{
	uint64_t at = offset - MIN(block->key_distance, offset);
	struct block key;

	if (reader->key.layout && reader->key_checksum == (at == offset ? block->checksum : block->key_checksum))
		return;
	if (input_find_block(&reader->input, &at, at + 1, &key) <= 0 || key.kind != BLOCK_KEY ||
	    unpack(reader, &key, at) <= 0)
		return;

	struct frame *frame = decode(reader, &key);

	if (frame)
		frame_unref(frame);
}

int record_seek(struct record_reader *reader, uint64_t time_ns, struct error *error)
{
	struct block before;

	if (!reader->input.is_file)
		return error_set(error, ESPIPE, "%s is a stream, and cannot be wound back", reader->input.name);

	uint64_t duration = record_duration(reader);
	uint64_t offset = bisect(&reader->input, MIN(time_ns, duration), &before);

	if (reader->held)
		frame_unref(reader->held);
	reader->held = NULL;
	reader->ended = reader->finished = false;
	reader->suspect_end = reader->repeats = reader->last_wall_ns = 0;
	reader->next_number = offset ? before.number + 1 : 0;
	reader->offset = reader->sound_end = offset ? block_end(&before, offset) : PREAMBLE_SIZE;
	if (offset)
		load_key(reader, &before, offset);
	return 0;
}

static struct report *work_out_total(struct record_reader *reader, const struct block *block, uint64_t offset)
{
	if (block->kind == BLOCK_DELTA)
		load_key(reader, block, offset);

	struct frame *frame = unpack(reader, block, offset) > 0 ? decode(reader, block) : NULL;

	if (!frame)
		return NULL;
	frame_check(frame, false);

	struct report *report = total_report(frame);

	frame_unref(frame);
	return report;
}

struct report *record_read_total(struct record_reader *reader, uint64_t *time_ns)
{
	struct report *report = NULL;
	const uint8_t *data;
	struct block block;

	while (!report && input_find_block(&reader->input, &reader->offset, UINT64_MAX, &block) > 0 &&
	       input_peek(&reader->input, reader->offset, BLOCK_HEADER_SIZE + block.packed_size, &data) > 0) {
		struct cursor total = block_trailer(&block, data + BLOCK_HEADER_SIZE);
		uint64_t description = (uint64_t)total_get_description(&total) + 1;

		if (!total.failed && description == reader->total_description)
			report = total_get(&total, reader->key.layout);
		else if (block.kind != BLOCK_END && (report = work_out_total(reader, &block, reader->offset)))
			reader->total_description = total.failed ? 0 : description;
		*time_ns = block.time_ns;
		if (report)
			reader->offset = block_end(&block, reader->offset);
		else
			pass_damaged(reader, &block);
	}
	return report;
}
