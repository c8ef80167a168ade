/*
 * What the three parts of the daemon's side share: keepers.c has the set of keepers and the public
 * functions, keeper.c follows one keeper through its life, and adoption.c finds out which of an
 * earlier daemon's attempts is where.
 */
#ifndef KEEPER_DAEMON_INTERNAL_H
#define KEEPER_DAEMON_INTERNAL_H

#include <sys/queue.h>

#include "keeper/daemon/channel.h"
#include "keeper/daemon/keepers.h"
#include "keeper/record.h"

#define REBOOT_CAUSE "the machine restarted while the command ran"

struct assignment {
	LIST_ENTRY(assignment) in_list;
	struct keepers *keepers;
	struct keeper *keeper; /* NULL while no keeper is known to have the attempt */
	uint64_t id;
	uint32_t attempt;
	void *owner;
	int64_t kill_grace;

	/* Wishes are kept, to be sent on each new connection. */
	Vix__State end_state;
	bool force;
	bool watching;

	bool may_lack_record; /* so the lack of one does not prove that it never ran */
	bool doubtful;	      /* it was called interrupted for want of any proof */
	bool reported;
};

enum keeper_state {
	KEEPER_CONNECTING,
	KEEPER_CONNECTED,
	KEEPER_DEAD,	 /* but not yet reaped, or its record not yet read */
	KEEPER_SWEEPING, /* its job's orphans are being killed */
	KEEPER_BURIED,	 /* only its files remain, until the attempt is released */
};

/* A keeper process, as the daemon sees it. */
struct keeper {
	LIST_ENTRY(keeper) in_all;
	TAILQ_ENTRY(keeper) in_idle;
	struct keepers *keepers;
	struct process_name name;
	enum keeper_state state;
	struct channel *channel;
	struct assignment *assignment;

	bool child;  /* of this daemon, and not yet reaped */
	bool fresh;  /* its first hello is to come, which tells its own daemon nothing */
	bool silent; /* an earlier daemon's, that has not said what it holds */
	bool spent;
	int64_t idle_since; /* zero unless it is in the idle list */

	struct vix_timer timer;
	int64_t give_up_at; /* on an answer that is overdue, or on the orphans */

	struct arena arena;
	Keeper__Record *record; /* in the arena, once the keeper is dead */
};

struct adoption {
	LIST_HEAD(, assignment) unclaimed;
	size_t silent_count;
	size_t doubtful_count;
	bool offered;	   /* every start on record has been */
	bool same_boot;	   /* as that of every start on record */
	bool damaged;	   /* some record could not be read */
	bool boot_written; /* the file names this boot */
	struct vix_deferred settle;
};

struct keepers {
	struct vix_context *context;
	struct keeper_events events;
	char *state_directory;
	char *socket_path;
	int directory;
	struct boot_id boot;

	LIST_HEAD(, keeper) keepers;
	TAILQ_HEAD(keeper_queue, keeper) idle; /* the longest idle first */
	LIST_HEAD(, assignment) assignments;   /* all but the unclaimed */
	struct vix_timer idle_timer;
	bool idle_timer_running;
	struct adoption adoption;
};

/* An event is the last thing that its caller does, since the owner may release or free in it. */
void assignment_report_ended(struct assignment *assignment, const Vix__Attempt *attempt);
void assignment_report_unstarted(struct assignment *assignment, const char *cause);

/* For an attempt whose keeper left no result. */
void assignment_report_lost(struct assignment *assignment, int64_t started_at, const char *cause,
			    bool unconfirmed);

/* An earlier daemon's keeper. Nothing happens to it before keeper_contact. */
struct keeper *keeper_new(struct keepers *keepers, struct process_name name);
void keeper_contact(struct keeper *keeper);

struct keeper *keeper_spawn(struct keepers *keepers, struct problem *problem);

/* Leaves the process and its files as they are. */
void keeper_free(struct keeper *keeper);

/* The keeper is woken if it has not answered after `due`, and killed long after `due + grace`. */
void keeper_expect(struct keeper *keeper, int64_t due, int64_t grace);

void keeper_send_end(struct keeper *keeper);
void keeper_send_watch(struct keeper *keeper);

/* Parts it from its hold. Returns whether it can take another order; if not, it sees itself out. */
bool keeper_unassign(struct keeper *keeper);
void keeper_dismiss(struct keeper *keeper);

void keeper_leave_idle(struct keeper *keeper);

bool adoption_begin(struct keepers *keepers, struct problem *problem);

/*
 * A silent keeper has said what it holds, in person or by its record. This finds it its hold, if
 * any.
 */
void adoption_claim(struct keeper *keeper, uint64_t id, uint32_t attempt);
void adoption_note_damage(struct keepers *keepers);

/* Has the attempts that no keeper claimed decided, as soon as that is possible. */
void adoption_settle_soon(struct keepers *keepers);

#endif
