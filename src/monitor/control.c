#include "monitor/control.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* For reading and writing, so that neither side waits for the other to open it, and it never hangs up. */
static int open_fifo(const char *path, struct error *error)
{
	struct stat file;

	if (stat(path, &file) == 0 && !S_ISFIFO(file.st_mode))
		return error_set(error, EINVAL, "--control: %s is no FIFO; make one with mkfifo", path);

	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 ? fd : error_set(error, EINVAL, "--control: cannot open %s: %s", path, strerror(errno));
}

static int take_descriptor(const char *text, struct error *error)
{
	uint64_t number;
	int fd = text_to_u64(text, 10, &number) && number < INT_MAX ? fcntl((int)number, F_DUPFD_CLOEXEC, 0) : -1;

	return fd >= 0 ? fd : error_set(error, EINVAL, "--control: '%.40s' is no open descriptor", text);
}

int control_open(struct control *control, const char *spec, struct error *error)
{
	if (!spec)
		return 0;

	bool is_fifo = strncmp(spec, "fifo:", strlen("fifo:")) == 0;

	if (!is_fifo && strncmp(spec, "fd:", strlen("fd:")) != 0)
		return error_set(error, EINVAL, "--control takes fifo:CONTROL[,ACK] or fd:CONTROL[,ACK], not '%.80s'",
		                 spec);

	char *first = mem_strdup(strchr(spec, ':') + 1), *second = first;
	int (*open_one)(const char *, struct error *) = is_fifo ? open_fifo : take_descriptor;

	strsep(&second, ",");
	control->is_open = true;
	control->commands = open_one(first, error);
	control->acknowledgements = second && control->commands >= 0 ? open_one(second, error) : -1;

	bool failed = control->commands < 0 || (second && control->acknowledgements < 0);

	free(first);
	return failed ? -EINVAL : 0;
}

void control_start(struct control *control, int64_t delay_ms)
{
	control->is_disabled = delay_ms;
	control->enable_at = delay_ms > 0 ? clock_now() + (uint64_t)delay_ms * NS_PER_MS : 0;
}

static enum control_command parse(const char *word, notices *list)
{
	static const char *const words[] = { "", "enable", "disable", "stop", "ping" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasecmp(word, words[i]) == 0)
			return (enum control_command)i;
	notices_add(list, NOTICE_PROBLEM, "--control takes enable, disable, stop and ping; '%s' is ignored", word);
	return CONTROL_OTHER;
}

/* A byte at a time, so that what follows a command stays for the next poll. */
enum control_command control_read(struct control *control, notices *list)
{
	char letter;

	while (control->is_open && poll(&(struct pollfd){ control->commands, POLLIN, 0 }, 1, 0) > 0) {
		if (read(control->commands, &letter, 1) != 1) {
			control_close(control);
		} else if (!letter || letter == '\n') {
			control->line[control->length] = '\0';
			control->length = 0;
			return parse(control->line, list);
		} else if (letter != '\r' && control->length + 1 < sizeof(control->line)) {
			control->line[control->length++] = letter;
		}
	}
	return CONTROL_NONE;
}

/* With its NUL, as perf sends it: programs read five bytes. */
void control_acknowledge(const struct control *control)
{
	static const char ack[] = "ack\n";

	if (control->is_open && control->acknowledgements >= 0)
		(void)!write(control->acknowledgements, ack, sizeof(ack));
}

void control_close(struct control *control)
{
	if (control->is_open) {
		file_close(&control->commands);
		file_close(&control->acknowledgements);
	}
	control->is_open = false;
}
