#include "ui/terminal/terminal.h"

#include "base/builtin.h"
#include "base/quit.h"
#include "base/text.h"
#include "base/waiter.h"
#include "machine/privilege.h"
#include "ui/terminal/key.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 25
#define INPUTS_MAX 4096 /* at one go, so that a flood of keys cannot starve the counters */
#define MOUSE_OFF "\033[?1006;1000l"

static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS };

/* All that a signal handler needs to give the terminal back, made ready since it cannot call curses. */
static struct {
	struct termios modes;
	char sequence[256];
	size_t length;
	struct sigaction before[ARRAY_SIZE(crashes)];
} rescue;

static void restore_crash_handlers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &rescue.before[i], NULL);
}

static void give_back(void)
{
	tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
	(void)!write(STDOUT_FILENO, rescue.sequence, rescue.length);
}

/* On a terminal that takes no output, dropping what is queued makes room for when it does again. */
static void give_back_blocked(void)
{
	tcflush(STDOUT_FILENO, TCOFLUSH);
	give_back();
}

static void on_crash(int number)
{
	give_back();
	restore_crash_handlers();
	raise(number);
}

static void prepare_rescue(bool mouse)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	snprintf(rescue.sequence, sizeof(rescue.sequence), "%s", mouse ? MOUSE_OFF : "");
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);
		size_t length = strlen(rescue.sequence);

		if (sequence && !strstr(sequence, "$<"))
			snprintf(rescue.sequence + length, sizeof(rescue.sequence) - length, "%s", sequence);
	}
	rescue.length = strlen(rescue.sequence);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &(struct sigaction){ .sa_handler = on_crash }, &rescue.before[i]);
}

static void never_called(int number)
{
	(void)number;
}

/*
 * SIGTSTP is blocked and read by the waiter. Finding no handler, curses would ignore it during each update, which
 * discards one that is pending.
 */
static void keep_curses_off_stop(void)
{
	struct sigaction now;

	if (sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler == SIG_DFL)
		sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = never_called }, NULL);
}

static FILE *open_keyboard(void)
{
	int fd =
		isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open("/dev/tty", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? NULL : fdopen(fd, "r");
}

static void set_modes(void)
{
	/* Multiplexers and consoles send these whatever TERM says. */
	static const struct {
		const char *sequence;
		int code;
	} common[] = {
		{ "\033[A", KEY_UP },   { "\033[B", KEY_DOWN }, { "\033[C", KEY_RIGHT }, { "\033[D", KEY_LEFT },
		{ "\033[H", KEY_HOME }, { "\033[F", KEY_END },  { "\033[1~", KEY_HOME }, { "\033[4~", KEY_END }
	};
	struct termios modes;

	cbreak();
	noecho();
	nonl();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	idcok(stdscr, false);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	for (size_t i = 0; i < ARRAY_SIZE(common); i++)
		if (!key_defined(common[i].sequence))
			define_key(common[i].sequence, common[i].code);
	/* Ctrl-S is a key. As flow control it would block the program, and with it the counting. */
	if (tcgetattr(STDOUT_FILENO, &modes) == 0) {
		modes.c_iflag &= ~(tcflag_t)IXON;
		tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
		def_prog_mode();
	}
}

static bool can_address_cursor(void)
{
	int found;

	if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return false;

	bool can = tigetstr("cup");

	del_curterm(cur_term);
	return can;
}

static int start_curses(struct terminal *terminal, struct error *error)
{
	if (!can_address_cursor())
		return error_set(
			error, EIO,
			"cannot draw on a terminal of type '%.80s'.\n"
			"  Set TERM to one that is installed, such as xterm, or use -b for plain text.%s",
			getenv("TERM") ?: "",
			privilege_is_borrowed()
				? "\n  With file capabilities, TERMINFO, TERMINFO_DIRS and ~/.terminfo are ignored."
				: "");
	tcgetattr(STDOUT_FILENO, &rescue.modes);
	keep_curses_off_stop();
	terminal->keyboard = open_keyboard();
	terminal->curses = terminal->keyboard ? newterm(NULL, stdout, terminal->keyboard) : NULL;
	return terminal->curses ? 0 : error_set(error, EIO, "cannot take the terminal: %s", strerror(errno));
}

/* The static program has descriptions of common terminals in it. curses takes one as an item of its search path. */
static void offer_builtin_description(void)
{
	char *name = mem_printf("terminfo/%s", getenv("TERM") ?: "");
	const struct builtin *description = builtin_find(name);

	if (description) {
		char *path = mem_printf("%s:%s", getenv("TERMINFO_DIRS") ?: "", description->data);

		setenv("TERMINFO_DIRS", path, true);
		free(path);
	}
	free(name);
}

/* curses distrusts the user's terminal descriptions in a setuid program, but knows nothing of file capabilities. */
static int start_curses_guarded(struct terminal *terminal, struct error *error)
{
	static const char *const places[] = { "TERMINFO", "TERMINFO_DIRS", "HOME", "TERMCAP", "TERMPATH" };
	char *before[ARRAY_SIZE(places)];

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		before[i] = mem_strdup(getenv(places[i]));
		if (privilege_is_borrowed())
			unsetenv(places[i]);
	}
	offer_builtin_description();

	int status = start_curses(terminal, error);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (before[i])
			setenv(places[i], before[i], true);
		else
			unsetenv(places[i]);
		free(before[i]);
	}
	return status;
}

/* tcdrain stops a job in the background, and changes nothing. False if a signal to quit ended the wait. */
static bool await_foreground(void)
{
	tcdrain(STDOUT_FILENO);
	return !quit_requested_at();
}

/* While we do not hold the terminal its modes are the shell's, and a second endwin would overwrite them. */
static void leave_curses(void)
{
	if (!isendwin())
		endwin();
	quit_set_rescue(RESCUE_TERMINAL, NULL);
}

int terminal_open(struct terminal *terminal, enum theme theme, bool mouse, struct error *error)
{
	if (!await_foreground())
		return 0;
	if (start_curses_guarded(terminal, error) < 0)
		return -EIO;
	prepare_rescue(mouse);
	quit_set_rescue(RESCUE_TERMINAL, give_back_blocked);
	set_modes();
	if (mouse) {
		mousemask(ALL_MOUSE_EVENTS, NULL);
		mouseinterval(0);
	}
	theme_apply(theme, terminal->attributes);
	terminal_reset(terminal);
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->curses) {
		leave_curses();
		delscreen(terminal->curses);
		restore_crash_handlers();
	}
	if (terminal->keyboard)
		fclose(terminal->keyboard);
	vec_free(&terminal->unfinished);
	*terminal = (struct terminal){ 0 };
}

void terminal_suspend(struct terminal *terminal)
{
	leave_curses();
	waiter_suspend();
	if (!await_foreground())
		return;
	quit_set_rescue(RESCUE_TERMINAL, give_back_blocked);
	terminal_reset(terminal);
}

void terminal_reset(struct terminal *terminal)
{
	struct winsize size;

	/* After a SIGSTOP, the shell has put its own modes in place. */
	if (!isendwin())
		reset_prog_mode();
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	terminal->width = COLS;
	terminal->height = LINES;
	clearok(curscr, true);
}

static void read_mouse(inputs *list)
{
	static const mmask_t clicks =
		BUTTON1_PRESSED | BUTTON1_CLICKED | BUTTON1_DOUBLE_CLICKED | BUTTON1_TRIPLE_CLICKED;
	MEVENT events[16];
	size_t n = 0;

	/* Those that came together are handed out newest first. */
	while (n < ARRAY_SIZE(events) && getmouse(&events[n]) == OK)
		n++;
	while (n-- > 0) {
		mmask_t state = events[n].bstate;

		if (state & (clicks | BUTTON4_PRESSED | BUTTON5_PRESSED))
			*vec_push(list) = (struct input){ .kind = state & clicks            ? INPUT_CLICK
				                                  : state & BUTTON4_PRESSED ? INPUT_WHEEL_UP
				                                                            : INPUT_WHEEL_DOWN,
				                          .x = events[n].x,
				                          .y = events[n].y };
	}
}

void terminal_read(inputs *list)
{
	wint_t code;
	int kind;

	for (int i = 0; i < INPUTS_MAX && (kind = get_wch(&code)) != ERR; i++) {
		if (kind == KEY_CODE_YES && code == KEY_MOUSE)
			read_mouse(list);
		else
			vec_push(list)->key = key_normalise((int)code | (kind == KEY_CODE_YES ? KEY_SPECIAL : 0));
	}
}

void terminal_begin_frame(void)
{
	erase();
}

void terminal_put(const struct terminal *terminal, int y, struct line *line)
{
	size_t start = 0, end = line->width > terminal->width ? text_fit(line->text, terminal->width) : line->length;

	if (move(y, 0) == OK) {
		vec_each(span, &line->spans) {
			size_t stop = MIN(span->end, end);

			attrset(terminal->attributes[span->style]);
			if (stop > start)
				addnstr(line->text + start, (int)(stop - start));
			start = stop;
		}
	}
	line_clear(line);
}

void terminal_end_frame(int cursor_x, int cursor_y)
{
	attrset(A_NORMAL);
	move(MAX(cursor_y, 0), cursor_y < 0 ? 0 : MIN(cursor_x, COLS - 1));
	curs_set(cursor_y >= 0);
	refresh();
}
