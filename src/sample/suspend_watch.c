#include "sample/suspend_watch.h"

#include "machine/suspend.h"

void suspend_watch_init(struct suspend_watch *watch)
{
	watch->clock_at_check = watch->clock_at_read = suspend_clock();
}

bool suspend_spoils_counts(const struct attach *attach)
{
	if (attach->scope->command && !suspend_is_permitted())
		return false;
	for (int i = 0; i < attach->configs->n_groups * attach->configs->n_types; i++)
		vec_each(slot, &attach->configs->all[i].slots)
			if (!attr_survives_suspend(&slot->attr, attach->by_thread))
				return true;
	return false;
}

bool suspend_watch_spans(struct suspend_watch *watch, const struct charge *charge)
{
	if (watch->spoils_counts && charge->sample->head.time > watch->checked_at) {
		watch->checked_at = sample_clock_now();
		if (suspend_since(watch->clock_at_check)) {
			watch->clock_at_check = suspend_clock();
			watch->found_at = sample_clock_now();
		}
	}
	return charge->began_at < watch->found_at;
}

void suspend_watch_begin_read(struct suspend_watch *watch)
{
	watch->clock_at_earlier_read = watch->clock_at_read;
	watch->clock_at_read = suspend_clock();
}

bool suspend_watch_spoilt_read(const struct suspend_watch *watch)
{
	return watch->spoils_counts && suspend_since(watch->clock_at_earlier_read);
}
