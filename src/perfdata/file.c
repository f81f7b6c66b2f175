#include "perfdata/file.h"

#include "base/file.h"
#include "base/quit.h"
#include "sample/cpu_rings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE_MAX ((size_t)64 << 20)
#define ATTR_SIZE_MAX 4096
#define FEATURE_BITS 256
#define UNPACKED_ROOM ((size_t)4 * RECORD_SIZE_MAX)

static const char magic[] = "PERFILE2", magic_swapped[] = "2ELIFREP", magic_old[] = "PERFFILE";

/* perf's own, beside those of the kernel. */
enum record_type {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_STAT = 76,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_PADDED = 83,
};

struct section {
	uint64_t offset, size;
};

/* In the pipe format it ends after `size`. */
struct file_header {
	char magic[MAGIC_SIZE];
	uint64_t size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[FEATURE_BITS / 64];
};

union record {
	struct perf_event_header header;
	uint64_t words[RECORD_SIZE_MAX / sizeof(uint64_t)];
	uint8_t bytes[RECORD_SIZE_MAX];
};

struct perf_file {
	FILE *in;
	char *name, *damage;
	struct perf_facts *facts;
	uint64_t size;        /* of a regular file; else 0 */
	uint64_t offset, end; /* in the records; UINT64_MAX where their end is not given */
	char read_ahead[UNPACKED_ROOM];
	union record stored, unpacked;

	/* One stream runs through all compressed records, and a record in it may straddle two. */
	ZSTD_DStream *stream;
	ZSTD_inBuffer packed; /* the rest of `stored` */
	bool may_have_more;   /* though all of that is used */
	size_t plain_at, plain_end;
	uint8_t plain[UNPACKED_ROOM];
};

static bool is_magic(const char start[MAGIC_SIZE], const char *kind)
{
	return memcmp(start, kind, MAGIC_SIZE) == 0;
}

static bool peek_pipe(char start[MAGIC_SIZE], int patience_ms)
{
	int ends[2];

	if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, patience_ms) <= 0 ||
	    pipe2(ends, O_CLOEXEC))
		return false;

	bool has_all = tee(STDIN_FILENO, ends[1], MAGIC_SIZE, SPLICE_F_NONBLOCK) == MAGIC_SIZE &&
	               read(ends[0], start, MAGIC_SIZE) == MAGIC_SIZE;

	close(ends[0]);
	close(ends[1]);
	return has_all;
}

bool perf_file_recognise(const char *path, int patience_ms)
{
	bool is_stdin = strcmp(path, "-") == 0;
	char start[MAGIC_SIZE];
	struct stat status;

	if (is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status))
		return false;

	int fd = !S_ISREG(status.st_mode) ? -1 : is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	bool has_start = fd >= 0 ? pread(fd, start, MAGIC_SIZE, 0) == MAGIC_SIZE
	                         : is_stdin && S_ISFIFO(status.st_mode) && peek_pipe(start, patience_ms);

	file_close(&fd);
	return has_start && (is_magic(start, magic) || is_magic(start, magic_swapped) || is_magic(start, magic_old));
}

static void note_damage(struct perf_file *file, const char *what)
{
	file->damage = file->damage ?: mem_strdup(what);
}

/* Nothing is read after this. Returns NULL. */
static const struct perf_event_header *give_up(struct perf_file *file, const char *why)
{
	free(file->damage);
	file->damage = mem_printf("is %s at byte %" PRIu64 ": what follows is left out", why, file->offset);
	file->end = file->offset;
	file->packed.pos = file->packed.size;
	file->plain_at = file->plain_end;
	file->may_have_more = false;
	return NULL;
}

/* Into the buffer. The cursor has failed if it is not all there. */
static struct cursor read_section(const struct perf_file *file, struct section section, bytes *buffer)
{
	bool fits = section.offset <= file->size && section.size <= MIN(file->size - section.offset, SECTION_SIZE_MAX);
	uint8_t *start = bytes_reserve(buffer, fits ? section.size + 1 : 1);

	fits = fits && pread(fileno(file->in), start, section.size, (off_t)section.offset) == (ssize_t)section.size;
	return (struct cursor){ start, start + (fits ? section.size : 0), !fits };
}

static struct section take_section(struct cursor *in)
{
	uint64_t offset = wire_take_number(in, 8);

	return (struct section){ offset, wire_take_number(in, 8) };
}

static bool read_events(struct perf_file *file, const struct file_header *header)
{
	bytes all = { 0 }, ids = { 0 };
	struct cursor in = read_section(file, header->attrs, &all);
	uint64_t id_bytes = 0;

	wire_check(&in, header->attr_size >= PERF_ATTR_SIZE_VER0 + sizeof(struct section) &&
	                        header->attr_size <= ATTR_SIZE_MAX);
	while (!in.failed && in.at < in.end) {
		struct cursor attr = wire_take(&in, header->attr_size - sizeof(struct section));
		struct section listed = take_section(&in);

		id_bytes += MIN(listed.size, file->size);
		if (wire_check(&in, id_bytes <= file->size) &&
		    wire_check(&in, facts_add_event(file->facts, attr.at, (size_t)(attr.end - attr.at))))
			facts_add_ids(file->facts, read_section(file, listed, &ids));
	}
	vec_free(&all);
	vec_free(&ids);
	return !in.failed;
}

/* A list of their places follows the records. */
static void read_features(struct perf_file *file, const struct file_header *header)
{
	struct section place = { header->data.offset + header->data.size, sizeof(place) };
	bytes buffer = { 0 };

	for (uint64_t bit = 0; bit < FEATURE_BITS; bit++) {
		if (!(header->features[bit / 64] >> bit % 64 & 1))
			continue;

		struct cursor listed = read_section(file, place, &buffer);
		struct cursor content = listed.failed ? listed : read_section(file, take_section(&listed), &buffer);

		if (content.failed)
			note_damage(file,
			            "is cut short or damaged after its samples, so names and build ids may be missing");
		else
			facts_add_feature(file->facts, bit, content);
		place.offset += sizeof(place);
	}
	vec_free(&buffer);
}

static int read_header(struct perf_file *file, struct error *error)
{
	struct file_header header = { 0 };
	bool is_whole = fread(&header, PIPE_HEADER_SIZE, 1, file->in);

	if (is_magic(header.magic, magic_swapped) || is_magic(header.magic, magic_old))
		return error_set(error, EPROTO, "%s is from %s, which grouptop cannot read", file->name,
		                 is_magic(header.magic, magic_old) ? "a perf before Linux 3.2"
		                                                   : "a big-endian machine");
	file->offset = PIPE_HEADER_SIZE;
	file->end = UINT64_MAX;
	if (is_whole && header.size == PIPE_HEADER_SIZE)
		return 0;
	if (is_whole && !file->size)
		return error_set(error, EPROTO,
		                 "%s is in perf's file format, which cannot be read from a pipe.\n"
		                 "  Name the file, or record with 'perf record -o -'.",
		                 file->name);
	if (!is_whole || !fread(&header.attr_size, sizeof(header) - PIPE_HEADER_SIZE, 1, file->in) ||
	    header.data.offset > file->size || fseeko(file->in, (off_t)header.data.offset, SEEK_SET) ||
	    !read_events(file, &header))
		return error_set(error, EPROTO, "%s is cut short or damaged in its header, or has more than %d events",
		                 file->name, RECORDED_EVENTS_MAX);
	file->offset = header.data.offset;
	if (header.data.size) {
		file->end = header.data.offset + MIN(header.data.size, INT64_MAX);
		read_features(file, &header);
	} else {
		note_damage(file, "was not finished by perf, so it lacks names and build ids");
	}
	return 0;
}

int perf_file_open(struct perf_file **opened, const char *path, struct perf_facts *facts, struct error *error)
{
	struct perf_file *file = *opened = mem_alloc(1, sizeof(*file));
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat status;

	file->name = is_stdin ? mem_strdup("standard input") : mem_printf("'%s'", path);
	file->facts = facts;
	file->in = is_stdin ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "r") : fopen(path, "re");
	if (!file->in || fstat(fileno(file->in), &status))
		return error_set(error, errno, "cannot replay %s: %s", file->name, strerror(errno));
	file->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
	setvbuf(file->in, file->read_ahead, _IOFBF, sizeof(file->read_ahead));
	return read_header(file, error);
}

static const struct perf_event_header *next_stored(struct perf_file *file)
{
	struct perf_event_header *record = &file->stored.header;
	size_t got = file->offset < file->end ? fread(record, 1, sizeof(*record), file->in) : 0;

	if (!got && (file->offset >= file->end || file->end == UINT64_MAX))
		return file->plain_at < file->plain_end ? give_up(file, "cut short") : NULL;
	if (got == sizeof(*record) && (record->size < got || record->size > file->end - file->offset))
		return give_up(file, "damaged");
	if (got < sizeof(*record) || fread(record + 1, 1, record->size - got, file->in) < record->size - got)
		return give_up(file, "cut short");
	file->offset += record->size;
	return record;
}

static bool unpack_more(struct perf_file *file)
{
	if (file->packed.pos == file->packed.size && !file->may_have_more)
		return false;

	ZSTD_outBuffer out = { file->plain, sizeof(file->plain), file->plain_end - file->plain_at };

	memmove(file->plain, file->plain + file->plain_at, out.pos);
	file->stream = file->stream ?: ZSTD_createDStream();
	if (!file->stream || ZSTD_isError(ZSTD_decompressStream(file->stream, &out, &file->packed)))
		return give_up(file, "damaged");
	file->plain_at = 0;
	file->plain_end = out.pos;
	file->may_have_more = out.pos == out.size;
	return true;
}

static const struct perf_event_header *next_unpacked(struct perf_file *file)
{
	struct perf_event_header *record = &file->unpacked.header;

	do {
		size_t left = file->plain_end - file->plain_at;

		if (left < sizeof(*record))
			continue;
		memcpy(record, file->plain + file->plain_at, sizeof(*record));
		if (record->size < sizeof(*record))
			return give_up(file, "damaged");
		if (record->size <= left) {
			memcpy(record, file->plain + file->plain_at, record->size);
			file->plain_at += record->size;
			return record;
		}
	} while (unpack_more(file));
	return NULL;
}

/* Bytes that follow a record, and are no part of it. */
static void skip(struct perf_file *file, uint64_t size)
{
	for (size_t got; size && (got = fread(file->stored.bytes, 1, MIN(size, RECORD_SIZE_MAX), file->in));
	     size -= got)
		file->offset += got;
	if (size)
		give_up(file, "cut short");
}

static void take_attr(struct perf_file *file, struct cursor in)
{
	struct cursor start = in;
	uint64_t size = wire_take_number(&start, 8) >> 32;
	struct cursor attr = wire_take(&in, size ?: PERF_ATTR_SIZE_VER0);

	if (!attr.failed && facts_add_event(file->facts, attr.at, (size_t)(attr.end - attr.at)))
		facts_add_ids(file->facts, in);
	else
		give_up(file, "damaged, or has too many events,");
}

/* Only those that are not themselves compressed may move in the file. */
static void take_stored_only(struct perf_file *file, uint32_t type, struct cursor in)
{
	if (type == RECORD_COMPRESSED_PADDED)
		in = wire_take(&in, wire_take_number(&in, 8));
	if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_PADDED)
		file->packed = (ZSTD_inBuffer){ in.at, (size_t)(in.end - in.at), 0 };
	else if (type == RECORD_TRACING_DATA)
		skip(file, wire_take_number(&in, 4));
	else if (type == RECORD_AUXTRACE)
		skip(file, wire_take_number(&in, 8));
}

static void take_own(struct perf_file *file, const struct perf_event_header *record)
{
	struct cursor in = { (const uint8_t *)(record + 1), (const uint8_t *)record + record->size, false };
	uint64_t feature = record->type == RECORD_FEATURE ? wire_take_number(&in, 8) : 0;

	if (record->type == RECORD_ATTR)
		take_attr(file, in);
	else if (record->type == RECORD_FEATURE)
		facts_add_feature(file->facts, feature, in);
	else if (record->type == RECORD_BUILD_ID)
		facts_add_build_id(file->facts, record->misc, in);
	else if (record->type == RECORD_EVENT_UPDATE)
		facts_update_event(file->facts, in);
	else if (record->type == RECORD_AUXTRACE_INFO)
		file->facts->other_content =
			"a hardware trace, such as Intel PT's, which 'perf inject --itrace' turns into samples";
	else if (record->type == RECORD_STAT)
		file->facts->other_content = STAT_CONTENT;
	else if (record == &file->stored.header)
		take_stored_only(file, record->type, in);
}

const struct perf_event_header *perf_file_next(struct perf_file *file)
{
	while (!quit_requested_at()) {
		const struct perf_event_header *record = next_unpacked(file) ?: next_stored(file);

		if (!record || record->type < RECORD_ATTR || record->type == RECORD_FINISHED_ROUND)
			return record;
		take_own(file, record);
	}
	return NULL;
}

const char *perf_file_name(const struct perf_file *file)
{
	return file->name;
}

const char *perf_file_damage(const struct perf_file *file)
{
	return file->damage;
}

void perf_file_close(struct perf_file *file)
{
	if (file->in)
		fclose(file->in);
	ZSTD_freeDStream(file->stream);
	free(file->name);
	free(file->damage);
	free(file);
}
