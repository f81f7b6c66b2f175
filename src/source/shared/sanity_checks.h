/* Notices for counts that opened without complaint and yet cannot be right. */
#pragma once

#include "frame/frame.h"

/* Groups that never ran, and cycles that stand still. */
void sanity_checks_add(struct frame *frame, const struct machine *machine, const struct plan *plan);
