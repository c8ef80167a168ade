/* How much is held of one thing: a queue's slots, an item or an amount. run/receipt.c counts. */
#ifndef JOBS_MODEL_STOCK_H
#define JOBS_MODEL_STOCK_H

#include <stdint.h>

#include "base/macros.h"

/* Either may exceed the capacity, which can shrink, and a lender may resume beside its borrower. */
struct stock {
	uint64_t taken; /* what is lent counts once */
	uint64_t busy;	/* the same, but without the jobs that wait for others */
};

static inline uint64_t amount_left(uint64_t amount, uint64_t used)
{
	return amount - MIN(amount, used);
}

/* What a job may have, if `spare` of what is free is left to it and lenders offer `credit`. */
static inline uint64_t stock_room(const struct stock *stock, uint64_t capacity, uint64_t spare,
				  uint64_t credit)
{
	return MIN(spare + credit, amount_left(capacity, stock->busy));
}

#endif
