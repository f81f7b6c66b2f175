/* The threads that slept through all of a frame: they neither ran nor waited for a CPU. */
#pragma once

#include "frame/report.h"

/* By id: those within the row that have blocked time. It is empty where no other thread is there beside them. */
struct index sleepers_find(const struct frame *frame, struct row_key within);
bool sleepers_have(const struct index *sleepers, const struct slice *slice);
