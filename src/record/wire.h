/* Numbers and strings as the bytes of a recording, the same on every machine. */
#pragma once

#include "base/mem.h"

#define WIRE_TEXT_MAX 65536

typedef VEC(uint8_t) bytes;

/* Makes room for `more` bytes after the last, and gives their address. */
uint8_t *bytes_reserve(bytes *out, size_t more);

/* Little-endian, in `size` bytes. */
void wire_store(uint8_t *at, uint64_t value, size_t size);
uint64_t wire_load(const uint8_t *at, size_t size);

void wire_put(bytes *out, uint64_t value);
void wire_put_double(bytes *out, double value);
/* NULL is kept. Text is cut at WIRE_TEXT_MAX. */
void wire_put_text(bytes *out, const char *text);

/* A tag, a size and the bytes, so that a reader that does not know the tag can skip them. */
void wire_put_bytes(bytes *out, uint64_t tag, const uint8_t *data, size_t size);
/* The same, and frees the part. */
void wire_put_part(bytes *out, uint64_t tag, bytes *part);

/* Bytes that nothing is known about. After one failure every read gives zero, so one check at the end is enough. */
struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

/* Fails the cursor unless the condition holds. Returns whether all is well so far. */
bool wire_check(struct cursor *in, bool condition);
uint64_t wire_get(struct cursor *in, uint64_t max);
double wire_get_double(struct cursor *in);
char *wire_get_optional_text(struct cursor *in);
/* Never NULL, even on failure. */
char *wire_get_text(struct cursor *in);
/* So many bytes, as a cursor that has failed if they are not there. */
struct cursor wire_take(struct cursor *in, uint64_t size);
/* Little-endian, in `size` bytes. */
uint64_t wire_take_number(struct cursor *in, size_t size);
/* The bytes of the next part, which `in` then has behind it. */
struct cursor wire_get_part(struct cursor *in, uint64_t *tag);
