#include "monitor/narrow.h"

#include "base/text.h"
#include "frame/aggr.h"
#include "frame/copy.h"
#include "frame/task_stats.h"
#include "machine/cgroups.h"
#include "profile/stored.h"

#include <ctype.h>
#include <errno.h>

/* A task, and a cgroup in which it ran. Those with one thread id are chained. */
struct place {
	struct slice_key key;
	size_t next;
};

struct narrowing {
	const struct frame *frame;
	bool (*takes)(struct narrowing *narrowing, const struct slice_key *key);
	const struct settings *settings;
	const struct family *family;
	uint32_t user; /* that of -u, as in task_origin */
	struct row_key rows[2];
	VEC(struct place) places;
	struct index leaders, first_places; /* by pid; by tid */
	bool is_unsure;                     /* something ran that may or may not be in the scope */
};

static void add_place(struct narrowing *narrowing, const struct slice_key *key)
{
	size_t added = narrowing->places.n;
	size_t at = index_add(&narrowing->first_places, &key->tid, sizeof(key->tid), added);

	while (at != added) {
		struct place *place = &narrowing->places.at[at];

		if (place->key.cgroup == key->cgroup && place->key.pid == key->pid &&
		    place->key.tid_start == key->tid_start)
			return;
		if (place->next == INDEX_NONE)
			place->next = added;
		at = place->next;
	}
	*vec_push(&narrowing->places) = (struct place){ *key, INDEX_NONE };
}

static struct narrowing narrowing_new(const struct frame *frame)
{
	struct narrowing narrowing = { .frame = frame };

	vec_each(task, &frame->tasks)
		if (task->id.pid == task->id.tid)
			index_add(&narrowing.leaders, &task->id.pid, sizeof(int32_t), (size_t)(task - frame->tasks.at));
	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_TASK)
			add_place(&narrowing, &slice->key);
	return narrowing;
}

static void narrowing_free(struct narrowing *narrowing)
{
	index_free(&narrowing->leaders);
	index_free(&narrowing->first_places);
	vec_free(&narrowing->places);
}

static const struct task *leader_with(const struct narrowing *narrowing, int32_t pid)
{
	size_t at = index_find(&narrowing->leaders, &pid, sizeof(pid));

	return at == INDEX_NONE ? NULL : &narrowing->frame->tasks.at[at];
}

static enum sample_verdict judge_in_place(struct narrowing *narrowing, const struct sample_origin *origin,
                                          struct slice_key key)
{
	key.cpu = (int32_t)origin->cpu;
	narrowing->is_unsure = false;
	if (narrowing->takes(narrowing, &key))
		return SAMPLE_WANTED;
	return narrowing->is_unsure ? SAMPLE_UNSURE : SAMPLE_UNWANTED;
}

/* For a thread that has no slice in the frame. */
static enum sample_verdict judge_uncounted(struct narrowing *narrowing, const struct sample_origin *origin)
{
	const struct task *leader = leader_with(narrowing, origin->pid);
	struct task_id id = { origin->pid, origin->tid, leader ? leader->id.pid_start : 0, 0 };

	/* Samples are read after the counts, so this may be a newborn, and its id one that is used again. */
	if (narrowing->family && family_is_wanted(narrowing->settings) && !family_identify(narrowing->family, &id))
		return SAMPLE_UNSURE;
	return judge_in_place(narrowing, origin, task_slice(id));
}

/* A sample knows its ids and its CPU. The rest is in the slices, which may disagree if its thread moved. */
static enum sample_verdict judge_sample(void *context, const struct sample_origin *origin)
{
	struct narrowing *narrowing = context;
	size_t at = index_find(&narrowing->first_places, &origin->tid, sizeof(origin->tid));
	enum sample_verdict verdict = SAMPLE_UNSURE;
	bool has_place = false;

	if (!origin->program)
		return SAMPLE_UNWANTED;
	if (origin->tid == TASK_UNKNOWN)
		return SAMPLE_UNSURE;
	if (!origin->tid)
		return judge_in_place(narrowing, origin, (struct slice_key){ .kind = SLICE_IDLE });
	for (; at != INDEX_NONE; at = narrowing->places.at[at].next) {
		if (narrowing->places.at[at].key.pid != origin->pid)
			continue;

		enum sample_verdict here = judge_in_place(narrowing, origin, narrowing->places.at[at].key);

		if (has_place && here != verdict)
			return SAMPLE_UNSURE;
		verdict = here;
		has_place = true;
	}
	return has_place ? verdict : judge_uncounted(narrowing, origin);
}

static bool is_of_family(struct narrowing *narrowing, const struct slice_key *key)
{
	enum kinship kinship = family_judge(narrowing->family, slice_task(key), narrowing->settings);

	narrowing->is_unsure |= kinship == KIN_UNKNOWN;
	return kinship == KIN_FAMILY;
}

static bool picks_tasks(const struct settings *settings)
{
	return family_is_wanted(settings) || settings->replay.user_name || settings->scope.cgroup;
}

/* A name is one of the recorded machine's, and is known by a process that runs as that user. 0 if there is none. */
static uint32_t find_user(const struct frame *frame, const char *typed)
{
	uint64_t uid;

	vec_each(task, &frame->tasks)
		if (task->origin.effective_user && task->info && strcmp(task->info->user, typed) == 0)
			return task->origin.effective_user;
	return text_to_u64(typed, 10, &uid) && uid < UINT32_MAX ? (uint32_t)uid + 1 : 0;
}

/* As when counting, it goes by the real user. */
static bool is_users(struct narrowing *narrowing, const struct slice_key *key)
{
	const struct task *leader = frame_task(narrowing->frame, task_leader(slice_task(key)));
	const char *user = leader && leader->info ? leader->info->user : "",
		   *typed = narrowing->settings->replay.user_name;

	if (leader && leader->origin.real_user == SEVERAL_USERS) {
		narrowing->is_unsure = true;
		return false;
	}
	if (leader && leader->origin.real_user) {
		narrowing->is_unsure |= !narrowing->user && leader->origin.real_user != leader->origin.effective_user;
		return leader->origin.real_user == narrowing->user;
	}
	/* With no ids there is only the name, or a number where there was none. Root's id is the same everywhere. */
	if (strcmp(user, "root") == 0)
		return strcmp(typed, "root") == 0 || strcmp(typed, "0") == 0;
	narrowing->is_unsure |= !*user || (narrowing->user > 1 && !isdigit((unsigned char)*user));
	return strcmp(user, typed) == 0;
}

static bool is_in_scope(struct narrowing *narrowing, const struct slice_key *key)
{
	const struct settings *settings = narrowing->settings;
	const struct frame_cgroup *cgroup = frame_cgroup(narrowing->frame, key->cgroup);

	if (key->kind == SLICE_UNCORE)
		return true;
	if (!scope_has_cpu(&settings->scope, key->cpu))
		return false;
	if (key->kind == SLICE_IDLE || key->kind == SLICE_CPU)
		return !picks_tasks(settings);
	if (family_is_wanted(settings) && !is_of_family(narrowing, key))
		return false;
	narrowing->is_unsure |= settings->scope.cgroup && !cgroup;
	if (settings->scope.cgroup && !(cgroup && cgroups_contains(settings->scope.cgroup, cgroup->path)))
		return false;
	return !settings->replay.user_name || is_users(narrowing, key);
}

static bool is_in_rows(struct narrowing *narrowing, const struct slice_key *key)
{
	return aggr_is_within(narrowing->frame, key, narrowing->rows[0]) &&
	       aggr_is_within(narrowing->frame, key, narrowing->rows[1]);
}

/* What the frame cannot tell apart, of all that the scope goes by; or NULL. */
static const char *find_lack(const struct frame *frame, const struct settings *settings)
{
	if (picks_tasks(settings) && !aggr_can_show(frame, VIEW_THREAD))
		return "tasks";
	if (settings->scope.cgroup && frame->source == SOURCE_PERF)
		return "cgroups";
	if (settings->replay.user_name && !frame->has_gauges)
		return "users";
	return settings->scope.has_cpus && !aggr_can_show(frame, VIEW_CPU) ? "CPUs" : NULL;
}

int narrow_check(const struct frame *frame, const struct settings *settings, struct error *error)
{
	const char *lack = find_lack(frame, settings);

	return lack ? error_set(error, EINVAL,
	                        "this recording does not tell %s apart, so it cannot be narrowed to that scope: it was "
	                        "made with the %s source",
	                        lack, source_kind_name(frame->source))
	            : 0;
}

struct layout *narrow_layout(const struct frame *frame, const struct settings *settings)
{
	char *scope = scope_is_whole_cpus(&settings->scope) && !settings->scope.has_cpus
	                      ? NULL
	                      : scope_describe(&settings->scope);

	vec_each(name, &settings->replay.process_names)
		mem_append(&scope, "%s%s", scope ? ", " : "", *name);
	if (settings->replay.user_name)
		mem_append(&scope, "%sprocesses of %s", scope ? ", " : "", settings->replay.user_name);
	if (strcmp(frame->layout->scope, "all processes") != 0)
		mem_append(&scope, " in %s", frame->layout->scope);

	struct layout *layout = layout_copy(frame->layout, scope);

	/* A wait is on no CPU, and only BPF knows on which a task spent its time. */
	vec_each(member, &layout->members)
		for (int type = 0; type < layout->n_types && settings->scope.has_cpus && member_is_task_stat(member);
		     type++)
			if (frame->source == SOURCE_THREAD || frame->source == SOURCE_LAUNCH ||
			    (MEMBER_BIT(member->kind) & MEMBERS_OF_THREAD_STATES))
				member->support[type] = SUPPORT_NO;
	free(scope);
	return layout;
}

static void copy_cgroups(struct frame *to, const struct frame *from, uint64_t id)
{
	for (const struct frame_cgroup *cgroup; (cgroup = frame_cgroup(from, id)) && !frame_cgroup(to, id);
	     id = cgroup->parent)
		frame_copy_cgroup(to, cgroup);
}

static void copy_task(struct frame *to, const struct frame *from, struct task_id id, bool with_leader)
{
	const struct task *task = frame_task(from, id), *leader = frame_task(from, task_leader(id));

	if (task)
		frame_put_task(to, task);
	if (leader && with_leader)
		frame_put_task(to, leader);
}

struct frame *narrow_frame(const struct frame *frame, const struct settings *settings, const struct family *family,
                           struct layout *layout, bool with_profiles, bool *found)
{
	struct frame *part = frame_new(layout, frame->source);
	struct narrowing narrowing = narrowing_new(frame);
	const struct scope *scope = &settings->scope;
	/* With -t the leader may be out of the scope, and would be listed as if it were idle. */
	bool with_leaders = !scope->tids.n || settings->view != VIEW_THREAD;

	narrowing.takes = is_in_scope;
	narrowing.settings = settings;
	narrowing.family = family;
	narrowing.user = settings->replay.user_name ? find_user(frame, settings->replay.user_name) : 0;
	frame_copy_head(part, frame);
	if (scope->has_cpus)
		part->breakdown_ns = 0;
	vec_each(slice, &frame->slices) {
		if (!is_in_scope(&narrowing, &slice->key))
			continue;
		*found |= slice->key.kind != SLICE_UNCORE;
		frame_merge_slice(part, slice->key, frame, (size_t)(slice - frame->slices.at));
		copy_task(part, frame, slice_task(&slice->key), with_leaders);
		copy_cgroups(part, frame, slice->key.cgroup);
	}
	if (narrowing.is_unsure || find_lack(frame, settings) || (picks_tasks(settings) && (frame->gaps & GAP_TASKS)) ||
	    (scope->cgroup && (frame->gaps & GAP_CGROUPS)) || (scope->has_cpus && aggr_has_gap(frame, VIEW_CPU)))
		part->gaps = GAP_ALL;
	if (narrowing.is_unsure)
		notices_add(&part->notices, NOTICE_INFO,
		            "the recording does not say whether some tasks were in this scope, so they are left out");
	vec_each(task, &frame->tasks) {
		struct slice_key idle = task_slice(task->id);

		if (is_in_scope(&narrowing, &idle)) {
			*found = true;
			copy_task(part, frame, task->id, with_leaders);
		}
	}
	vec_each(breakdown, &frame->breakdowns) {
		struct slice_key key = task_slice(breakdown->key.id);

		key.cgroup = breakdown->key.cgroup;
		if (!is_in_scope(&narrowing, &key))
			continue;
		*frame_add_breakdown(part, breakdown->key) = *breakdown;
		frame_copy_object(part, frame, breakdown->key.object);
	}
	for (size_t i = 0; with_profiles && i < frame->profiles.n; i++)
		profile_copy_part(part, &frame->profiles.at[i],
		                  &(struct sample_filter){ judge_sample, &narrowing, NULL }, layout->scope);
	narrowing_free(&narrowing);
	return part;
}

bool narrow_load_profiles(struct profiler *profiler, const struct frame *frame, struct row_key row,
                          struct row_key within)
{
	/* The launch source's one row stands for a command and all its descendants. */
	bool is_all = (row.kind == ROW_TOTAL || (frame->source == SOURCE_LAUNCH && row.view == VIEW_PROCESS)) &&
	              within.kind == ROW_TOTAL;
	struct narrowing narrowing = narrowing_new(frame);
	bool continues = true;

	narrowing.takes = is_in_rows;
	narrowing.rows[0] = row;
	narrowing.rows[1] = within;
	vec_each(stored, &frame->profiles) {
		continues &= profiler_continues(profiler, stored);
		profiler_load(profiler, frame, stored,
		              is_all ? NULL : &(struct sample_filter){ judge_sample, &narrowing, NULL });
	}
	narrowing_free(&narrowing);
	return continues;
}
