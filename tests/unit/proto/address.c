#include "proto/address.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "tests/runner.h"

static char home[] = "/tmp/vixd-address-XXXXXX";
static struct problem problem;

static void enter_home(void)
{
	ck_assert(mkdtemp(home) && chdir(home) == 0 && setenv("HOME", home, 1) == 0);
}

static void expect_under_home(char *path, const char *rest)
{
	ck_assert_msg(strncmp(path, home, strlen(home)) == 0, "%s is not in the home", path);
	ck_assert_str_eq(path + strlen(home), rest);
	free(path);
}

TEST(xdg_never_moves_the_socket)
{
	enter_home();
	setenv("XDG_STATE_HOME", home, 1);
	expect_under_home(address_user_socket(&problem), "/.local/state/vixd/socket");
	rmdir(home);
}

static const char *unless_root(void)
{
	return geteuid() == 0 ? NULL : "only root can act as two users";
}

TEST(a_directory_is_usable_unless_another_user_keeps_it_to_themselves, .skip = unless_root)
{
	const struct {
		uid_t owner;
		gid_t group;
		mode_t mode;
		bool is_usable;
	} parents[] = {
		{4242, 0, 0700, true},	{0, 0, 01777, true},	  {0, 0, 0755, true},
		{4343, 0, 01777, true}, {4343, 4242, 0770, true}, {4343, 4343, 0775, false},
		{0, 0, 0700, false},
	};
	char path[100];

	enter_home();
	snprintf(path, sizeof(path), "%s/not/yet", home);
	ck_assert(setgroups(0, NULL) == 0 && setegid(4242) == 0);
	for (size_t i = 0; i < ARRAY_LENGTH(parents); i++) {
		ck_assert(chown(home, parents[i].owner, parents[i].group) == 0);
		ck_assert(chmod(home, parents[i].mode) == 0 && seteuid(4242) == 0);
		ck_assert_msg(address_is_usable(path) == parents[i].is_usable, "row %zu", i);
		ck_assert(seteuid(0) == 0);
	}
	ck_assert(setegid(0) == 0 && rmdir(home) == 0);
}

TEST(a_home_of_another_user_counts_as_none)
{
	enter_home();
	if (geteuid() == 0)
		ck_assert(chown(home, 4242, 4242) == 0);
	else
		setenv("HOME", "/", 1);

	CLEANUP(free_scoped) char *with_foreign = address_user_socket(&problem);

	unsetenv("HOME");

	CLEANUP(free_scoped) char *with_none = address_user_socket(&problem);

	ck_assert_pstr_eq(with_foreign, with_none);
	rmdir(home);
}

TEST(an_empty_socket_variable_is_not_set)
{
	setenv("VIX_SOCKET", "", 1);
	ck_assert_ptr_null(address_from_environment());
	setenv("VIX_SOCKET", "/a", 1);
	ck_assert_pstr_eq(address_from_environment(), "/a");
}

TEST(a_socket_works_at_a_path_too_long_for_an_address)
{
	CLEANUP(close_scoped) int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	CLEANUP(close_scoped) int client = socket(AF_UNIX, SOCK_STREAM, 0);
	char directory[300], path[400];

	enter_home();
	snprintf(directory, sizeof(directory), "%s/%0200d", home, 0);
	snprintf(path, sizeof(path), "%s/socket", directory);
	ck_assert(mkdir(directory, 0700) == 0);
	ck_assert(!address_connect(client, path, &problem) && problem.number == ENOENT);
	ck_assert(address_bind(listener, path, &problem) && listen(listener, 1) == 0);
	ck_assert(address_connect(client, path, &problem));
	ck_assert(unlink(path) == 0 && rmdir(directory) == 0 && rmdir(home) == 0);
}

TEST(a_name_that_cannot_fit_is_refused_and_not_cut_short)
{
	CLEANUP(close_scoped) int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	char path[300];

	enter_home();
	snprintf(path, sizeof(path), "%s/%0120d", home, 0);
	ck_assert(!address_bind(listener, path, &problem));
	ck_assert_int_eq(problem.number, ENAMETOOLONG);
	ck_assert(!address_bind(listener, "", &problem));
	ck_assert(rmdir(home) == 0);
}
