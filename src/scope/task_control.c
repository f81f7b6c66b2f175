#include "scope/task_control.h"

#include "base/file.h"
#include "base/text.h"
#include "machine/privilege.h"
#include "scope/task_exits.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread that is born during a change may have its parent's old settings, so the threads are listed again. */
#define LISTINGS_MAX 8
#define NICE_OF_LIMIT_0 20 /* RLIMIT_NICE counts down from here */

struct request {
	const struct task_handle *handle;
	const struct scheduling *wanted; /* or with NULL, what `earlier` has */
	const scheduling_undo *earlier;
	struct index earlier_by_tid;
	scheduling_undo *undo;
	struct index done;
	int signal;
};

static int open_folder(int at, const char *parent, pid_t id)
{
	char *path = mem_printf("%s/%d", parent, id);
	int folder = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	free(path);
	return folder;
}

static bool is_alive(int folder)
{
	return folder >= 0 && faccessat(folder, "stat", F_OK, 0) == 0;
}

static int fail(int status, struct error *error)
{
	if (status == -ESRCH)
		return error_set(error, ESRCH, "it has exited");
	if (status == -EINVAL)
		return error_set(error, EINVAL, "it may run on none of those CPUs");
	if (status == -EPERM || status == -EACCES)
		return error_set(error, EPERM, "your own rights do not allow that");
	return status ? error_set(error, -status, "%s", strerror(-status)) : 0;
}

/* The start is read after the folders are open, so it is that of their task or of a later one. */
int task_handle_open(struct task_handle *handle, const struct scope *scope, struct task_id id, bool whole_process,
                     struct error *error)
{
	*handle =
		(struct task_handle){ id.pid, whole_process ? 0 : id.tid, open_folder(AT_FDCWD, "/proc", id.pid), -1 };
	if (!whole_process)
		handle->thread_folder = open_folder(handle->folder, "task", id.tid);
	if (task_is_there(scope, id) && is_alive(whole_process ? handle->folder : handle->thread_folder))
		return 0;
	task_handle_close(handle);
	return fail(-ESRCH, error);
}

void task_handle_close(struct task_handle *handle)
{
	file_close(&handle->folder);
	file_close(&handle->thread_folder);
}

static bool read_scheduling(pid_t tid, struct scheduling *now)
{
	now->cpus = cpuset_affinity(tid);
	errno = 0;
	now->nice = getpriority(PRIO_PROCESS, (id_t)tid);
	return !errno;
}

bool task_control_read(const struct task_handle *handle, struct scheduling *now)
{
	return read_scheduling(handle->tid ?: handle->pid, now) &&
	       is_alive(handle->tid ? handle->thread_folder : handle->folder);
}

bool task_control_read_nice(const struct task_handle *handle, int *least, int *most)
{
	struct scheduling now;
	pid_list tids = { 0 };

	if (!handle->tid)
		procfs_threads(handle->pid, &tids);
	*least = INT_MAX;
	*most = INT_MIN;
	*vec_push(&tids) = handle->tid ?: handle->pid;
	vec_each(tid, &tids) {
		if (read_scheduling(*tid, &now)) {
			*least = MIN(*least, now.nice);
			*most = MAX(*most, now.nice);
		}
	}
	vec_free(&tids);
	return task_control_read(handle, &now) && *least <= *most;
}

static int write_scheduling(int folder, pid_t tid, const struct scheduling *wanted, int old_nice)
{
	if (!is_alive(folder))
		return -ESRCH;
	if (wanted->of_cpus)
		return sched_setaffinity(tid, sizeof(wanted->cpus), (const cpu_set_t *)&wanted->cpus) ? -errno : 0;
	return setpriority(PRIO_PROCESS, (id_t)tid, wanted->nice + (wanted->is_step ? old_nice : 0)) ? -errno : 0;
}

static const struct scheduling *wanted_for(const struct request *request, const struct thread_scheduling *thread)
{
	if (request->wanted)
		return request->wanted;

	size_t at = index_find(&request->earlier_by_tid, &thread->tid, sizeof(thread->tid));
	bool is_known = at != INDEX_NONE && request->earlier->at[at].start_ticks == thread->start_ticks;

	return &request->earlier->at[is_known ? at : 0].was;
}

static int change_thread(struct request *request, int folder, pid_t tid)
{
	struct thread_scheduling thread = { .tid = tid };
	struct proc_stat stat;

	if (procfs_stat(request->handle->pid, tid, &stat) < 0 || !read_scheduling(tid, &thread.was))
		return -ESRCH;
	thread.start_ticks = stat.start_ticks;

	const struct scheduling *wanted = wanted_for(request, &thread);
	int status = write_scheduling(folder, tid, wanted, thread.was.nice);

	thread.was.of_cpus = wanted->of_cpus;
	if (!status)
		*vec_push(request->undo) = thread;
	return status;
}

/* Those that were not met before. A thread that exits meanwhile is no failure. */
static int change_new_threads(struct request *request)
{
	strings names = folder_list(request->handle->folder, "task");
	int status = 0;

	vec_each(name, &names) {
		size_t before = request->done.n;
		uint64_t tid = 0;

		if (status || !text_to_u64(*name, 10, &tid) ||
		    index_add(&request->done, &tid, sizeof(tid), before) != before)
			continue;

		int folder = open_folder(request->handle->folder, "task", (pid_t)tid);

		status = change_thread(request, folder, (pid_t)tid);
		status = status == -ESRCH ? 0 : status;
		file_close(&folder);
	}
	strings_free(&names);
	return status;
}

static int change(void *context)
{
	struct request *request = context;
	/* A thread that is born of a changed one must not take the step a second time. */
	int listings = request->wanted && request->wanted->is_step ? 1 : LISTINGS_MAX;
	size_t before = SIZE_MAX;
	int status = 0;

	if (request->handle->tid)
		return change_thread(request, request->handle->thread_folder, request->handle->tid);
	for (int i = 0; i < listings && !status && request->done.n != before; i++) {
		before = request->done.n;
		status = change_new_threads(request);
	}
	return status ?: request->undo->n ? 0 : -ESRCH;
}

static int run_change(struct request request)
{
	for (size_t at = 0; request.earlier && at < request.earlier->n; at++)
		index_add(&request.earlier_by_tid, &request.earlier->at[at].tid, sizeof(pid_t), at);

	int status = privilege_call_as_user(change, &request);

	index_free(&request.earlier_by_tid);
	index_free(&request.done);
	return status;
}

/* Only those threads, and not the rest of their process. */
static void put_back(const struct task_handle *handle, const scheduling_undo *undo)
{
	vec_each(thread, undo) {
		struct task_handle one = { handle->pid, thread->tid, -1,
			                   open_folder(handle->folder, "task", thread->tid) };
		scheduling_undo ignored = { 0 };

		if (!task_is_replaced_since(handle->pid, thread->tid, thread->start_ticks))
			run_change((struct request){ .handle = &one, .wanted = &thread->was, .undo = &ignored });
		task_handle_close(&one);
		vec_free(&ignored);
	}
}

int task_control_change(const struct task_handle *handle, const struct scheduling *wanted, scheduling_undo *undo,
                        struct error *error)
{
	int status = run_change((struct request){ .handle = handle, .wanted = wanted, .undo = undo });

	if (status)
		put_back(handle, undo);
	return fail(status, error);
}

int task_control_undo(const struct task_handle *handle, const scheduling_undo *undo, struct error *error)
{
	scheduling_undo ignored = { 0 };
	int status = run_change((struct request){ .handle = handle, .earlier = undo, .undo = &ignored });

	vec_free(&ignored);
	return fail(status, error);
}

static int send_signal(void *context)
{
	const struct request *request = context;

	if (request->handle->tid && !is_alive(request->handle->thread_folder))
		return -ESRCH;
	return syscall(SYS_pidfd_send_signal, request->handle->folder, request->signal, NULL, 0) ? -errno : 0;
}

int task_control_signal(const struct task_handle *handle, int number, struct error *error)
{
	return fail(privilege_call_as_user(send_signal, &(struct request){ .handle = handle, .signal = number }),
	            error);
}

bool task_control_may_lower_nice(const struct task_handle *handle, int nice)
{
	struct rlimit limit = { 0 };

	prlimit(handle->pid, RLIMIT_NICE, NULL, &limit);
	return getuid() == 0 || limit.rlim_cur >= (rlim_t)(NICE_OF_LIMIT_0 - nice);
}
