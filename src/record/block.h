/* The outer format: a preamble, then blocks that can each be found, checked and unpacked on their own. */
#pragma once

#include "record/wire.h"

#define RECORD_MAGIC_SIZE 12
#define RECORD_VERSION 2 /* version 1 is the same, with no parts */
#define PREAMBLE_SIZE (RECORD_MAGIC_SIZE + 4)

#define BLOCK_MARK 0x5447f7 /* three bytes: f7 G T */
#define BLOCK_HEADER_SIZE 40
#define BLOCK_PLAIN_MAX ((size_t)32 << 20)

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
	uint32_t key_checksum; /* and that block's checksum */
	uint32_t plain_size, packed_size;
	uint32_t checksum; /* of the packed bytes */
};

extern const uint8_t record_magic[RECORD_MAGIC_SIZE];

void preamble_put(bytes *out);
/* Appends the header, the packed payload and, if it fits, the trailer. Fills in the block's sizes and checksum. */
void block_put(bytes *out, struct block *block, const bytes *payload, const bytes *trailer);
/* Whether these BLOCK_HEADER_SIZE bytes are a sound header. */
bool block_get_header(struct block *block, const uint8_t *header);
/* Whether the packed bytes are sound. */
bool block_unpack(const struct block *block, const uint8_t *packed, bytes *payload);
/* What follows the packed payload, which has a checksum of its own. It has failed where there is none. */
struct cursor block_trailer(const struct block *block, const uint8_t *packed);
