/* The screen of --diff. Nothing on it changes with time. */
#pragma once

#include "ui/state.h"

/* Borrows the diff, and may build it again for another view. */
void diff_push(struct ui *ui, struct diff *diff);
