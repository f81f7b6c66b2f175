/* The part of a key frame that says what the numbers stand for: the layout and the set-up. */
#pragma once

#include "record/record.h"
#include "record/wire.h"

void description_put(bytes *out, const struct layout *layout, const struct record_setup *setup);
/* `setup` starts zeroed. It and the layout are the caller's to free, even when the cursor has failed. */
struct layout *description_get(struct cursor *in, struct record_setup *setup);
/* Whether the two would be recorded alike. */
bool description_same(const struct layout *a, const struct layout *b);
