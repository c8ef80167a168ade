AC_PREREQ([2.69])
AC_INIT([vixd], [0.2.0])
AC_CONFIG_SRCDIR([src/base/problem.c])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIRS([.build-aux/m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_PROG_SED
AM_PROG_AR
AC_SYS_LARGEFILE
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl VIX_MISSING(what, Debian package)
AC_DEFUN([VIX_MISSING], [AC_MSG_ERROR([$1 is needed: install or upgrade the package $2])])
dnl VIX_NEED(variable prefix, pkg-config module, Debian package)
AC_DEFUN([VIX_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [VIX_MISSING([$2], [$3])])])

dnl The youngest of the C library's functions and of the kernel's features that vixd uses.
AC_CHECK_FUNC([posix_spawn_file_actions_addclosefrom_np], [],
  [VIX_MISSING([glibc >= 2.34], [libc6-dev])])
AC_CHECK_DECL([MADV_WIPEONFORK], [], [VIX_MISSING([Linux >= 4.14], [linux-libc-dev])],
  [#include <linux/mman.h>])

VIX_NEED([EVENT], [libevent_core >= 2.1 libevent_extra], [libevent-dev])
VIX_NEED([PROTOBUF], [libprotobuf-c >= 1.3], [libprotobuf-c-dev])
VIX_NEED([SQLITE], [sqlite3 >= 3.34], [libsqlite3-dev])
VIX_NEED([JANSSON], [jansson], [libjansson-dev])
VIX_NEED([SMARTCOLS], [smartcols], [libsmartcols-dev])
VIX_NEED([GLIB], [glib-2.0 >= 2.68], [libglib2.0-dev])
VIX_NEED([CHECK], [check >= 0.15], [check])
AC_CHECK_HEADER([uthash.h], [], [VIX_MISSING([uthash.h], [uthash-dev])])

dnl Some systems have only protoc with the plugin protoc-gen-c, and some only protoc-c.
AC_CACHE_CHECK([for a protoc that writes C], [ac_cv_path_PROTOC_C], [
  echo 'syntax = "proto3";' >conftest.proto
  AC_PATH_PROGS_FEATURE_CHECK([PROTOC_C], [protoc protoc-c],
    [AS_IF(["$ac_path_PROTOC_C" --c_out=. conftest.proto >&AS_MESSAGE_LOG_FD 2>&1],
      [ac_cv_path_PROTOC_C=$ac_path_PROTOC_C ac_path_PROTOC_C_found=:])],
    [VIX_MISSING([protoc-c or protoc-gen-c], [protobuf-c-compiler])])
  rm -f conftest.proto conftest.pb-c.*])
AC_SUBST([PROTOC_C], [$ac_cv_path_PROTOC_C])

AC_ARG_WITH([systemd],
  [AS_HELP_STRING([--without-systemd], [build without readiness, watchdog and socket activation])],
  [], [with_systemd=yes])
AS_IF([test "$with_systemd" != no],
  [VIX_NEED([SYSTEMD], [libsystemd], [libsystemd-dev, or configure --without-systemd])])
AM_CONDITIONAL([WITH_SYSTEMD], [test "$with_systemd" != no])

dnl The Python that looks under the prefix is its own, or else the system's.
AC_ARG_WITH([python],
  [AS_HELP_STRING([--without-python], [leave out the Python module; by default built if it can be])],
  [], [with_python=check])
AC_ARG_VAR([PYTHON], [the interpreter that the module is installed for])
AC_ARG_VAR([pythondir], [where the module is installed])
AC_PATH_PROG([PYTHON], [python3], [false], [$prefix/bin:/usr/bin:$PATH])
AC_MSG_CHECKING([for usable headers of Python >= 3.9])
python_include=$("$PYTHON" -c 'import sys, sysconfig
if sys.version_info >= (3, 9): print(sysconfig.get_path("include"))' 2>&AS_MESSAGE_LOG_FD)
dnl Headers that are there may not compile: in a cross build, they are the build machine's.
python_usable=no
AS_IF([test "$with_python" != no && test -f "$python_include/Python.h"], [
  given_flags=$CPPFLAGS
  CPPFLAGS="-isystem $python_include $CPPFLAGS"
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <Python.h>]])], [python_usable=yes])
  CPPFLAGS=$given_flags])
AS_IF([test "$python_usable" = yes], [
  AC_MSG_RESULT([$python_include])
  PYTHON_CPPFLAGS="-isystem $python_include"
  AS_IF([test "$prefix" = NONE], [python_prefix=$ac_default_prefix], [python_prefix=$prefix])
  test -n "$pythondir" || pythondir='${exec_prefix}'/$("$PYTHON" -c 'import os, site, sys
places = @<:@os.path.relpath(path, sys.argv@<:@1@:>@) for path in site.getsitepackages()@:>@
usual = "lib/python%d.%d/site-packages" % sys.version_info@<:@:2@:>@
print(next((place for place in places if place.startswith("lib")), usual))' "$python_prefix")], [
  AC_MSG_RESULT([no])
  AS_IF([test "$with_python" = yes],
    [VIX_MISSING([Python >= 3.9 with headers that compile for $host], [python3-dev])])
  PYTHON=])
AC_SUBST([PYTHON_CPPFLAGS])
AM_CONDITIONAL([WITH_PYTHON], [test -n "$PYTHON"])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat warnings in the source as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitize],
  [AS_HELP_STRING([--enable-sanitize=LIST], [build with sanitizers: address,undefined or thread])])
AS_IF([test "${enable_sanitize:-no}" != no],
  [INSTRUMENT_FLAGS="-fsanitize=$enable_sanitize -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_ARG_ENABLE([coverage], [AS_HELP_STRING([--enable-coverage], [record line coverage for gcov])])
AS_IF([test "$enable_coverage" = yes],
  [INSTRUMENT_FLAGS="$INSTRUMENT_FLAGS --coverage -fprofile-update=atomic"])
AC_SUBST([INSTRUMENT_FLAGS])

dnl VIX_ADD_FLAGS(variable, flags): adds them if they give a program without a warning.
AC_DEFUN([VIX_ADD_FLAGS], [
  AC_MSG_CHECKING([whether $CC takes $2])
  given_flags=$CFLAGS
  CFLAGS="-Werror $2 $CFLAGS"
  AC_LINK_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
    [AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
  CFLAGS=$given_flags])

dnl A call passes through many small functions in many files, and clears several small structures,
dnl which GCC would do with `rep stos`. Tests link the same objects without link-time optimisation.
AS_IF([test -z "$INSTRUMENT_FLAGS"], [
  VIX_ADD_FLAGS([SPEED_FLAGS], [-flto=auto -ffat-lto-objects])
  VIX_ADD_FLAGS([SPEED_FLAGS], [-fno-semantic-interposition])
  VIX_ADD_FLAGS([SPEED_FLAGS], [-mstringop-strategy=libcall])
  VIX_ADD_FLAGS([INLINE_FLAGS], [--param=max-inline-insns-auto=60])])
AC_SUBST([SPEED_FLAGS])
AC_SUBST([INLINE_FLAGS])

dnl Two shared libraries fewer make a post from a shell a tenth faster. See also base/late.h.
AC_ARG_WITH([archives],
  [AS_HELP_STRING([--without-archives], [link vixctl to the shared protobuf-c and Jansson])])
AS_IF([test "$with_archives" != no], [
  AC_MSG_CHECKING([for static protobuf-c and Jansson])
  VIXCTL_ARCHIVES=-Wl,--whole-archive,-l:libprotobuf-c.a,-l:libjansson.a,--no-whole-archive,--as-needed
  given_flags=$LDFLAGS
  LDFLAGS="$LDFLAGS $VIXCTL_ARCHIVES"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); VIXCTL_ARCHIVES=])
  LDFLAGS=$given_flags])
AC_SUBST([VIXCTL_ARCHIVES])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
