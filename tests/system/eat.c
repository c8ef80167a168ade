/*
 * eat MIB SHARERS COMMAND...: fills so much memory, forks so many children that only share it,
 * and has each run the command, with $EAT_INPUT as its input if that is set. It exits when they
 * all have.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 4)
		return EXIT_FAILURE;

	const size_t size = strtoul(argv[1], NULL, 10) << 20;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *input = getenv("EAT_INPUT");
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (memory == MAP_FAILED)
		return EXIT_FAILURE;
	memset(memory, 1, size);
	for (long sharers = strtol(argv[2], NULL, 10); sharers > 0 && fork() > 0; sharers--)
		continue;
	posix_spawn_file_actions_init(&actions);
	if (input)
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input, O_RDONLY, 0);
	if (posix_spawnp(&child, argv[3], &actions, NULL, &argv[3], environ) != 0)
		return EXIT_FAILURE;
	posix_spawn_file_actions_destroy(&actions);
	while (wait(NULL) > 0)
		continue;
	return EXIT_SUCCESS;
}
