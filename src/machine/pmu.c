#include "machine/pmu.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>

#define DEVICES "sys/bus/event_source/devices"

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
