#include "monitor/control.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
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

static const char *const words[] = {
	[CONTROL_ENABLE] = "enable", [CONTROL_DISABLE] = "disable", [CONTROL_STOP] = "stop", [CONTROL_OTHER] = "ping"
};

/* The command that begins with so many letters; or CONTROL_NONE. */
static enum control_command find_command(const char *letters, size_t length)
{
	for (size_t i = CONTROL_ENABLE; length && i < ARRAY_SIZE(words); i++)
		if (strncasecmp(letters, words[i], length) == 0)
			return (enum control_command)i;
	return CONTROL_NONE;
}

/* The command that so many letters spell in full; or CONTROL_NONE. */
static enum control_command find_whole_command(const char *letters, size_t length)
{
	enum control_command command = find_command(letters, length);

	return command && length == strlen(words[command]) ? command : CONTROL_NONE;
}

static enum control_command take_line(struct control *control, notices *list)
{
	while (control->length && isspace((unsigned char)control->line[control->length - 1]))
		control->length--;
	control->line[control->length] = '\0';

	enum control_command command = find_whole_command(control->line, control->length);

	if (!command && control->length) {
		notices_add(list, NOTICE_PROBLEM, "--control takes enable, disable, stop and ping; '%s' is ignored",
		            control->line);
		command = CONTROL_OTHER;
	}
	control->length = 0;
	return command;
}

/* Two commands without newlines run together if the second comes before the first is read. Returns the first. */
static enum control_command take_first_of_two(struct control *control)
{
	for (size_t cut = 1; cut < control->length; cut++) {
		enum control_command first = find_whole_command(control->line, cut);

		if (first && find_whole_command(control->line + cut, control->length - cut)) {
			control->length -= cut;
			memmove(control->line, control->line + cut, control->length);
			return first;
		}
	}
	return CONTROL_NONE;
}

/* Returns a command if the letter shows that one has ended. */
static enum control_command take_letter(struct control *control, char letter, notices *list)
{
	if (!letter || letter == '\n')
		return take_line(control, list);
	if ((control->length || !isspace((unsigned char)letter)) && control->length + 1 < sizeof(control->line))
		control->line[control->length++] = letter;
	return take_first_of_two(control);
}

/*
 * A byte at a time, so that what follows a command stays for the next poll. As in perf, a command needs no newline: it
 * also ends where the input does for now. Only the beginning of a command waits for the rest of it.
 */
enum control_command control_read(struct control *control, notices *list)
{
	enum control_command command = CONTROL_NONE;
	char letter;

	while (!command && control->is_open && poll(&(struct pollfd){ control->commands, POLLIN, 0 }, 1, 0) > 0) {
		if (read(control->commands, &letter, 1) == 1) {
			command = take_letter(control, letter, list);
		} else {
			/* The last command is still to be acknowledged, so the next call closes it. */
			command = take_line(control, list);
			if (!command)
				control_close(control);
		}
	}
	if (command ||
	    (find_command(control->line, control->length) && !find_whole_command(control->line, control->length)))
		return command;
	return take_line(control, list);
}

uint64_t control_deadline(const struct control *control)
{
	if (find_whole_command(control->line, control->length))
		return clock_now();
	return control->enable_at ?: UINT64_MAX;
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
