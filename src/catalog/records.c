#include "catalog/records.h"

#include "base/file.h"
#include "catalog/entries.h"

#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <sys/stat.h>

/* Each may have cost a scan of CATALOG_RECORD_MAX. */
#define BROKEN_MAX 256

struct reader {
	const char *text, *end;
	const char *first_at, *first_cause; /* of the faults */
	size_t n_faults, n_broken;
};

const char *record_field(struct json_object *record, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(record, key));

	return text && *text ? text : NULL;
}

static void note_fault(struct reader *reader, const char *at, const char *cause)
{
	if (cause && !reader->n_faults++) {
		reader->first_at = at;
		reader->first_cause = cause;
	}
}

static const char *explain_broken(struct json_tokener *tokener, bool has_reached_end)
{
	enum json_tokener_error code = json_tokener_get_error(tokener);

	if (code == json_tokener_continue)
		return has_reached_end ? "the file is cut short" : "a record may be 64 KiB long at most";
	return code == json_tokener_error_depth ? "a record may be nested 8 deep at most"
	                                        : json_tokener_error_desc(code);
}

/* Gives the end of the last record. After a broken one it goes on at the next brace. */
static const char *read_each(struct reader *reader, const char *at, record_visit *visit, void *context)
{
	struct json_tokener *tokener = json_tokener_new_ex(CATALOG_DEPTH_MAX + 1);

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
	for (const char *start; (start = memchr(at, '{', (size_t)(reader->end - at)));) {
		int length = (int)MIN(reader->end - start, CATALOG_RECORD_MAX);

		if (reader->n_broken == BROKEN_MAX)
			break;
		if (at + strspn(at, ", \t\r\n") < start && !reader->n_faults)
			note_fault(reader, at, "expected a record");
		json_tokener_reset(tokener);

		struct json_object *record = json_tokener_parse_ex(tokener, start, length);

		note_fault(reader, start,
		           record ? visit(context, record) : explain_broken(tokener, start + length == reader->end));
		reader->n_broken += !record;
		at = start + (record ? json_tokener_get_parse_end(tokener) : 1);
		json_object_put(record);
	}
	json_tokener_free(tokener);
	return at;
}

static void read_list(struct reader *reader, record_visit *visit, void *context)
{
	const char *at = reader->text + catalog_mark_length(reader->text);

	at += strspn(at, " \t\r\n");
	if (*at != '[') {
		note_fault(reader, at, at == reader->end ? "the file is empty" : "expected a list of records");
		return;
	}
	at = read_each(reader, at + 1, visit, context);
	at += strspn(at, ", \t\r\n");
	if (*at != ']' && !reader->n_faults)
		note_fault(reader, at, at == reader->end ? "the file is cut short" : "expected a record");
}

static void tell(const struct reader *reader, const char *path, notices *faults)
{
	size_t line = 1;

	for (const char *c = reader->text; c < reader->first_at; c++)
		line += *c == '\n';
	notices_add(faults, NOTICE_PROBLEM, "%s:%zu: %s; %s left out", path, line, reader->first_cause,
	            reader->n_broken == BROKEN_MAX ? "after 256 broken records, the rest of the file is"
	            : reader->n_faults > 1         ? "that entry and others of this file are"
	                                           : "what stood there is");
}

void records_read(const char *path, record_visit *visit, void *context, notices *faults)
{
	struct stat file;
	char *text = NULL;
	ssize_t length = stat(path, &file) == 0 && !S_ISREG(file.st_mode)
	                         ? -EINVAL
	                         : file_slurp(AT_FDCWD, path, CATALOG_FILE_MAX, &text);
	struct reader reader = { .text = text, .end = text ? text + length : NULL };

	/* The default hash is seeded from /dev/urandom, which blocks early in a boot. */
	json_global_set_string_hash(JSON_C_STR_HASH_PERLLIKE);
	if (text)
		read_list(&reader, visit, context);
	if (faults->n < CATALOG_FAULTS_MAX && !text)
		notices_add(faults, NOTICE_PROBLEM, "%s: %s; its entries are left out", path,
		            length == -EFBIG    ? "a table may be 16 MiB long at most"
		            : length == -EINVAL ? "this is no plain file"
		                                : strerror((int)-length));
	else if (faults->n < CATALOG_FAULTS_MAX && reader.n_faults)
		tell(&reader, path, faults);
	free(text);
}
