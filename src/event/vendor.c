#include "event/vendor.h"

#include "machine/privilege.h"

#include <errno.h>
#include <unistd.h>

/* libpfm4 carries its own copy of the kernel's header, which stands back when the kernel's came first. */
#define __PERFMON_PERF_EVENT_H__ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <perfmon/pfmlib_perf_event.h>

/* libpfm4 does its work on the first call only. It reads LIBPFM_* variables, which must not steer a privileged run. */
static bool start(void)
{
	char *none[] = { NULL }, **user_environment = environ;

	if (privilege_is_borrowed())
		environ = none;

	bool started = pfm_initialize() == PFM_SUCCESS;

	environ = user_environment;
	return started;
}

static bool read_table(int id, pfm_pmu_info_t *table)
{
	*table = (pfm_pmu_info_t){ .size = sizeof(*table) };
	return pfm_get_pmu_info((pfm_pmu_t)id, table) == PFM_SUCCESS;
}

static bool is_table_of_this_cpu(const pfm_pmu_info_t *table)
{
	return table->is_present && table->type == PFM_PMU_TYPE_CORE && table->pmu != PFM_PMU_INTEL_X86_ARCH;
}

static bool read_event(int index, pfm_event_info_t *event)
{
	*event = (pfm_event_info_t){ .size = sizeof(*event) };
	return pfm_get_event_info(index, PFM_OS_PERF_EVENT, event) == PFM_SUCCESS;
}

static bool read_umask(const pfm_event_info_t *event, int index, pfm_event_attr_info_t *umask)
{
	*umask = (pfm_event_attr_info_t){ .size = sizeof(*umask) };
	return pfm_get_event_attr_info(event->idx, index, PFM_OS_PERF_EVENT, umask) == PFM_SUCCESS &&
	       umask->type == PFM_ATTR_UMASK;
}

/* From "nhm::INST_RETIRED:ANY_P:k=1:u=1", the event and its unit masks. */
static char *short_name(const char *full)
{
	const char *name = strstr(full, "::") ? strstr(full, "::") + 2 : full, *end = strchr(name, '=');

	while (end && end > name && *end != ':')
		end--;
	return mem_strndup(name, end ? (size_t)(end - name) : strlen(name));
}

/* libpfm4 4.13 has other events' codes for these. Intel's own lists, and Linux's, agree on the right ones. */
static void correct(struct vendor_event *event, const char *table)
{
	static const struct {
		const char *tables, *name;
		uint64_t code, config1;
	} right[] = {
		{ "spr", "TOPDOWN:BACKEND_BOUND_SLOTS", 0x02a4, 0 },
		{ "spr", "TOPDOWN:BAD_SPEC_SLOTS", 0x04a4, 0 },
		{ "spr", "TOPDOWN:BR_MISPREDICT_SLOTS", 0x08a4, 0 },
		{ "spr", "TOPDOWN:MEMORY_BOUND_SLOTS", 0x10a4, 0 },
		{ "spr", "UOPS_RETIRED:MS", 0x04c2, 0x8 },
		{ "icl icx", "MEM_LOAD_MISC_RETIRED:UC", 0x04d4, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(right); i++) {
		if (!strstr(right[i].tables, table) || strcmp(right[i].name, event->name) != 0)
			continue;
		event->attr.config = (event->attr.config & ~UINT64_C(0xffff)) | right[i].code;
		event->attr.config1 = right[i].config1;
	}
}

static int encode_one(vendor_events *found, const char *name, pfm_pmu_info_t *table)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	char *full = NULL;
	pfm_perf_encode_arg_t request = { .attr = &attr, .fstr = &full, .size = sizeof(request) };
	pfm_event_info_t event;
	int status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT_EXT, &request);

	if (status == PFM_SUCCESS && read_event(request.idx, &event) && read_table(event.pmu, table)) {
		*vec_push(found) = (struct vendor_event){ attr, short_name(full), table->type == PFM_PMU_TYPE_CORE };
		correct(&found->at[found->n - 1], table->name);
	}
	free(full);
	return status;
}

/* libpfm4 stops at the first table that has a name. */
static void encode_in_other_tables(vendor_events *found, const char *name, pfm_pmu_t first)
{
	pfm_pmu_info_t table, ignored;

	for (int id = 0; id < PFM_PMU_MAX; id++) {
		if (id == (int)first || !read_table(id, &table) || !is_table_of_this_cpu(&table))
			continue;

		char *qualified = mem_printf("%s::%s", table.name, name);

		encode_one(found, qualified, &ignored);
		free(qualified);
	}
}

int vendor_encode(vendor_events *found, const char *name, const char **why)
{
	pfm_pmu_info_t table = { 0 };
	int status = start() ? encode_one(found, name, &table) : PFM_ERR_NOTFOUND;

	if (status != PFM_SUCCESS || !found->n) {
		*why = pfm_strerror(status);
		return status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL ? -ENOENT : -EINVAL;
	}
	if (is_table_of_this_cpu(&table) && !strstr(name, "::"))
		encode_in_other_tables(found, name, table.pmu);
	return 0;
}

void vendor_events_free(vendor_events *found)
{
	vec_each(event, found)
		free(event->name);
	vec_free(found);
}

int vendor_count_tables(void)
{
	pfm_pmu_info_t table;
	int n = 0;

	for (int id = 0; start() && id < PFM_PMU_MAX; id++)
		n += read_table(id, &table) && is_table_of_this_cpu(&table);
	return n;
}

bool vendor_claims_suffix(const char *name, const char *suffix)
{
	pfm_event_info_t event;
	pfm_event_attr_info_t umask;

	if (!start() || !read_event(pfm_find_event(name), &event) || event.pmu == PFM_PMU_PERF_EVENT)
		return false;
	if (strcmp(suffix, "e") == 0) /* edge detection */
		return true;
	for (int i = 0; i < event.nattrs; i++)
		if (read_umask(&event, i, &umask) && strcmp(umask.name, suffix) == 0)
			return true;
	return false;
}

const char *vendor_other_table(const char *name)
{
	const char *colons = strstr(name, "::"), *bare = colons ? colons + 2 : name;
	size_t length = strcspn(bare, ":.");
	pfm_pmu_info_t table;
	pfm_event_info_t event;

	for (int id = PFM_PMU_MAX - 1; start() && id >= 0; id--) {
		if (!read_table(id, &table) || table.is_present)
			continue;
		if (colons ? strlen(table.name) != (size_t)(colons - name) ||
		                     strncasecmp(table.name, name, strlen(table.name)) != 0
		           : table.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = table.first_event; index >= 0; index = pfm_get_event_next(index))
			if (read_event(index, &event) && strlen(event.name) == length &&
			    strncasecmp(event.name, bare, length) == 0)
				return table.name;
	}
	return NULL;
}

static void visit_event(const char *prefix, const pfm_event_info_t *event, vendor_visit *visit, void *context)
{
	pfm_event_attr_info_t umask;
	int n_umasks = 0;

	for (int i = 0; i < event->nattrs; i++) {
		if (!read_umask(event, i, &umask))
			continue;

		char *name = mem_printf("%s%s:%s", prefix, event->name, umask.name);
		char *description = mem_printf("%s: %s", event->desc, umask.desc);

		visit(context, name, description);
		free(name);
		free(description);
		n_umasks++;
	}
	if (!n_umasks) {
		char *name = mem_printf("%s%s", prefix, event->name);

		visit(context, name, event->desc);
		free(name);
	}
}

void vendor_each(vendor_visit *visit, void *context)
{
	pfm_pmu_info_t table;
	pfm_event_info_t event;
	bool named_plainly = false;

	for (int id = 0; start() && id < PFM_PMU_MAX; id++) {
		if (!read_table(id, &table) || !table.is_present || table.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;

		bool plain = !named_plainly && is_table_of_this_cpu(&table);
		char *prefix = plain ? mem_strdup("") : mem_printf("%s::", table.name);

		named_plainly |= plain;
		for (int index = table.first_event; index >= 0; index = pfm_get_event_next(index))
			if (read_event(index, &event))
				visit_event(prefix, &event, visit, context);
		free(prefix);
	}
}
