#include "frame/task_fields.h"

#define TABLE_ROW(kind, source, ...) [TASK_FIELD_##kind] = { __VA_ARGS__ },

const struct task_field_row task_fields[TASK_FIELDS] = { TASK_FIELD_ROWS(TABLE_ROW) };
