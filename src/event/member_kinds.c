#include "event/member_kinds.h"

#include <stddef.h>

#define TABLE_ROW(unused, kind, ...) [MEMBER_##kind] = { __VA_ARGS__ },

// clang-format off
const struct member_kind_row member_kinds[MEMBER_KINDS] = {
	[MEMBER_COUNTER] = { .wait = NO_WAIT },
	MEMBER_KIND_ROWS(TABLE_ROW, )
	[MEMBER_UNKNOWN_AMOUNT] = { .wait = NO_WAIT },
	[MEMBER_UNKNOWN_MAXIMUM] = { .quantity = QUANTITY_MAXIMUM, .wait = NO_WAIT },
};
// clang-format on

enum member_kind member_kind_stored_as(uint64_t id)
{
	for (enum member_kind kind = 0; kind < MEMBER_UNKNOWN_AMOUNT; kind++)
		if (member_kinds[kind].stored_id == id)
			return kind;
	return MEMBER_UNKNOWN_AMOUNT;
}
