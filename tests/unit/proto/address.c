#include "proto/address.h"

#include <errno.h>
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

TEST(xdg_moves_the_state_but_never_the_socket)
{
	char state[100];

	enter_home();
	setenv("XDG_STATE_HOME", "relative", 1);
	expect_under_home(address_state_directory(&problem), "/.local/state/vixd");
	snprintf(state, sizeof(state), "%s/not/yet", home);
	setenv("XDG_STATE_HOME", state, 1);
	expect_under_home(address_state_directory(&problem), "/not/yet/vixd");
	expect_under_home(address_user_socket(&problem), "/.local/state/vixd/socket");
	rmdir(home);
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
