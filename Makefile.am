ACLOCAL_AMFLAGS = -I .build-aux/m4

AM_CPPFLAGS = \
	-D_GNU_SOURCE \
	-I$(top_builddir) \
	-I$(top_builddir)/src \
	-I$(top_srcdir) \
	-I$(top_srcdir)/src \
	-I$(top_srcdir)/src/base/include \
	-I$(top_srcdir)/src/pool/include \
	-I$(top_srcdir)/src/async/include \
	-I$(top_srcdir)/src/handlers/include \
	-I$(top_srcdir)/client/include \
	-DRUNSTATEDIR='"$(runstatedir)"' \
	-DSYSCONFDIR='"$(sysconfdir)"' \
	$(EVENT_CFLAGS) $(PROTOBUF_CFLAGS) $(SQLITE_CFLAGS) \
	$(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS) $(SYSTEMD_CFLAGS)
COMMON_CFLAGS = -std=gnu11 -pthread $(INSTRUMENT_FLAGS)
AM_CFLAGS = $(COMMON_CFLAGS) -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes $(WERROR_CFLAGS) $(SPEED_FLAGS)
AM_LDFLAGS = -pthread $(INSTRUMENT_FLAGS)

vixincludedir = $(includedir)/vix

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
vixinclude_HEADERS =
pkgconfig_DATA =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = bootstrap src/README
TESTS =

# For the pkg-config files: a program finds our libraries wherever they were installed.
RPATH_FLAG = -Wl,-rpath,$${libdir}
RPATH = $(if $(filter /lib% /usr/lib%,$(libdir)),,$(RPATH_FLAG))

# Fills in a template: $(SUBSTITUTE) <file.in >file
SUBSTITUTE = $(SED) \
	-e 's|@prefix[@]|$(prefix)|g' \
	-e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@libdir[@]|$(libdir)|g' \
	-e 's|@rpath[@]|$(RPATH)|g' \
	-e 's|@includedir[@]|$(includedir)|g' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|g' \
	-e 's|@runstatedir[@]|$(runstatedir)|g' \
	-e 's|@VERSION[@]|$(VERSION)|g'

noinst_LTLIBRARIES += libbase.la
vixinclude_HEADERS += src/base/include/vix/error.h
libbase_la_SOURCES = \
	src/base/bashisms.c \
	src/base/bashisms.h \
	src/base/cache.h \
	src/base/cleanup.h \
	src/base/clock.h \
	src/base/cores.h \
	src/base/error.c \
	src/base/io.c \
	src/base/io.h \
	src/base/late.h \
	src/base/macros.h \
	src/base/poison.h \
	src/base/problem.c \
	src/base/problem.h \
	src/base/shell_scanner.c \
	src/base/shell_scanner.h \
	src/base/spares.h \
	src/base/spelling.c \
	src/base/spelling.h \
	src/base/spin.h \
	src/base/text.c \
	src/base/text.h \
	src/base/thread.h \
	src/base/units.c \
	src/base/units.h \
	src/base/zone_name.c \
	src/base/zone_name.h

# It takes only GLib's headers, and loads the library when it needs that.
noinst_LTLIBRARIES += libcalendar.la
libcalendar_la_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
libcalendar_la_SOURCES = \
	src/base/calendar.c \
	src/base/calendar.h \
	src/base/cron.c \
	src/base/cron.h \
	src/base/zone.c \
	src/base/zone.h

# Each test program prints TAP through tests/runner.c.
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/.build-aux/tap-driver.sh
TEST_CFLAGS = $(COMMON_CFLAGS) -fno-lto -Wall $(CHECK_CFLAGS) \
	-DCOMPILER='"$(CC) $(INSTRUMENT_FLAGS)"' \
	-DMODULE_PYTHON='"$(PYTHON)"' $(PYTHON_CPPFLAGS) \
	-DBUILD_DIRECTORY='"$(abs_top_builddir)"' -DSOURCE_DIRECTORY='"$(abs_top_srcdir)"'
check_LTLIBRARIES += librunner.la
librunner_la_SOURCES = tests/runner.c tests/runner.h
librunner_la_CFLAGS = $(TEST_CFLAGS)
librunner_la_LIBADD = $(CHECK_LIBS)

# By hand, as root and in a git checkout. `make -k` goes on after a system that fails.
SYSTEM_CHECKS = check-on-debian13 check-on-unstable check-on-i386 check-on-arm64
.PHONY: check-systems $(SYSTEM_CHECKS)
check-systems: $(SYSTEM_CHECKS)
$(SYSTEM_CHECKS): check-on-%:
	$(top_srcdir)/.ci/on-system $*

include src/log/log.am
include tests/unit/base/base.am
include src/pool/pool.am
include src/async/async.am
include proto/proto.am
include src/output/output.am
include src/store/store.am
include src/keeper/keeper.am
include src/handlers/handlers.am
include src/jobs/jobs.am
include src/rpc/rpc.am
include src/daemon/daemon.am
include client/client.am
include client/vixctl/vixctl.am
include client/python/python.am
include systemd/systemd.am
include tests/system/faults/faults.am
include tests/system/system.am
include tests/system/guest/guest.am
include tests/system/slurm/slurm.am
include tests/system/crash/crash.am
include tests/system/workers/workers.am
include tests/system/plugins/plugins.am
include tests/system/limits/limits.am
include tests/system/installed/installed.am
include tests/system/upgrade/upgrade.am
include tests/fuzz/fuzz.am
include tests/bench/bench.am
