#include "profile/kind.h"

static const struct profile_kind *const kinds[] = { &on_cpu_profile, &off_cpu_profile, &off_wake_profile };

const struct profile_kind *profile_kind_stored_as(uint64_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i]->stored_id == id)
			return kinds[i];
	return NULL;
}

bool profile_kind_answers(const struct profile_kind *recorded, const struct profile_kind *wanted)
{
	return recorded == wanted || wanted == &on_cpu_profile ||
	       (wanted == &off_cpu_profile && recorded->follows_wakers);
}
