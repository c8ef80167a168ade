/*
 * dlopen maps a file, so writing to that file changes the running code, and truncating it drops
 * even the pages that were relocated. A plugin is therefore loaded from a copy in memory.
 */
#include "handlers/loader.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/cleanup.h"

/* Returns a descriptor, or -1 with errno set. */
static int copy_to_memory(const char *path, off_t *size)
{
	CLEANUP(close_scoped) int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	CLEANUP(close_scoped) int copy = -1;
	char name[64];
	struct stat status;

	snprintf(name, sizeof(name), "%s", basename(path));
	if (file < 0 || fstat(file, &status) < 0 || (copy = memfd_create(name, MFD_CLOEXEC)) < 0)
		return -1;
	*size = 0;
	for (ssize_t sent = 1; sent > 0 && *size < status.st_size;)
		if ((sent = sendfile(copy, file, size, (size_t)(status.st_size - *size))) < 0)
			return -1;
	return take_descriptor(&copy);
}

/* dlopen would read past the end, and die of SIGBUS. Linkers put the section table last. */
static bool is_cut_short(int copy, off_t size)
{
	ElfW(Ehdr) header;

	return pread(copy, &header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > (uint64_t)size;
}

/* $ORIGIN is the directory that a library was loaded from, and a copy has none. */
static bool needs_its_directory(int copy, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, copy, 0);

	if (bytes == MAP_FAILED)
		return true;

	const bool needs = memmem(bytes, size, "$ORIGIN", strlen("$ORIGIN")) ||
			   memmem(bytes, size, "${ORIGIN}", strlen("${ORIGIN}"));

	munmap(bytes, size);
	return needs;
}

static void *open_library(const char *path, struct problem *problem)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (library)
		return library;

	const char *error = dlerror();

	if (strncmp(error, path, strlen(path)) == 0)
		error += strlen(path) + strspn(error + strlen(path), ": ");
	problem_set(problem, "%s; build it as vix-plugin(7) says", error);
	return NULL;
}

/* A debugger opens this name too, and would take /proc/self for its own. */
static void *open_copy(int copy, struct problem *problem)
{
	char process[16] = "", name[64];

	if (readlink("/proc/self", process, sizeof(process) - 1) < 0) {
		problem_system(problem, "cannot read /proc/self");
		return NULL;
	}
	snprintf(name, sizeof(name), "/proc/%s/fd/%d", process, copy);
	return open_library(name, problem);
}

void *loader_open(const char *path, struct problem *problem)
{
	off_t size;
	CLEANUP(close_scoped) int copy = copy_to_memory(path, &size);

	if (copy < 0) {
		problem_system(problem, "cannot read it");
		problem_advise(problem, "correct or remove the key 'plugin'");
		return NULL;
	}
	if (is_cut_short(copy, size)) {
		problem_set(problem, "the file is cut short; install it again");
		return NULL;
	}
	if (needs_its_directory(copy, (size_t)size))
		return open_library(path, problem);

	/* It stays open: dlopen would take another library under the same name for this one. */
	return open_copy(take_descriptor(&copy), problem);
}

/* The init hook */

struct vix_startup {
	struct vix_context *context;
	char refusal[512];
};

struct vix_context *vix_startup_context(const struct vix_startup *startup)
{
	return startup->context;
}

enum vix_error vix_startup_fail(struct vix_startup *startup, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(startup->refusal, sizeof(startup->refusal), format, arguments);
	va_end(arguments);
	return VIX_ERROR_FAILED;
}

bool loader_run_init(const struct vix_plugin_hooks *hooks, struct vix_context *context,
		     struct problem *problem)
{
	struct vix_startup startup = {.context = context};
	const enum vix_error error = hooks->init ? hooks->init(&startup) : VIX_OK;

	if (startup.refusal[0])
		return problem_set(problem, "%s", startup.refusal);
	return !error || problem_set(problem, "%s", vix_error_text(error));
}
