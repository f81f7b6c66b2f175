#include "base/linkage.h"
#include "cli/options.h"
#include "cli/run.h"
#include "machine/privilege.h"
#include "scope/child.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* Made ready while there is still memory to do so. */
static char out_of_memory[128] = "grouptop: out of memory\n";

/* The screen's own handler has given the terminal back by now. Any other abort goes on to be one. */
static void on_abort(int number)
{
	if (mem_ran_out()) {
		(void)!write(STDERR_FILENO, out_of_memory, strlen(out_of_memory));
		_exit(EXIT_FAILED);
	}
	raise(number);
}

static void prepare_for_lack_of_memory(void)
{
	struct rlimit space, data;

	getrlimit(RLIMIT_AS, &space);
	getrlimit(RLIMIT_DATA, &data);
	if (MIN(space.rlim_cur, data.rlim_cur) != RLIM_INFINITY)
		snprintf(out_of_memory, sizeof(out_of_memory),
		         "grouptop: out of memory: 'ulimit -%c' allows only %llu KiB\n",
		         space.rlim_cur <= data.rlim_cur ? 'v' : 'd',
		         (unsigned long long)MIN(space.rlim_cur, data.rlim_cur) / 1024);
	sigaction(SIGABRT, &(struct sigaction){ .sa_handler = on_abort, .sa_flags = SA_RESETHAND }, NULL);
}

/* Only for the widths of characters: numbers are written the same way in every locale. */
static void choose_locale(void)
{
	setlocale(LC_CTYPE, "");
	/* glibc decodes the other character sets with shared objects. */
	if (linkage_is_static && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C");
}

static int run(struct options *options)
{
	const struct mode_row *mode = &modes[options->mode];
	bool forks = options->mode != MODE_EXPLAIN && (options->settings.command || options->mode == MODE_RUNS);

	vec_each(remark, &options->remarks)
		run_tell(remark->text);
	if (output_has_trait(&options->output, FORMAT_IS_UTF8))
		setlocale(LC_CTYPE, "C.UTF-8");
	if (options->mode == MODE_SCREEN)
		privilege_keep_for_actions();
	/* A run with a command lets go once it has forked. */
	if (mode->only_reads_files)
		privilege_keep_only_files();
	else if (!forks)
		privilege_let_go();
	return mode->run(options);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;

	/* Else the next file to be opened would become the commands' input. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0)
		open("/dev/null", O_RDONLY);
	child_remember_origin();
	prepare_for_lack_of_memory();
	if (privilege_init(&error) < 0)
		return run_fail(-EPERM, &error);
	choose_locale();

	int status = options_parse(&options, argc, argv, &error) < 0 ? run_fail(-EINVAL, &error) : run(&options);

	options_free(&options);
	return status;
}
