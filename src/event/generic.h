/* The names that mean the same on every machine: generic hardware, software and cache events, and tool members. */
#pragma once

#include "event/plan.h"

#define GENERIC_NAME_SIZE 32

struct generic {
	const char *name, *alias; /* the alias may be NULL */
	enum member_kind kind;
	uint32_t type; /* this and config are for MEMBER_COUNTER */
	uint64_t config;
	const char *arm_alias; /* what Arm's PMUs call it in sysfs, or NULL */
	const char *description;
};

/* All but the cache events. Ends with a NULL name. */
extern const struct generic generic_events[];

/* Case is ignored, here and for cache events. */
const struct generic *generic_find(const char *name);
const struct generic *generic_of(uint32_t type, uint64_t config);

/* What Arm's PMUs call a generic hardware or cache event in sysfs; or NULL. */
const char *generic_arm_alias(uint32_t type, uint64_t config);

/* Any of perf's spellings: L1-dcache-load-misses, l1d-miss, LLC. */
bool cache_parse(const char *name, uint64_t *config);
/* The usual spelling; false where there is no such event, as with stores to an instruction cache. */
bool cache_name(uint64_t config, char name[GENERIC_NAME_SIZE]);
/* The usual spelling of every one. */
strings cache_names(void);
char *cache_describe(uint64_t config);
