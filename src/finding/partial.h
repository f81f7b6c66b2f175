/*
 * Bounds of a count that is partial. In a moment on one core type a multiplexed group may never get its turn, and the
 * row's count is then partial, though nearly all of it is known.
 */
#pragma once

#include "finding/bounds.h"
#include "frame/report.h"

/* For a counter whose state over all core types is partial. Without the member's scale. */
struct bounds partial_count_bounds(const struct report *report, const struct row *row, int member);
