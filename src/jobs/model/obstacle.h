/* What keeps a job from starting. dispatch/admission.c finds it, and puts it into words. */
#ifndef JOBS_MODEL_OBSTACLE_H
#define JOBS_MODEL_OBSTACLE_H

enum obstacle {
	OBSTACLE_NONE,

	/* The job's own. It is `waiting`, and stands in no lane. */
	OBSTACLE_HOLD,
	OBSTACLE_HANDLER, /* is not loaded, or not configured */
	OBSTACLE_DEPENDENCY,
	OBSTACLE_TIME,
	OBSTACLE_KEY,	 /* another job owns it */
	OBSTACLE_DEMAND, /* it asks for more than there is */

	/* Those of its whole lane. It is `queued`, unless it is periodic and meets a stop. */
	OBSTACLE_PAUSE,
	OBSTACLE_STOP,
	OBSTACLE_STORE, /* its start cannot be recorded */
	OBSTACLE_SHORTAGE,
	OBSTACLE_TRIAL,	 /* a suspect call runs alone, or waits to */
	OBSTACLE_STRAYS, /* what the last daemon left may hold resources */
	OBSTACLE_RESOURCE,
	OBSTACLE_SLOT,
	OBSTACLE_RATE,
	OBSTACLE_WORKER_BUSY,  /* every place of its crew is taken */
	OBSTACLE_WORKER_START, /* a place is free, but no process is ready */
	OBSTACLE_WORKER_DOWN,  /* and the last could not start */
	OBSTACLE_CHANGE,       /* to the lane's first job is on its way to the disk */
	OBSTACLE_INPUT,	       /* is still on disk */
	OBSTACLE_THREADS,
};

#define OBSTACLE_BIT(name) (1U << OBSTACLE_##name)

/* What only the end of another attempt removes. */
#define HELD_UP_BY_OTHERS (OBSTACLE_BIT(SLOT) | OBSTACLE_BIT(RESOURCE))

#endif
