#include "event/complaint.h"

#include <errno.h>

#define NAMES_SHOWN 4

static struct advice advise(const char *cause, const char *remedy)
{
	return (struct advice){ mem_strdup(cause), mem_strdup(remedy) };
}

static struct advice advise_refused(const struct resolved *event, int code, const char *where)
{
	const struct perf_event_attr *attr = &event->on.at[0].attr;
	const char *remedy = NULL;

	if (code == EMFILE || code == ENFILE)
		return advise("no descriptors are left", "Raise the limit with ulimit -n");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		remedy = "It takes 1, 2, 4 or 8 bytes at an address aligned to that, and x86 has :w and :rw but no :r";
	else if (attr->exclude_user || attr->exclude_kernel || attr->exclude_idle || attr->exclude_host)
		remedy = "Try it without modifiers";
	return (struct advice){ mem_printf("refused by %s (%s)", where, strerror(code)), mem_strdup(remedy) };
}

static struct advice advise_any_thread(const struct machine *machine, int code)
{
	struct advice advice = perf_explain_denial(machine, code, true);

	mem_append(&advice.cause, ", and any=1 counts the core's other thread too");
	return advice;
}

struct advice complaint_advise(const struct machine *machine, const struct resolved *event, struct verdict verdict,
                               const char *where)
{
	if (event->missing.cause)
		return advise(event->missing.cause, event->missing.remedy);
	switch (verdict.fault) {
	case FAULT_REFUSED:
		return advise_refused(event, verdict.code, where);
	case FAULT_DENIED:
		return perf_explain_denial(machine, verdict.code, event->kind == GROUP_UNCORE);
	case FAULT_NEEDS_KERNEL:
		return perf_advise_user_mode(machine);
	case FAULT_NEEDS_CPUS:
		return advise_any_thread(machine, verdict.code);
	case FAULT_NEVER_IN_USER:
		return advise("only the kernel switches tasks, and kernel mode is left out", "Drop :u there");
	case FAULT_NOT_LEADER:
		return advise("only a group's leader can be pinned or exclusive",
		              "Put :D or :e after the closing brace");
	case FAULT_NO_BREAKPOINT:
		return advise("the CPU's breakpoint registers are all taken", "Use fewer breakpoints");
	default:
		return (struct advice){ mem_printf("no such event on %s", where), NULL };
	}
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

void complaints_add(complaints *list, struct advice advice, const char *preset, const char *member)
{
	struct complaint *same = NULL;

	vec_each(complaint, list)
		if (same_text(complaint->advice.cause, advice.cause) &&
		    same_text(complaint->advice.remedy, advice.remedy))
			same = complaint;
	if (same) {
		advice_free(&advice);
	} else {
		same = vec_push(list);
		*same = (struct complaint){ .advice = advice, .preset = mem_strdup(preset) };
	}
	if (!same_text(same->preset, preset)) {
		free(same->preset);
		same->preset = NULL;
	}
	if (!strings_has(&same->members, member))
		strings_add(&same->members, member);
}

static char *list_names(const strings *names)
{
	size_t shown = names->n > NAMES_SHOWN ? NAMES_SHOWN - 1 : names->n;
	char *text = NULL;

	for (size_t i = 0; i < shown; i++)
		mem_append(&text, "%s%.80s", i ? ", " : "", names->at[i]);
	if (shown < names->n)
		mem_append(&text, " and %zu more", names->n - shown);
	return text;
}

void complaint_free(struct complaint *complaint)
{
	advice_free(&complaint->advice);
	free(complaint->preset);
	strings_free(&complaint->members);
}

void complaints_flush(complaints *list, notices *out)
{
	vec_each(complaint, list) {
		char *names = list_names(&complaint->members), *line = mem_printf("%s: ", complaint->advice.cause);

		if (complaint->preset)
			mem_append(&line, "preset '%s' ", complaint->preset);
		mem_append(&line, "cannot count %s", names);
		if (complaint->advice.remedy)
			mem_append(&line, ". %s", complaint->advice.remedy);
		notices_add(out, NOTICE_PROBLEM, "%s", line);
		free(line);
		free(names);
		complaint_free(complaint);
	}
	vec_free(list);
}

static const char *ordinal_suffix(int number)
{
	static const char *const suffixes[] = { "th", "st", "nd", "rd" };

	return suffixes[number % 10 > 3 || number % 100 / 10 == 1 ? 0 : number % 10];
}

char *complaint_of_misfit(const struct plan_group *group, size_t number, const char *pmu, int member)
{
	return mem_printf("group %zu does not fit on %s: the kernel refused its %d%s member, '%.80s'. "
	                  "Split it in two, or add :W to let grouptop do so",
	                  number, pmu, member + 1, ordinal_suffix(member + 1), group->members.at[member].name);
}
