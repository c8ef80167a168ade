/*
 * A crew is the processes of one worker. It starts them, replaces those that end, backs off while
 * they cannot start, and renews them after a reload.
 *
 * It has `processes` places. An admitted attempt holds one, and with it an idle member. So there
 * may be more members than places, during a renewal for one, but never more jobs at work. An
 * adopted attempt holds only a place, since its process serves no later daemon.
 */
#ifndef JOBS_RUN_CREW_H
#define JOBS_RUN_CREW_H

#include "jobs/model/handlers.h"
#include "jobs/model/obstacle.h"
#include "jobs/run/recipe.h"
#include "keeper/tail.h"

struct credit;
struct receipt;

/*
 *	STARTING --> IDLE <--> TAKEN --> FULL --> IDLE		and from any of these, LEAVING
 */
enum member_state {
	MEMBER_STARTING,
	MEMBER_IDLE,
	MEMBER_TAKEN,
	MEMBER_FULL, /* it is idle, but the outcomes that it holds must reach the store first */
	MEMBER_LEAVING,
	MEMBER_STATE_COUNT,
};

/* It lasts until its keeper says that it has gone. */
struct member {
	TAILQ_ENTRY(member) link;
	struct crew *crew;
	struct keeper *keeper;
	struct receipt *receipt; /* while it is taken */
	struct grant *grant;	 /* withheld for it, or NULL */
	enum member_state state;
	uint64_t id; /* by which its clients are known */
	pid_t pid;
	int64_t ready_at; /* monotonic, as is the next; zero until it is */
	int64_t idle_since;
	bool follows_failure; /* when it was started, the last had ended without a job */
	bool has_worked;
	bool declined;	/* it was handed a job, and never read it */
	bool stale;	/* the renewal has yet to replace it */
	bool spent;	/* it leaves when it is given back */
	bool dismissed; /* by the crew, so its end is no failure */
};

/* It lasts as long as the scheduler, though its section may go and come back. */
struct crew {
	struct runs *runs;
	struct handler *handler;
	SLIST_ENTRY(crew) link;
	struct recipe *recipe;
	struct recipe *proposed; /* during a reload */

	TAILQ_HEAD(member_list, member) members[MEMBER_STATE_COUNT]; /* the longest so first */
	size_t counts[MEMBER_STATE_COUNT];
	size_t places_taken; /* run/receipt.c keeps these two */
	size_t places_lent;  /* of those, by jobs that wait for others */

	struct grant *reserved; /* for the next member, while jobs still have it */
	struct vix_timer reservation_timer;

	struct vix_deferred tending;
	struct vix_timer backoff;
	struct vix_timer idle_timer;
	bool backing_off;
	bool idle_timer_running;
	unsigned failures; /* backoffs since a member last did a job */
	int64_t failed_at;
	char trouble[1024]; /* why the last did not start, until one has */

	bool renewing;
	struct recipe *fallback; /* the last recipe, until a member has started with the new */
	uint64_t failed_reload;	 /* the number of the last whose renewal failed, and why */
	char renewal_error[1024];

	uint64_t restarts;
	uint64_t jobs;
	struct tail printed; /* by all members, outside their jobs */
};

/* NULL unless the job's handler is a worker. */
static inline struct crew *job_crew(const struct model *model, const struct job *job)
{
	return job->handler < HANDLER_MISSING ? model->handlers->entries[job->handler].crew : NULL;
}

/* It has no recipe yet, and starts nothing. NULL if there is no memory. */
struct crew *crew_new(struct runs *runs, struct handler *handler);

/* After the keepers have been freed, and every receipt. */
void crew_free(struct crew *crew);

/* Takes a recipe, and with `renew` replaces the members by ones that follow it. */
void crew_set_recipe(struct crew *crew, struct recipe *recipe, bool renew);

/* Replaces the members one at a time, the new before the old. */
void crew_renew(struct crew *crew);

/* Its section has gone: each member leaves, after its job. */
void crew_disband(struct crew *crew);

/*
 * For admission. A job that a running job waits for may use a place that is lent. A `submit` job
 * is let in just after a start has failed, or if the section has gone, to fail with the cause.
 */
enum obstacle crew_check(const struct crew *crew, bool durable, bool awaited);

/* Starts members for so many jobs that crew_check has held up. */
void crew_ask(struct crew *crew, size_t job_count, bool durable, const struct credit *credit);

/* What the member holds that crew_take would give, or NULL. */
const struct grant *crew_next_grant(const struct crew *crew);

/* The member that was idle last, or NULL. It clears `receipt->member` if it goes. */
struct member *crew_take(struct crew *crew, struct receipt *receipt);

/* A receipt has given back its place, and its member unless that is NULL. */
void crew_give_back(struct crew *crew, struct member *member);

/* An outcome has been released. */
void crew_note_release(struct crew *crew);

#endif
