#include "record/block.h"

#include <zlib.h>

enum {
	AT_KIND = 3,
	AT_NUMBER = 4,
	AT_TIME = 8,
	AT_KEY_DISTANCE = 16,
	AT_LEANS_ON = 20,
	AT_PLAIN_SIZE = 24,
	AT_PACKED_SIZE = 28,
	AT_CHECKSUM = 32,
	AT_HEADER_CHECKSUM = 36,
};

#define ZSTD_LEVEL 4
#define WINDOW_LOG 21 /* 2 MiB, which is all the memory that a file can make its reader take for it */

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
	return 2 * plain_size + 64 + BLOCK_TRAILER_MAX + BLOCK_TRAILER_END_SIZE;
}

/* With this much room, zstd fails only when memory has run out. */
static size_t pack(struct block_packer *packer, bool is_key, const bytes *payload, ZSTD_outBuffer out)
{
	if (!packer->stream) {
		packer->stream = ZSTD_createCCtx();
		if (!packer->stream)
			abort();
		ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(packer->stream, ZSTD_c_windowLog, WINDOW_LOG);
	}
	if (is_key)
		ZSTD_CCtx_reset(packer->stream, ZSTD_reset_session_only);
	if (ZSTD_compressStream2(packer->stream, &out, &(ZSTD_inBuffer){ payload->at, payload->n, 0 }, ZSTD_e_flush))
		abort();
	return out.pos;
}

void block_put(struct block_packer *packer, bytes *out, struct block *block, const bytes *payload, const bytes *trailer)
{
	size_t room = ZSTD_compressBound(payload->n), packed_size = 0;
	uint8_t *header = bytes_reserve(out, BLOCK_HEADER_SIZE + room + trailer->n + BLOCK_TRAILER_END_SIZE);
	uint8_t *packed = header + BLOCK_HEADER_SIZE;

	if (block->kind != BLOCK_END) {
		packed_size = pack(packer, block->kind == BLOCK_KEY, payload, (ZSTD_outBuffer){ packed, room, 0 });

		uint8_t *end = mempcpy(packed + packed_size, trailer->at, trailer->n);

		wire_store(end, checksum(trailer->at, trailer->n), 4);
		wire_store(end + 4, trailer->n, 2);
		packed_size += trailer->n + BLOCK_TRAILER_END_SIZE;
	}
	block->plain_size = (uint32_t)payload->n;
	block->packed_size = (uint32_t)packed_size;
	block->leans_on = block->kind == BLOCK_DELTA ? packer->last_checksum : 0;
	block->checksum = packer->last_checksum = checksum(packed, packed_size);

	wire_store(header, BLOCK_MARK, AT_KIND);
	header[AT_KIND] = (uint8_t)block->kind;
	wire_store(header + AT_NUMBER, block->number, 4);
	wire_store(header + AT_TIME, block->time_ns, 8);
	wire_store(header + AT_KEY_DISTANCE, block->key_distance, 4);
	wire_store(header + AT_LEANS_ON, block->leans_on, 4);
	wire_store(header + AT_PLAIN_SIZE, block->plain_size, 4);
	wire_store(header + AT_PACKED_SIZE, block->packed_size, 4);
	wire_store(header + AT_CHECKSUM, block->checksum, 4);
	wire_store(header + AT_HEADER_CHECKSUM, checksum(header, AT_HEADER_CHECKSUM), 4);
	out->n += BLOCK_HEADER_SIZE + packed_size;
}

void block_packer_free(struct block_packer *packer)
{
	ZSTD_freeCCtx(packer->stream);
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
		.leans_on = (uint32_t)wire_load(header + AT_LEANS_ON, 4),
		.plain_size = (uint32_t)wire_load(header + AT_PLAIN_SIZE, 4),
		.packed_size = (uint32_t)wire_load(header + AT_PACKED_SIZE, 4),
		.checksum = (uint32_t)wire_load(header + AT_CHECKSUM, 4),
	};
	return (block->kind == BLOCK_KEY || block->kind == BLOCK_DELTA || block->kind == BLOCK_END) &&
	       block->time_ns <= INT64_MAX && block->plain_size <= BLOCK_PLAIN_MAX &&
	       block->packed_size <= packed_size_max(block->plain_size);
}

bool block_is_sound(const struct block *block, const uint8_t *packed)
{
	return checksum(packed, block->packed_size) == block->checksum;
}

static bool unpack_alone(const struct block *block, const uint8_t *packed, uint8_t *plain)
{
	uLongf size = block->plain_size;

	return uncompress(plain, &size, packed, block->packed_size) == Z_OK && size == block->plain_size;
}

/* `plain` has room for a byte too many, which shows a payload that is longer than it claims. */
static bool unpack_chained(struct block_unpacker *unpacker, const struct block *block, const uint8_t *packed,
                           void *plain)
{
	struct cursor trailer = block_trailer(packed, block->packed_size);
	ZSTD_inBuffer in = { packed, (size_t)(trailer.at - packed), 0 };
	ZSTD_outBuffer out = { plain, (size_t)block->plain_size + 1, 0 };

	if (block->kind == BLOCK_DELTA && (!unpacker->has_last || unpacker->last_checksum != block->leans_on))
		return false;
	if (!unpacker->stream) {
		unpacker->stream = ZSTD_createDCtx();
		if (!unpacker->stream)
			abort();
		ZSTD_DCtx_setParameter(unpacker->stream, ZSTD_d_windowLogMax, WINDOW_LOG);
	}
	if (block->kind == BLOCK_KEY)
		ZSTD_DCtx_reset(unpacker->stream, ZSTD_reset_session_only);
	unpacker->has_last = !ZSTD_isError(ZSTD_decompressStream(unpacker->stream, &out, &in)) && in.pos == in.size &&
	                     out.pos == block->plain_size;
	unpacker->last_checksum = block->checksum;
	return unpacker->has_last;
}

bool block_unpack(struct block_unpacker *unpacker, uint32_t version, const struct block *block, const uint8_t *packed,
                  bytes *payload)
{
	payload->n = 0;

	uint8_t *plain = bytes_reserve(payload, (size_t)block->plain_size + 1);
	bool is_whole = version < RECORD_VERSION_OF_CHAINS ? unpack_alone(block, packed, plain)
	                                                   : unpack_chained(unpacker, block, packed, plain);

	payload->n = is_whole ? block->plain_size : 0;
	return is_whole;
}

void block_unpacker_free(struct block_unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->stream);
}

size_t block_trailer_size(const uint8_t *trailer_end)
{
	return wire_load(trailer_end + 4, 2) + BLOCK_TRAILER_END_SIZE;
}

struct cursor block_trailer(const uint8_t *last_bytes, size_t n)
{
	size_t room = n - MIN(n, BLOCK_TRAILER_END_SIZE);
	const uint8_t *end = last_bytes + room;
	size_t size = room ? block_trailer_size(end) - BLOCK_TRAILER_END_SIZE : 0;

	if (!size || size > room || wire_load(end, 4) != checksum(end - size, size))
		return (struct cursor){ end, end, true };
	return (struct cursor){ end - size, end, false };
}
