#include "record/file_reader.h"

#include "frame/check.h"
#include "record/file_label.h"
#include "record/total.h"

#include <errno.h>
#include <inttypes.h>

/* How much of a stream's damage is passed over before the caller gets its turn again. */
#define STREAM_SKIP_MAX ((uint64_t)1 << 20)

static int cannot_read(const struct file_reader *reader, int result, struct error *error)
{
	return result == -EAGAIN
	               ? result
	               : error_set(error, -result, "cannot read %s: %s", reader->input.name, strerror(-result));
}

static int check_preamble(struct file_reader *reader, struct error *error)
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

	bool has_magic = memcmp(preamble, record_magic, MIN(size, RECORD_MAGIC_SIZE)) == 0;

	/* Its label has shown what it is, so its start is damage like any other. */
	if (!has_magic && reader->is_in_folder) {
		reader->at.version = RECORD_VERSION;
		return 0;
	}
	if (!has_magic)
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
	reader->at.version = (uint32_t)version;
	reader->at.offset = reader->at.sound_end = PREAMBLE_SIZE;
	return 0;
}

static void drop_held(struct file_reader *reader)
{
	frame_unref(reader->held);
	reader->held = NULL;
}

static void leave_file(struct file_reader *reader)
{
	drop_held(reader);
	if (reader->input.name)
		input_close(&reader->input);
	reader->at = (struct file_progress){ 0 };
	reader->unpacker.has_last = false;
}

int file_reader_open(struct file_reader *reader, const char *path, struct error *error)
{
	leave_file(reader);

	int result = input_open(&reader->input, path, error);

	return result == 0 && reader->input.is_file ? check_preamble(reader, error) : result;
}

void file_reader_close(struct file_reader *reader)
{
	leave_file(reader);
	block_unpacker_free(&reader->unpacker);
	key_frame_free(&reader->key);
	record_setup_free(&reader->setup);
	vec_free(&reader->payload);
}

bool file_reader_look_again(struct file_reader *reader)
{
	if (!input_look_again(&reader->input))
		return false;
	reader->at.offset = reader->at.sound_end;
	reader->at.suspect_end = reader->at.duration_ns = 0;
	reader->at.ended = false;
	return true;
}

/* 1 with its packed bytes, or 0 if it is damaged or cut, or a negative errno. */
static int fetch(struct file_reader *reader, const struct block *block, uint64_t offset, const uint8_t **packed)
{
	const uint8_t *data;
	int result = input_peek(&reader->input, offset, BLOCK_HEADER_SIZE + block->packed_size, &data);

	if (result <= 0)
		return result;
	*packed = data + BLOCK_HEADER_SIZE;
	return block_is_sound(block, *packed);
}

static bool is_chained(const struct file_reader *reader)
{
	return reader->at.version >= RECORD_VERSION_OF_CHAINS;
}

/* For a sound block. NULL if it makes no sense, or what it leans on is lost. */
static struct frame *decode(struct file_reader *reader, const struct block *block, const uint8_t *packed)
{
	struct record_setup setup = { 0 };
	bool is_key = block->kind == BLOCK_KEY;

	if (!is_key && (!reader->key.layout || (!is_chained(reader) && block->leans_on != reader->key_checksum)))
		return NULL;
	if (!block_unpack(&reader->unpacker, reader->at.version, block, packed, &reader->payload))
		return NULL;

	struct frame *frame = payload_get(&reader->payload, is_key ? &setup : NULL, &reader->key);

	if (frame)
		frame->time_ns = block->time_ns;
	else if (is_key)
		reader->unpacker.has_last = false;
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
static void pass_damaged(struct file_reader *reader, const struct block *block)
{
	uint64_t end = block_end(block, reader->at.offset);

	reader->at.offset =
		reader->at.offset < reader->at.suspect_end && end <= reader->input.size ? end : reader->at.offset + 1;
	if (end <= reader->input.size)
		reader->at.suspect_end = end;
}

/* Moves to the next sound block, and holds its frame if it has one. 1, or 0 at the end, or a negative errno. */
static int find_sound_block(struct file_reader *reader, struct block *block)
{
	uint64_t limit = reader->input.is_file ? UINT64_MAX : reader->at.offset + STREAM_SKIP_MAX;
	int result;

	while ((result = input_find_block(&reader->input, &reader->at.offset, limit, block)) > 0) {
		const uint8_t *packed;

		result = fetch(reader, block, reader->at.offset, &packed);
		if (result < 0)
			return result;
		if (result == 0)
			pass_damaged(reader, block);
		else if (block->kind == BLOCK_END || (reader->held = decode(reader, block, packed)))
			return 1;
		else
			reader->at.offset = block_end(block, reader->at.offset);
	}
	return result == 0 && reader->at.offset >= limit ? -EAGAIN : result;
}

/* Whether all that follows the last sound block is the start of another, as a write that is not over leaves it. */
static bool ends_in_a_write(struct file_reader *reader)
{
	const uint8_t *header;
	struct block block;

	if (input_peek(&reader->input, reader->at.sound_end, BLOCK_HEADER_SIZE, &header) <= 0)
		return true;
	return block_get_header(&block, header) && block_end(&block, reader->at.sound_end) > reader->input.size;
}

static int report_end(struct file_reader *reader, struct error *error)
{
	const char *name = reader->input.name;
	uint64_t rest = reader->input.size - MIN(reader->at.sound_end, reader->input.size);

	reader->at.ended = true;
	if (reader->is_in_folder && ends_in_a_write(reader))
		return 0;
	if (rest)
		return error_set(error, EBADMSG,
		                 "%s is cut short or damaged: its last %" PRIu64 " bytes hold no whole interval", name,
		                 rest);
	if (!reader->at.finished)
		return error_set(error, EBADMSG,
		                 "%s is cut short: it has no end mark, so its recorder was stopped or still runs",
		                 name);
	return 0;
}

/* A stretch that is there twice must not be counted twice. Another run's frames that were appended are no repeat. */
static bool is_repeat(const struct file_reader *reader, const struct block *block)
{
	return reader->held && block->number < reader->at.next_number &&
	       reader->held->wall_ns <= reader->at.last_wall_ns &&
	       reader->at.last_wall_ns - reader->held->wall_ns <= reader->at.last_time_ns;
}

/* Steps over the sound block just found. -EBADMSG if anything is missing before it. */
static int accept_block(struct file_reader *reader, const struct block *block, struct error *error)
{
	uint64_t from = reader->at.sound_end, to = reader->at.offset;
	uint32_t expected = reader->at.next_number;

	reader->at.offset = reader->at.sound_end = block_end(block, to);
	if (is_repeat(reader, block)) {
		drop_held(reader);
		return reader->at.repeats++
		               ? 0
		               : error_set(error, EBADMSG,
		                           "%s is damaged at byte %" PRIu64 ": intervals that come again are left out",
		                           reader->input.name, from);
	}
	reader->at.repeats = 0;
	if (reader->held) {
		reader->at.last_wall_ns = reader->held->wall_ns;
		reader->at.last_time_ns = reader->held->time_ns;
	}
	reader->at.finished = block->kind == BLOCK_END;
	reader->at.next_number = block->number + 1;
	if (from == to && block->number == expected)
		return 0;
	if (block->number <= expected)
		return error_set(error, EBADMSG, "%s is damaged at byte %" PRIu64, reader->input.name, from);
	return error_set(error, EBADMSG, "%s is damaged at byte %" PRIu64 ": %" PRIu32 " interval%s lost",
	                 reader->input.name, from, block->number - expected, block->number - expected == 1 ? "" : "s");
}

int file_reader_read(struct file_reader *reader, struct frame **frame, struct error *error)
{
	int result = reader->at.version ? 0 : check_preamble(reader, error);

	while (result == 0 && !reader->held && !reader->at.ended) {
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

uint64_t file_reader_duration(struct file_reader *reader)
{
	if (!reader->at.duration_ns && reader->input.is_file)
		reader->at.duration_ns = input_duration(&reader->input);
	return reader->at.duration_ns;
}

/* Takes in a block for the sake of those that lean on it. */
static bool pass_through(struct file_reader *reader, const struct block *block, uint64_t offset)
{
	const uint8_t *packed;

	if (fetch(reader, block, offset, &packed) <= 0)
		return false;
	if (block->kind != BLOCK_KEY)
		return block_unpack(&reader->unpacker, reader->at.version, block, packed, &reader->payload);

	struct frame *frame = decode(reader, block, packed);
	bool is_sound = frame;

	frame_unref(frame);
	return is_sound;
}

/* Takes in all that a block leans on. Failure shows later, as damage. */
static void lead_up_to(struct file_reader *reader, const struct block *block, uint64_t offset)
{
	uint64_t at = offset - MIN(block->key_distance, offset);
	bool is_there = is_chained(reader)
	                        ? reader->unpacker.has_last && reader->unpacker.last_checksum == block->leans_on
	                        : reader->key.layout && reader->key_checksum == block->leans_on;
	uint64_t end = is_chained(reader) ? offset : at + 1;
	struct block each;

	if (block->kind != BLOCK_DELTA || is_there)
		return;
	while (at < end && input_find_block(&reader->input, &at, at + 1, &each) > 0 && pass_through(reader, &each, at))
		at = block_end(&each, at);
}

void file_reader_seek(struct file_reader *reader, uint64_t time_ns)
{
	struct block before;
	uint64_t duration_ns = file_reader_duration(reader);
	uint64_t offset = input_bisect(&reader->input, MIN(time_ns, duration_ns), &before);
	uint64_t next = offset ? block_end(&before, offset) : PREAMBLE_SIZE;

	drop_held(reader);
	reader->at = (struct file_progress){ .version = reader->at.version,
		                             .offset = next,
		                             .sound_end = next,
		                             .next_number = offset ? before.number + 1 : 0,
		                             .duration_ns = duration_ns };
	if (offset) {
		lead_up_to(reader, &before, offset);
		pass_through(reader, &before, offset);
	}
}

static struct report *work_out_total(struct file_reader *reader, const struct block *block, uint64_t offset)
{
	const uint8_t *packed;

	lead_up_to(reader, block, offset);

	struct frame *frame = fetch(reader, block, offset, &packed) > 0 ? decode(reader, block, packed) : NULL;

	if (!frame)
		return NULL;
	frame_check(frame, false);

	struct report *report = total_report(frame);

	frame_unref(frame);
	return report;
}

struct report *file_reader_read_total(struct file_reader *reader, uint64_t *time_ns)
{
	struct file_progress *at = &reader->at;
	struct report *report = NULL;
	struct cursor total;
	struct block block;

	while (!report && input_find_block(&reader->input, &at->offset, UINT64_MAX, &block) > 0 &&
	       input_trailer(&reader->input, &block, at->offset, &total) > 0) {
		if (is_chained(reader))
			file_label_get(&total);

		uint64_t description = (uint64_t)total_get_description(&total) + 1;

		if (!total.failed && description == reader->total_description)
			report = total_get(&total, reader->key.layout);
		else if (block.kind != BLOCK_END && (report = work_out_total(reader, &block, at->offset)))
			reader->total_description = total.failed ? 0 : description;
		*time_ns = block.time_ns;
		if (report)
			at->offset = at->sound_end = block_end(&block, at->offset);
		else
			pass_damaged(reader, &block);
	}
	return report;
}
