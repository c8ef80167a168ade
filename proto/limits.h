/* The protocol's version and limits, as vixd-protocol(7) states them. */
#ifndef PROTO_LIMITS_H
#define PROTO_LIMITS_H

enum {
	PROTOCOL_VERSION = 2,
	FIRST_PROTOCOL_VERSION = 1, /* whose daemons drop the fields that they do not know */

	MAX_PAYLOAD_SIZE = 16 << 20, /* also of a call's result */
	MAX_FRAME_SIZE = 24 << 20,
	MAX_COMMAND_SIZE = 4 << 20, /* arguments, directory, environment and variables together */
	MAX_NAME_SIZE = 64,	    /* of a queue or a handler */
	MAX_LABEL_SIZE = 4096,	    /* also of a key */
	MAX_PROGRESS_SIZE = 1024,   /* a longer text is cut, as is the next */
	MAX_MESSAGE_SIZE = 4096,    /* with which a worker fails a job */
	MAX_DEPENDENCIES = 100000,
	MAX_IDS = 100000,	 /* in one request */
	MAX_EDITED_ITEMS = 4096, /* dependencies, or variables, that one edit gives */
	MAX_PUT_FIRST = 1000,	 /* jobs, by one edit */
	MAX_RETRIES = 1000,
	MAX_EXIT_CODE = 255,
	MAX_QUEUES = 1000,
	MAX_SLOTS = 100000,
	MAX_RESOURCES = 100,
	MAX_ITEMS = 256,	/* of a resource; a shared one counts once */
	MAX_COMBINATIONS = 200, /* of needs, in one queue */
	MAX_NEEDS = 8,		/* of a job, besides memory */
	MAX_WORKER_PROCESSES = 1000,
	MAX_PAGE_LENGTH = 1000,

	MAX_KEPT_EVENTS = 1 << 16, /* for readers that are behind */
	MAX_KEPT_EVENTS_SIZE = 16 << 20,
	MAX_EVENT_READERS = 256,      /* that wait at once */
	EVENT_BATCH_SIZE = 256 << 10, /* a batch ends with the event that reaches it */

	MAX_CONNECTIONS = 10000,
	MAX_REQUESTS_IN_FLIGHT = 1000000, /* on one connection */
	MAX_UNSENT_SIZE = 512 << 20,	  /* of replies on one connection */
	MAX_STALL_SECONDS = 10,		  /* of silence in a handshake or within a frame */

	STANDARD_DESCRIPTORS = 3,
	MAX_OTHER_DESCRIPTORS = 64,
	DESCRIPTORS_IN_A_WRITE = 8,
};

#endif
