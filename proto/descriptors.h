/* The descriptors that a submitted command is given: the standard three, and then any others. */
#ifndef PROTO_DESCRIPTORS_H
#define PROTO_DESCRIPTORS_H

#include "base/problem.h"
#include "proto/limits.h"
#include "proto/vix.pb-c.h"

/* It owns them. A zeroed set is empty. */
struct descriptor_set {
	size_t count;
	int numbers[STANDARD_DESCRIPTORS + MAX_OTHER_DESCRIPTORS];
};

/* Takes the descriptors, and closes those that it has no room for. False if there were any. */
bool descriptor_set_add(struct descriptor_set *set, const int *descriptors, size_t count);

/* Adds copies, which are closed on exec. Fails with errno, and keeps those that it has made. */
bool descriptor_set_add_copies(struct descriptor_set *set, const int *descriptors, size_t count);

/* Closes the first so many, and moves the rest up. */
void descriptor_set_drop(struct descriptor_set *set, size_t count);
void descriptor_set_close(struct descriptor_set *set);

/* How many must come with the command. */
static inline size_t command_descriptor_count(const Vix__Command *command)
{
	return command->descriptors ? STANDARD_DESCRIPTORS + command->n_other_descriptors : 0;
}

/* Refuses numbers that a command cannot get its other descriptors under. */
bool command_check_descriptors(const Vix__Command *command, struct problem *problem);

#endif
