#include "metric/vendor_input.h"

#include "machine/pmu.h"

#include <math.h>

#define SOFTWARE "software/"

/*
 * EVENT:R and PMU/EVENT/R are the event's retire latency, which only sampling can measure. The mean that the vendor
 * measured on other work stands in for it.
 */
static char *retire_latency(const struct machine *machine, int type, const char *name)
{
	size_t length = strlen(name);

	if (length <= 2 || name[length - 1] != 'R' || !strchr("/:", name[length - 2]))
		return NULL;

	const char *slash = memchr(name, '/', length - 2), *start = slash ? slash + 1 : name;
	char *bare = mem_strndup(start, (size_t)(name + length - 2 - start));
	const struct catalog_event *event = pmu_find_vendor_event_on(machine, machine->types[type].name, bare);

	free(bare);
	return event && !isnan(event->retire_latency) ? mem_printf("estimate(%.17g)", event->retire_latency) : NULL;
}

/* msr/tsc,cpu=cpu_core/ counts on that core type only. So do all inputs of that type's metrics. */
static char *without_own_cpu_term(const struct machine *machine, int type, const char *name)
{
	char *term = mem_printf(",cpu=%s", machine->types[type].name), *formula = NULL;
	const char *at = strstr(name, term), *rest = at ? at + strlen(term) : "";

	if (*rest == ',' || *rest == '/')
		formula = mem_printf("\"%.*s%s\"", (int)(at - name), name, rest);
	free(term);
	return formula;
}

/* software/task-clock,name=task-clock/ is task-clock. */
static char *software_event(const char *name)
{
	if (strncmp(name, SOFTWARE, strlen(SOFTWARE)) != 0)
		return NULL;

	char *event = mem_strndup(name + strlen(SOFTWARE), strcspn(name + strlen(SOFTWARE), ",/="));
	char *named = mem_printf(SOFTWARE "%s,name=%s/", event, event), *plain = mem_printf(SOFTWARE "%s/", event);
	char *formula = strcmp(name, named) == 0 || strcmp(name, plain) == 0 ? mem_printf("\"%s\"", event) : NULL;

	free(event);
	free(named);
	free(plain);
	return formula;
}

char *vendor_input_formula(const struct machine *machine, int type, const char *name)
{
	char *formula = retire_latency(machine, type, name);

	formula = formula ?: without_own_cpu_term(machine, type, name);
	return formula ?: software_event(name);
}
