/* The outer format: a preamble, then blocks that can each be found and checked on their own. */
#pragma once

#include "record/wire.h"

#include <zstd.h>

#define RECORD_MAGIC_SIZE 12
#define RECORD_VERSION 3
#define RECORD_VERSION_OF_CHAINS 3 /* before it, each payload was packed by itself, with zlib */
#define PREAMBLE_SIZE (RECORD_MAGIC_SIZE + 4)

#define BLOCK_MARK 0x5447f7 /* three bytes: f7 G T */
#define BLOCK_HEADER_SIZE 40
#define BLOCK_PLAIN_MAX ((size_t)32 << 20)
#define BLOCK_TRAILER_MAX UINT16_MAX
#define BLOCK_TRAILER_END_SIZE 6 /* its checksum, and its size in two bytes */

enum block_kind {
	BLOCK_KEY = 'K',
	BLOCK_DELTA = 'D',
	BLOCK_END = 'E',
};

struct block {
	enum block_kind kind;
	uint32_t number; /* frames before it */
	uint64_t time_ns;
	uint32_t key_distance; /* of a BLOCK_DELTA: bytes back to its key frame's block */
	uint32_t leans_on;     /* and the checksum of the block before it; before version 3, of that key frame's */
	uint32_t plain_size, packed_size;
	uint32_t checksum; /* of the packed bytes */
};

/*
 * The payloads of a key frame and of the frames that follow it are one zstd stream, which is flushed after each. So
 * whatever comes again in them, as names, stacks and command lines do, is stored once. Both start zeroed.
 */
struct block_packer {
	ZSTD_CCtx *stream;
	uint32_t last_checksum;
};

struct block_unpacker {
	ZSTD_DCtx *stream;
	bool has_last; /* the stream stands after the block with this checksum */
	uint32_t last_checksum;
};

extern const uint8_t record_magic[RECORD_MAGIC_SIZE];

void preamble_put(bytes *out);
/* Appends the header, the packed payload and the trailer. Fills in the block's sizes and checksums. */
void block_put(struct block_packer *packer, bytes *out, struct block *block, const bytes *payload,
               const bytes *trailer);
void block_packer_free(struct block_packer *packer);

/* Whether these BLOCK_HEADER_SIZE bytes are a sound header. */
bool block_get_header(struct block *block, const uint8_t *header);
/* Whether the packed bytes are as they were written. */
bool block_is_sound(const struct block *block, const uint8_t *packed);
/* For a sound block. False if it makes no sense, or does not follow the one that was unpacked last. */
bool block_unpack(struct block_unpacker *unpacker, uint32_t version, const struct block *block, const uint8_t *packed,
                  bytes *payload);
void block_unpacker_free(struct block_unpacker *unpacker);
/* What follows the packed payload, from so many of a block's last bytes. It has failed where there is none. */
struct cursor block_trailer(const uint8_t *last_bytes, size_t n);
/* How many of the packed bytes, from their end, hold the trailer; by their last BLOCK_TRAILER_END_SIZE. */
size_t block_trailer_size(const uint8_t *trailer_end);

static inline uint64_t block_end(const struct block *block, uint64_t offset)
{
	return offset + BLOCK_HEADER_SIZE + block->packed_size;
}
