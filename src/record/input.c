#include "record/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_AHEAD ((size_t)2048)
#define TRAILER_USUAL_MAX ((size_t)1024) /* so one read has it, and the next block's header */

int input_open(struct input *input, const char *path, struct error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat status;

	*input = (struct input){ .name = is_stdin ? mem_strdup("standard input") : mem_printf("'%s'", path) };
	/* A copy of stdin, which the screen may then replace with the terminal. */
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
	                     : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (input->fd < 0 || fstat(input->fd, &status))
		return error_set(error, errno, "cannot replay %s: %s", input->name, strerror(errno));
	if (S_ISDIR(status.st_mode))
		return error_set(error, EISDIR, "cannot replay %s: %s", input->name, strerror(EISDIR));
	if (isatty(input->fd))
		return error_set(error, EINVAL, "%s is a terminal, not a recording.\n  Name a file, or use a pipe.",
		                 input->name);
	input->is_file = S_ISREG(status.st_mode);
	input->size = input->is_file ? (uint64_t)status.st_size : UINT64_MAX;
	return 0;
}

bool input_look_again(struct input *input)
{
	struct stat status;

	if (fstat(input->fd, &status) || (uint64_t)status.st_size == input->size)
		return false;
	input->size = (uint64_t)status.st_size;
	input->window.n = 0;
	return true;
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	vec_free(&input->window);
	free(input->name);
}

static void slide_window(struct input *input, uint64_t offset)
{
	bytes *window = &input->window;
	uint64_t end = input->start + window->n;
	size_t kept = offset >= input->start && offset < end ? (size_t)(end - offset) : 0;

	if (kept && kept < window->n)
		memmove(window->at, window->at + window->n - kept, kept);
	window->n = kept;
	input->start = offset;
}

/* A stream is never read past what is wanted, so that poll() on it tells whether there is more. */
static int read_more(struct input *input, size_t wanted)
{
	uint64_t end = input->start + input->window.n;
	size_t size = input->is_file ? MAX(wanted, READ_AHEAD) : wanted;
	uint8_t *to = bytes_reserve(&input->window, size);

	if (!input->is_file && poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, 0) <= 0)
		return -EAGAIN;

	ssize_t got = input->is_file ? pread(input->fd, to, size, (off_t)end) : read(input->fd, to, size);

	if (got < 0)
		return errno == EINTR ? 0 : -errno;
	if (got == 0)
		input->size = end;
	input->window.n += (size_t)got;
	return 0;
}

int input_peek(struct input *input, uint64_t offset, size_t size, const uint8_t **data)
{
	while (offset + size <= input->size) {
		if (offset >= input->start && offset + size <= input->start + input->window.n) {
			*data = input->window.at + (offset - input->start);
			return 1;
		}
		slide_window(input, offset);

		int result = read_more(input, size - input->window.n);

		if (result < 0)
			return result;
	}
	return 0;
}

int input_find_block(struct input *input, uint64_t *offset, uint64_t limit, struct block *block)
{
	while (*offset < limit) {
		const uint8_t *header;
		int result = input_peek(input, *offset, BLOCK_HEADER_SIZE, &header);

		if (result <= 0 || block_get_header(block, header))
			return result;

		const uint8_t *next = memchr(header + 1, BLOCK_MARK & 0xff, BLOCK_HEADER_SIZE - 1);

		*offset += next ? (size_t)(next - header) : BLOCK_HEADER_SIZE;
	}
	return 0;
}

int input_trailer(struct input *input, const struct block *block, uint64_t offset, struct cursor *trailer)
{
	size_t n = MIN(block->packed_size, TRAILER_USUAL_MAX);
	const uint8_t *last_bytes;
	int result = input_peek(input, block_end(block, offset) - n, n, &last_bytes);

	if (result > 0 && n == TRAILER_USUAL_MAX) {
		n = MIN(block->packed_size, MAX(n, block_trailer_size(last_bytes + n - BLOCK_TRAILER_END_SIZE)));
		result = input_peek(input, block_end(block, offset) - n, n, &last_bytes);
	}
	if (result > 0)
		*trailer = block_trailer(last_bytes, n);
	return result;
}

uint64_t input_bisect(struct input *input, uint64_t time_ns, struct block *found)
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

uint64_t input_duration(struct input *input)
{
	struct block last;

	return input_bisect(input, UINT64_MAX, &last) ? last.time_ns : 0;
}
