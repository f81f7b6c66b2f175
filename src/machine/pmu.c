#include "machine/pmu.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#define DEVICES "sys/bus/event_source/devices"
#define USUAL_MUX_INTERVAL_MS 4
#define SHORT_WORD_MAX 2

strings pmu_names(const struct machine *machine)
{
	return folder_list(machine->root, DEVICES);
}

bool pmu_read_type(const struct machine *machine, const char *pmu, uint32_t *type)
{
	long number;

	if (!folder_name_is_plain(pmu) || file_read_long(machine->root, &number, DEVICES "/%s/type", pmu) || number < 0)
		return false;
	*type = (uint32_t)number;
	return true;
}

bool pmu_read_cpus(const struct machine *machine, const char *pmu, const char *file, struct cpuset *cpus)
{
	char list[4096];

	*cpus = (struct cpuset){ 0 };
	return file_read(machine->root, list, sizeof(list), DEVICES "/%s/%s", pmu, file) >= 0 &&
	       cpuset_parse(cpus, list);
}

uint64_t pmu_read_mux_interval(const struct machine *machine, const char *pmu)
{
	long ms;

	if (file_read_long(machine->root, &ms, DEVICES "/%s/perf_event_mux_interval_ms", pmu) || ms < 1)
		ms = USUAL_MUX_INTERVAL_MS;
	return (uint64_t)ms * NS_PER_MS;
}

long pmu_read_cap(const struct machine *machine, const char *pmu, const char *cap)
{
	char text[32];

	/* Arm writes them in hexadecimal. */
	file_read(machine->root, text, sizeof(text), DEVICES "/%s/caps/%s", pmu, cap);
	return strtol(text, NULL, 0);
}

static strings list_below(const struct machine *machine, const char *pmu, const char *folder)
{
	char *path = mem_printf(DEVICES "/%s/%s", pmu, folder);
	strings names = folder_list(machine->root, path);

	free(path);
	return names;
}

strings pmu_format_names(const struct machine *machine, const char *pmu)
{
	return list_below(machine, pmu, "format");
}

bool pmu_read_format(const struct machine *machine, const char *pmu, const char *term, struct pmu_format *format)
{
	static const char *const words[] = { "config:", "config1:", "config2:" };
	struct cpuset bits = { 0 }; /* bit ranges are written as CPU lists are */
	char text[256];

	if (!folder_name_is_plain(term) ||
	    file_read(machine->root, text, sizeof(text), DEVICES "/%s/format/%s", pmu, term) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strncmp(text, words[i], strlen(words[i])) != 0 || !cpuset_parse(&bits, text + strlen(words[i])))
			continue;
		*format = (struct pmu_format){ (int)i, bits.words[0] };
		return format->bits && cpuset_next(&bits, 64) < 0;
	}
	return false;
}

static bool describes_an_alias(const char *file)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *dot = strrchr(file, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(suffixes); i++)
		if (strcmp(dot, suffixes[i]) == 0)
			return true;
	return false;
}

strings pmu_alias_names(const struct machine *machine, const char *pmu)
{
	strings files = list_below(machine, pmu, "events"), names = { 0 };

	vec_each(file, &files)
		if (!describes_an_alias(*file))
			strings_add(&names, *file);
	strings_free(&files);
	return names;
}

static bool read_alias_files(const struct machine *machine, const char *pmu, const char *name, struct pmu_alias *alias)
{
	char scale[128];
	long snapshot = 0;

	if (file_read(machine->root, alias->terms, sizeof(alias->terms), DEVICES "/%s/events/%s", pmu, name) <= 0)
		return false;
	snprintf(alias->name, sizeof(alias->name), "%s", name);
	file_read(machine->root, alias->unit, sizeof(alias->unit), DEVICES "/%s/events/%s.unit", pmu, name);
	file_read_long(machine->root, &snapshot, DEVICES "/%s/events/%s.snapshot", pmu, name);
	alias->snapshot = snapshot;
	alias->scale = 1;
	if (file_read(machine->root, scale, sizeof(scale), DEVICES "/%s/events/%s.scale", pmu, name) == -ENOENT)
		return true;
	return text_to_double(scale, &alias->scale) && alias->scale > 0;
}

bool pmu_read_alias(const struct machine *machine, const char *pmu, const char *name, struct pmu_alias *alias)
{
	if (!folder_name_is_plain(name) || describes_an_alias(name))
		return false;
	if (read_alias_files(machine, pmu, name, alias))
		return true;

	strings names = pmu_alias_names(machine, pmu);
	bool found = false;

	vec_each(other, &names)
		found = found || (strcasecmp(*other, name) == 0 && read_alias_files(machine, pmu, *other, alias));
	strings_free(&names);
	return found;
}

/*
 * Drivers for Arm's servers put a device's address after the name, in hexadecimal. A core's model (armv8_cortex_a72)
 * and a short word (cpum_cf, amd_df) only look like one.
 */
static bool is_address(const struct machine *machine, const char *pmu, const char *suffix)
{
	size_t length = strspn(suffix, "0123456789abcdef");
	struct cpuset cpus;

	return !suffix[length] && (length > SHORT_WORD_MAX || strpbrk(suffix, "0123456789")) &&
	       !pmu_read_cpus(machine, pmu, "cpus", &cpus);
}

bool pmu_matches(const struct machine *machine, const char *pmu, const char *typed)
{
	if (strncmp(pmu, "uncore_", 7) == 0 && pmu_matches(machine, pmu + 7, typed))
		return true;
	if (strpbrk(typed, "*?["))
		return fnmatch(typed, pmu, 0) == 0;
	if (strncasecmp(pmu, typed, strlen(typed)) != 0)
		return false;

	const char *number = pmu + strlen(typed);

	if (*number == '_' && is_address(machine, pmu, number + 1))
		return true;
	/* "imc_1" is not the beginning of imc_10. */
	if (number > pmu && isdigit((unsigned char)number[-1]) && isdigit((unsigned char)*number))
		return false;
	number += *number == '_' && isdigit((unsigned char)number[1]);
	return !number[strspn(number, "0123456789")];
}

bool pmu_has_entry(const struct machine *machine, const char *pmu, const char *of_entry)
{
	if (machine_find_type(machine, pmu) != TYPE_ALL)
		return !of_entry || strcmp(of_entry, pmu) == 0;
	return !catalog_is_core(of_entry) && pmu_matches(machine, pmu, of_entry);
}

const struct catalog_event *pmu_find_vendor_event_on(const struct machine *machine, const char *pmu, const char *name)
{
	int own = pmu ? machine_find_type(machine, pmu) : TYPE_ALL;

	for (int type = MAX(own, 0); type < (own == TYPE_ALL ? machine->n_types : own + 1); type++) {
		const struct catalog *catalog = machine_catalog(machine, type);

		if (!catalog)
			continue;
		vec_each(event, &catalog->events)
			if (strcasecmp(event->name, name) == 0 && (!pmu || pmu_has_entry(machine, pmu, event->pmu)))
				return event;
	}
	return NULL;
}

const struct catalog_event *pmu_find_vendor_event(const struct machine *machine, const char *name)
{
	return pmu_find_vendor_event_on(machine, NULL, name);
}

/* The first kernels that drive Intel's off-module response registers call them by their forerunners' name. */
static void rename_offmodule(const struct machine *machine, const char *pmu, char *terms)
{
	static const char new_name[] = "offmodule_rsp", old_name[] = "offcore_rsp";
	char *term = strstr(terms, new_name);
	struct pmu_format format;

	if (!term || pmu_read_format(machine, pmu, new_name, &format))
		return;

	const char *rest = term + strlen(new_name);

	memmove(mempcpy(term, old_name, strlen(old_name)), rest, strlen(rest) + 1);
}

bool pmu_read_vendor_alias(const struct machine *machine, const char *pmu, const char *name, struct pmu_alias *alias)
{
	const struct catalog_event *event = pmu_find_vendor_event_on(machine, pmu, name);
	double scale = 1;

	if (!event || strlen(event->terms) >= sizeof(alias->terms))
		return false;

	const char *unit = event->scale_unit ? catalog_split_unit(event->scale_unit, &scale) : NULL;

	*alias = (struct pmu_alias){ .scale = unit ? scale : 1 };
	snprintf(alias->name, sizeof(alias->name), "%s", event->name);
	snprintf(alias->terms, sizeof(alias->terms), "%s", event->terms);
	rename_offmodule(machine, pmu, alias->terms);
	snprintf(alias->unit, sizeof(alias->unit), "%s", unit ?: "");
	return true;
}
