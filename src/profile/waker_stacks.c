#include "profile/waker_stacks.h"

static struct location label_waker(struct waker_stacks *stacks, struct resolver *resolver,
                                   const struct sample_head *head)
{
	struct waker_name *waker = keyed_add(&stacks->names, head->tid);

	if (!*waker->name)
		procfs_name(head->pid, head->tid, waker->name);

	char *name = mem_printf(
		"[woken by %s]",
		*waker->name ? waker->name : resolver_function(resolver, resolver_program(resolver, head->pid))->name);
	struct location label = resolver_label(resolver, name);

	free(name);
	return label;
}

static bool is_in_kernel(const struct resolver *resolver, const struct location *frame)
{
	return strcmp(resolver_function(resolver, frame->function)->path, KERNEL_OBJECT) == 0;
}

/* The task that an interrupt meets has no part in what that does. */
size_t waker_stack(struct waker_stacks *stacks, struct resolver *resolver, const struct sample *sample,
                   bool is_interrupt, bool is_in_scope, struct location *frames, size_t room)
{
	const struct sample_head *head = &sample->head;
	struct location all[STACK_DEPTH_MAX];
	size_t known = stacks->mapped.n, first = 0;

	if (is_interrupt || head->tid <= 0) {
		*frames = resolver_label(resolver, "[woken by an interrupt]");
		return 1;
	}
	if (!is_in_scope && index_add(&stacks->mapped, &head->pid, sizeof(head->pid), known) == known)
		maps_table_reread(&resolver->maps_table, head->pid);

	size_t depth = stack_of_sample(resolver, sample, all);

	/* How the kernel wakes a thread says nothing, unless the waker is the kernel's own. */
	while (first < depth && is_in_kernel(resolver, &all[first]))
		first++;
	first = first < depth ? first : 0;
	depth = MIN(depth - first, room - 1);
	memcpy(frames, all + first, depth * sizeof(*frames));
	frames[depth] = label_waker(stacks, resolver, head);
	return depth + 1;
}

void waker_stacks_forget(struct waker_stacks *stacks)
{
	keyed_free(&stacks->names);
	index_free(&stacks->mapped);
}
