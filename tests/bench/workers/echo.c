/* vixd's worker: returns each payload. */
#include <stdio.h>
#include <stdlib.h>

#include "proto/limits.h"

int main(void)
{
	static char payload[MAX_PAYLOAD_SIZE];
	FILE *jobs = fdopen(3, "r");
	FILE *answers = fdopen(3, "w");
	char line[128];

	fputs("ready\n", answers);
	while (fflush(answers) == 0 && fgets(line, sizeof(line), jobs)) {
		const size_t size =
			fread(payload, 1, strtoul(line + sizeof("job"), NULL, 10), jobs);

		fprintf(answers, "ok %zu\n", size);
		fwrite(payload, 1, size, answers);
	}
	return EXIT_SUCCESS;
}
