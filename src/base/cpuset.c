#include "base/cpuset.h"

#include <ctype.h>
#include <sched.h>

int cpuset_next(const struct cpuset *set, int from)
{
	if (from >= CPUS_MAX)
		return -1;

	size_t word = (size_t)from / 64;
	uint64_t rest = set->words[word] & UINT64_MAX << (from % 64);

	while (!rest && ++word < ARRAY_SIZE(set->words))
		rest = set->words[word];
	return rest ? (int)(64 * word) + __builtin_ctzll(rest) : -1;
}

void cpuset_add_all(struct cpuset *set, const struct cpuset *more)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] |= more->words[i];
}

bool cpuset_has_all(const struct cpuset *set, const struct cpuset *part)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		if (part->words[i] & ~set->words[i])
			return false;
	return true;
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	cpuset_each(cpu, set)
		count++;
	return count;
}

static bool take_cpu(const char **list, int *cpu)
{
	char *end;

	if (!isdigit((unsigned char)**list))
		return false;

	unsigned long number = strtoul(*list, &end, 10);

	*list = end;
	*cpu = (int)number;
	return number < CPUS_MAX;
}

bool cpuset_parse(struct cpuset *set, const char *list)
{
	while (*list) {
		int first, last;

		if (!take_cpu(&list, &first))
			return false;
		last = first;
		if (*list == '-') {
			list++;
			if (!take_cpu(&list, &last) || last < first)
				return false;
		}
		while (first <= last)
			cpuset_add(set, first++);
		if (*list && (*list++ != ',' || !*list))
			return false;
	}
	return true;
}

char *cpuset_format(const struct cpuset *set)
{
	char *list = mem_strdup("");

	cpuset_each(cpu, set) {
		if (!cpuset_has(set, cpu - 1))
			mem_append(&list, "%s%d", *list ? "," : "", cpu);
		else if (!cpuset_has(set, cpu + 1))
			mem_append(&list, "-%d", cpu);
	}
	return list;
}

/* The kernel's cpu_set_t is laid out as a cpuset is. */
struct cpuset cpuset_affinity(pid_t tid)
{
	struct cpuset set = { 0 };

	sched_getaffinity(tid, sizeof(set), (cpu_set_t *)&set);
	return set;
}

bool cpuset_run_on(const struct cpuset *set)
{
	return sched_setaffinity(0, sizeof(*set), (const cpu_set_t *)set) == 0;
}
