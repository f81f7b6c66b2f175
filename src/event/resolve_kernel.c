/* Tracepoints, breakpoints and uprobes. */
#include "event/resolve.h"
#include "event/uprobe.h"
#include "machine/pmu.h"
#include "machine/tracefs.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

static bool parse_access(const char *letters, uint32_t *access)
{
	*access = 0;
	for (; *letters; letters++) {
		uint32_t bit = *letters == 'r'   ? HW_BREAKPOINT_R
		               : *letters == 'w' ? HW_BREAKPOINT_W
		               : *letters == 'x' ? HW_BREAKPOINT_X
		                                 : 0;

		if (!bit || (*access & bit))
			return false;
		*access |= bit;
	}
	return *access;
}

int lookup_breakpoint(struct lookup *lookup)
{
	if (strncmp(lookup->spec->name, "mem:", 4) != 0)
		return LOOKUP_NOT_MINE;

	char *copy = mem_strdup(lookup->spec->name + 4), *letters = copy, *length = strsep(&letters, ":");
	const char *start = strsep(&length, "/");
	uint64_t address, bytes = 0;
	uint32_t access = HW_BREAKPOINT_RW;
	bool valid = spec_number(start, &address) && (!length || spec_number(length, &bytes)) &&
	             (!letters || parse_access(letters, &access));

	free(copy);
	if (!valid)
		return lookup_fail(lookup, EINVAL, "as in mem:0x601040/8:w",
		                   "a breakpoint is mem:ADDRESS[/LENGTH][:rwx]");
	if (!bytes)
		bytes = access == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	return lookup_place_by_type(
		lookup, (struct perf_event_attr){
				.type = PERF_TYPE_BREAKPOINT, .bp_type = access, .bp_addr = address, .bp_len = bytes });
}

static int place_uprobe(struct lookup *lookup, const char *path, const char *symbol)
{
	/* The first bit of config asks for the return, wherever the PMU exists. */
	struct encoding encoding = { .attr.config = lookup->spec->name[1] == 'r' };
	uint64_t offset = 0;
	struct error why;

	if (uprobe_find_offset(path, symbol, &offset, &why) < 0)
		return lookup_fail(lookup, EINVAL, NULL, "%s", why.text);
	if (!pmu_read_type(lookup->machine, "uprobe", &encoding.attr.type))
		return lookup_fail(lookup, ENOENT, NULL, "this kernel has no uprobe PMU");
	if (lookup_encode(lookup, NULL, NULL, &encoding))
		return -EINVAL;
	encoding.attr.uprobe_path = perf_keep_text(path);
	encoding.attr.probe_offset = offset;
	lookup_place(lookup, "uprobe", &encoding);
	return 0;
}

int lookup_uprobe(struct lookup *lookup)
{
	if (!spec_is_uprobe(lookup->spec->name))
		return LOOKUP_NOT_MINE;

	char *copy = mem_strdup(strchr(lookup->spec->name, ':') + 1), *symbol = copy, *file = strsep(&symbol, ":");
	char *path = *file ? uprobe_find_file(file) : NULL;
	int status;

	if (!*file || !symbol || !*symbol || strchr(symbol, ':'))
		status = lookup_fail(lookup, EINVAL, "as in uprobe:libc:malloc", "a uprobe is uprobe:FILE:FUNCTION");
	else if (!path)
		status = lookup_fail(lookup, EINVAL, NULL, "there is no file, program or library '%s'", file);
	else
		status = place_uprobe(lookup, path, symbol);
	free(path);
	free(copy);
	return status;
}

int lookup_tracefs(struct lookup *lookup)
{
	struct resolver *resolver = lookup->resolver;

	if (!resolver->tracefs_tried)
		resolver->tracefs = tracefs_open(lookup->machine);
	resolver->tracefs_tried = true;
	return resolver->tracefs;
}

void lookup_deny_tracepoint(struct lookup *lookup, int code)
{
	struct resolved *event = lookup->event;

	event->kind = GROUP_SOFTWARE;
	event->denied = true;
	event->missing.cause =
		mem_strdup(code == -ENOENT ? "tracefs is not mounted" : "tracefs is closed to this user");
	event->missing.remedy = mem_printf("Run as root, or: sudo mount %sgid=$(id -g),mode=750 /sys/kernel/tracing",
	                                   code == -ENOENT ? "-t tracefs tracefs -o " : "-o remount,");
}

/* Only the kernel can tell, and closing the tracepoint again takes it 50 ms. */
static int check_filter(struct lookup *lookup, const char *tracepoint, const struct perf_event_attr *attr)
{
	struct perf_event_attr plain = { .type = attr->type, .config = attr->config, .exclude_kernel = 1 },
			       filtered = plain;

	filtered.config1 = attr->config1;

	int status = perf_try(&filtered);

	if (status == 0 || perf_try(&plain) < 0)
		return 0;

	char *fields = tracefs_read_fields(lookup_tracefs(lookup), tracepoint);

	status = lookup_fail(lookup, EINVAL, NULL, "the kernel refuses the filter '%.100s'; %s has the fields %s",
	                     perf_attr_text(attr), tracepoint, fields);
	free(fields);
	return status;
}

static int place_tracepoint(struct lookup *lookup, const char *tracepoint, uint64_t id)
{
	struct encoding encoding = { .attr = { .type = PERF_TYPE_TRACEPOINT, .config = id } };
	const struct term *filter = spec_find_filter(lookup->spec);
	struct member *member = &lookup->event->member;

	if (lookup_encode(lookup, NULL, filter, &encoding))
		return -EINVAL;
	encoding.attr.config1 = filter ? perf_keep_text(filter->value) : 0;
	lookup_place(lookup, "tracepoint", &encoding);
	if (!filter)
		return 0;
	/* As in perf, the filter is no part of the name. */
	if (!encoding.label) {
		free(member->name);
		member->name = mem_printf("%s%s%s", tracepoint, *lookup->spec->modifiers.letters ? ":" : "",
		                          lookup->spec->modifiers.letters);
	}
	member->qualifier = mem_strdup("filtered");
	member->meaning = mem_printf("Only where %s", filter->value);
	return check_filter(lookup, tracepoint, &encoding.attr);
}

/* Each match of a wildcard is named as if it had been typed, with the same terms and modifiers. */
static int add_tracepoint(struct lookup *lookup, const char *tracepoint)
{
	char *text = mem_printf("%s%s", tracepoint, lookup->spec->text + strlen(lookup->spec->name));
	uint64_t id;

	lookup_begin(lookup, text, tracepoint);
	free(text);
	if (tracefs_read_id(lookup_tracefs(lookup), tracepoint, &id) == 0)
		return place_tracepoint(lookup, tracepoint, id);
	lookup_deny_tracepoint(lookup, -EACCES);
	return 0;
}

bool lookup_may_be_tracepoint(const struct lookup *lookup)
{
	const char *colon = strchr(lookup->spec->name, ':');

	return colon && colon[1] && !strchr(colon + 1, ':');
}

int lookup_tracepoint(struct lookup *lookup)
{
	if (!lookup_may_be_tracepoint(lookup) || lookup_tracefs(lookup) < 0)
		return LOOKUP_NOT_MINE;

	char *system = mem_strdup(lookup->spec->name), *name = system;

	strsep(&name, ":");

	strings matches = tracefs_match(lookup_tracefs(lookup), system, name);
	int status = matches.n ? 0 : LOOKUP_NOT_MINE;

	if (matches.n)
		resolved_free(&lookup->out->at[--lookup->out->n]);
	vec_each(match, &matches)
		status = status ? status : add_tracepoint(lookup, *match);
	strings_free(&matches);
	free(system);
	return status;
}
