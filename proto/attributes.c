/*
 * The message is kept with every queued command, so it lists only the limits that are unusual.
 * "Usual" is fixed by the protocol and is not the daemon's own value, which a restart may change.
 */
#include "proto/attributes.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

_Static_assert(sizeof(rlim_t) == sizeof(int64_t), "RLIM_INFINITY must travel as -1");

static rlim_t usual_limit(int resource)
{
	switch (resource) {
	case RLIMIT_CORE:
	case RLIMIT_NICE:
	case RLIMIT_RTPRIO:
		return 0;
	case RLIMIT_NOFILE:
		return 1024;
	case RLIMIT_MSGQUEUE:
		return 819200;
	case RLIMIT_STACK:
	case RLIMIT_MEMLOCK:
		return 8 << 20;
	default:
		return RLIM_INFINITY;
	}
}

/* A kernel without a block layer has no I/O priorities, which is the same as none being set. */
bool scheduling_read(struct scheduling *scheduling)
{
	long io_priority = syscall(SYS_ioprio_get, IO_PRIORITY_OF_THREAD, 0);

	scheduling->io_priority = (int)MAX(io_priority, 0);
	errno = 0;
	scheduling->niceness = getpriority(PRIO_PROCESS, 0);
	return errno == 0 && sched_getaffinity(0, sizeof(scheduling->cpus), scheduling->cpus) == 0;
}

bool attributes_read(struct attributes *attributes)
{
	for (unsigned resource = 0; resource < LIMIT_COUNT; resource++) {
		struct rlimit limit;

		if (getrlimit(resource, &limit) < 0)
			return false;
		attributes->soft_limits[resource] = limit.rlim_cur;
	}
	return scheduling_read(&attributes->scheduling);
}

static void encode_limits(Vix__Attributes *message, const rlim_t *soft_limits)
{
	for (int resource = 0; resource < LIMIT_COUNT; resource++)
		if (soft_limits[resource] != usual_limit(resource)) {
			message->limits[message->n_limits++] = resource;
			message->limits[message->n_limits++] = (int64_t)soft_limits[resource];
		}
}

static void encode_cpus(Vix__Attributes *message, const cpu_set_t *cpus, size_t count)
{
	for (uint32_t cpu = 0; count > 0; cpu++) {
		if (!CPU_ISSET_S(cpu, CPU_ALLOC_SIZE(MAX_CPUS), cpus))
			continue;
		if (message->n_cpus == 0 || message->cpus[message->n_cpus - 1] + 1 != cpu) {
			message->cpus[message->n_cpus] = cpu;
			message->n_cpus += 2;
		}
		message->cpus[message->n_cpus - 1] = cpu;
		count--;
	}
}

Vix__Attributes *attributes_encode(const struct attributes *attributes, struct arena *arena)
{
	const struct scheduling *scheduling = &attributes->scheduling;
	const size_t cpu_count = (size_t)CPU_COUNT_S(sizeof(scheduling->cpus), scheduling->cpus);
	Vix__Attributes *message = arena_message(arena, &vix__attributes__descriptor);

	if (!message ||
	    !(message->limits = arena_zeroed(arena, LIMIT_COUNT, 2 * sizeof(int64_t))) ||
	    !(message->cpus = arena_zeroed(arena, cpu_count, 2 * sizeof(uint32_t))))
		return NULL;
	encode_limits(message, attributes->soft_limits);
	encode_cpus(message, scheduling->cpus, cpu_count);
	message->niceness = scheduling->niceness;
	message->io_priority = (uint32_t)scheduling->io_priority;
	return message;
}

static bool decode_limits(rlim_t *soft_limits, const Vix__Attributes *message)
{
	int64_t previous = -1;

	for (int resource = 0; resource < LIMIT_COUNT; resource++)
		soft_limits[resource] = usual_limit(resource);
	for (size_t i = 0; i + 1 < message->n_limits; i += 2) {
		const int64_t resource = message->limits[i];

		if (resource <= previous || resource >= LIMIT_COUNT)
			return false;
		soft_limits[resource] = (rlim_t)message->limits[i + 1];
		previous = resource;
	}
	return message->n_limits % 2 == 0;
}

static bool decode_cpus(cpu_set_t *cpus, const Vix__Attributes *message)
{
	uint32_t next = 0;

	CPU_ZERO_S(CPU_ALLOC_SIZE(MAX_CPUS), cpus);
	for (size_t i = 0; i + 1 < message->n_cpus; i += 2) {
		const uint32_t first = message->cpus[i], last = message->cpus[i + 1];

		if (first < next || last < first || last >= MAX_CPUS)
			return false;
		for (next = first; next <= last; next++)
			CPU_SET_S(next, CPU_ALLOC_SIZE(MAX_CPUS), cpus);
	}
	return message->n_cpus % 2 == 0;
}

bool attributes_decode(struct attributes *attributes, const Vix__Attributes *message,
		       struct problem *problem)
{
	if (!decode_limits(attributes->soft_limits, message))
		return problem_set(problem, "the limits must be pairs, by rising resource below %d",
				   LIMIT_COUNT);
	if (!decode_cpus(attributes->scheduling.cpus, message))
		return problem_set(problem, "the CPUs must be rising ranges below %d", MAX_CPUS);
	if (message->niceness < PRIO_MIN || message->niceness >= PRIO_MAX)
		return problem_set(problem, "the niceness must be from -20 to 19");
	if (message->io_priority > UINT16_MAX)
		return problem_set(problem,
				   "the I/O priority must be one that ioprio_get(2) gives");
	attributes->scheduling.niceness = message->niceness;
	attributes->scheduling.io_priority = (int)message->io_priority;
	return true;
}
