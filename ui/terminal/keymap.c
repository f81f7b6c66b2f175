#include "ui/terminal/keymap.h"

#include "base/builtin.h"
#include "base/ini.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#define FOLDER "keymaps/"

static void bind_key(struct keymap *keymap, int key, const struct action *action)
{
	size_t at = 0;

	for (size_t i = keymap->bindings.n; i-- > 0;)
		if (keymap->bindings.at[i].key == key)
			vec_remove(&keymap->bindings, i);
	if (!action)
		return;
	while (at < keymap->bindings.n && keymap->bindings.at[at].line == keymap->n_lines)
		at++;
	(void)vec_push(&keymap->bindings);
	memmove(&keymap->bindings.at[at + 1], &keymap->bindings.at[at],
	        (keymap->bindings.n - 1 - at) * sizeof(struct binding));
	keymap->bindings.at[at] = (struct binding){ key, action, keymap->n_lines };
}

static int refuse_action(const struct ini_entry *entry, struct error *error)
{
	struct suggestion nearest = { .word = entry->key };

	if (action_find(entry->value))
		return error_set(error, EINVAL, "the action comes first: write '%s = %.40s'", entry->value, entry->key);
	for (const struct action *action = actions; action->help; action++)
		if (action->name)
			suggestion_offer(&nearest, action->name);
	if (nearest.best[0])
		return error_set(error, EINVAL, "unknown action '%.80s'; did you mean '%s'?", entry->key, nearest.best);
	return error_set(error, EINVAL, "unknown action '%.80s'; the help screen lists them", entry->key);
}

static int bind_word(struct keymap *keymap, char *word, const struct action *action, struct error *error)
{
	size_t length = strlen(word);
	int key;

	if (!key_parse(word, &key) && word[length - 1] == ',')
		word[length - 1] = '\0';
	if (!key_parse(word, &key))
		return error_set(
			error, EINVAL,
			"unknown key '%.80s'; write one character, or a name such as Enter, F5, Ctrl-N or Alt-v", word);
	if (key == KEY_CONTROL('c') || key == KEY_CONTROL('z'))
		return error_set(error, EINVAL, "%s cannot be bound: the terminal makes a signal of it", word);
	bind_key(keymap, key, action);
	return 0;
}

static int take_line(void *context, const struct ini_entry *entry, struct error *error)
{
	struct keymap *keymap = context;
	const struct action *action = action_find(entry->key);
	int status = 0;

	if (*entry->section && strcasecmp(entry->section, "keys") != 0)
		return error_set(error, EINVAL, "unknown section [%.80s]; a keymap has only [keys]", entry->section);
	if (!action && strcasecmp(entry->key, "unbind") != 0)
		return refuse_action(entry, error);
	if (!*entry->value)
		return error_set(error, EINVAL, "'%s' has no keys; to free a key, write 'unbind = KEY'", entry->key);

	char *words = mem_strdup(entry->value), *rest;

	keymap->n_lines++;
	for (char *word = strtok_r(words, " \t", &rest); word && !status; word = strtok_r(NULL, " \t", &rest))
		status = bind_word(keymap, word, action, error);
	free(words);
	if (status && (strstr(entry->value, " # ") || strstr(entry->value, " ; ")))
		return error_set(error, EINVAL, "a comment needs a line of its own");
	return status;
}

static const struct builtin *find_builtin(const char *name)
{
	char *path = mem_printf(FOLDER "%s", name);
	const struct builtin *file = builtin_find(path);

	free(path);
	return file;
}

static int lay_builtin(struct keymap *keymap, const struct builtin *file, struct error *error)
{
	return file ? ini_read_text(file->name, file->data, take_line, keymap, error) : 0;
}

static int lay_own_file(struct keymap *keymap, struct error *error)
{
	char *path = ini_user_path("keymap");
	int status = path ? ini_read_file(path, take_line, keymap, error) : 0;

	free(path);
	return status == -ENOENT ? 0 : status;
}

int keymap_check_choice(const char *choice, struct error *error)
{
	char *names = NULL;

	if (find_builtin(choice) || access(choice, F_OK) == 0)
		return 0;
	for (const struct builtin *file = builtin_files; file->name; file++)
		if (strncmp(file->name, FOLDER, strlen(FOLDER)) == 0)
			mem_append(&names, "%s, ", file->name + strlen(FOLDER));
	error_set(error, EINVAL, "no keymap '%.200s': give %sor the path of a file", choice, names ? names : "");
	free(names);
	return -EINVAL;
}

int keymap_load(struct keymap *keymap, const char *choice, struct error *error)
{
	const struct builtin *named = choice ? find_builtin(choice) : NULL;
	int status = choice ? keymap_check_choice(choice, error) : 0;

	status = status ?: lay_builtin(keymap, find_builtin("default"), error);
	status = status ?: lay_builtin(keymap, named, error);
	status = status ?: lay_own_file(keymap, error);
	if (!status && choice && !named)
		status = ini_read_file(choice, take_line, keymap, error);
	return status;
}

void keymap_free(struct keymap *keymap)
{
	vec_free(&keymap->bindings);
}

const struct action *keymap_action(const struct keymap *keymap, int key)
{
	vec_each(binding, &keymap->bindings)
		if (binding->key == key)
			return binding->action;
	return NULL;
}

struct key_label keymap_key(const struct keymap *keymap, const char *action)
{
	vec_each(binding, &keymap->bindings)
		if (strcmp(binding->action->name, action) == 0)
			return key_label(binding->key);
	return (struct key_label){ "" };
}

char *keymap_keys(const struct keymap *keymap, const struct action *action)
{
	char *text = mem_strdup("");

	vec_each(binding, &keymap->bindings)
		if (binding->action == action)
			mem_append(&text, "%s%s", *text ? " " : "", key_label(binding->key).text);
	return text;
}
