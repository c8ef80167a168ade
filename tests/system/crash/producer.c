#include "tests/system/crash/producer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "tests/system/harness.h"

static struct process *loop;
static int orders = -1, answers = -1;
static int current; /* the job that it is posting, or zero */

static int open_fifo(const char *name)
{
	const int descriptor = mkfifo(name, 0600) == 0 ? open(name, O_RDWR | O_CLOEXEC) : -1;

	ck_assert_int_ge(descriptor, 0);
	return descriptor;
}

void producer_start(void)
{
	orders = open_fifo("orders");
	answers = open_fifo("answers");
	loop = process_start("while read -r -a words && ((${#words[@]})); do "
			     "id=$(vixctl post \"${words[@]}\" </dev/null); echo \"$? $id\"; "
			     "done <orders >answers");
}

void producer_stop(void)
{
	dprintf(orders, "\n");
	ck_assert_int_eq(process_finish(TAKE(loop)).status, 0);
	close_scoped(&orders);
	close_scoped(&answers);
}

bool producer_is_idle(void)
{
	return loop && !current;
}

bool producer_is_busy(void)
{
	return current != 0;
}

void producer_post(int number, const char *words)
{
	current = number;
	dprintf(orders, "%s\n", words);
}

int producer_descriptor(void)
{
	return answers;
}

struct posting producer_take_answer(void)
{
	struct posting posting = {.number = current};
	char line[64] = "", *id;

	ck_assert_int_gt(read(answers, line, sizeof(line) - 1), 0);
	posting.status = (int)strtol(line, &id, 10);
	posting.id = strtoull(id, NULL, 10);
	current = 0;
	return posting;
}
