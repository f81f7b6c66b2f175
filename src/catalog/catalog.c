/* Finds the tables, and among them those of a CPU. */
#include "catalog/catalog.h"

#include "base/file.h"
#include "catalog/entries.h"
#include "catalog/sysfs_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <regex.h>
#include <unistd.h>

#define PATTERN_MAX 128
#define PATTERN_REPEATS_MAX 4
#define MAP_ROWS_MAX 4096
#define MIDR_VERSION UINT64_C(0xf0000f) /* variant and revision */

static bool has_map(const char *folder, const char *arch)
{
	char *path = mem_printf("%s/%s/mapfile.csv", folder, arch);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

bool catalogs_are_in(const char *folder)
{
	return has_map(folder, "x86") || has_map(folder, "arm64");
}

static strings usual_folders(void)
{
	const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
	char *program = realpath("/proc/self/exe", NULL);
	strings folders = { 0 };

	if (data && *data == '/')
		*vec_push(&folders) = mem_printf("%s/grouptop/pmu-events", data);
	else if (home)
		*vec_push(&folders) = mem_printf("%s/.local/share/grouptop/pmu-events", home);
	if (program) {
		*strrchr(program, '/') = '\0';
		*vec_push(&folders) = mem_printf("%s/../share/grouptop/pmu-events", program);
		*vec_push(&folders) = mem_printf("%s/pmu-events", program);
	}
	free(program);
	return folders;
}

const char *catalogs_folder(struct catalogs *catalogs)
{
	strings folders = catalogs->folder || catalogs->is_searched ? (strings){ 0 } : usual_folders();

	vec_each(folder, &folders)
		if (!catalogs->folder && catalogs_are_in(*folder))
			catalogs->folder = realpath(*folder, NULL);
	catalogs->is_searched = true;
	strings_free(&folders);
	return catalogs->folder;
}

static bool is_midr(const char *cpuid)
{
	return strncmp(cpuid, "0x", 2) == 0;
}

static bool midr_matches(uint64_t row, uint64_t cpu)
{
	return (row & ~MIDR_VERSION) == (cpu & ~MIDR_VERSION) && (cpu & MIDR_VERSION) >= (row & MIDR_VERSION);
}

/* regcomp takes exponential time over nested repeats. */
static bool is_modest(const char *pattern)
{
	size_t repeats = 0;

	for (const char *c = pattern; *c; c++)
		repeats += strchr("+*?", *c) != NULL;
	return strlen(pattern) <= PATTERN_MAX && repeats <= PATTERN_REPEATS_MAX && !strpbrk(pattern, "{\\");
}

/* The pattern is for the whole id, with its stepping or without. */
static int match_x86(const char *pattern, const char *cpuid)
{
	char *whole = mem_printf("^(%s)(-[[:xdigit:]]+)?$", pattern);
	regex_t compiled;
	int matches = -EINVAL;

	if (is_modest(pattern) && regcomp(&compiled, whole, REG_EXTENDED | REG_NOSUB | REG_ICASE) == 0) {
		matches = regexec(&compiled, cpuid, 0, NULL, 0) == 0;
		regfree(&compiled);
	}
	free(whole);
	return matches;
}

static int match(const char *pattern, const char *cpuid)
{
	return is_midr(cpuid) ? midr_matches(strtoull(pattern, NULL, 16), strtoull(cpuid, NULL, 16))
	                      : match_x86(pattern, cpuid);
}

bool catalog_cpuid_matches(const char *pattern, const char *cpuid)
{
	return match(pattern, cpuid) > 0;
}

/* A catch-all row is for one family, and takes even a model that no CPU can have. */
static bool is_catch_all(const char *pattern, const char *cpuid)
{
	if (is_midr(cpuid))
		return false;

	int vendor = (int)strcspn(cpuid, "-"), family = cpuid[vendor] ? (int)strcspn(cpuid + vendor + 1, "-") + 1 : 0;
	char *any_model = mem_printf("%.*s-FFF", vendor + family, cpuid);
	char *any_family = mem_printf("%.*s-999-FFF", vendor, cpuid);
	bool catches_all = match(pattern, any_model) > 0 && match(pattern, any_family) == 0;

	free(any_model);
	free(any_family);
	return catches_all;
}

/* The folder that the first row for this CPU names, to be freed; or NULL. */
static char *find_in_map(const char *arch, const char *cpuid, bool *by_catch_all, notices *faults)
{
	char *path = mem_printf("%s/mapfile.csv", arch), *text, *found = NULL;
	ssize_t length = file_slurp(AT_FDCWD, path, CATALOG_FILE_MAX, &text);
	char *rest = length > 0 ? text + catalog_mark_length(text) : NULL;

	if (length < 0 && length != -ENOENT)
		notices_add(faults, NOTICE_PROBLEM, "%s: %s", path, strerror((int)-length));
	for (int number = 1; rest && !found && number <= MAP_ROWS_MAX; number++) {
		char *line = strsep(&rest, "\n"), *fields;
		const char *pattern = strtok_r(line, ", \t\r", &fields);

		if (!pattern || *pattern == '#')
			continue;
		strtok_r(NULL, ", \t\r", &fields);

		const char *folder = strtok_r(NULL, ", \t\r", &fields);
		int matches = folder ? match(pattern, cpuid) : -EINVAL;

		if (matches > 0) {
			found = mem_printf("%s/%s", arch, folder);
			*by_catch_all = is_catch_all(pattern, cpuid);
		} else if (matches < 0 && faults->n < CATALOG_FAULTS_MAX) {
			notices_add(faults, NOTICE_PROBLEM, "%s:%d: this row makes no sense, and is left out", path,
			            number);
		}
	}
	free(text);
	free(path);
	return found;
}

/*
 * A catch-all row gives every model that its author did not know the newest generation's table, and the generations of
 * one family differ in their codes and width. So the generation decides, where it is known. AMD's are the only such
 * rows. Gives the folder, to be freed; or NULL.
 */
static char *find_by_uarch(const char *arch, const char *uarch)
{
	char *folder = mem_printf("%s/amd%s", arch, uarch);

	if (*uarch && access(folder, F_OK) == 0)
		return folder;
	free(folder);
	return NULL;
}

/* Takes over the folder, which may be NULL. Two clusters may have the same. */
static struct catalog *load(struct catalogs *catalogs, const char *arch, char *folder)
{
	vec_each(loaded, &catalogs->loaded) {
		if (strcmp((*loaded)->folder ?: "", folder ?: "") == 0) {
			free(folder);
			return *loaded;
		}
	}

	struct catalog *catalog = *vec_push(&catalogs->loaded) = mem_alloc(1, sizeof(*catalog));

	catalog->folder = folder;
	if (folder)
		catalog_read_entries(catalog, arch, &catalogs->faults);
	if (catalogs->folder)
		catalog_read_common(catalog, catalogs->folder, &catalogs->faults);
	catalog_add_sysfs_tree(catalog);
	return catalog;
}

const struct catalog_of_cpu *catalogs_for_cpu(struct catalogs *catalogs, const char *cpuid, const char *uarch)
{
	vec_each(cpu, &catalogs->cpus)
		if (strcmp(cpu->cpuid, cpuid) == 0)
			return cpu;

	struct catalog_of_cpu *cpu = vec_push(&catalogs->cpus);
	char *arch = NULL, *folder = NULL;
	bool by_catch_all = false;

	*cpu = (struct catalog_of_cpu){ .cpuid = mem_strdup(cpuid) };
	if (catalogs_folder(catalogs)) {
		arch = mem_printf("%s/%s", catalogs->folder, is_midr(cpuid) ? "arm64" : "x86");
		folder = find_in_map(arch, cpuid, &by_catch_all, &catalogs->faults);
	}
	if (by_catch_all) {
		char *own = find_by_uarch(arch, uarch);

		cpu->catch_all = own ? NULL : mem_strdup(strrchr(folder, '/') + 1);
		free(folder);
		folder = own;
	}
	cpu->catalog = load(catalogs, arch, folder);
	free(arch);
	return cpu;
}

void catalogs_free(struct catalogs *catalogs)
{
	vec_each(cpu, &catalogs->cpus) {
		free(cpu->cpuid);
		free(cpu->catch_all);
	}
	vec_each(loaded, &catalogs->loaded) {
		catalog_free_entries(*loaded);
		free((*loaded)->folder);
		free(*loaded);
	}
	vec_free(&catalogs->cpus);
	vec_free(&catalogs->loaded);
	notices_free(&catalogs->faults);
	free(catalogs->folder);
}

bool catalog_is_core(const char *pmu)
{
	return !pmu || strncmp(pmu, "cpu_", strlen("cpu_")) == 0;
}

const char *catalog_split_unit(const char *scale_unit, double *scale)
{
	char *unit;

	*scale = strtod(scale_unit, &unit);
	return unit > scale_unit && *scale > 0 && *scale < 1e30 && isnormal(*scale) ? unit + strspn(unit, " ") : NULL;
}
