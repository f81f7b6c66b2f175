/* The frames of a recording as a replay asks for them: from and to a time, in a scope, and added up to -d. */
#pragma once

#include "monitor/family.h"
#include "monitor/time_spec.h"
#include "record/record.h"

/* An interval is in it if its middle is. */
struct time_range {
	uint64_t from_ns, to_ns;
};

struct excerpt {
	const char *path; /* both borrowed */
	const struct settings *settings;
	struct record_reader *reader;
	struct time_range range;
	uint64_t step_ns;          /* 0: intervals stay as they were recorded */
	bool wants_profiles;       /* else a frame may lack them */
	bool found;                /* anything in the scope, so far */
	struct record_setup setup; /* in force at the frame last read */

	struct family family;
	bool has_range, is_over;
	uint64_t skips_until_ns, step;
	struct frame *sum, *next;
	struct layout *recorded, *narrowed; /* the latest, before and after the scope */
	struct layout *described;           /* that `setup` goes with */
};

/* -EINVAL is the user's mistake. Close it either way. */
int excerpt_open(struct excerpt *excerpt, const char *path, const struct settings *settings, struct error *error);
/* Not for streams: a second reader of a part of the same, with the intervals as they were recorded. */
int excerpt_open_part(struct excerpt *part, const struct excerpt *whole, struct time_range range, struct error *error);
/* As record_read. */
int excerpt_read(struct excerpt *excerpt, struct frame **frame, struct error *error);
/* As record_seek. */
int excerpt_seek(struct excerpt *excerpt, uint64_t time_ns, struct error *error);
/* Not for streams, and both move the reader of a file. The time of day, from the epoch, at a time of the run; or 0. */
uint64_t excerpt_wall_at(struct excerpt *excerpt, uint64_t time_ns);
/* The time of the run that the text names, as time_spec_parse gives it. */
double excerpt_find_time(struct excerpt *excerpt, const char *text, struct run_span run);
/* Writes a frame just read to a recording that starts with the first one. *start_ns is UINT64_MAX until then. */
int excerpt_write(const struct excerpt *excerpt, struct record_writer *writer, struct frame *frame, uint64_t *start_ns,
                  struct error *error);
void excerpt_close(struct excerpt *excerpt);

static inline uint64_t interval_middle(uint64_t time_ns, uint64_t interval_ns)
{
	return time_ns - MIN(interval_ns / 2, time_ns);
}
