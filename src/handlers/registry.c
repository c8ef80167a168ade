#include "handlers/registry.h"

#include <dlfcn.h>
#include <string.h>

#include "base/cleanup.h"
#include "handlers/builtin/builtin.h"
#include "handlers/loader.h"
#include "proto/limits.h"

#define HASH_FUNCTION HASH_FNV /* names are short */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define KNOWN_MARKS ((unsigned)(VIX_HANDLER_IDEMPOTENT | VIX_HANDLER_PURE_WAIT))

struct entry {
	struct handler handler;
	UT_hash_handle hh;
	char plugin[];
};

struct registry {
	struct entry *by_name;
	struct entry **by_index;
	uint32_t count;
};

DEFINE_CLEANUP(struct registry *, registry_free)

const struct handler *registry_find(const struct registry *registry, const void *name, size_t size)
{
	struct entry *entry = NULL;

	if (size > 0 && size <= MAX_NAME_SIZE)
		HASH_FIND(hh, registry->by_name, name, (unsigned)size, entry);
	return entry ? &entry->handler : NULL;
}

uint32_t registry_count(const struct registry *registry)
{
	return registry->count;
}

const struct handler *registry_get(const struct registry *registry, uint32_t index)
{
	return &registry->by_index[index]->handler;
}

static bool check_handler(const struct registry *registry, const struct vix_handler *handler,
			  struct problem *problem)
{
	const char *name = handler->name ? handler->name : "";
	size_t length = strlen(name);
	const struct handler *rival = registry_find(registry, name, length);

	if (length == 0 || length > MAX_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)])
		return problem_set(problem,
				   "'%s' cannot name a handler; use 1 to %d letters, digits, dots, "
				   "dashes and underscores",
				   name, MAX_NAME_SIZE);
	if (rival)
		return problem_set(problem,
				   "the name '%s' is taken by %s; rename one of the handlers, and "
				   "list each plugin once",
				   name, rival->plugin ? rival->plugin : "a built-in handler");
	if (!handler->function || handler->kind > VIX_HANDLER_ASYNC ||
	    (handler->marks & ~KNOWN_MARKS))
		return problem_set(problem,
				   "the handler '%s' has no function, or an unknown kind or mark; "
				   "see vix-plugin(7)",
				   name);
	return true;
}

static struct entry *make_entry(const struct vix_handler *handler, const char *plugin,
				uint32_t index)
{
	size_t plugin_size = plugin ? strlen(plugin) + 1 : 0;
	struct entry *entry = calloc(1, sizeof(*entry) + plugin_size);

	if (!entry)
		return NULL;
	entry->handler = (struct handler){
		.name = handler->name,
		.description = handler->description ? handler->description : "",
		.plugin = plugin ? memcpy(entry->plugin, plugin, plugin_size) : NULL,
		.index = index,
		.on_loop = handler->kind == VIX_HANDLER_ASYNC,
		.idempotent = handler->marks & VIX_HANDLER_IDEMPOTENT,
		.pure_wait = handler->marks & VIX_HANDLER_PURE_WAIT,
		.function = handler->function,
	};
	return entry;
}

static bool add(struct registry *registry, const struct vix_handler *handler, const char *plugin,
		struct problem *problem)
{
	if (!check_handler(registry, handler, problem))
		return false;

	struct entry **longer =
		reallocarray(registry->by_index, registry->count + 1, sizeof(struct entry *));

	if (!longer)
		return problem_no_memory(problem);
	registry->by_index = longer;

	struct entry *entry = make_entry(handler, plugin, registry->count);

	if (!entry)
		return problem_no_memory(problem);
	registry->by_index[registry->count++] = entry;
	HASH_ADD_KEYPTR(hh, registry->by_name, handler->name, (unsigned)strlen(handler->name),
			entry);
	return entry->hh.tbl || problem_no_memory(problem);
}

struct registry *registry_new(struct problem *problem)
{
	static const struct vix_handler *const builtins[] = {
		&builtin_echo,	   &builtin_sleep,	 &builtin_resolve,
		&builtin_tcp_wait, &builtin_signal_wait,
	};
	CLEANUP(registry_free_scoped) struct registry *registry = calloc(1, sizeof(*registry));

	if (!registry) {
		problem_no_memory(problem);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(builtins); i++)
		if (!add(registry, builtins[i], NULL, problem))
			return NULL;
	return TAKE(registry);
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	HASH_CLEAR(hh, registry->by_name);
	for (uint32_t i = 0; i < registry->count; i++)
		free(registry->by_index[i]);
	free(registry->by_index);
	free(registry);
}

static bool load(struct registry *registry, const char *path, struct vix_plugin_hooks *hooks,
		 struct problem *problem)
{
	void *library = loader_open(path, problem);

	if (!library)
		return false;

	const struct vix_plugin *plugin = dlsym(library, "vix_plugin");

	if (!plugin)
		return problem_set(problem, "it has no VIX_PLUGIN line; see vix-plugin(7)");
	if (plugin->abi != VIX_PLUGIN_ABI)
		return problem_set(problem,
				   "it was built for ABI version %u, and this vixd has version %d; "
				   "rebuild it with this vixd's headers",
				   plugin->abi, VIX_PLUGIN_ABI);
	for (size_t i = 0; i < plugin->handler_count; i++)
		if (!add(registry, &plugin->handlers[i], path, problem))
			return false;

	const struct vix_plugin_hooks *own = dlsym(library, "vix_plugin_hooks");

	if (own)
		*hooks = *own;
	return true;
}

bool registry_load(struct registry *registry, const char *path, struct vix_plugin_hooks *hooks,
		   struct problem *problem)
{
	return load(registry, path, hooks, problem) || problem_prefix(problem, "plugin %s", path);
}
