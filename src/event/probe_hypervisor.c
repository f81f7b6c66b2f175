#include "event/probe_hypervisor.h"

#include "event/encode.h"
#include "event/generic.h"
#include "event/known_work.h"
#include "event/perf.h"
#include "event/vendor.h"
#include "machine/policy.h"

/* A hypervisor filters by event and unit mask. These bits of x86's only shape the count: cmask, inv, edge and so on. */
#define SHAPING_BITS UINT64_C(0xffff0000)

/* The events that the known work must move. Those that hypervisors withhold most often come first. */
static const char *const sure_generic[] = {
	"cache-misses", "cache-references", "branch-misses", "branches",
	"instructions", "cycles",           "ref-cycles",    "bus-cycles",
};
static const char *const sure_of_caches[] = {
	"L1-dcache-loads", "L1-dcache-load-misses", "L1-dcache-stores", "LLC-loads",    "LLC-load-misses",
	"dTLB-loads",      "dTLB-load-misses",      "dTLB-stores",      "branch-loads", "branch-load-misses",
};
static const char *const sure_of_vendors[] = {
	"slots",
	/* Intel */
	"cycle_activity.stalls_l3_miss",
	"memory_activity.stalls_l3_miss",
	"mem_load_retired.l3_miss",
	"mem_load_retired.l2_miss",
	"mem_load_retired.l1_miss",
	"mem_inst_retired.all_loads",
	"l1d.replacement",
	"l2_rqsts.references",
	"l2_rqsts.miss",
	"l2_lines_in.all",
	"ocr.demand_data_rd.any_response",
	"offcore_requests.all_requests",
	"offcore_requests.data_rd",
	"offcore_requests.all_data_rd",
	"offcore_requests.demand_data_rd",
	"offcore_requests.l3_miss_demand_data_rd",
	"offcore_requests_outstanding.data_rd",
	"offcore_requests_outstanding.all_data_rd",
	"offcore_requests_outstanding.demand_data_rd",
	"offcore_requests_outstanding.l3_miss_demand_data_rd",
	/* AMD */
	"ls_dispatch.ld_dispatch",
	"ls_any_fills_from_sys.all",
	"ls_dmnd_fills_from_sys.all",
	/* Arm */
	"mem_access",
	"l2d_cache",
	"l2d_cache_refill",
};

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static struct perf_event_attr generic_attr(const struct machine *machine, int type, const char *name)
{
	const struct generic *generic = generic_find(name);
	uint64_t config = generic ? generic->config : 0;

	if (!generic)
		cache_parse(name, &config);
	if (machine->n_types > 1)
		config |= (uint64_t)machine->types[type].pmu_type << PERF_PMU_TYPE_SHIFT;
	return (struct perf_event_attr){ .type = generic ? PERF_TYPE_HARDWARE : PERF_TYPE_HW_CACHE, .config = config };
}

static bool is_among(const struct perf_event_attr *attr, const char *const *names, size_t n,
                     const struct machine *machine)
{
	for (size_t i = 0; i < n; i++) {
		struct perf_event_attr sure = generic_attr(machine, 0, names[i]);

		if (sure.type == attr->type && !((sure.config ^ attr->config) & PERF_HW_EVENT_MASK))
			return true;
	}
	return false;
}

/* From sysfs, the vendors' tables or libpfm4, whichever is the first to know the name. */
static bool encode_name(const struct machine *machine, int type, const char *name, struct perf_event_attr *attr)
{
	const char *pmu = machine->types[type].name, *ignored;
	struct encoding encoding = { 0 };
	vendor_events found = { 0 };
	bool known = encode_alias(machine, pmu, name, &encoding) || encode_vendor_alias(machine, pmu, name, &encoding);

	/* libpfm4 does not say which core type an encoding is for. */
	if (!known && machine->n_types == 1 && strchr(name, '.') && vendor_encode(&found, name, &ignored) == 0) {
		encoding.attr = (struct perf_event_attr){ .config = found.at[0].attr.config,
			                                  .config1 = found.at[0].attr.config1 };
		known = true;
	}
	vendor_events_free(&found);
	*attr = encoding.attr;
	attr->type = machine->types[type].pmu_type;
	return known;
}

static bool is_twin(const struct machine *machine, int type, const char *name, const struct perf_event_attr *attr,
                    struct perf_event_attr *twin)
{
	return name && encode_name(machine, type, name, twin) && !((twin->config ^ attr->config) & ~SHAPING_BITS);
}

/* For a raw code: an event with the same event and unit mask that the work must move. */
static bool find_twin(const struct machine *machine, int type, const struct perf_event_attr *attr,
                      struct perf_event_attr *twin)
{
	for (size_t i = 0; i < ARRAY_SIZE(sure_generic); i++) {
		const struct generic *generic = generic_find(sure_generic[i]);

		if (is_twin(machine, type, generic->alias ?: generic->name, attr, twin) ||
		    is_twin(machine, type, generic->arm_alias, attr, twin))
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sure_of_vendors); i++)
		if (is_twin(machine, type, sure_of_vendors[i], attr, twin))
			return true;
	return false;
}

static bool withholds_any(struct hypervisor_probe *probe, int type)
{
	enum pmu_share *share = &probe->shares[type];

	for (size_t i = 0; i < ARRAY_SIZE(sure_generic) && *share == SHARE_UNKNOWN; i++) {
		struct perf_event_attr attr = generic_attr(probe->machine, type, sure_generic[i]);

		if (known_work_count(probe->machine, type, &attr) == WORK_NOT_COUNTED)
			*share = SHARE_SOME;
	}
	if (*share == SHARE_UNKNOWN)
		*share = SHARE_ALL;
	return *share == SHARE_SOME;
}

/* What the work says of the code of an event that it did not move. */
static enum work_result try_code(const struct machine *machine, int type, const struct perf_event_attr *attr)
{
	struct perf_event_attr twin;

	if (!is_generic(attr))
		return find_twin(machine, type, attr, &twin) ? known_work_count(machine, type, &twin) : WORK_NOT_TRIED;
	if (is_among(attr, sure_generic, ARRAY_SIZE(sure_generic), machine) ||
	    is_among(attr, sure_of_caches, ARRAY_SIZE(sure_of_caches), machine))
		return WORK_NOT_COUNTED;
	return WORK_NOT_TRIED;
}

enum proof probe_hypervisor(struct hypervisor_probe *probe, int type, const struct perf_event_attr *attr)
{
	if (!probe->is_examined) {
		probe->is_virtual = policy_is_virtual(probe->machine);
		probe->has_pmu = !probe->is_virtual || perf_has_pmu(probe->machine);
		probe->is_examined = true;
	}
	if (!probe->is_virtual)
		return PROOF_COUNTS;
	if (!probe->has_pmu)
		return PROOF_WITHHELD;

	enum work_result result = known_work_count(probe->machine, type, attr);

	if (result == WORK_NOT_COUNTED)
		result = try_code(probe->machine, type, attr);
	if (result == WORK_COUNTED)
		return PROOF_COUNTS;
	if (result == WORK_NOT_TRIED)
		return withholds_any(probe, type) ? PROOF_LACKING : PROOF_COUNTS;
	probe->shares[type] = SHARE_SOME;
	return PROOF_WITHHELD;
}
