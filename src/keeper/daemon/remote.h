/*
 * What the three parts of the daemon's side share: keepers.c has the set of keepers and the public
 * functions, remote.c follows one keeper through its life, and adoption.c finds out which of an
 * earlier daemon's attempts is where.
 */
#ifndef KEEPER_DAEMON_REMOTE_H
#define KEEPER_DAEMON_REMOTE_H

#include <sys/queue.h>

#include "keeper/daemon/channel.h"
#include "keeper/daemon/keepers.h"
#include "keeper/slot.h"

#define REBOOT_CAUSE "the machine restarted while the command ran"

struct assignment {
	LIST_ENTRY(assignment) in_list;
	struct keepers *keepers;
	struct remote *remote; /* NULL while no keeper is known to have the attempt */
	uint64_t id;
	uint32_t attempt;
	void *owner;
	int64_t kill_grace;

	/* Wishes are kept, to be sent on each new connection. */
	Vix__State end_state;
	bool force;
	bool watching;

	bool may_lack_slot; /* so the lack of one does not prove that it never ran */
	bool doubtful;	    /* it was called interrupted for want of any proof */
	bool reported;
};

enum remote_state {
	REMOTE_CONNECTING,
	REMOTE_CONNECTED,
	REMOTE_DEAD,	 /* but not yet reaped, or its slot not yet read */
	REMOTE_SWEEPING, /* its job's orphans are being killed */
	REMOTE_BURIED,	 /* only its files remain, until the attempt is released */
};

/* A keeper process, as the daemon sees it. */
struct remote {
	LIST_ENTRY(remote) in_all;
	TAILQ_ENTRY(remote) in_idle;
	struct keepers *keepers;
	struct process_name name;
	enum remote_state state;
	struct channel *channel;
	struct assignment *hold;

	bool child;  /* of this daemon, and not yet reaped */
	bool fresh;  /* its first hello is to come, which tells its own daemon nothing */
	bool silent; /* an earlier daemon's, that has not said what it holds */
	bool spent;
	int64_t idle_since; /* zero unless it is in the idle list */

	struct vix_timer timer;
	int64_t give_up_at; /* on an answer that is overdue, or on the orphans */

	struct arena arena;
	Keeper__Slot *slot; /* in the arena, once the keeper is dead */
};

struct adoption {
	LIST_HEAD(, assignment) unclaimed;
	size_t silent_count;
	size_t doubtful_count;
	bool offered;	   /* every start on record has been */
	bool same_boot;	   /* as that of every start on record */
	bool damaged;	   /* some slot could not be read */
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

	LIST_HEAD(, remote) remotes;
	TAILQ_HEAD(remote_queue, remote) idle; /* the longest idle first */
	LIST_HEAD(, assignment) holds;	       /* all but the unclaimed */
	struct vix_timer idle_timer;
	bool idle_timer_running;
	struct adoption adoption;
};

/* An event is the last thing that its caller does, since the owner may release or free in it. */
void hold_report_ended(struct assignment *hold, const Vix__Attempt *attempt);
void hold_report_unstarted(struct assignment *hold, const char *cause);

/* For an attempt whose keeper left no result. */
void hold_report_lost(struct assignment *hold, int64_t started_at, const char *cause,
		      bool unconfirmed);

/* An earlier daemon's keeper. Nothing happens to it before remote_contact. */
struct remote *remote_new(struct keepers *keepers, struct process_name name);
void remote_contact(struct remote *remote);

struct remote *remote_spawn(struct keepers *keepers, struct problem *problem);

/* Leaves the process and its files as they are. */
void remote_free(struct remote *remote);

/* The keeper is woken if it has not answered after `due`, and killed long after `due + grace`. */
void remote_expect(struct remote *remote, int64_t due, int64_t grace);

void remote_send_end(struct remote *remote);
void remote_send_watch(struct remote *remote);

/* Parts it from its hold. Returns whether it can take another order; if not, it sees itself out. */
bool remote_release(struct remote *remote);
void remote_dismiss(struct remote *remote);

void remote_leave_idle(struct remote *remote);

bool adoption_begin(struct keepers *keepers, struct problem *problem);

/*
 * A silent keeper has said what it holds, in person or by its slot. This finds it its hold, if any.
 */
void adoption_claim(struct remote *remote, uint64_t id, uint32_t attempt);
void adoption_note_damage(struct keepers *keepers);

/* Has the attempts that no keeper claimed decided, as soon as that is possible. */
void adoption_settle_soon(struct keepers *keepers);

#endif
