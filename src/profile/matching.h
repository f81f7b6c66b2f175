/* Which function of one profile is which of another, though the files may have other folders, names and addresses. */
#pragma once

#include "profile/profiler.h"

struct matching;

struct matching *matching_new(const struct profiler *before, const struct profiler *after);
/*
 * For either profile, or a part of one, after its tick. Matching functions get one id, and those without names become
 * their object's [unknown]. Its lines and branches are dropped.
 */
void matching_apply(const struct matching *matching, struct profiler *profiler);
void matching_free(struct matching *matching);
