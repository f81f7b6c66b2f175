/* Turns the terms between slashes into the fields of an attr, by the formats and aliases of a PMU in sysfs. */
#pragma once

#include "event/spec.h"
#include "machine/pmu.h"

#include <linux/perf_event.h>

struct encoding {
	struct perf_event_attr attr;
	struct pmu_alias alias; /* the one that a term named; its name is empty if none did */
	const char *label;      /* name=, borrowed from the terms; or NULL */
};

struct encoder {
	const struct machine *machine;
	const char *pmu;  /* NULL: only the terms that every event takes */
	const char *text; /* what the terms' spans refer to */
	struct error *error;
};

/* Adds the terms, less `skip`, which may be NULL. -ENOENT for a term that the PMU does not know, else -EINVAL. */
int encode_terms(const struct encoder *encoder, const terms *list, const struct term *skip, struct encoding *encoding);
/* Adds an alias. False, with nothing changed, if the PMU has none of that name or its file holds rubbish. */
typedef bool alias_encoder(const struct machine *machine, const char *pmu, const char *name, struct encoding *encoding);
/* From sysfs, and from the vendors' tables. */
alias_encoder encode_alias, encode_vendor_alias;
/* Whether a term is one that every event takes, such as name= or period=. */
bool encode_is_common(const struct term *term);
/* r1a8 or r0x1a8 */
bool encode_raw(const char *word, uint64_t *config);
