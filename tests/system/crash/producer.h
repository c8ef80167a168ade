/* A loop of the shell that runs `vixctl post` once for each job that it is given, and never twice.
 */
#ifndef TESTS_SYSTEM_CRASH_PRODUCER_H
#define TESTS_SYSTEM_CRASH_PRODUCER_H

#include <stdbool.h>
#include <stdint.h>

struct posting {
	int number; /* in the ledger */
	int status; /* of vixctl */
	uint64_t id;
};

void producer_start(void);
void producer_stop(void);

/* Whether it has been started, and has answered for its last job. */
bool producer_is_idle(void);
bool producer_is_busy(void);

/* Returns at once. The words follow `vixctl post`, and hold no blank or quote. */
void producer_post(int number, const char *words);

/* Readable when an answer has come. -1 unless it has been started. */
int producer_descriptor(void);
struct posting producer_take_answer(void);

#endif
