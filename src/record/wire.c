#include "record/wire.h"

#define VARINT_MAX 10

uint8_t *bytes_reserve(bytes *out, size_t more)
{
	if (!out->at || out->n + more > out->room) {
		out->room = MAX(2 * out->room, out->n + more);
		out->at = mem_resize(out->at, out->room, 1);
	}
	return out->at + out->n;
}

void wire_store(uint8_t *at, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		at[i] = (uint8_t)(value >> 8 * i);
}

uint64_t wire_load(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)at[i] << 8 * i;
	return value;
}

void wire_put(bytes *out, uint64_t value)
{
	uint8_t *at = bytes_reserve(out, VARINT_MAX);

	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	out->n = (size_t)(at - out->at);
}

void wire_put_double(bytes *out, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	wire_put(out, bits);
}

void wire_put_text(bytes *out, const char *text)
{
	if (!text) {
		wire_put(out, 0);
		return;
	}

	size_t length = strnlen(text, WIRE_TEXT_MAX);

	wire_put(out, length + 1);
	memcpy(bytes_reserve(out, length), text, length);
	out->n += length;
}

void wire_put_bytes(bytes *out, uint64_t tag, const uint8_t *data, size_t size)
{
	wire_put(out, tag);
	wire_put(out, size);
	if (size)
		memcpy(bytes_reserve(out, size), data, size);
	out->n += size;
}

void wire_put_part(bytes *out, uint64_t tag, bytes *part)
{
	wire_put_bytes(out, tag, part->at, part->n);
	vec_free(part);
}

bool wire_check(struct cursor *in, bool condition)
{
	if (!condition) {
		in->failed = true;
		in->at = in->end;
	}
	return !in->failed;
}

uint64_t wire_get(struct cursor *in, uint64_t max)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return wire_check(in, value <= max) ? value : 0;
	}
	wire_check(in, false);
	return 0;
}

double wire_get_double(struct cursor *in)
{
	uint64_t bits = wire_get(in, UINT64_MAX);
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

char *wire_get_optional_text(struct cursor *in)
{
	size_t length = wire_get(in, WIRE_TEXT_MAX + 1);

	if (length-- == 0 || !wire_check(in, length <= (size_t)(in->end - in->at) && !memchr(in->at, 0, length)))
		return NULL;
	in->at += length;
	return mem_strndup((const char *)in->at - length, length);
}

char *wire_get_text(struct cursor *in)
{
	char *text = wire_get_optional_text(in);

	wire_check(in, text != NULL);
	return text ? text : mem_strdup("");
}

struct cursor wire_get_part(struct cursor *in, uint64_t *tag)
{
	*tag = wire_get(in, UINT64_MAX);

	uint64_t size = wire_get(in, UINT64_MAX);
	const uint8_t *start = in->at;

	if (!wire_check(in, size <= (size_t)(in->end - start)))
		return *in;
	in->at += size;
	return (struct cursor){ start, in->at, false };
}

struct cursor wire_take(struct cursor *in, uint64_t size)
{
	const uint8_t *start = in->at;

	if (wire_check(in, size <= (uint64_t)(in->end - in->at)) && size)
		in->at += size;
	return (struct cursor){ start, in->at, in->failed };
}

uint64_t wire_take_number(struct cursor *in, size_t size)
{
	struct cursor taken = wire_take(in, size);

	return taken.failed ? 0 : wire_load(taken.at, size);
}
