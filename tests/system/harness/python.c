/* The interpreter that the Python module was built for. */
#include <stdlib.h>

#include "tests/system/harness.h"

/* Python is not instrumented, so a sanitizer's library must be loaded ahead of it. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZER "libasan.so"
#elif defined(__SANITIZE_THREAD__)
#define SANITIZER "libtsan.so"
#else
#define SANITIZER ""
#endif

const char *without_python_module(void)
{
	return *MODULE_PYTHON ? NULL : "the Python module was not built";
}

/* ld.so(8) preloads for this process alone, where LD_PRELOAD would reach every job. */
static const char *preloader(void)
{
	return text("ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 PYTHONMALLOC=malloc exec %s "
		    "--preload %s",
		    run("ldd " MODULE_PYTHON " | awk '$1 ~ \"^/\" { print $1 }'"),
		    run(COMPILER " -print-file-name=" SANITIZER));
}

void use_python(const char *directory)
{
	run("mkdir -p ~/.bin");
	file_write(".bin/python3", text("#!/bin/sh\n"
					"export PYTHONPATH='%s' PYTHONDONTWRITEBYTECODE=1\n"
					"%s '" MODULE_PYTHON "' \"$@\"\n",
					directory ? directory : BUILD_DIRECTORY "/python",
					*SANITIZER ? preloader() : "exec"));
	run("chmod +x ~/.bin/python3");
	setenv("PATH", text("%s/.bin:%s", getenv("HOME"), getenv("PATH")), true);
}
