#include "daemon/state_directory.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/path.h"
#include "log/log.h"

static bool make_private(const char *path, struct problem *problem)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return problem_system(problem, "cannot use the state directory %s", path);
	if (!S_ISDIR(status.st_mode))
		return problem_set(problem, "%s is not a directory", path);
	if (status.st_uid != geteuid())
		return problem_set(problem, "the state directory %s belongs to another user", path);
	if (status.st_mode & S_ISVTX)
		return problem_set(problem, "%s is shared by all users, and state is private",
				   path);
	if (!(status.st_mode & (S_IRWXG | S_IRWXO)))
		return true;
	if (chmod(path, status.st_mode & S_IRWXU) < 0)
		return problem_system(problem, "cannot close %s to other users", path);
	log_info("closed the state directory %s to other users", path);
	return true;
}

bool state_directory_claim(const char *path, struct lock *lock, struct problem *problem)
{
	if (path_make_directories(path, S_IRWXU, problem) && make_private(path, problem) &&
	    lock_take(lock, path, "/lock", problem))
		return true;
	if (problem->number == EAGAIN)
		return problem_advise(problem,
				      "stop it with 'vixctl shutdown', or give this one its "
				      "own --state-dir and --socket");
	return problem_advise(problem, "mend that, or choose another --state-dir");
}
