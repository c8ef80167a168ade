#include "keeper/process/invocation.h"

#include <errno.h>
#include <inttypes.h>
#include <paths.h>
#include <pwd.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "proto/bytes.h"
#include "proto/descriptors.h"

#define PLAIN_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
	PLAIN_VARIABLES = 6,
	JOB_VARIABLES = 3,
};

/* A failure is noted here and building goes on with empty strings, so it is checked once. */
struct builder {
	struct arena *arena;
	int error;
};

struct variables {
	char **entries;
	size_t count;
};

static char *checked(struct builder *builder, char *text)
{
	if (!text)
		builder->error = ENOMEM;
	return text ? text : "";
}

static char *copy_text(struct builder *builder, ProtobufCBinaryData bytes)
{
	if (bytes_contain_nul(bytes))
		builder->error = EINVAL;
	return checked(builder, arena_copy(builder->arena, bytes.data, bytes.len));
}

PRINTF_LIKE(2) static char *format_text(struct builder *builder, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	char *text = arena_allocate(builder->arena, size);

	va_start(arguments, format);
	vsnprintf(text, text ? size : 0, format, arguments);
	va_end(arguments);
	return checked(builder, text);
}

/* A user without an entry, as in some containers, is known by number. */
static const struct passwd *own_user(struct builder *builder, struct passwd *nameless)
{
	static const struct passwd *user; /* nothing else in a keeper looks one up */

	if (!user)
		user = getpwuid(geteuid());
	if (user)
		return user;
	if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
		builder->error = ENOMEM;
	*nameless = (struct passwd){
		.pw_name = format_text(builder, "%u", geteuid()),
		.pw_dir = "/",
		.pw_shell = _PATH_BSHELL,
	};
	return nameless;
}

/* Service users often have a home that does not exist. */
static const char *choose_directory(struct builder *builder, const Vix__Command *command)
{
	struct passwd nameless;

	if (command->directory.len > 0)
		return copy_text(builder, command->directory);

	const char *home = own_user(builder, &nameless)->pw_dir;

	return access(home, X_OK) == 0 ? format_text(builder, "%s", home) : "/";
}

static void add(struct variables *variables, char *entry)
{
	variables->entries[variables->count++] = entry;
}

/* Programs such as flock and script run $SHELL, which a service user's entry would not allow. */
static const char *working_shell(const struct passwd *user)
{
	const char *name = basename(user->pw_shell);

	if (!*name || strcmp(name, "nologin") == 0 || strcmp(name, "false") == 0)
		return _PATH_BSHELL;
	return user->pw_shell;
}

/* It ends with vixd's own directory, so that hooks and workers find vixctl under any prefix. */
static char *plain_path(struct builder *builder)
{
	char program[PATH_MAX] = "";
	const char *end = readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 &&
					  !strchr(program, ':')
				  ? strrchr(program, '/')
				  : NULL;

	return end && end > program ? format_text(builder, "PATH=" PLAIN_PATH ":%.*s",
						  (int)(end - program), program)
				    : "PATH=" PLAIN_PATH;
}

static void add_plain(struct builder *builder, struct variables *variables, const char *directory)
{
	struct passwd nameless;
	const struct passwd *user = own_user(builder, &nameless);

	add(variables, plain_path(builder));
	add(variables, format_text(builder, "HOME=%s", user->pw_dir));
	add(variables, format_text(builder, "USER=%s", user->pw_name));
	add(variables, format_text(builder, "LOGNAME=%s", user->pw_name));
	add(variables, format_text(builder, "SHELL=%s", working_shell(user)));
	add(variables, format_text(builder, "PWD=%s", directory));
}

static bool is_same_directory(const char *one, const char *other)
{
	struct stat first, second;

	return strcmp(one, other) == 0 ||
	       (one[0] == '/' && stat(one, &first) == 0 && stat(other, &second) == 0 &&
		first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static const char *value_of(const char *entry, const char *prefix)
{
	size_t size = strlen(prefix);

	return strncmp(entry, prefix, size) == 0 ? entry + size : NULL;
}

const char *invocation_plain_path(struct arena *arena)
{
	return value_of(plain_path(&(struct builder){.arena = arena}), "PATH=");
}

/* PWD keeps the submitter's spelling, through symbolic links, as long as that is true. */
static void add_given(struct builder *builder, struct variables *variables,
		      ProtobufCBinaryData block, const char *directory)
{
	char *entry = arena_copy(builder->arena, block.data, block.len);

	if (!entry) {
		builder->error = ENOMEM;
		return;
	}
	for (const char *end = entry + block.len; entry < end; entry += strlen(entry) + 1) {
		const char *claimed = value_of(entry, "PWD=");

		if (claimed && !is_same_directory(claimed, directory))
			add(variables, format_text(builder, "PWD=%s", directory));
		else if (*entry)
			add(variables, entry);
	}
}

static int compare_names(const void *one, const void *other)
{
	size_t size = strcspn(one, "=");
	size_t other_size = strcspn(other, "=");

	if (size != other_size)
		return size < other_size ? -1 : 1;
	return memcmp(one, other, size);
}

static void keep_entry(void *entry UNUSED)
{
}

/* Drops each entry whose name comes again at or after `first_overlay`. Returns the rest. */
static char **drop_overlaid(struct builder *builder, struct variables *variables,
			    size_t first_overlay)
{
	char **kept = variables->entries + variables->count;
	void *names = NULL;

	for (size_t i = variables->count; i-- > 0;) {
		char *entry = variables->entries[i];

		if (tfind(entry, &names, compare_names))
			continue;
		if (i >= first_overlay && !tsearch(entry, &names, compare_names))
			builder->error = ENOMEM;
		*--kept = entry;
	}
	tdestroy(names, keep_entry);
	return kept;
}

static size_t count_entries(ProtobufCBinaryData block)
{
	size_t count = 0;

	for (size_t at = 0; at < block.len; count++)
		at += strnlen((const char *)block.data + at, block.len - at) + 1;
	return count;
}

static void add_identity(struct builder *builder, struct variables *variables,
			 const Keeper__Order *order)
{
	if (order->hire) {
		add(variables,
		    format_text(builder, WORKER_ID_VARIABLE "=%" PRIu64, order->hire->worker_id));
	} else {
		add(variables, format_text(builder, JOB_ID_VARIABLE "=%" PRIu64, order->id));
		add(variables, format_text(builder, ATTEMPT_VARIABLE "=%" PRIu32, order->attempt));
	}
	add(variables,
	    format_text(builder, SOCKET_VARIABLE "=%s", copy_text(builder, order->socket)));
}

static char **build_environment(struct builder *builder, const Keeper__Order *order,
				const char *directory)
{
	const Vix__Command *command = order->command;
	size_t room = count_entries(command->environment) + PLAIN_VARIABLES + command->n_variables +
		      JOB_VARIABLES + 1;
	struct variables variables = {arena_zeroed(builder->arena, room, sizeof(char *)), 0};

	if (!variables.entries)
		return NULL;
	if (command->environment.len > 0)
		add_given(builder, &variables, command->environment, directory);
	else
		add_plain(builder, &variables, directory);

	size_t first_overlay = variables.count;

	for (size_t i = 0; i < command->n_variables; i++)
		add(&variables, copy_text(builder, command->variables[i]));
	add_identity(builder, &variables, order);
	return drop_overlaid(builder, &variables, first_overlay);
}

static char **build_arguments(struct builder *builder, const Keeper__Order *order)
{
	const Vix__Command *command = order->command;
	size_t count = order->n_launcher + command->n_arguments;
	char **arguments = arena_zeroed(builder->arena, count + 2, sizeof(char *));

	if (!arguments)
		return NULL;

	char **next = ++arguments;

	for (size_t i = 0; i < order->n_launcher; i++)
		*next++ = copy_text(builder, order->launcher[i]);
	for (size_t i = 0; i < command->n_arguments; i++)
		*next++ = copy_text(builder, command->arguments[i]);
	return arguments;
}

static const char *find_search_path(char *const *environment)
{
	for (; *environment; environment++)
		if (value_of(*environment, "PATH="))
			return value_of(*environment, "PATH=");
	return PLAIN_PATH;
}

static const struct attributes *build_attributes(struct builder *builder,
						 const Vix__Attributes *message)
{
	struct attributes *attributes = arena_allocate(builder->arena, sizeof(*attributes));
	struct problem ignored;

	if (!attributes)
		builder->error = ENOMEM;
	else if (!attributes_decode(attributes, message, &ignored))
		builder->error = EINVAL;
	return attributes;
}

bool invocation_build(struct invocation *invocation, const Keeper__Order *order,
		      struct arena *arena)
{
	const Vix__Command *command = order->command;
	struct builder builder = {.arena = arena};

	errno = EINVAL;
	if (!command || command->n_arguments == 0 ||
	    (command->n_other_descriptors > 0 &&
	     order->descriptors != command_descriptor_count(command)))
		return false;
	invocation->directory = choose_directory(&builder, command);
	invocation->arguments = build_arguments(&builder, order);
	invocation->environment = build_environment(&builder, order, invocation->directory);
	invocation->other_numbers = command->other_descriptors;
	invocation->other_count = command->n_other_descriptors;
	invocation->mask = command->creation_mask_case ? command->umask & 0777 : 022;
	invocation->attributes =
		command->attributes ? build_attributes(&builder, command->attributes) : NULL;
	errno = ENOMEM;
	if (!invocation->arguments || !invocation->environment)
		return false;
	invocation->search_path = find_search_path(invocation->environment);
	errno = builder.error;
	return builder.error == 0;
}
