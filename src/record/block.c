#include "record/block.h"

#include <zlib.h>

enum {
	AT_KIND = 3,
	AT_NUMBER = 4,
	AT_TIME = 8,
	AT_KEY_DISTANCE = 16,
	AT_KEY_CHECKSUM = 20,
	AT_PLAIN_SIZE = 24,
	AT_PACKED_SIZE = 28,
	AT_CHECKSUM = 32,
	AT_HEADER_CHECKSUM = 36,
};

#define TRAILER_END_SIZE 6 /* its checksum, and its size in two bytes */

/* Whatever treats a recording as text changes one of the bytes round the name. */
const uint8_t record_magic[RECORD_MAGIC_SIZE] = { 0x89, 'g', 'r', 'o', 'u', 'p', 't', 'o', 'p', '\r', '\n', 0x1a };

static uint32_t checksum(const uint8_t *data, size_t size)
{
	return (uint32_t)crc32_z(0, data, size);
}

void preamble_put(bytes *out)
{
	uint8_t *at = bytes_reserve(out, PREAMBLE_SIZE);

	memcpy(at, record_magic, RECORD_MAGIC_SIZE);
	wire_store(at + RECORD_MAGIC_SIZE, RECORD_VERSION, 4);
	out->n += PREAMBLE_SIZE;
}

static size_t packed_size_max(size_t plain_size)
{
	return 2 * plain_size + 64;
}

void block_put(bytes *out, struct block *block, const bytes *payload, const bytes *trailer)
{
	uLongf packed_size = compressBound(payload->n);
	uint8_t *header = bytes_reserve(out, BLOCK_HEADER_SIZE + packed_size + trailer->n + TRAILER_END_SIZE);

	/* With this much room it fails only when memory has run out. */
	if (compress(header + BLOCK_HEADER_SIZE, &packed_size, payload->at, payload->n) != Z_OK)
		abort();
	if (trailer->n && trailer->n <= UINT16_MAX &&
	    packed_size + trailer->n + TRAILER_END_SIZE <= packed_size_max(payload->n)) {
		uint8_t *end = mempcpy(header + BLOCK_HEADER_SIZE + packed_size, trailer->at, trailer->n);

		wire_store(end, checksum(trailer->at, trailer->n), 4);
		wire_store(end + 4, trailer->n, 2);
		packed_size += trailer->n + TRAILER_END_SIZE;
	}
	block->plain_size = (uint32_t)payload->n;
	block->packed_size = (uint32_t)packed_size;
	block->checksum = checksum(header + BLOCK_HEADER_SIZE, packed_size);

	wire_store(header, BLOCK_MARK, AT_KIND);
	header[AT_KIND] = (uint8_t)block->kind;
	wire_store(header + AT_NUMBER, block->number, 4);
	wire_store(header + AT_TIME, block->time_ns, 8);
	wire_store(header + AT_KEY_DISTANCE, block->key_distance, 4);
	wire_store(header + AT_KEY_CHECKSUM, block->key_checksum, 4);
	wire_store(header + AT_PLAIN_SIZE, block->plain_size, 4);
	wire_store(header + AT_PACKED_SIZE, block->packed_size, 4);
	wire_store(header + AT_CHECKSUM, block->checksum, 4);
	wire_store(header + AT_HEADER_CHECKSUM, checksum(header, AT_HEADER_CHECKSUM), 4);
	out->n += BLOCK_HEADER_SIZE + packed_size;
}

bool block_get_header(struct block *block, const uint8_t *header)
{
	if (wire_load(header, AT_KIND) != BLOCK_MARK ||
	    wire_load(header + AT_HEADER_CHECKSUM, 4) != checksum(header, AT_HEADER_CHECKSUM))
		return false;
	*block = (struct block){
		.kind = (enum block_kind)header[AT_KIND],
		.number = (uint32_t)wire_load(header + AT_NUMBER, 4),
		.time_ns = wire_load(header + AT_TIME, 8),
		.key_distance = (uint32_t)wire_load(header + AT_KEY_DISTANCE, 4),
		.key_checksum = (uint32_t)wire_load(header + AT_KEY_CHECKSUM, 4),
		.plain_size = (uint32_t)wire_load(header + AT_PLAIN_SIZE, 4),
		.packed_size = (uint32_t)wire_load(header + AT_PACKED_SIZE, 4),
		.checksum = (uint32_t)wire_load(header + AT_CHECKSUM, 4),
	};
	return (block->kind == BLOCK_KEY || block->kind == BLOCK_DELTA || block->kind == BLOCK_END) &&
	       block->time_ns <= INT64_MAX && block->plain_size <= BLOCK_PLAIN_MAX &&
	       block->packed_size <= packed_size_max(block->plain_size);
}

bool block_unpack(const struct block *block, const uint8_t *packed, bytes *payload)
{
	uLongf size = block->plain_size;

	payload->n = 0;
	if (checksum(packed, block->packed_size) != block->checksum ||
	    uncompress(bytes_reserve(payload, size + 1), &size, packed, block->packed_size) != Z_OK)
		return false;
	payload->n = size;
	return size == block->plain_size;
}

struct cursor block_trailer(const struct block *block, const uint8_t *packed)
{
	size_t room = block->packed_size - MIN(block->packed_size, TRAILER_END_SIZE);
	const uint8_t *end = packed + room;
	size_t size = room ? wire_load(end + 4, 2) : 0;

	if (!size || size > room || wire_load(end, 4) != checksum(end - size, size))
		return (struct cursor){ end, end, true };
	return (struct cursor){ end - size, end, false };
}
