/* Profiles in pprof's format: the message Profile of its profile.proto, gzipped. */
#pragma once

#include "profile/profiler.h"

#include <stdio.h>

struct pprof;

struct pprof *pprof_new(void);
/* Members of one name in several profiles share a sample type. `member` is the one that pprof shows first. */
void pprof_add(struct pprof *pprof, const struct profiler *profiler, const struct profile_snapshot *snapshot,
               int member);
/* Nothing, if none was added. */
void pprof_print(const struct pprof *pprof, FILE *out);
void pprof_free(struct pprof *pprof);
