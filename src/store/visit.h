#ifndef STORE_VISIT_H
#define STORE_VISIT_H

#include "store/database.h"

struct visit {
	job_visitor *visitor;
	void *data;
	enum stored_pieces pieces;
	bool stopped; /* the visitor wants no more */
};

/* Visits the record, if it is there. */
bool visit_record(struct database *database, uint64_t id, struct visit *visit,
		  struct problem *problem);

#endif
